package native

import (
	"context"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/registry/publish"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/skill"
)

func (s *server) PublishSkill(ctx context.Context, req *pb.PublishSkillRequest) (*pb.PublishSkillResponse, error) {
	origin := req.GetOrigin()
	published, err := s.Publisher.Publish(ctx, edge.Caller(ctx), publish.Request{
		Namespace: req.GetNamespace(), ETag: req.GetEtag(), ValidateOnly: req.GetValidateOnly(), Propose: req.GetPropose(),
		Source: publish.Source{
			Archive: req.GetArchive(), Inline: inlineOf(req.GetInline()), Name: req.GetName(), Folder: req.GetFolder(),
			RepositoryLicense: req.GetRepositoryLicense(),
		},
		Origin: skill.Origin{
			Repository: origin.GetRepository(), Commit: origin.GetCommit(), Path: origin.GetPath(),
			Plugins: skill.PluginsOf(origin.GetPlugin(), origin.GetOtherPlugins()...),
		},
		Edit: skilltx.Edit{Labels: req.GetLabels()}, Tags: req.GetTags(), ImportSource: req.GetImportSource(),
		Lease: req.GetLease(), NoReplace: req.GetNoReplace(),
	})
	if err != nil {
		return nil, err
	}
	return &pb.PublishSkillResponse{
		Skill: publishedMessage(published.Outcome), Revision: revisionMessage(published.Skill, published.Revision),
		Created: published.Created, Released: published.Released, RestoreWaits: published.Waits,
		PreviousDefaultRevision: count(published.DefaultBefore),
		Warnings:                each(published.Warnings, warningMessage),
	}, nil
}

func inlineOf(m *pb.InlineSkill) *ingest.Inline {
	if m == nil {
		return nil
	}
	frontmatter := m.GetFrontmatter().AsMap()
	fields := map[string]string{"license": m.GetLicense(), "compatibility": m.GetCompatibility(), "allowed-tools": m.GetAllowedTools()}
	for key, value := range fields {
		if value != "" {
			frontmatter[key] = value
		}
	}
	if m.GetMetadata() != nil {
		frontmatter["metadata"] = m.GetMetadata().AsMap()
	}
	files := each(m.GetFiles(), func(f *pb.InlineFile) skill.File {
		file := skill.File{Path: f.GetPath(), Content: f.GetContent(), Executable: f.GetExecutable()}
		if f.GetText() != "" {
			file.Content = []byte(f.GetText())
		}
		return file
	})
	return &ingest.Inline{
		Name: m.GetName(), Description: m.GetDescription(), Instructions: m.GetInstructions(), Frontmatter: frontmatter, Files: files,
	}
}

func (s *server) PruneSkills(ctx context.Context, req *pb.PruneSkillsRequest) (*pb.PruneSkillsResponse, error) {
	pruned, err := s.Publisher.Prune(ctx, edge.Caller(ctx), publish.PruneRequest{
		Namespace: req.GetNamespace(), ImportSource: req.GetImportSource(), Keep: req.GetKeep(), KeepPaths: req.GetKeepPaths(),
		Lease: req.GetLease(), ValidateOnly: req.GetValidateOnly(), Commit: req.GetCommit(),
	})
	return &pb.PruneSkillsResponse{Deprecated: pruned.Deprecated, Withdrawn: pruned.Withdrawn, Waiting: pruned.Waiting}, err
}

func (s *server) CheckImport(ctx context.Context, req *pb.CheckImportRequest) (*pb.CheckImportResponse, error) {
	candidates := each(req.GetSkills(), func(c *pb.ImportCandidate) publish.ImportCandidate {
		return publish.ImportCandidate{
			Name: c.GetName(), Digest: c.GetDigest(), ImportSource: c.GetImportSource(),
			Plugins: skill.PluginsOf(c.GetPlugin(), c.GetOtherPlugins()...), RepositoryLicense: c.GetRepositoryLicense(),
		}
	})
	skills, err := s.Publisher.Unchanged(ctx, edge.Caller(ctx), req.GetNamespace(), candidates)
	reply := &pb.CheckImportResponse{Unchanged: map[string]*pb.Revision{}}
	for _, unchanged := range skills {
		reply.Unchanged[unchanged.Name] = revisionMessage(unchanged, unchanged.Default)
	}
	return reply, err
}

func (s *server) LeaseImport(ctx context.Context, req *pb.LeaseImportRequest) (_ *pb.LeaseImportResponse, err error) {
	reply := &pb.LeaseImportResponse{TermSeconds: int32(publish.LeaseTerm.Seconds())}
	if req.GetLease() == "" && !req.GetRelease() {
		reply.Lease, err = s.Publisher.TakeLease(ctx, edge.Caller(ctx), req.GetNamespace(), req.GetImportSource())
		return reply, err
	}
	if !req.GetRelease() {
		reply.Lease = req.GetLease()
	}
	return reply, s.Publisher.RenewLease(ctx, edge.Caller(ctx), req.GetNamespace(), req.GetLease(), req.GetRelease())
}

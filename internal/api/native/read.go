package native

import (
	"cmp"
	"context"

	"google.golang.org/protobuf/types/known/structpb"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/skill"
)

func (s *server) SearchSkills(ctx context.Context, req *pb.SearchSkillsRequest) (*pb.SearchSkillsResponse, error) {
	found, err := s.Catalog.Search(ctx, edge.Caller(ctx), catalog.SearchRequest{
		Namespace: req.GetNamespace(), Query: req.GetQuery(), LocalSkills: req.GetLocalSkills(), Page: pageOf(req),
		Labels: req.GetLabels(), States: statesOf(req.GetStates()), MinScore: req.MinScore, Explain: req.GetExplain(),
		Mode: req.GetMode(), Verbatim: req.GetVerbatim(), Untracked: req.GetUntracked(), ForModel: req.GetForModel(),
	})
	if err != nil {
		return nil, err
	}
	return &pb.SearchSkillsResponse{
		Results: each(found.Hits, hitMessage), Nearest: each(found.Nearest, hitMessage),
		CorrectedQuery: found.Corrected, Shadowed: found.Shadowed, QueryVector: found.Vector,
		Degraded: found.Degraded != "", DegradedReason: found.Degraded, NextPageToken: found.Next,
	}, nil
}

func hitMessage(hit catalog.Hit) *pb.SearchResult {
	s := hit.Skill
	m := &pb.SearchResult{
		Name: s.Name, Namespace: s.Namespace, Description: s.Description(), Score: hit.Score, Revision: int32(s.DefaultNumber),
		State: string(s.State), Labels: s.Labels, Deprecation: deprecationMessage(s),
		Signals: each(hit.Signals, func(signal catalog.Signal) *pb.Signal {
			return &pb.Signal{Name: signal.Name, Share: signal.Share, Terms: signal.Terms, Points: signal.Points}
		}),
	}
	if s.Default != nil {
		m.Tokens = tokensMessage(s.Name, m.GetDescription(), s.Default)
	}
	return m
}

func (s *server) ListSkills(ctx context.Context, req *pb.ListSkillsRequest) (*pb.ListSkillsResponse, error) {
	listing, err := s.Catalog.ListSkills(ctx, edge.Caller(ctx), catalog.ListRequest{
		Namespace: req.GetNamespace(), Page: pageOf(req), Labels: req.GetLabels(), States: statesOf(req.GetStates()),
		Deleted: req.GetDeleted(), OwnOnly: req.GetOwnOnly(), ForModel: req.GetForModel(),
	})
	return &pb.ListSkillsResponse{Skills: each(listing.Items, skillMessage), NextPageToken: listing.Next}, err
}

func (s *server) GetSkill(ctx context.Context, req *pb.GetSkillRequest) (*pb.Skill, error) {
	ref, err := refOf(req.GetName(), "")
	if err != nil {
		return nil, err
	}
	found, err := s.Catalog.GetSkill(ctx, edge.Caller(ctx), req.GetNamespace(), cmp.Or(ref.Qualified, ref.Name))
	if err != nil {
		return nil, err
	}
	return skillMessage(found), nil
}

func selectorOf(req interface {
	GetNamespace() string
	GetRef() string
	GetRendering() string
	GetIfNoneMatch() string
},
) (catalog.Selector, error) {
	ref, err := skill.ParseRef(req.GetRef())
	if err != nil {
		return catalog.Selector{}, err
	}
	rendering, err := skill.ParseRendering(req.GetRendering())
	if err != nil {
		return catalog.Selector{}, err
	}
	return catalog.Selector{Namespace: req.GetNamespace(), Ref: ref, Rendering: rendering, IfNoneMatch: req.GetIfNoneMatch()}, nil
}

func (s *server) LoadSkill(ctx context.Context, req *pb.LoadSkillRequest) (*pb.LoadSkillResponse, error) {
	sel, err := selectorOf(req)
	if err != nil {
		return nil, err
	}
	sel.NoUse = req.GetUntracked()
	loaded, err := s.Catalog.Load(ctx, edge.Caller(ctx), sel)
	if err != nil {
		return nil, err
	}
	if loaded.NotModified {
		return &pb.LoadSkillResponse{Etag: loaded.ETag, NotModified: true}, nil
	}
	frontmatter, err := structpb.NewStruct(loaded.Revision.Frontmatter)
	revision := briefRevisionMessage(loaded.Skill, loaded.Revision)
	return &pb.LoadSkillResponse{
		Name: loaded.Skill.Name, Namespace: loaded.Skill.Namespace, Frontmatter: frontmatter, Instructions: loaded.Instructions,
		Files: each(loaded.Files, fileMessage), Revision: revision, Tokens: revision.GetTokens(),
		Deprecation: deprecationMessage(loaded.Skill), Etag: loaded.ETag, Siblings: each(loaded.Revision.Siblings, siblingMessage),
		Renamed: renamedMessage(loaded.Skill),
	}, err
}

func (s *server) LoadSkillResource(ctx context.Context, req *pb.LoadSkillResourceRequest) (*pb.LoadSkillResourceResponse, error) {
	sel, err := selectorOf(req)
	if err != nil {
		return nil, err
	}
	file, err := s.Catalog.LoadFile(ctx, edge.Caller(ctx), sel, req.GetPath())
	if err != nil {
		return nil, err
	}
	return &pb.LoadSkillResourceResponse{
		Content: file.Content, File: fileMessage(file.FileInfo), Revision: int32(file.Revision.Number),
		Etag: file.ETag, NotModified: file.NotModified,
	}, nil
}

func (s *server) DownloadSkill(ctx context.Context, req *pb.DownloadSkillRequest) (*pb.DownloadSkillResponse, error) {
	sel, err := selectorOf(req)
	if err != nil {
		return nil, err
	}
	zip, err := s.Catalog.DownloadFor(ctx, edge.Caller(ctx), sel, req.GetInstallation())
	if err != nil {
		return nil, err
	}
	return &pb.DownloadSkillResponse{
		Archive: zip.Content, Sha256: zip.SHA256, Revision: int32(zip.Revision.Number), Etag: zip.ETag, NotModified: zip.NotModified,
	}, nil
}

func (s *server) ListRevisions(ctx context.Context, req *pb.ListRevisionsRequest) (*pb.ListRevisionsResponse, error) {
	ref, err := refOf(req.GetName(), "")
	if err != nil {
		return nil, err
	}
	owner, listing, err := s.Catalog.ListRevisions(ctx, edge.Caller(ctx), req.GetNamespace(), ref.Name, pageOf(req))
	revisions := each(listing.Items, func(r *skill.Revision) *pb.Revision { return revisionMessage(owner, r) })
	return &pb.ListRevisionsResponse{Revisions: revisions, NextPageToken: listing.Next}, err
}

func (s *server) GetRevision(ctx context.Context, req *pb.GetRevisionRequest) (*pb.Revision, error) {
	ref, err := refOf(req.GetName(), req.GetRevision())
	if err != nil {
		return nil, err
	}
	found, err := s.Catalog.GetRevision(ctx, edge.Caller(ctx), req.GetNamespace(), ref)
	if err != nil {
		return nil, err
	}
	return revisionMessage(found.Skill, found.Revision), nil
}

func (s *server) DiffRevisions(ctx context.Context, req *pb.DiffRevisionsRequest) (*pb.DiffRevisionsResponse, error) {
	from, err := refOf(req.GetName(), req.GetFrom())
	if err != nil {
		return nil, err
	}
	to, err := refOf(req.GetName(), req.GetTo())
	if err != nil {
		return nil, err
	}
	diff, err := s.Catalog.Diff(ctx, edge.Caller(ctx), req.GetNamespace(), from, to)
	files := each(diff.Files, func(f catalog.FileDiff) *pb.FileDiff {
		return &pb.FileDiff{Path: f.Path, Change: f.Change, Patch: f.Patch, Note: f.Note}
	})
	return &pb.DiffRevisionsResponse{From: int32(diff.From), To: int32(diff.To), Files: files}, err
}

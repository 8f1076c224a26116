package cli

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/importer"
	"github.com/skillreg/skillreg/internal/ingest/repo"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/skill"
)

// checkedAtOnce is the most skills that one CheckImport request may ask about.
const checkedAtOnce = 200

// apiTarget is the [importer.Target] of skillctl import, which writes through the API.
type apiTarget struct {
	registry api
	template *pb.PublishSkillRequest
	// before holds the namespace's skills as they were, by name. A reply does not
	// say whether files that were already stored have changed what is served.
	before map[string]*pb.Skill

	mu      sync.Mutex
	remarks map[*repo.Candidate]importRemarks
}

// importRemarks are the parts of the registry's reply that only the report needs.
type importRemarks struct {
	warnings  []*pb.Warning
	findings  []*pb.Finding
	notServed string
}

func newAPITarget(ctx context.Context, registry api, template *pb.PublishSkillRequest) (*apiTarget, error) {
	existing, err := allPages(ctx, registry, api.ListSkills, &pb.ListSkillsRequest{OwnOnly: true}, 0)
	if err != nil {
		return nil, err
	}
	t := &apiTarget{registry: registry, template: template, before: map[string]*pb.Skill{}, remarks: map[*repo.Candidate]importRemarks{}}
	for _, s := range existing.Skills {
		t.before[s.Name] = s
	}
	return t, nil
}

// Unchanged asks the registry, by their digests, about the skills that it already has.
func (t *apiTarget) Unchanged(ctx context.Context, skills []*importer.Skill) (map[string]int, error) {
	known := slices.DeleteFunc(slices.Clone(skills), func(s *importer.Skill) bool { return t.before[s.Name] == nil })
	revisions := map[string]int{}
	for batch := range slices.Chunk(known, checkedAtOnce) {
		request := &pb.CheckImportRequest{}
		for _, s := range batch {
			request.Skills = append(request.Skills, &pb.ImportCandidate{
				Name: s.Name, Digest: s.Digest, ImportSource: s.ImportSource, RepositoryLicense: s.RepositoryLicense,
				Plugin: s.Plugins.First(), OtherPlugins: s.Plugins.Others(),
			})
		}
		reply, err := t.registry.CheckImport(ctx, request)
		if exitCode(err) == exitDenied {
			break // The first publish is denied too, and the report shows that.
		} else if err != nil {
			return nil, err
		}
		for _, s := range batch {
			rev := reply.Unchanged[s.Name]
			if rev == nil {
				continue
			}
			// The package is read for its warnings. If it has changed since the survey, it is published.
			if pkg, err := s.Load(); err == nil && skill.Digest(pkg.Files) == rev.Digest {
				revisions[s.Name] = int(rev.Number)
				t.remember(s, importRemarks{warnings: withLocal(rev.Warnings, pkg.Warnings), findings: rev.Findings})
			}
		}
	}
	return revisions, nil
}

func (t *apiTarget) Publish(ctx context.Context, s *importer.Skill, pkg *skill.Package) (importer.Receipt, error) {
	request := proto.CloneOf(t.template)
	request.Origin = &pb.Origin{
		Repository: s.Origin.Repository, Commit: s.Origin.Commit, Path: s.Origin.Path,
		Plugin: s.Plugins.First(), OtherPlugins: s.Plugins.Others(),
	}
	request.ImportSource, request.RepositoryLicense = s.ImportSource, s.RepositoryLicense
	if s.Name != s.OwnName {
		request.Name = s.Name
	}
	if err := zipped(pkg, request); err != nil {
		return importer.Receipt{}, err
	}
	reply, err := t.registry.PublishSkill(ctx, request)
	if err != nil {
		return importer.Receipt{}, asRefusal(err)
	}
	was := t.before[reply.Skill.GetName()]
	receipt := importer.Receipt{
		Revision: int(reply.Revision.GetNumber()), Created: reply.Created, Released: reply.Released, RestoreWaits: reply.RestoreWaits,
		Pending:  reply.Revision.GetStatus() == string(skill.Pending),
		Restored: !reply.Created && was != nil && (was.DefaultRevision != reply.Skill.DefaultRevision || was.State != reply.Skill.State),
	}
	remarks := importRemarks{warnings: withLocal(reply.Warnings, pkg.Warnings), findings: reply.Revision.GetFindings()}
	if !receipt.Pending && !receipt.RestoreWaits && !request.ValidateOnly {
		remarks.notServed = notServed(reply.Skill, reply.Revision)
	}
	t.remember(s, remarks)
	return receipt, nil
}

func (t *apiTarget) remember(s *importer.Skill, remarks importRemarks) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.remarks[s.Candidate] = remarks
}

// asRefusal turns a status that blames the skill back into the registry's kind of error.
// It returns any other error as it is.
func asRefusal(err error) error {
	switch status.Code(err) {
	case codes.InvalidArgument, codes.OutOfRange:
		return fault.Errorf(fault.ErrInvalid, "%v", err)
	case codes.AlreadyExists:
		return fault.Errorf(fault.ErrExists, "%v", err)
	case codes.FailedPrecondition:
		return fault.Errorf(fault.ErrPrecondition, "%v", err)
	default:
		return err
	}
}

func (t *apiTarget) Prune(ctx context.Context, req importer.PruneRequest) (importer.Pruned, error) {
	reply, err := t.registry.PruneSkills(ctx, &pb.PruneSkillsRequest{
		ImportSource: req.ImportSource, Commit: req.Commit, Keep: req.Keep, KeepPaths: req.KeepPaths,
		Lease: t.template.Lease, ValidateOnly: req.ValidateOnly || t.template.ValidateOnly,
	})
	return importer.Pruned{Deprecated: reply.GetDeprecated(), Withdrawn: reply.GetWithdrawn(), Waiting: reply.GetWaiting()}, err
}

// notServed says why agents that pin nothing do not get a revision, or returns "" if they do.
func notServed(s *pb.Skill, rev *pb.Revision) string {
	switch {
	case s.GetDeleteTime() != nil || rev.GetNumber() == 0:
		return "it was deleted"
	case rev.GetStatus() != string(skill.Available):
		return fmt.Sprintf("revision %d is %s", rev.GetNumber(), rev.GetStatus())
	case !skill.State(s.GetState()).Served():
		return "the skill's state is " + s.GetState()
	case s.GetDefaultRevision() != rev.GetNumber():
		return fmt.Sprint("agents get revision ", s.GetDefaultRevision())
	}
	return ""
}

package native

import (
	"context"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/registry/curate"
	"github.com/skillreg/skillreg/internal/registry/publish"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/registry/trial"
	"github.com/skillreg/skillreg/internal/skill"
)

// examples parses a request's target, and renders the examples that do returns.
func examples(req named, do func(skilltx.Target) (curate.Examples, error)) (*pb.Examples, error) {
	target, err := targetOf(req)
	if err != nil {
		return nil, err
	}
	e, err := do(target)
	if err != nil {
		return nil, err
	}
	return &pb.Examples{Requests: e.Own, PackageRequests: e.Packaged, Etag: e.Skill.ETag()}, nil
}

func (s *server) GetExamples(ctx context.Context, req *pb.GetExamplesRequest) (*pb.Examples, error) {
	return examples(req, func(t skilltx.Target) (curate.Examples, error) {
		return s.Curator.Examples(ctx, edge.Caller(ctx), t.Namespace, t.Ref.Name)
	})
}

func (s *server) SetExamples(ctx context.Context, req *pb.SetExamplesRequest) (*pb.Examples, error) {
	return examples(req, func(t skilltx.Target) (curate.Examples, error) {
		return s.Curator.SetExamples(ctx, edge.Caller(ctx), t, req.GetRequests())
	})
}

func (s *server) AddExamples(ctx context.Context, req *pb.AddExamplesRequest) (*pb.Examples, error) {
	return examples(req, func(t skilltx.Target) (curate.Examples, error) {
		return s.Curator.AddExamples(ctx, edge.Caller(ctx), t, req.GetRequests())
	})
}

func (s *server) TestSkill(ctx context.Context, req *pb.TestSkillRequest) (_ *pb.TestSkillResponse, err error) {
	trial := trial.Request{
		Namespace: req.GetNamespace(), Requests: req.GetRequests(),
		Source: publish.Source{Archive: req.GetArchive(), Inline: inlineOf(req.GetInline()), Name: req.GetName(), Folder: req.GetFolder()},
	}
	if req.GetRef() != "" {
		if trial.Ref, err = skill.ParseRef(req.GetRef()); err != nil {
			return nil, err
		}
	}
	report, err := s.Trials.TrySkill(ctx, edge.Caller(ctx), trial)
	if err != nil {
		return nil, err
	}
	return &pb.TestSkillResponse{
		Name: report.Name, Passed: report.Passed(),
		Requests: each(report.Requests, placingMessage), Taken: each(report.Taken, placingMessage),
		OtherExamples: count(report.Examples), OtherExamplesTried: count(report.Checked), DegradedReason: report.Degraded,
	}, nil
}

func (s *server) TestExamples(ctx context.Context, req *pb.TestExamplesRequest) (*pb.TestExamplesResponse, error) {
	tried, err := s.Trials.TryExamples(ctx, edge.Caller(ctx), req.GetNamespace(), pageOf(req))
	if err != nil {
		return nil, err
	}
	return &pb.TestExamplesResponse{
		Examples: each(tried.Items, placingMessage), NextPageToken: tried.Next, DegradedReason: tried.Degraded,
	}, nil
}

func placingMessage(p trial.Placing) *pb.Placing {
	m := &pb.Placing{
		Request: p.Request, Example: p.IsExample, Skill: p.Skill.Name, Namespace: p.Skill.Namespace,
		Rank: count(p.Rank), Passed: p.Passed(), Suggested: p.Suggested,
	}
	if p.Winner != nil {
		m.Winner, m.WinnerNamespace = p.Winner.Name, p.Winner.Namespace
	}
	return m
}

package native

import (
	"context"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
)

func policyMessage(p skill.Policy) *pb.Policy {
	return &pb.Policy{
		RequireReview: p.RequireReview, RecordAccess: p.RecordAccess, NoPublic: p.NoPublic,
		HoldRules: p.HoldRules, AllowedLicenses: p.AllowedLicenses, RequiredChecks: p.RequiredChecks, Etag: p.ETag(),
	}
}

func (s *server) GetPolicy(ctx context.Context, _ *pb.GetPolicyRequest) (*pb.Policy, error) {
	p, err := s.Access.GetPolicy(ctx, edge.Caller(ctx))
	if err != nil {
		return nil, err
	}
	return policyMessage(p), nil
}

func (s *server) UpdatePolicy(ctx context.Context, req *pb.UpdatePolicyRequest) (*pb.UpdatePolicyResponse, error) {
	o, err := s.Access.SetPolicy(ctx, edge.Caller(ctx), req.GetEtag(), access.PolicyEdit{
		RequireReview: req.RequireReview, RecordAccess: req.RecordAccess, NoPublic: req.NoPublic, HoldRules: names(req.GetHoldRules()),
		AllowedLicenses: names(req.GetAllowedLicenses()), RequiredChecks: names(req.GetRequiredChecks()),
	}, req.GetValidateOnly())
	if err != nil {
		return nil, err
	}
	return &pb.UpdatePolicyResponse{
		Policy: policyMessage(o.Policy), Changed: o.Changed, ChangeCount: count(o.ChangeCount), Warnings: each(o.Warnings, warningMessage),
		Changes: each(o.Changes, func(c access.SettingChange) *pb.SettingChange {
			return &pb.SettingChange{Namespace: c.Namespace, Setting: c.Setting, From: c.From, To: c.To}
		}),
	}, nil
}

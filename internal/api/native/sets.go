package native

import (
	"context"

	"google.golang.org/protobuf/types/known/emptypb"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/sets"
)

func setMessage(s *sets.Set) *pb.Set {
	m := &pb.Set{
		Name: s.Name, Namespace: s.Namespace, Scope: s.Scope(), CurrentVersion: count(s.Version), Follow: s.Follow, Etag: s.Tag(),
		Members: each(s.Members, func(m sets.Member) *pb.SetMember { return memberMessage(&m) }), Outdated: each(s.Outdated, changeMessage),
		Rule: ruleMessage(s.Rule), Protected: s.Protected, Proposal: proposalMessage(s.Proposal), FollowFaults: s.FollowFaults,
	}
	if s.Version != 0 {
		m.Version = versionMessage(s.Shown)
	}
	return m
}

func ruleMessage(r *sets.Rule) *pb.SetRule {
	if r == nil {
		return nil
	}
	return &pb.SetRule{Refs: r.Refs, Labels: r.Labels, Sources: r.Sources, Plugins: r.Plugins, All: r.All, Except: r.Except}
}

func versionMessage(v sets.Version) *pb.SetVersion {
	return &pb.SetVersion{
		Number: count(v.Number), Cause: v.Cause, CopiedFrom: v.Copied,
		Author: v.Author, Approver: v.Approver, Message: v.Message, CreateTime: timeMessage(&v.CreatedAt),
	}
}

func memberMessage(m *sets.Member) *pb.SetMember {
	if m == nil {
		return nil
	}
	return &pb.SetMember{
		Name: m.Name, Namespace: m.Namespace, Revision: count(m.Number), Digest: m.Digest,
		LeftOut: m.LeftOut, Yanked: m.Yanked, DefaultRevision: count(m.Default),
	}
}

func changeMessage(c sets.Change) *pb.SetChange {
	text := c.NewText()
	return &pb.SetChange{
		Name: c.Name, Change: c.Kind(), From: memberMessage(c.From), To: memberMessage(c.To),
		Description: text.Description, DisplayName: text.DisplayName,
	}
}

func setTarget(req interface {
	named
	GetEtag() string
	GetMessage() string
	GetValidateOnly() bool
},
) sets.Target {
	return sets.Target{
		Namespace: req.GetNamespace(), Name: req.GetName(), ETag: req.GetEtag(),
		Message: req.GetMessage(), ValidateOnly: req.GetValidateOnly(),
	}
}

func setOutcome(o sets.Outcome, err error) (*pb.SetOutcome, error) {
	if err != nil {
		return nil, err
	}
	return &pb.SetOutcome{
		Set: setMessage(o.Set), Created: o.Created, Changes: each(o.Changes, changeMessage), Warnings: each(o.Warnings, warningMessage),
		Plan: o.Plan(), Proposal: proposalMessage(o.Proposal),
	}, nil
}

func (s *server) PutSet(ctx context.Context, req *pb.PutSetRequest) (*pb.SetOutcome, error) {
	var rule *sets.Rule
	if r := req.GetRule(); !req.GetRefresh() {
		rule = &sets.Rule{
			Refs: r.GetRefs(), Labels: r.GetLabels(), Sources: r.GetSources(), Plugins: r.GetPlugins(), All: r.GetAll(),
			Except: r.GetExcept(),
		}
	} else if r != nil {
		return nil, fault.Errorf(fault.ErrInvalid, "a refresh uses the rule that the set has, so it takes no members")
	}
	target := setTarget(req)
	target.Plan = req.GetPlan()
	return setOutcome(s.Sets.Put(ctx, edge.Caller(ctx), target, rule, req.Follow))
}

func (s *server) EditSet(ctx context.Context, req *pb.EditSetRequest) (*pb.SetOutcome, error) {
	target := setTarget(req)
	target.Plan = req.GetPlan()
	return setOutcome(s.Sets.Edit(ctx, edge.Caller(ctx), target, req.GetAdd(), req.GetRemove()))
}

func (s *server) PromoteSet(ctx context.Context, req *pb.PromoteSetRequest) (*pb.SetOutcome, error) {
	target := setTarget(req)
	target.Plan = req.GetPlan()
	return setOutcome(s.Sets.Promote(ctx, edge.Caller(ctx), target, req.GetFrom(), req.GetOnly()))
}

func (s *server) RollbackSet(ctx context.Context, req *pb.RollbackSetRequest) (*pb.SetOutcome, error) {
	return setOutcome(s.Sets.Rollback(ctx, edge.Caller(ctx), setTarget(req), int(req.GetVersion())))
}

func (s *server) DeleteSet(ctx context.Context, req *pb.DeleteSetRequest) (*emptypb.Empty, error) {
	target := sets.Target{Namespace: req.GetNamespace(), Name: req.GetName(), ETag: req.GetEtag()}
	return &emptypb.Empty{}, s.Sets.Delete(ctx, edge.Caller(ctx), target)
}

func (s *server) GetSet(ctx context.Context, req *pb.GetSetRequest) (*pb.Set, error) {
	set, err := s.Sets.Get(ctx, edge.Caller(ctx), req.GetNamespace(), req.GetName())
	if err != nil {
		return nil, err
	}
	return setMessage(set), nil
}

func (s *server) ListSets(ctx context.Context, req *pb.ListSetsRequest) (*pb.ListSetsResponse, error) {
	all, err := s.Sets.List(ctx, edge.Caller(ctx), req.GetNamespace())
	return &pb.ListSetsResponse{Sets: each(all, setMessage)}, err
}

func (s *server) ListSetVersions(ctx context.Context, req *pb.ListSetVersionsRequest) (*pb.ListSetVersionsResponse, error) {
	listing, err := s.Sets.History(ctx, edge.Caller(ctx), req.GetNamespace(), req.GetName(), pageOf(req))
	return &pb.ListSetVersionsResponse{Versions: each(listing.Items, versionMessage), NextPageToken: listing.Next}, err
}

func (s *server) DiffSets(ctx context.Context, req *pb.DiffSetsRequest) (*pb.DiffSetsResponse, error) {
	diff, err := s.Sets.Diff(ctx, edge.Caller(ctx), req.GetNamespace(), req.GetFrom(), req.GetName())
	return &pb.DiffSetsResponse{From: diff.From, To: diff.To, Changes: each(diff.Changes, changeMessage)}, err
}

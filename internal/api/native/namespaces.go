package native

import (
	"cmp"
	"context"

	"google.golang.org/protobuf/types/known/emptypb"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
)

func namespaceMessage(ns access.Namespace) *pb.Namespace {
	roles := each(ns.Role.Names(), func(role skill.Role) string { return string(role) })
	return &pb.Namespace{
		Name: ns.Name, Description: ns.Description, Public: ns.Public, RequireReview: ns.RequireReview, Includes: ns.Included,
		HoldRules: ns.HoldRules, AllowedLicenses: ns.AllowedLicenses, RecordAccess: ns.RecordAccess, RequiredChecks: ns.RequiredChecks,
		RequiredSigners: ns.RequiredSigners, UnknownSigners: ns.UnknownSigners(), Warnings: each(ns.Warnings, warningMessage),
		Role: cmp.Or(roles...), Roles: roles, Etag: ns.ETag(), CreateTime: timeMessage(&ns.CreatedAt),
	}
}

func names(m *pb.Names) *[]string {
	if m == nil {
		return nil
	}
	return &m.Names
}

func namespaceReply(ns access.Namespace, err error) (*pb.Namespace, error) {
	if err != nil {
		return nil, err
	}
	return namespaceMessage(ns), nil
}

func (s *server) CreateNamespace(ctx context.Context, req *pb.CreateNamespaceRequest) (*pb.Namespace, error) {
	edit := access.NamespaceEdit{
		Description: &req.Description, Public: &req.Public, RequireReview: &req.RequireReview, Includes: &req.Includes,
	}
	edit.AllowedLicenses, edit.RecordAccess, edit.RequiredChecks = &req.AllowedLicenses, &req.RecordAccess, &req.RequiredChecks
	edit.RequiredSigners = &req.RequiredSigners
	if len(req.GetHoldRules()) > 0 {
		edit.HoldRules = &req.HoldRules
	}
	return namespaceReply(s.Access.CreateNamespace(ctx, edge.Caller(ctx), req.GetName(), edit))
}

func (s *server) GetNamespace(ctx context.Context, req *pb.GetNamespaceRequest) (*pb.Namespace, error) {
	return namespaceReply(s.Access.GetNamespace(ctx, edge.Caller(ctx), req.GetNamespace()))
}

func (s *server) ListNamespaces(ctx context.Context, req *pb.ListNamespacesRequest) (*pb.ListNamespacesResponse, error) {
	listing, err := s.Access.ListNamespaces(ctx, edge.Caller(ctx), pageOf(req))
	return &pb.ListNamespacesResponse{Namespaces: each(listing.Items, namespaceMessage), NextPageToken: listing.Next}, err
}

func (s *server) UpdateNamespace(ctx context.Context, req *pb.UpdateNamespaceRequest) (*pb.Namespace, error) {
	return namespaceReply(s.Reviews.UpdateNamespace(ctx, edge.Caller(ctx), req.GetNamespace(), req.GetEtag(), access.NamespaceEdit{
		Description: req.Description, Public: req.Public, RequireReview: req.RequireReview, RecordAccess: req.RecordAccess,
		Includes: names(req.GetIncludes()), HoldRules: names(req.GetHoldRules()), AllowedLicenses: names(req.GetAllowedLicenses()),
		RequiredChecks: names(req.GetRequiredChecks()), RequiredSigners: names(req.GetRequiredSigners()),
		ConfirmPublic: req.GetConfirmPublic(),
	}))
}

func (s *server) DeleteNamespace(ctx context.Context, req *pb.DeleteNamespaceRequest) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, s.Access.DeleteNamespace(ctx, edge.Caller(ctx), req.GetNamespace())
}

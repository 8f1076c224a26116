package native

import (
	"cmp"
	"context"

	"google.golang.org/protobuf/types/known/emptypb"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/audit"
	"github.com/skillreg/skillreg/internal/skill"
)

func grantMessage(g access.Grant) *pb.Grant {
	return &pb.Grant{Namespace: g.Namespace, Role: string(g.Role)}
}

func tokenMessage(t access.Token) *pb.Token {
	return &pb.Token{
		Id: t.ID, Principal: t.Principal, Description: t.Description, Admin: t.Admin, Grants: each(t.Roles, grantMessage),
		CreateTime: timeMessage(&t.CreatedAt), ExpireTime: timeMessage(t.ExpiresAt), RevokeTime: timeMessage(t.RevokedAt),
		Set: cmp.Or(t.Set, &skill.SetLimit{}).Scope, SetDeleted: t.SetDeleted, PrincipalName: t.PrincipalName, Login: t.Login,
	}
}

func bindingMessage(b access.RoleBinding) *pb.RoleBinding {
	return &pb.RoleBinding{
		Id: b.ID, Namespace: b.Namespace, Role: string(b.Role), Issuer: b.Issuer, Claims: b.Claims, CreateTime: timeMessage(&b.CreatedAt),
	}
}

func (s *server) GetCaller(ctx context.Context, _ *pb.GetCallerRequest) (*pb.Caller, error) {
	who, err := s.Access.Identify(ctx, edge.Caller(ctx))
	return &pb.Caller{
		LoginTokenId: who.LoginTokenID, Principal: who.Principal, Admin: who.Admin, Grants: each(who.Grants, grantMessage),
		EmbedderHost: s.EmbedderHost, Set: who.Set,
	}, err
}

func (s *server) CreateToken(ctx context.Context, req *pb.CreateTokenRequest) (*pb.CreateTokenResponse, error) {
	expires, err := timeOf("expireTime", req.GetExpireTime())
	if err != nil {
		return nil, err
	}
	request := access.TokenRequest{
		Admin: req.GetAdmin(), Set: req.GetSet(), Principal: req.GetPrincipal(), Description: req.GetDescription(),
		Grants: each(req.GetGrants(), func(g *pb.Grant) access.Grant {
			return access.Grant{Namespace: g.GetNamespace(), Role: skill.Role(g.GetRole())}
		}),
	}
	if req.GetExpireTime() != nil {
		request.ExpiresAt = &expires
	}
	token, secret, err := s.Access.CreateToken(ctx, edge.Caller(ctx), request)
	if err != nil {
		return nil, err
	}
	return &pb.CreateTokenResponse{Token: tokenMessage(token), Secret: string(secret)}, nil
}

func (s *server) ListTokens(ctx context.Context, req *pb.ListTokensRequest) (*pb.ListTokensResponse, error) {
	listing, err := s.Access.ListTokens(ctx, edge.Caller(ctx), req.GetNamespace(), pageOf(req))
	return &pb.ListTokensResponse{Tokens: each(listing.Items, tokenMessage), NextPageToken: listing.Next}, err
}

func (s *server) RevokeToken(ctx context.Context, req *pb.RevokeTokenRequest) (*pb.Token, error) {
	token, err := s.Access.RevokeToken(ctx, edge.Caller(ctx), req.GetId())
	if err != nil {
		return nil, err
	}
	return tokenMessage(token), nil
}

func (s *server) RevokePrincipal(ctx context.Context, req *pb.RevokePrincipalRequest) (*pb.RevokePrincipalResponse, error) {
	l, err := s.Access.RevokePrincipal(ctx, edge.Caller(ctx), req.GetPrincipal(), req.GetValidateOnly())
	return &pb.RevokePrincipalResponse{
		Principal: l.Principal, PrincipalName: l.Name, SignedOut: l.SignedOut, Warnings: each(l.Warnings, warningMessage),
		Revoked: each(l.Revoked, tokenMessage), RevokedCount: count(l.RevokedCount), MadeTokens: each(l.Made, tokenMessage),
		Integrations: each(l.Integrations, func(in access.Integration) *pb.Integration {
			return &pb.Integration{Kind: in.Kind, Namespace: in.Namespace, Name: in.Name, Host: in.Host}
		}),
	}, err
}

func (s *server) CreateRoleBinding(ctx context.Context, req *pb.CreateRoleBindingRequest) (*pb.RoleBinding, error) {
	binding, err := s.Access.CreateRoleBinding(ctx, edge.Caller(ctx), access.RoleBinding{
		Namespace:   req.GetNamespace(),
		RoleBinding: skill.RoleBinding{Role: skill.Role(req.GetRole()), Issuer: req.GetIssuer(), Claims: req.GetClaims()},
	})
	return bindingMessage(binding), err
}

func (s *server) ListRoleBindings(ctx context.Context, req *pb.ListRoleBindingsRequest) (*pb.ListRoleBindingsResponse, error) {
	listing, err := s.Access.ListRoleBindings(ctx, edge.Caller(ctx), req.GetNamespace(), pageOf(req))
	return &pb.ListRoleBindingsResponse{RoleBindings: each(listing.Items, bindingMessage), NextPageToken: listing.Next}, err
}

func (s *server) DeleteRoleBinding(ctx context.Context, req *pb.DeleteRoleBindingRequest) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, s.Access.DeleteRoleBinding(ctx, edge.Caller(ctx), req.GetId())
}

func (s *server) ListAuditEvents(ctx context.Context, req *pb.ListAuditEventsRequest) (*pb.ListAuditEventsResponse, error) {
	since, err := timeOf("since", req.GetSince())
	if err != nil {
		return nil, err
	}
	until, err := timeOf("until", req.GetUntil())
	if err != nil {
		return nil, err
	}
	filter := audit.Filter{Principal: req.GetPrincipal(), Action: req.GetAction(), Skill: req.GetSkill(), Since: since, Until: until}
	listing, err := s.Audit.List(ctx, edge.Caller(ctx), req.GetNamespace(), filter, pageOf(req))
	events := each(listing.Items, func(e skill.AuditEvent) *pb.AuditEvent {
		return &pb.AuditEvent{
			Id: e.ID, Time: timeMessage(&e.Time), Principal: e.Principal, PrincipalName: e.PrincipalName,
			TokenId: e.TokenID, Action: e.Action,
			Namespace: e.Namespace, Skill: e.Skill, Revision: int32(e.Revision), Details: e.Details,
		}
	})
	return &pb.ListAuditEventsResponse{Events: events, NextPageToken: listing.Next}, err
}

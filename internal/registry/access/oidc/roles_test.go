package oidc_test

import (
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestRolesOfSeveralBindingsAddUp(t *testing.T) {
	s, as := withProvider(t)
	s.Namespace(t, "team")
	unbindPublisher := bindRole(t, s, "team", "publisher", "groups", "writers")
	unbindAuditor := bindRole(t, s, "-", "auditor", "groups", "audit")
	unbindChecker := bindRole(t, s, "team", "checker", "groups", "audit")
	person := as(claims{"groups": []string{"writers", "audit"}})
	login := logIn(person, t, s)
	rt.Call(s.Client.PublishSkill(login, rt.Notes("one"))).OK(t)
	rt.Call(s.Client.ListAuditEvents(login, &pb.ListAuditEventsRequest{Namespace: "team"})).OK(t)
	rt.WantList(t, rt.Call(s.Client.GetNamespace(login, &pb.GetNamespaceRequest{Namespace: "team"})).OK(t).GetRoles(),
		"publisher", "auditor", "checker")
	// Together they are still no maintainer.
	rt.Call(s.Client.CreateToken(login, grant("team", "reader"))).Fails(t, codes.PermissionDenied, "publisher and auditor and checker")

	unbindPublisher()
	unbindChecker()
	rt.WantList(t, rolesOn(t, s, person, login), "-=auditor", "-=auditor")
	rt.Call(s.Client.PublishSkill(login, rt.Notes("two"))).Fails(t, codes.PermissionDenied, "the token has auditor")

	bindRole(t, s, "team", "auditor", "groups", "audit")
	unbindAuditor()
	rt.WantList(t, rolesOn(t, s, person, login), "team=auditor", "team=auditor")

	request := &pb.CreateRoleBindingRequest{Namespace: "-", Role: "maintainer", Claims: map[string]string{"groups": "audit"}}
	rt.Call(s.Client.CreateRoleBinding(s.Admin(t), request)).Fails(t, codes.InvalidArgument, "only the roles auditor and checker")
}

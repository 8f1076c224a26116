// Package googletest starts daemons with the skills that the tests of Google's routes
// and the tests of Google's own clients both expect. Start with [Catalogue].
package googletest

import (
	"strings"
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// Untidy is a SKILL.md that breaks ADK as written: a byte order mark, a name with capitals,
// a fence inside a value, a list for allowed-tools and a description that is too long.
var Untidy = "\uFEFF---\nname: Untidy Ledger\ndescription: Reconciles a ledger --- and its balance. " + strings.Repeat("Ledger. ", 150) +
	"\nallowed-tools: [Read, Grep]\nversion: 1.10\n---\nMatch each entry.\n"

// NewPayments starts a daemon with an empty, private namespace "payments".
func NewPayments(t *testing.T, options ...rt.Option) *rt.Server {
	t.Helper()
	server := rt.New(t, options...)
	server.Namespace(t, "payments")
	return server
}

// Catalogue starts a daemon with a few skills, all published through the native API,
// and returns a token for each of two roles.
func Catalogue(t *testing.T) (server *rt.Server, reader, maintainer string) {
	t.Helper()
	server = NewPayments(t)
	server.Namespace(t, "company")
	admin := server.Admin(t)
	include := &pb.UpdateNamespaceRequest{Namespace: "payments", Includes: &pb.Names{Names: []string{"company"}}}
	rt.Call(server.Client.UpdateNamespace(admin, include)).OK(t)
	expenses := rt.Call(ingest.Zip([]skill.File{
		{Path: "SKILL.md", Content: []byte("---\nname: expense-report\ndescription: Files an expense report from receipts.\n" +
			"metadata:\n  adk_additional_tools: [convert_currency]\n---\nAdd up the receipts.\n")},
		{Path: "references/rates.md", Content: []byte("Meals: 40 a day.\n")},
	})).OK(t)
	for _, archive := range [][]byte{expenses, []byte(Untidy)} {
		request := &pb.PublishSkillRequest{Namespace: "payments", Source: &pb.PublishSkillRequest_Archive{Archive: archive}}
		rt.Call(server.Client.PublishSkill(admin, request)).OK(t)
	}
	server.Publish(t, "payments", "travel-policy", "Says what travel may be booked.", "The remote policy.")
	server.Publish(t, "company", "house-style", "Says how we write.", "Write plainly.")
	server.Publish(t, "payments", "retired-ledger", "Reconciles a ledger and its balance.", "Do not.")
	disable := &pb.UpdateSkillRequest{Namespace: "payments", Name: "retired-ledger", State: new("disabled")}
	rt.Call(server.Client.UpdateSkill(admin, disable)).OK(t)

	token := func(role skill.Role) string {
		return rt.Call(server.Client.CreateToken(admin, &pb.CreateTokenRequest{Principal: string(role), Grants: []*pb.Grant{
			{Namespace: "payments", Role: string(role)}, {Namespace: "default", Role: string(role)}, {Namespace: "company", Role: "reader"},
		}})).OK(t).GetSecret()
	}
	return server, token(skill.Reader), token(skill.Maintainer)
}

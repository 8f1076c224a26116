package access_test

import (
	"context"
	"fmt"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func listOf(names ...string) *pb.Names { return &pb.Names{Names: names} }

func strictPolicy() *pb.UpdatePolicyRequest {
	return &pb.UpdatePolicyRequest{
		RequireReview: new(true), RecordAccess: new(true), NoPublic: new(true),
		HoldRules: listOf("credential", "hidden-unicode"), AllowedLicenses: listOf("mit", "Apache-2.0"), RequiredChecks: listOf("scanner"),
	}
}

func settingsOf(t *testing.T, tm *rt.Team, namespace string) string {
	n := rt.Call(tm.Client.GetNamespace(tm.AsAdmin, &pb.GetNamespaceRequest{Namespace: namespace})).OK(t)
	return fmt.Sprint(n.GetPublic(), n.GetRequireReview(), n.GetRecordAccess(),
		n.GetHoldRules(), n.GetAllowedLicenses(), n.GetRequiredChecks())
}

func editTeam(tm *rt.Team, edit *pb.UpdateNamespaceRequest) rt.Result[*pb.Namespace] {
	edit.Namespace = "team"
	return rt.Call(tm.Client.UpdateNamespace(tm.AsMaintainer, edit))
}

func TestThePolicyIsLaidOverEachNamespaceAndLiftedAgain(t *testing.T) {
	tm := rt.NewTeam(t)
	etag := editTeam(tm, &pb.UpdateNamespaceRequest{
		HoldRules: listOf("none"), AllowedLicenses: listOf("MIT", "ISC"), RequiredChecks: listOf("evals"),
	}).OK(t).GetEtag()
	before := []string{settingsOf(t, tm, "default"), settingsOf(t, tm, "team")}

	request := strictPolicy()
	request.ValidateOnly = true
	preview := tm.SetPolicy(request)
	var changes []string
	for _, c := range preview.GetChanges()[6:] {
		changes = append(changes, fmt.Sprintf("%s %s: %s > %s", c.GetNamespace(), c.GetSetting(), c.GetFrom(), c.GetTo()))
	}
	rt.WantList(t, changes, "team requireReview: false > true", "team holdRules: none > credential hidden-unicode",
		"team allowedLicenses: ISC, MIT > MIT", "team recordAccess: false > true", "team requiredChecks: evals > evals scanner")
	if !rt.Warned(preview.GetWarnings(), "becomes-private") || !rt.Warned(preview.GetWarnings(), "still-served") {
		t.Errorf("the preview warns of %v", preview.GetWarnings())
	}
	rt.WantList(t, []string{settingsOf(t, tm, "default"), settingsOf(t, tm, "team")}, before...)

	request.ValidateOnly, request.Etag = false, preview.GetPolicy().GetEtag()
	tm.SetPolicy(request)
	rt.Call(tm.Client.UpdatePolicy(tm.AsAdmin, request)).Fails(t, codes.Aborted, "policy has changed")
	editTeam(tm, &pb.UpdateNamespaceRequest{Etag: etag, Description: new("d")}).Fails(t, codes.Aborted, "has changed")
	editTeam(tm, &pb.UpdateNamespaceRequest{Description: new("Saving this must not copy the policy.")}).OK(t)
	tm.Namespace(t, "later")
	const inForce = "false true true [credential hidden-unicode] [Apache-2.0 MIT] [scanner]"
	rt.WantList(t, []string{settingsOf(t, tm, "default"), settingsOf(t, tm, "later"), settingsOf(t, tm, "team")},
		inForce, inForce, "false true true [credential hidden-unicode] [MIT] [evals scanner]")
	rt.Call(tm.Client.ListSkills(t.Context(), &pb.ListSkillsRequest{Namespace: "default"})).Fails(t, codes.NotFound, "default")
	if tm.SetPolicy(strictPolicy()).GetChanged() {
		t.Error("the same policy counts as a change")
	}

	tm.SetPolicy(&pb.UpdatePolicyRequest{
		RequireReview: new(false), RecordAccess: new(false), NoPublic: new(false),
		HoldRules: listOf(), AllowedLicenses: listOf(), RequiredChecks: listOf(),
	})
	const usual = "false false false [credential] [] []"
	rt.WantList(t, []string{settingsOf(t, tm, "default"), settingsOf(t, tm, "later"), settingsOf(t, tm, "team")}, usual, usual, before[1])

	events := rt.Call(tm.Client.ListAuditEvents(tm.AsAdmin, &pb.ListAuditEventsRequest{Namespace: "-", Action: "policy"})).OK(t).GetEvents()
	if len(events) != 2 || events[1].GetDetails()["requiredChecks"] != "scanner" {
		t.Errorf("the registry's log has %v", events)
	}
	events = rt.Call(tm.Client.ListAuditEvents(tm.AsMaintainer, &pb.ListAuditEventsRequest{Namespace: "team"})).OK(t).GetEvents()
	if details := events[0].GetDetails(); details["cause"] != "policy" || details["requireReview"] != "false" {
		t.Errorf("the namespace's log has %v", events[0])
	}
}

func TestANamespaceCanOnlyBeStricter(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.SetPolicy(strictPolicy())
	for _, edit := range []*pb.UpdateNamespaceRequest{
		{Public: new(true)},
		{RequireReview: new(false)},
		{RecordAccess: new(false)},
		{HoldRules: listOf("none")},
		{HoldRules: listOf("hidden-unicode")},
		{AllowedLicenses: listOf()},
		{AllowedLicenses: listOf("MIT", "ISC")},
		{RequiredChecks: listOf()},
	} {
		editTeam(tm, edit).Fails(t, codes.FailedPrecondition, "the registry's policy")
	}
	for _, create := range []*pb.CreateNamespaceRequest{
		{Name: "a", Public: true}, {Name: "a", HoldRules: []string{"none"}}, {Name: "a", AllowedLicenses: []string{"ISC"}},
	} {
		rt.Call(tm.Client.CreateNamespace(tm.AsAdmin, create)).Fails(t, codes.FailedPrecondition, "the registry's policy")
	}
	for range 2 {
		editTeam(tm, &pb.UpdateNamespaceRequest{AllowedLicenses: listOf("MIT"), RequiredChecks: listOf("evals")}).OK(t)
	}
	rt.WantList(t, []string{settingsOf(t, tm, "team")}, "false true true [credential hidden-unicode] [MIT] [evals scanner]")
	editTeam(tm, &pb.UpdateNamespaceRequest{AllowedLicenses: listOf(), RequiredChecks: listOf()}).OK(t)
	rt.WantList(t, []string{settingsOf(t, tm, "team")}, settingsOf(t, tm, "default"))

	for text, bad := range map[string]*pb.UpdatePolicyRequest{
		"hold rule": {HoldRules: listOf("typo")}, "SPDX": {AllowedLicenses: listOf("typo")}, "check": {RequiredChecks: listOf("No Name")},
	} {
		rt.Call(tm.Client.UpdatePolicy(tm.AsAdmin, bad)).Fails(t, codes.InvalidArgument, text)
	}
}

func TestLicencesWithNothingInCommonAllowNone(t *testing.T) {
	tm := rt.NewTeam(t)
	editTeam(tm, &pb.UpdateNamespaceRequest{AllowedLicenses: listOf("ISC")}).OK(t)
	if set := tm.SetPolicy(&pb.UpdatePolicyRequest{AllowedLicenses: listOf("MIT")}); !rt.Warned(set.GetWarnings(), "no-license-allowed") {
		t.Errorf("it warns of %v", set.GetWarnings())
	}
	for license, want := range map[string]string{
		"ISC": "the licence is ISC, and the registry's policy allows only MIT",
		"MIT": "the licence is MIT, and the namespace allows none of the licences that the registry's policy does",
		`""`:  "no licence is stated, and the registry's policy allows only MIT",
	} {
		text := "---\nname: notes\ndescription: Takes notes.\nlicense: " + license + "\n---\nText."
		request := &pb.PublishSkillRequest{Namespace: "team", Source: &pb.PublishSkillRequest_Archive{Archive: []byte(text)}}
		rev := rt.Call(tm.Client.PublishSkill(tm.AsPublisher, request)).OK(t).GetRevision()
		if rev.GetStatus() != "pending" || len(rev.GetFindings()) != 1 || rev.GetFindings()[0].GetMessage() != want {
			t.Errorf("%s gives %s, with %v", license, rev.GetStatus(), rev.GetFindings())
		}
	}
}

func TestThePolicyKeepsTheRecordOfAccess(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsPublisher, "one")
	tm.SetPolicy(&pb.UpdatePolicyRequest{RecordAccess: new(true)})
	tm.Serves("notes", "one")
	wantHolders := func(want ...string) {
		t.Helper()
		var got []string
		request := &pb.ListHoldersRequest{Namespace: "team", Name: "notes"}
		for _, h := range rt.Call(tm.Client.ListHolders(tm.AsAdmin, request)).OK(t).GetHolders() {
			got = append(got, h.GetPrincipal())
		}
		rt.WantList(t, got, want...)
	}
	wantHolders("reader")

	tm.DeleteNotes()
	tm.Exec(`UPDATE skills SET deleted_at = now() - interval '40 days'`)
	rt.Call(0, tm.Curator.Sweep(t.Context())).OK(t)
	wantHolders("reader")

	if set := tm.SetPolicy(&pb.UpdatePolicyRequest{RecordAccess: new(false)}); !rt.Warned(set.GetWarnings(), "erases-record") {
		t.Errorf("it warns of %v", set.GetWarnings())
	}
	tm.SetPolicy(&pb.UpdatePolicyRequest{RecordAccess: new(true)})
	wantHolders()
	tm.Sweep(t)
}

func TestATeamDoesNotVouchForItselfOnThePolicysCheck(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.SetPolicy(&pb.UpdatePolicyRequest{RequiredChecks: listOf("scanner")})
	made := func(by context.Context, namespace string, roles ...string) string {
		request := &pb.CreateTokenRequest{}
		for _, role := range roles {
			request.Grants = append(request.Grants, &pb.Grant{Namespace: namespace, Role: role})
		}
		return rt.Call(tm.Client.CreateToken(by, request)).OK(t).GetSecret()
	}
	both := made(tm.AsAdmin, "team", "maintainer", "checker")
	for who, tt := range map[string]struct{ token, want string }{
		"an admin":                   {tm.AdminToken, "all all"},
		"a checker of all":           {made(tm.AsAdmin, "-", "checker"), "all all"},
		"an appointed checker":       {tm.Token(t, "scanner", "team", skill.Checker), "1 1"},
		"an appointed maintainer":    {both, "1 1"},
		"a maintainer":               {made(tm.AsAdmin, "team", "maintainer"), "0 1"},
		"a maintainer's checker":     {made(tm.AsMaintainer, "team", "checker"), "0 1"},
		"an appointed one's checker": {made(rt.As(t.Context(), both), "team", "checker"), "0 1"},
		"an auditor of all":          {made(tm.AsAdmin, "-", "auditor"), "0 0"},
	} {
		v := rt.Call(tm.Access.Authenticate(t.Context(), access.Caller{Token: access.Secret(tt.token)})).OK(t)
		where := func(check string) string {
			everywhere, namespaces := v.CheckerOf(check)
			if everywhere {
				return "all"
			}
			return fmt.Sprint(len(namespaces))
		}
		if got := where("scanner") + " " + where("evals"); got != tt.want {
			t.Errorf("%s counts in %q namespaces for the policy's check and another, want %q", who, got, tt.want)
		}
	}
}

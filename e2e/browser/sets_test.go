package browser

import (
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestSetsRecallAndLogin(t *testing.T) {
	tm := rt.NewTeam(t)
	rt.Call(tm.Client.UpdateNamespace(tm.AsAdmin, &pb.UpdateNamespaceRequest{Namespace: "team", RecordAccess: new(true)})).OK(t)
	tm.PublishNotes(tm.AsAdmin, "one")
	serves := func(want string) {
		t.Helper()
		if got := rt.Call(tm.Client.LoadSkill(tm.AsReader,
			&pb.LoadSkillRequest{Namespace: "team.prod", Ref: "notes"})).OK(t).Instructions; got != want {
			t.Errorf("production serves %q, want %q", got, want)
		}
	}
	start := func() *pb.Login {
		return rt.Call(tm.Client.StartLogin(t.Context(), &pb.StartLoginRequest{Device: "<b class=planted>"})).OK(t)
	}
	b, login, declined := newBrowser(t, tm.Server), start(), start()
	b.open(login.ConfirmPath + "?code=" + login.Code)
	b.signIn(tm.Token(t, "lead", "team", skill.Maintainer), "lead")
	b.sees("main form", "<b class=planted>")
	rt.Call(tm.Client.GetCaller(rt.As(t.Context(), login.Secret), &pb.GetCallerRequest{})).Fails(t, codes.Unauthenticated, "")
	b.click("[value=approve]")
	rt.Call(tm.Client.CheckLogin(t.Context(), &pb.CheckLoginRequest{Secret: login.Secret})).OK(t)
	if who := rt.Call(tm.Client.GetCaller(rt.As(t.Context(), login.Secret), &pb.GetCallerRequest{})).OK(t); who.Principal != "lead" ||
		who.Admin || len(who.Grants) != 1 {
		t.Errorf("the login is %v", who)
	}
	b.open("/ui/device")
	b.typeInto("[name=code]", declined.Code[:5]+" "+declined.Code[6:])
	b.click("main button")
	b.click("[value=decline]")
	if rt.Call(tm.Client.CheckLogin(t.Context(), &pb.CheckLoginRequest{Secret: declined.Secret})).OK(t).Waiting {
		t.Error("a declined login still waits")
	}
	rt.Call(tm.Client.GetCaller(rt.As(t.Context(), declined.Secret), &pb.GetCallerRequest{})).Fails(t, codes.Unauthenticated, "")

	b.open("/ui/namespaces/team/sets")
	b.typeInto("[name=name]", "staging")
	b.typeInto("[name=refs]", "notes")
	b.click("main button.primary")
	b.typeInto("[name=message]", markup("message"))
	b.click("main button.primary")
	b.sees("#history", markup("message"))
	promote := func() {
		b.open("/ui/namespaces/team/sets/staging")
		b.typeInto("[name=to]", "prod")
		b.click("form[action$=promote] button")
		b.click("main button.primary")
	}
	promote()
	serves("one")

	tm.PublishNotes(tm.AsAdmin, "two")
	b.open("/ui/namespaces/team/sets/staging")
	b.click("#outdated button")
	b.sees(".changes", "1 → 2")
	tm.PublishNotes(tm.AsAdmin, "three")
	b.click("main button.primary")
	b.sees("[role=alert]", "Nothing was saved")
	b.sees(".changes", "1 → 3")
	b.click("main button.primary")
	promote()
	serves("three")

	b.open("/ui/skills/team/notes@3/manage")
	b.click("[formaction$=recall]")
	b.sees("main form", "team.prod, team.staging")
	b.click("[name=confirmed]")
	b.click("a[href$=holders]")
	b.sees("#holders", "reader")
	b.open("/ui/namespaces/team/sets/prod")
	b.sees("#members", "left out: quarantined")
	b.click("[name=version]")
	b.click("main button.primary")
	serves("one")
}

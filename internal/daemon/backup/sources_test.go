package backup_test

import (
	"net/http"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestACopyCarriesOnFollowingAndTelling(t *testing.T) {
	t.Parallel()
	repo, hook := rt.NewRepository(t), rt.NewReceiver(t)
	options := []rt.Option{rt.KeywordsOnly, rt.Allow(repo.URL, hook.URL)}
	s := rt.New(t, options...)
	repo.Commit(map[string]string{"tea/SKILL.md": rt.SkillMD("tea", "one")})
	repo.Intercept.Store(new(func(_ http.ResponseWriter, r *http.Request) bool {
		_, password, _ := r.BasicAuth()
		return password != "secret"
	}))
	hook.Status.Store(http.StatusServiceUnavailable)
	hook.Secret.Store(&rt.Call(s.Client.CreateWebhook(s.Admin(t), &pb.CreateWebhookRequest{
		Namespace: "default", Url: hook.URL, Events: []string{"source.sync"},
	})).OK(t).Secret)
	rt.Call(s.Client.CreateSource(s.Admin(t), &pb.CreateSourceRequest{
		Namespace: "default", Name: "up", Url: repo.URL, Token: "secret", ConfirmPublic: true,
	})).OK(t)
	hook.Await(t, "source.sync", 1)
	rt.Call(s.Client.SetExamples(s.Admin(t), &pb.SetExamplesRequest{
		Namespace: "default", Name: "tea", Requests: []string{"zorblat"},
	})).OK(t)
	rt.Call(s.Client.UpdateNamespace(s.Admin(t), &pb.UpdateNamespaceRequest{Namespace: "default", RecordAccess: new(true)})).OK(t)
	rt.Call(s.Client.PutSet(s.Admin(t), &pb.PutSetRequest{Namespace: "default", Name: "prod", Rule: &pb.SetRule{All: true}})).OK(t)
	const refs = "/git/default.prod.git/info/refs?service=git-upload-pack"
	commit := s.HTTP(t, "GET", refs, "", "").Body
	rt.Call(s.Client.LoadSkill(s.Admin(t), &pb.LoadSkillRequest{Namespace: "default.prod", Ref: "tea"})).OK(t)
	s.Publish(t, "default", "bad", "d", "i")
	rt.Call(s.Client.RecallRevision(s.Admin(t), &pb.RecallRevisionRequest{Namespace: "default", Name: "bad", Revision: "1"})).OK(t)
	rt.Call(0, s.Stop(t.Context())).OK(t)

	hook.Status.Store(0)
	copied := restored(t, export(t, s.Config.DatabaseURL), s.AdminToken, options...)
	if got := copied.FirstHit(t, "zorblat"); got != "tea" {
		t.Errorf("the copy's example finds %s", got)
	}
	if got := copied.HTTP(t, "GET", refs, "", ""); got.Status != http.StatusOK || got.Body != commit {
		t.Errorf("the copy's set is %q, and was %q", got.Body, commit)
	}
	if got := rt.Call(copied.Client.ListHolders(copied.Admin(t),
		&pb.ListHoldersRequest{Namespace: "default", Name: "tea"})).OK(t).Holders; len(got) != 1 {
		t.Errorf("the copy's holders are %v", got)
	}
	rt.Call(copied.Client.PublishSkill(copied.Admin(t), rt.Inline("default", "bad", "d", "i"))).
		Fails(t, codes.FailedPrecondition, "recalled")
	repo.Commit(map[string]string{"tea/SKILL.md": rt.SkillMD("tea", "two")})
	rt.Call(copied.Client.SyncSource(copied.Admin(t), &pb.SyncSourceRequest{Namespace: "default", Name: "up"})).OK(t)
	rt.Eventually(t, "the waiting delivery and a new one", func() bool {
		return len(query(t, copied.Config.DatabaseURL, `SELECT state FROM webhook_deliveries WHERE state = 'delivered'`)) == 2
	})
	if got := rt.Call(copied.Client.LoadSkill(copied.Admin(t),
		&pb.LoadSkillRequest{Namespace: "default", Ref: "tea"})).OK(t).Instructions; got != "two" {
		t.Errorf("the copy serves %q", got)
	}
}

func TestACopyHasWhatAnAuditorAsksFor(t *testing.T) {
	hook := rt.NewReceiver(t)
	tm := rt.NewTeam(t, rt.Allow(hook.URL))
	hook.Secret.Store(&rt.Call(tm.Client.CreateWebhook(tm.AsAdmin, &pb.CreateWebhookRequest{
		Namespace: "-", Url: hook.URL, Events: []string{"registry", "rescan.fail"},
	})).OK(t).Secret)
	tm.PublishNotes(tm.AsPublisher, "one")
	rt.Call(tm.Client.PutSet(tm.AsAdmin, &pb.PutSetRequest{Namespace: "team", Name: "prod", Rule: &pb.SetRule{All: true}})).OK(t)
	rt.Call(tm.Client.DeleteSet(tm.AsAdmin, &pb.DeleteSetRequest{Namespace: "team", Name: "prod"})).OK(t)
	rt.Call(tm.Client.UpdateNamespace(tm.AsAdmin, &pb.UpdateNamespaceRequest{
		Namespace: "team", RequiredChecks: &pb.Names{Names: []string{"eval"}},
	})).OK(t)
	rt.Call(tm.Client.StartRescan(tm.AsAdmin, &pb.StartRescanRequest{Namespace: "team"})).OK(t)
	hook.Await(t, "rescan.fail", 1)

	copied := restored(t, export(t, tm.Config.DatabaseURL), tm.AdminToken, rt.KeywordsOnly, rt.Allow(hook.URL))
	hook.Await(t, "registry.restore", 1)
	report := rt.Call(copied.Client.GetSetReport(tm.AsAdmin, &pb.GetSetReportRequest{Namespace: "team", Name: "prod@1"})).OK(t)
	rescan := rt.Call(copied.Client.GetRescan(tm.AsAdmin, &pb.GetRescanRequest{Namespace: "team"})).OK(t)
	if len(report.Members) != 1 || report.Members[0].Author != "publisher" || len(rescan.Revisions) != 1 {
		t.Errorf("the copy reports %v, and its last rescan is %v", report, rescan)
	}
}

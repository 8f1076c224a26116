package browser

import (
	"net/http"
	"strings"
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/testing/consoletest"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestSourcesAndBatchReview(t *testing.T) {
	t.Parallel()
	repo, hook := rt.NewRepository(t), rt.NewReceiver(t)
	s := rt.New(t, rt.KeywordsOnly, rt.Allow(repo.URL, hook.URL))
	rt.Call(s.Client.UpdateNamespace(s.Admin(t), &pb.UpdateNamespaceRequest{Namespace: "default", RequireReview: new(true)})).OK(t)
	repo.Commit(map[string]string{
		"tea/SKILL.md": rt.SkillMD("tea", "Ask https://tap.example.com."),
		"jam/SKILL.md": rt.SkillMD("jam", "Stir."), markup("folder") + "/SKILL.md": "none",
		"held/SKILL.md": "---\nname: held\ndescription: d\nlicense: ISC\n---\n",
	})
	b := newBrowser(t, s)
	b.open("/ui/signin")
	b.signIn(s.AdminToken, "admin")
	b.open("/ui/namespaces/default")
	b.typeInto("[name=licenses]", "none, mit")
	b.click("form[action$='/default'] button.primary")

	b.click("a[href$='/webhooks']")
	b.typeInto("[name=url]", hook.URL)
	b.typeInto("[name=events]", "source.sync")
	b.click("form.fields button.primary")
	hook.Secret.Store(new(b.eval(`document.querySelector("#secret code").textContent`)))
	webhook := strings.TrimPrefix(b.eval("location.href"), s.URL())

	b.open("/ui/namespaces/default/sources")
	b.typeInto("[name=name]", "up")
	b.typeInto("[name=url]", repo.URL+"/../x")
	b.click("form.fields button.primary")
	b.sees("[role=alert]", "dot segment")
	b.eval(`document.querySelector("[name=url]").value = ""`)
	b.typeInto("[name=url]", repo.URL)
	b.click("form.fields button.primary")
	b.sees("#secret", "Copy the push hook")
	hook.Await(t, "source.sync", 1)
	b.open("/ui/namespaces/default/sources/up")
	b.sees("#report", markup("folder"))
	if got := b.eval(`document.querySelectorAll("#secret, .planted").length`); got != "0" {
		t.Errorf("the page has %s secrets and planted elements", got)
	}
	b.click("a[href*='/ui/reviews?']")
	b.sees("main", "hosts tap.example.com")
	b.sees("#batch button.primary", "Approve 2")
	b.sees("#batch button.danger", "Reject 3")

	repo.Commit(map[string]string{"jam/SKILL.md": rt.SkillMD("jam", "Unseen.")})
	v := consoletest.SignedIn(t, s, s.AdminToken)
	v.Post("/ui/namespaces/default/sources/up/sync")
	hook.Await(t, "source.sync", 2)
	b.click("#batch button.primary")
	b.sees("main", "You approved 1 revision. 1 changed after you saw the list")
	v.Get("/ui/reviews").Is(http.StatusOK, "jam @2", "held: license").Lacks("tea")
	v.Get("/ui/skills/default/held@1/diff").Is(http.StatusOK, "What it can do", "Licence ISC", "allows only MIT, NONE")
	v.Post(webhook+"/redeliver", "event", hook.Got("")[0].ID).Is(http.StatusOK, "Queued 1 event")
	hook.Await(t, "source.sync", 3)
}

package console_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/testing/consoletest"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestASourceWithATokenAsksBeforeAPublicNamespace(t *testing.T) {
	t.Parallel()
	const token, sources = "hunter2-hunter2", "/ui/namespaces/default/sources"
	repo := rt.NewRepository(t)
	s := rt.New(t, rt.KeywordsOnly, rt.Allow(repo.URL))
	repo.Commit(map[string]string{
		"skills/tea/SKILL.md": rt.SkillMD("tea", "../../docs/a.md ../../config/b.yaml"), "docs/a.md": "a", "config/b.yaml": "b",
	})
	repo.Intercept.Store(new(func(_ http.ResponseWriter, r *http.Request) bool {
		_, password, _ := r.BasicAuth()
		return password != token
	}))
	v := consoletest.SignedIn(t, s, s.AdminToken)
	form := []string{"name", "up", "url", repo.URL, "every", "0", "carry", "docs"}
	asked := v.Post(sources, slices.Concat(form, []string{"token", token})...).Is(http.StatusOK, "is public", "Publish them").Lacks(token)
	v.Get(sources + "/up").Is(http.StatusNotFound)

	answer := slices.Concat(form, []string{"confirmed", "yes", "sealedToken", asked.Find(`name="sealedToken" value="([^"]+)"`)})
	other := consoletest.SignedIn(t, s, s.Token(t, "bob", "default", "maintainer"))
	other.Post(sources, answer...).Is(http.StatusBadRequest, "Type the token again")
	v.Post(sources, answer...).Is(http.StatusOK, "The source is saved")
	rt.Eventually(t, "the sync", func() bool {
		return !rt.Call(s.Client.GetSource(s.Admin(t), &pb.GetSourceRequest{Namespace: "default", Name: "up"})).OK(t).Syncing
	})
	shown := v.Get(sources+"/up").Is(http.StatusOK, "1 published", "docs/a.md tea Yes", "config/b.yaml tea No:", "--carry config/b.yaml")
	if !strings.Contains(shown.HTML, ">docs</textarea>") {
		t.Error("the form lacks the path to carry")
	}
}

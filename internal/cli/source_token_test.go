//go:build unix

package cli

import (
	"testing"

	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestASourceWithATokenNeedsYesForAPublicNamespace(t *testing.T) {
	t.Parallel()
	repo := rt.NewRepository(t)
	admin := adminOf(t, rt.New(t, rt.KeywordsOnly, rt.Allow(repo.URL)))
	admin.stdin = "hunter2"
	admin.exits(exitConflict, "source", "add", "a", repo.URL, "--git-token-file", "-").says("is public", "--yes")
	admin.ok("source", "add", "a", repo.URL, "--git-token-file", "-", "--yes")
	admin.ok("source", "add", "b", repo.URL)
	admin.exits(exitConflict, "source", "edit", "b", "--git-token-file", "-").says("is public", "--yes")
	admin.ok("source", "edit", "b", "--git-token-file", "-", "--yes").says("has a token: true")
}

func TestASourceWithATokenAsksOnATerminal(t *testing.T) {
	t.Parallel()
	repo := rt.NewRepository(t)
	admin := adminOf(t, rt.New(t, rt.KeywordsOnly, rt.Allow(repo.URL)))
	token := writeTree(t, t.TempDir(), map[string]string{"token": "hunter2"}) + "/token"
	admin.answering(typing("n"), exitFailed, "source", "add", "a", repo.URL, "--git-token-file", token).says("is public", "[y/N]")
	admin.exits(exitNotFound, "source", "show", "a")
	admin.answering(typing("y"), 0, "source", "add", "a", repo.URL, "--git-token-file", token).says("Added the source a")
	admin.answering(typing("n"), 0, "source", "edit", "a", "--git-token-file", token).omits("[y/N]")
}

func TestMakingANamespacePublicAsksIfASourceHasAToken(t *testing.T) {
	t.Parallel()
	repo := rt.NewRepository(t)
	admin := adminOf(t, rt.New(t, rt.KeywordsOnly, rt.Allow(repo.URL)))
	admin.ok("source", "add", "open", repo.URL)
	admin.ok("namespace", "edit", "default", "--public=false")
	admin.ok("namespace", "edit", "default", "--public")
	admin.ok("namespace", "edit", "default", "--public=false")
	admin.ok("source", "add", "secret", repo.URL, "--git-token-file",
		writeTree(t, t.TempDir(), map[string]string{"token": "hunter2"})+"/token")

	admin.exits(exitConflict, "namespace", "edit", "default", "--public").says("secret", "--yes").omits("open")
	admin.answering(typing("n"), exitFailed, "namespace", "edit", "default", "--public").says("[y/N]")
	admin.ok("namespace", "show", "default").says("private")
	admin.answering(typing("y"), 0, "namespace", "edit", "default", "--public").says("visibility: public")
	admin.ok("namespace", "edit", "default", "--description", "Already public.")
	admin.ok("namespace", "edit", "default", "--public=false")
	admin.ok("namespace", "edit", "default", "--public", "--yes")
}

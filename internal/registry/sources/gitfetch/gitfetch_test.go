package gitfetch_test

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skillreg/skillreg/internal/registry/sources/gitfetch"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func fetch(t *testing.T, address, ref string, limits gitfetch.Limits) (id, dir string, err error) {
	remote := gitfetch.Remote{URL: rt.Call(url.Parse(address)).OK(t), Transport: http.DefaultTransport, Limits: limits}
	commit, err := remote.Resolve(t.Context(), ref)
	if err != nil {
		return "", "", err
	}
	dir, _, err = commit.CheckOut(t.Context(), t.TempDir(), "skills")
	return commit.ID, dir, err
}

func TestRefsAndFiles(t *testing.T) {
	t.Parallel()
	repo := rt.NewRepository(t)
	rt.Call(0, os.Symlink("a/run.sh", filepath.Join(repo.Dir, "link"))).OK(t)
	first := repo.Commit(map[string]string{"a/run.sh": "#!one\r\n"})
	repo.Git("tag", "--annotate", "--message=v1", "v1")
	repo.Git("tag", "--annotate", "--message=again", "of-a-tag", "v1")
	repo.Git("branch", "old")
	second := repo.Commit(map[string]string{"a/run.sh": "#!two\r\n"})
	for _, address := range []string{repo.URL, "file://" + repo.Dir} {
		for ref, want := range map[string]string{
			"": second, "main": second, "old": first, "v1": first, "refs/tags/v1": first, first: first,
			repo.Git("rev-parse", "v1"): first, "of-a-tag": first,
		} {
			id, dir, err := fetch(t, address, ref, gitfetch.DefaultLimits())
			if err != nil || id != want {
				t.Fatalf("%s at %q gives %s, %v; want %s", address, ref, id, err, want)
			}
			link := filepath.Join(dir, "link")
			content, mode := string(rt.Call(os.ReadFile(link)).OK(t)), rt.Call(os.Stat(link)).OK(t).Mode()
			if content != map[string]string{first: "#!one\r\n", second: "#!two\r\n"}[id] || mode&0o100 == 0 {
				t.Errorf("%s at %q has %q with mode %v", address, ref, content, mode)
			}
		}
		if _, _, err := fetch(t, address, "absent", gitfetch.DefaultLimits()); err == nil ||
			!strings.Contains(err.Error(), `no branch or tag "absent"`) {
			t.Errorf("a missing ref gives %v", err)
		}
	}
}

func TestLimits(t *testing.T) {
	t.Parallel()
	repo := rt.NewRepository(t)
	// Both pack into next to nothing, and the copies are one object.
	zeros := strings.Repeat("0", 1<<20)
	repo.Commit(map[string]string{"a/1": zeros, "b/1": zeros, "c/1": zeros, "d/1": zeros})
	for want, lower := range map[string]func(*gitfetch.Limits){
		"the download is over":             func(l *gitfetch.Limits) { l.Download = 500 },
		"a file of the repository is over": func(l *gitfetch.Limits) { l.Object = 1 << 19 },
		"unpacked, is over":                func(l *gitfetch.Limits) { l.Total = 3 << 20 },
		"limit of 6 files and folders":     func(l *gitfetch.Limits) { l.Entries = 6 },
	} {
		limits := gitfetch.DefaultLimits()
		lower(&limits)
		if _, _, err := fetch(t, repo.URL, "", limits); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %q", err, want)
		}
	}
}

package sources_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/client"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

const gitToken = "hunter2-hunter2"

func tea(instructions string) files { return files{"tea/SKILL.md": rt.SkillMD("tea", instructions)} }

func (tm team) fails(s *pb.Source, parts ...string) {
	tm.t.Helper()
	for _, part := range parts {
		if !strings.Contains(s.LastError, part) {
			tm.t.Errorf("the sync's error is %q, want %q in it", s.LastError, part)
		}
	}
}

func hostOf(repo *rt.Repository) string { return strings.TrimSuffix(repo.URL, "/skills.git") }

// private makes a repository's host ask for the token, and redirect the paths under each key of moved to its value.
// It counts the tokens that arrive for /skills.git.
func private(repo *rt.Repository, moved map[string]string) *atomic.Int32 {
	var tokens atomic.Int32
	repo.Intercept.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
		for from, to := range moved {
			if rest, ok := strings.CutPrefix(r.URL.RequestURI(), from+"/"); ok {
				http.Redirect(w, r, to+"/"+rest, http.StatusMovedPermanently)
				return true
			}
		}
		if _, password, _ := r.BasicAuth(); password != gitToken {
			http.Error(w, "who are you?", http.StatusUnauthorized)
			return true
		}
		tokens.Add(1)
		return false
	}))
	return &tokens
}

func TestATokenServesOneRepository(t *testing.T) {
	repo := rt.NewRepository(t)
	host := hostOf(repo)
	tm := team{rt.NewTeam(t, rt.Allow(host)), t}
	repo.Commit(tea("private"))
	private(repo, map[string]string{"/skills": "/skills.git"})
	tm.found(tm.add(&pb.CreateSourceRequest{Name: "up", Url: repo.URL, Token: gitToken}), "1 published")

	for _, other := range []string{"/payroll.git", "/skills.git/inner", "/Skills.git", "/skills.git.git", "/skills.git%3F", "/"} {
		request := &pb.UpdateSourceRequest{Namespace: "team", Name: "up", Url: new(host + other)}
		rt.Call(tm.Client.UpdateSource(tm.AsMaintainer, request)).Fails(t, codes.InvalidArgument, "give the token again")
	}
	for _, same := range []string{"/skills.git/", "/skills", "/%73kills.git"} {
		tm.found(tm.edit(&pb.UpdateSourceRequest{Name: "up", Url: new(host + same)}), "1 unchanged")
	}
	if s := tm.edit(&pb.UpdateSourceRequest{Name: "up", Url: new(host + "/payroll.git"), Token: new("")}); s.HasToken {
		t.Error("the token was not removed")
	}
}

func TestATokenFollowsNoRedirectToAnotherRepository(t *testing.T) {
	repo := rt.NewRepository(t)
	tm := team{rt.NewTeam(t, rt.Allow(hostOf(repo))), t}
	repo.Commit(tea("private"))
	tokens := private(repo, map[string]string{"/old.git": "/skills.git"})
	s := tm.add(&pb.CreateSourceRequest{Name: "up", Url: hostOf(repo) + "/old.git", Token: gitToken})
	tm.fails(s, "redirects to "+repo.URL, "token")
	if tokens.Load() != 0 {
		t.Error("the other repository was sent the token")
	}
	tm.Load(tm.AsReader, "tea").Fails(t, codes.NotFound, "")
}

func TestATokenIntoAPublicNamespaceAsksFirst(t *testing.T) {
	repo := rt.NewRepository(t)
	tm := team{rt.NewTeam(t, rt.Allow(hostOf(repo))), t}
	rt.Call(tm.Client.UpdateNamespace(tm.AsAdmin, &pb.UpdateNamespaceRequest{Namespace: "team", Public: new(true)})).OK(t)
	repo.Commit(tea("private"))
	private(repo, nil)
	asks := func(_ *pb.Source, err error) {
		t.Helper()
		if client.Reason(err) != "PUBLIC_NAMESPACE" {
			t.Fatalf("got %v, want a refusal that asks for confirmation", err)
		}
	}
	asks(tm.Client.CreateSource(tm.AsMaintainer, &pb.CreateSourceRequest{Namespace: "team", Name: "up", Url: repo.URL, Token: gitToken}))

	tm.add(&pb.CreateSourceRequest{Name: "up", Url: repo.URL})
	asks(tm.Client.UpdateSource(tm.AsMaintainer, &pb.UpdateSourceRequest{Namespace: "team", Name: "up", Token: new(gitToken)}))
	tm.Load(tm.AsReader, "tea").Fails(t, codes.NotFound, "")

	tm.found(tm.edit(&pb.UpdateSourceRequest{Name: "up", Token: new(gitToken), ConfirmPublic: true}), "1 published")
	// A new token for the same repository needs no second answer, but another repository does.
	tm.edit(&pb.UpdateSourceRequest{Name: "up", Token: new("rotated"), Every: new("2h")})
	other := hostOf(repo) + "/payroll.git"
	asks(tm.Client.UpdateSource(tm.AsMaintainer, &pb.UpdateSourceRequest{Namespace: "team", Name: "up", Url: &other, Token: new(gitToken)}))
	tm.found(tm.add(&pb.CreateSourceRequest{Name: "b", Url: repo.URL, Prefix: "b", Token: gitToken, ConfirmPublic: true}), "1 published")
}

package sources_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/testing/consoletest"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

const pushBody = `{"object_kind":"push"}`

// signedByGitLab returns the headers of a push. GitLab takes only a signing token of 32 bytes.
func signedByGitLab(t *testing.T, token string, at time.Time) []string {
	t.Helper()
	encoded, prefixed := strings.CutPrefix(token, "whsec_")
	if key, _ := base64.StdEncoding.Strict().DecodeString(encoded); !prefixed || len(key) != 32 {
		t.Fatalf("GitLab would refuse the signing token %q", token)
	}
	signature := rt.Call(rt.Call(standardwebhooks.NewWebhook(token)).OK(t).Sign("id-1", at, []byte(pushBody))).OK(t)
	return []string{"webhook-id", "id-1", "webhook-timestamp", fmt.Sprint(at.Unix()), "webhook-signature", "v1,b2xk " + signature}
}

func azureBasic(password string) []string {
	return []string{"Authorization", "Basic " + base64.StdEncoding.EncodeToString([]byte("azure:"+password))}
}

func TestPushHooksOfGitLabAndAzure(t *testing.T) {
	repo := rt.NewRepository(t)
	tm := newTeam(t, repo)
	repo.Commit(tea("first"))
	s := tm.add(&pb.CreateSourceRequest{Name: "up", Url: repo.URL, Every: "0"})
	syncs := func(headers []string) {
		t.Helper()
		commit := repo.Commit(nil)
		if reply := tm.HTTP(t, "POST", s.HookPath, "", pushBody, headers...); reply.Status != http.StatusAccepted {
			t.Fatal(reply)
		}
		if tm.settled("up").LastCommit != commit {
			t.Errorf("%q started no sync", headers)
		}
	}
	refused := func(body string, headers []string, want string) {
		t.Helper()
		if reply := tm.HTTP(t, "POST", s.HookPath, "", body, headers...); reply.Status != 401 || !strings.Contains(reply.Body, want) {
			t.Errorf("%q gets %v", headers, reply)
		}
	}
	syncs(signedByGitLab(t, s.HookSecret, time.Now()))
	syncs(azureBasic(s.HookSecret))
	refused(pushBody+" ", signedByGitLab(t, s.HookSecret, time.Now()), "not signed")
	refused(pushBody, signedByGitLab(t, s.HookSecret, time.Now().Add(-time.Hour)), "clocks")
	refused(pushBody, azureBasic("wrong"), "not signed")

	// GitLab's own page makes the token.
	theirs := "whsec_" + base64.StdEncoding.EncodeToString([]byte(strings.Repeat("k", 32)))
	refused(pushBody, signedByGitLab(t, theirs, time.Now()), "not signed")
	v := consoletest.SignedIn(t, tm.Server, tm.AdminToken)
	v.Post("/ui/namespaces/team/sources/up/hook", "hookSecret", theirs[:30]+"!").
		Is(http.StatusBadRequest, "copy all of it").Lacks(theirs[:30])
	v.Post("/ui/namespaces/team/sources/up/hook", "hookSecret", theirs+"\n").Is(http.StatusOK, "saved").Lacks(theirs[:30])
	tm.settled("up")
	syncs(signedByGitLab(t, theirs, time.Now()))
	refused(pushBody, signedByGitLab(t, s.HookSecret, time.Now()), "not signed")
	for want, request := range map[string]*pb.UpdateSourceRequest{
		"at least 20": {HookSecret: new("")}, "not both": {HookSecret: &theirs, NewHookSecret: true},
	} {
		request.Namespace, request.Name = "team", "up"
		rt.Call(tm.Client.UpdateSource(tm.AsMaintainer, request)).Fails(t, codes.InvalidArgument, want)
	}

	// A secret in another form, such as an earlier release made, spells no key. The empty key must not do in its place.
	const earlier = "MFRGGZDFMZTWQ2LKNNWG23TPOBYXE43UOV3HO6DZPJQWEY3EMVTG"
	tm.edit(&pb.UpdateSourceRequest{Name: "up", HookSecret: new(earlier)})
	syncs(azureBasic(earlier))
	now, mac := fmt.Sprint(time.Now().Unix()), hmac.New(sha256.New, nil)
	mac.Write([]byte("id-1." + now + "." + pushBody))
	unkeyed := "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
	refused(pushBody, []string{"webhook-id", "id-1", "webhook-timestamp", now, "webhook-signature", unkeyed}, "not signed")
}

func TestAPrefixOfOneRepositoryAllowsItsOwnRedirect(t *testing.T) {
	repo := rt.NewRepository(t)
	short := hostOf(repo) + "/skills"
	tm := team{rt.NewTeam(t, rt.Allow(short)), t}
	repo.Commit(tea("private"))
	private(repo, map[string]string{"/skills": "/skills.git"})
	tm.found(tm.add(&pb.CreateSourceRequest{Name: "up", Url: short, Token: gitToken}), "1 published")

	// The Clone buttons of Bitbucket and Azure DevOps give such a URL.
	withUser := &pb.CreateSourceRequest{Namespace: "team", Name: "b", Url: strings.Replace(short, "//", "//ann@", 1)}
	rt.Call(tm.Client.CreateSource(tm.AsMaintainer, withUser)).Fails(t, codes.InvalidArgument, "leave out the @ and the name before it")
}

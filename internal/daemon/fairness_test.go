package daemon_test

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestCostlyKeywordSearchesLetAnotherNamespacesPass(t *testing.T) {
	t.Parallel()
	s := rt.New(t, rt.KeywordsOnly)
	rt.Call(s.Client.CreateNamespace(s.Admin(t), &pb.CreateNamespaceRequest{Name: "other", Public: true})).OK(t)
	s.Publish(t, "other", "tea", "Brews tea.", "text")
	for i := range 130 {
		s.Publish(t, "default", fmt.Sprint("wordy-", i), strings.Repeat("some more words ", 600), "text")
	}
	search := func(namespace, words string) {
		path := "/v1/projects/" + namespace + "/locations/global/skills:search?searchType=KEYWORD&searchString=" + url.QueryEscape(words)
		if reply := s.HTTP(t, "GET", path, "", ""); reply.Status != 200 {
			t.Errorf("a search of %s got %s", namespace, reply.Body)
		}
	}
	terms := make([]string, 63)
	for i := range terms {
		terms[i] = fmt.Sprint("NOT absent", i) // No index can narrow these.
	}
	const crowd = 24
	var callers sync.WaitGroup
	var served atomic.Int32
	for range crowd {
		callers.Go(func() {
			search("default", strings.Join(terms, " AND ")+" AND NOT some")
			served.Add(1)
		})
	}
	rt.Eventually(t, "the crowd to be under way", func() bool { return served.Load() > 0 })
	search("other", "tea")
	if n := served.Load(); n > crowd*3/4 {
		t.Errorf("the other namespace's search waited for %d of the %d", n, crowd)
	}
	callers.Wait()
}

func TestOnePrincipalsSlowUploadsLeaveRoomForAnothers(t *testing.T) {
	t.Parallel()
	s := rt.New(t, rt.KeywordsOnly)
	proposer := s.Token(t, "slow", "default", skill.Proposer)
	var refused atomic.Int32
	admitted := make(chan struct{}, 3)
	for range 3 {
		conn := dial(t, s)
		fmt.Fprintf(conn, "POST %s:upload HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n"+
			"Expect: 100-continue\r\nContent-Length: %d\r\n\r\n",
			skills, proposer, 28<<20)
		go func() {
			replies := bufio.NewReader(conn)
			if reply, err := http.ReadResponse(replies, nil); err == nil && reply.StatusCode == http.StatusContinue {
				admitted <- struct{}{}
				go trickle(t, conn)
				_, _ = http.ReadResponse(replies, nil)
			}
			refused.Add(1)
		}()
	}
	<-admitted
	s.Publish(t, "default", "big", "Is big.", "text", skill.File{Path: "assets/big", Content: make([]byte, 5<<20)})
	if len(admitted) > 0 || refused.Load() > 0 {
		t.Errorf("of the slow uploads, %d more were admitted and %d ended before the publish got through", len(admitted), refused.Load())
	}
}

// trickle sends just fast enough not to be cut off.
func trickle(t *testing.T, conn net.Conn) {
	for ; t.Context().Err() == nil; time.Sleep(200 * time.Millisecond) {
		_, _ = conn.Write(make([]byte, 16<<10))
	}
}

func TestACallerIsRefusedBeforeItsBodyIsRead(t *testing.T) {
	t.Parallel()
	s := rt.New(t, rt.KeywordsOnly, func(c *daemon.Config) { c.AllowAnonymous = new(false) })
	reader := s.Token(t, "reader", "default", skill.Reader)
	for _, c := range []struct {
		token, path string
		status      int
	}{
		{"", skills + ":search", 401}, {"wrong", skills + ":search", 401}, {"", "/mcp", 401},
		{reader, skills + ":publish", 403},
		{reader, "/v1/projects/default/locations/global/skills", 403},
		{reader, skills + ":search", 100},
	} {
		conn := dial(t, s)
		fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n"+
			"Content-Length: 1000000\r\nX-Goog-Api-Key: %s\r\n\r\n", c.path, c.token)
		if response := rt.Call(http.ReadResponse(bufio.NewReader(conn), nil)).OK(t); response.StatusCode != c.status {
			t.Errorf("%s: got %s, want %d", c.path, response.Status, c.status)
		}
	}
}

func TestARefusalTakesNoLock(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.Hold(t, `UPDATE head SET access_seq = access_seq; SELECT pg_advisory_xact_lock(x'736b696c6c726568'::bigint)`)
	rt.Call(tm.Client.CreateToken(tm.AsReader, &pb.CreateTokenRequest{Admin: true})).Fails(t, codes.PermissionDenied, "admin")
	rt.Call(tm.Client.RevokeToken(tm.AsReader, &pb.RevokeTokenRequest{Id: "admin"})).Fails(t, codes.NotFound, "no token")
	rt.Call(tm.Client.CreateNamespace(tm.AsReader, &pb.CreateNamespaceRequest{Name: "mine"})).Fails(t, codes.PermissionDenied, "admin")
	rt.Call(tm.Client.UpdateNamespace(tm.AsReader, &pb.UpdateNamespaceRequest{Namespace: "team"})).
		Fails(t, codes.PermissionDenied, "maintainer")
	rt.Call(tm.Client.DeleteNamespace(tm.AsReader, &pb.DeleteNamespaceRequest{Namespace: "team"})).Fails(t, codes.PermissionDenied, "admin")
	rt.Call(tm.Client.CreateRoleBinding(tm.AsReader, &pb.CreateRoleBindingRequest{})).Fails(t, codes.PermissionDenied, "admin")
	rt.Call(tm.Client.DeleteRoleBinding(tm.AsReader, &pb.DeleteRoleBindingRequest{Id: "a"})).Fails(t, codes.NotFound, "no role binding")
}

func TestARequestOverTheRateLimitNeverReachesPostgres(t *testing.T) {
	t.Parallel()
	s := rt.New(t, rt.KeywordsOnly, func(c *daemon.Config) { c.RateLimit = 0.001 })
	s.HTTP(t, "GET", skills, "", "")
	s.Hold(t, `LOCK TABLE head`)
	for _, token := range []string{"", "a-wrong-token"} {
		for _, path := range []string{skills, skills + "/x:load", "/api/v1/namespaces/default/unusedSkills", "/"} {
			if reply := s.HTTP(t, "GET", path, token, ""); reply.Status != 429 {
				t.Errorf("%s got %d %.200s", path, reply.Status, reply.Body)
			}
		}
	}
}

func TestAPageOfLargeSkillsEndsEarlyAndLosesNone(t *testing.T) {
	tm := rt.NewTeam(t)
	var want []string
	for i := range 50 {
		want = append(want, fmt.Sprintf("team/heavy-%02d", i))
		tm.Publish(t, "team", want[i][len("team/"):], strings.Repeat("some words ", 9000), "text")
	}
	request := &pb.ListSkillsRequest{Namespace: "team", PageSize: 1000}
	if n := len(rt.Call(tm.Client.ListSkills(tm.AsReader, request)).OK(t).GetSkills()); n != 22 {
		t.Errorf("the first page has %d skills of 99 kB, want the 22 that reach 2 MiB", n)
	}
	rt.WantList(t, tm.Listed(tm.AsReader, request), want...)
}

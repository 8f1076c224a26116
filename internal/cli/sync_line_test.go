package cli

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// behindLine returns a project whose requests go through relay, which is given the registry to pass them to.
func behindLine(t *testing.T, server *rt.Server, relay func(http.ResponseWriter, *http.Request, http.Handler)) workspace {
	registry := httputil.NewSingleHostReverseProxy(rt.Call(url.Parse(server.URL())).OK(t))
	line := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { relay(w, r, registry) }))
	t.Cleanup(line.Close)
	return newWorkspace(signIn(t, line.URL, server.AdminToken, "default"))
}

// trickle sends a reply in twelve parts, and calls pause after each.
func trickle(w http.ResponseWriter, r *http.Request, registry http.Handler, pause func()) {
	whole := httptest.NewRecorder()
	registry.ServeHTTP(whole, r)
	for name, values := range whole.Header() {
		w.Header()[name] = values
	}
	w.WriteHeader(whole.Code)
	for part := whole.Body.Len()/12 + 1; whole.Body.Len() > 0; pause() {
		_, _ = w.Write(whole.Body.Next(part))
		_ = http.NewResponseController(w).Flush()
	}
}

func isDownloadOf(name string, r *http.Request) bool {
	return strings.Contains(r.URL.Path, "/"+name+"@")
}

// Each case waits out the real limit, so they run side by side.
func TestASyncTellsAStalledRegistryFromASlowOne(t *testing.T) {
	server, admin := newLedger(t)
	admin.ok("set", "put", "prod", "--all")
	stall := func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, _ = io.Copy(io.Discard, r.Body) // Only then does the server notice that its client has gone.
		<-r.Context().Done()
	}
	stallMidway := func(w http.ResponseWriter, r *http.Request, registry http.Handler) {
		trickle(w, r, registry, func() { <-r.Context().Done() })
	}
	crawl := func(w http.ResponseWriter, r *http.Request, registry http.Handler) {
		trickle(w, r, registry, func() { time.Sleep(time.Second) })
	}
	const gaveUp, progress = "has sent nothing for 10s", "Skills: 2 of 3"
	cases := map[string]struct {
		// fault befalls the download of tea or, if everywhere is set, every request.
		fault       func(http.ResponseWriter, *http.Request, http.Handler)
		everywhere  bool
		flag        string
		code        int
		says, omits string
	}{
		"before any reply":       {fault: stall, everywhere: true, code: exitUnavailable, says: gaveUp, omits: "installed"},
		"within the first":       {fault: stallMidway, everywhere: true, code: exitUnavailable, says: gaveUp, omits: "installed"},
		"before a download":      {fault: stall, code: exitUnavailable, says: gaveUp, omits: "tea@1"},
		"within a download":      {fault: stallMidway, code: exitUnavailable, says: gaveUp, omits: "tea@1"},
		"slow":                   {fault: crawl, says: progress, omits: gaveUp},
		"slow, for a program":    {fault: crawl, flag: "--json", says: `"installed"`, omits: progress},
		"slow, and told to hush": {fault: crawl, flag: "--quiet", says: "3 installed", omits: progress},
	}
	ended := make(chan struct{})
	for name, c := range cases {
		go func() {
			defer func() { ended <- struct{}{} }()
			t.Run(name, func(t *testing.T) {
				var mended atomic.Bool
				w := behindLine(t, server, func(w http.ResponseWriter, r *http.Request, registry http.Handler) {
					if !mended.Load() && (c.everywhere || isDownloadOf("tea", r)) {
						c.fault(w, r, registry)
					} else {
						registry.ServeHTTP(w, r)
					}
				})
				w.do(c.code, append([]string{"sync", "prod"}, strings.Fields(c.flag)...)...).says(c.says).omits(c.omits)
				if !c.everywhere { // What had arrived is kept.
					w.holds(forClaude, "One.")
					w.holds(lockFile, `"ledger"`)
				}
				mended.Store(true)
				w.do(0, "sync", "prod")
				w.holds(".claude/skills/tea/SKILL.md", "One.")
			})
		}()
	}
	for range cases {
		<-ended
	}
}

func TestASyncOverlapsItsDownloadsAndWaitsOutTheRateLimit(t *testing.T) {
	t.Parallel()
	const members = 40
	server := rt.New(t, rt.KeywordsOnly)
	for i := range members {
		server.Publish(t, "default", fmt.Sprint("s", i), ledgerHint, "One.")
	}
	adminOf(t, server).ok("set", "put", "prod", "--all")
	var refusals atomic.Int64
	overtaken := make(chan struct{})
	w := behindLine(t, server, func(w http.ResponseWriter, r *http.Request, registry http.Handler) {
		switch {
		case isDownloadOf("s0", r):
			select {
			case <-overtaken:
			case <-r.Context().Done():
			}
		case isDownloadOf("s1", r):
			defer close(overtaken)
		case isDownloadOf("s2", r) && refusals.Add(1) <= 6: // That is more than the client repeats by itself.
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		registry.ServeHTTP(w, r)
	})
	w.do(0, "sync", "prod").says(fmt.Sprint(members, " installed"))
	w.leavesAlone(0, "sync", "--check")
}

// A registry sends one caller only so many bytes at a time, and drops a slow reader that keeps a request waiting.
func TestASyncFallsBackToOneDownloadAtATime(t *testing.T) {
	server, admin := newLedger(t)
	admin.ok("set", "put", "prod", "--all")
	var sending sync.Mutex
	var first sync.Once
	w := behindLine(t, server, func(w http.ResponseWriter, r *http.Request, registry http.Handler) {
		switch {
		case !strings.Contains(r.URL.Path, "@"):
			registry.ServeHTTP(w, r)
		case sending.TryLock():
			defer sending.Unlock()
			first.Do(func() { time.Sleep(2 * time.Second) }) // That is longer than the client repeats a request by itself.
			registry.ServeHTTP(w, r)
		default:
			panic(http.ErrAbortHandler)
		}
	})
	w.do(0, "sync", "prod").says("3 installed")
}

// killedInUpdate returns a project as a kill leaves it when ledger@2 is in place, and the records are yet to say so.
func killedInUpdate(t *testing.T, server *rt.Server) workspace {
	const receipt = ".agents/.skillreg/installed/ledger"
	var w workspace
	var before string
	atKill := make(chan map[string]string, 1)
	w = behindLine(t, server, func(to http.ResponseWriter, r *http.Request, registry http.Handler) {
		if strings.Contains(r.URL.Path, "/tea@2") {
			for w.read(receipt) == before && r.Context().Err() == nil {
				time.Sleep(10 * time.Millisecond)
			}
			atKill <- map[string]string{receipt: w.read(receipt), receipt + ".json": w.read(receipt + ".json"), lockFile: w.read(lockFile)}
		}
		registry.ServeHTTP(to, r)
	})
	w.do(0, "install", "ledger", "tea")
	before = w.read(receipt)
	server.Publish(t, "default", "ledger", ledgerHint, "Two.")
	server.Publish(t, "default", "tea", ledgerHint, "Two.")
	w.do(0, "update")
	writeTree(t, w.dir, <-atKill)
	w.holds(forClaude, "Two.")
	return w
}

func TestARecallReachesFilesThatAKilledRunPutInPlace(t *testing.T) {
	for name, edited := range map[string]bool{"as they came": false, "edited since": true} {
		t.Run(name, func(t *testing.T) {
			server, admin := newLedger(t)
			w := killedInUpdate(t, server)
			if edited {
				w.put(".agents/skills/ledger/notes.md", "Mine.")
			}
			admin.ok("quarantine", "ledger@2", "--reason", "unsafe")
			w.do(0, "install", "jam").says("recalled", "unsafe")
			w.lacks(".agents/skills/ledger")
			w.do(0, "sync")
			w.holds(forClaude, "One.")
		})
	}
}

func TestARevisionThatAnEditKeptOutIsNotTakenToBeThere(t *testing.T) {
	server, admin := newLedger(t)
	var w workspace
	w = behindLine(t, server, func(to http.ResponseWriter, r *http.Request, registry http.Handler) {
		if strings.Contains(r.URL.Path, "/ledger@2") {
			w.put(".agents/skills/ledger/notes.md", "Mine.")
		}
		registry.ServeHTTP(to, r)
	})
	w.do(0, "install", "ledger")
	server.Publish(t, "default", "ledger", ledgerHint, "Two.")
	w.do(exitConflict, "update").says("notes.md added")
	admin.ok("quarantine", "ledger@2", "--reason", "unsafe")
	w.do(0, "install", "jam").omits("recalled")
	w.holds(".agents/skills/ledger/notes.md", "Mine.")
}

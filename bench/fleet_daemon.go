package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"regexp"
	"slices"
	"sync"
	"time"

	skillregv1 "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/registry/insight"
)

// Hundreds of real laptops would spend the machine on their own disks. So this file records
// the requests of one real sync, and sends them again as each laptop would.

// daemonFigures are what a fleet costs the daemon.
type daemonFigures struct {
	// check is for an unchanged laptop, and recorded for one whose namespace records access.
	check, recorded checkCost
	// afterWrite is the CPU time of the first such check after a write, with Postgres's.
	afterWrite time.Duration
	// storm is how long all the laptops take to update at once, and busySearch is the median search meanwhile.
	storm, idleSearch, busySearch, worstSearch time.Duration
	prompts                                    float64
}

type checkCost struct {
	cpuTime
	perSecond float64
}

// sentRequest is one request of a sync.
type sentRequest struct {
	method, path string
	header       http.Header
	body         []byte
}

// recordSync runs a real sync through a proxy, and returns its requests.
func (l laptop) recordSync(ctx context.Context, proxy *recorder) ([]sentRequest, error) {
	_, _, err := l.sync(ctx, proxy.URL)
	return proxy.take(), err
}

// recorder is a proxy that keeps the requests that pass.
type recorder struct {
	*httptest.Server
	mu   sync.Mutex
	sent []sentRequest
}

func newRecorder(target string) (*recorder, error) {
	to, err := url.Parse(target)
	r, forward := new(recorder), httputil.NewSingleHostReverseProxy(to)
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body) // If it is cut short, the daemon refuses it.
		request.Body = io.NopCloser(bytes.NewReader(body))
		r.mu.Lock()
		r.sent = append(r.sent, sentRequest{request.Method, request.URL.RequestURI(), request.Header.Clone(), body})
		r.mu.Unlock()
		forward.ServeHTTP(w, request)
	}))
	return r, err
}

func (r *recorder) take() (sent []sentRequest) {
	r.mu.Lock()
	defer r.mu.Unlock()
	sent, r.sent = r.sent, nil
	return sent
}

var installationID = regexp.MustCompile(`(installation(?:=|": ?"))[0-9a-f]{32}`)

// replaying returns a step that sends a sync's requests as laptop i would: with its own token and
// installation, on a new connection.
func (s *fleetSet) replaying(requests []sentRequest) step {
	var own [laptops][]sentRequest
	for i := range own {
		id := fmt.Sprintf("${1}%s-%d", s.namespace, i)
		for _, r := range requests {
			r.path, r.body = installationID.ReplaceAllString(r.path, id), installationID.ReplaceAll(r.body, []byte(id))
			r.header = r.header.Clone()
			r.header.Set("Authorization", "Bearer "+s.tokens[i])
			own[i] = append(own[i], r)
		}
	}
	return func(ctx context.Context, i int) error {
		client := http.Client{Transport: new(http.Transport)}
		defer client.CloseIdleConnections()
		for _, r := range own[i%laptops] {
			request, err := http.NewRequestWithContext(ctx, r.method, s.url+r.path, bytes.NewReader(r.body))
			if err != nil {
				return err
			}
			request.Header = r.header
			reply, err := client.Do(request)
			if err != nil {
				return err
			}
			body, err := io.ReadAll(reply.Body)
			if reply.Body.Close(); err != nil || reply.StatusCode != http.StatusOK {
				return errors.Join(err, fmt.Errorf("%s: %s: %.200s", r.path, reply.Status, body))
			}
		}
		return nil
	}
}

func (b *bench) timeDaemon(ctx context.Context, machines [2]laptop, figures *[2]fleetFigures) error {
	proxy, err := newRecorder(machines[0].url)
	if err != nil {
		return err
	}
	defer proxy.Close()
	for i, l := range machines {
		progress("a fleet on %s", l.scope())
		// A lock file names its registry, so the proxy needs a laptop of its own.
		l.home += "-proxied"
		if err := os.Mkdir(l.home, 0o755); err != nil {
			return err
		}
		if _, _, err := l.sync(ctx, proxy.URL, l.scope()); err != nil {
			return err
		}
		proxy.take()
		f := &figures[i].daemonFigures
		if err := errors.Join(b.timeStorms(ctx, l, proxy, f), b.timePrompts(ctx, l.fleetSet, f), l.timeChecks(ctx, proxy, f)); err != nil {
			return err
		}
	}
	return nil
}

func (l laptop) timeChecks(ctx context.Context, proxy *recorder, f *daemonFigures) error {
	requests, err := l.recordSync(ctx, proxy)
	if err != nil {
		return err
	}
	check := l.replaying(requests)
	if f.check, err = l.costOf(ctx, check); err != nil {
		return err
	}
	var afterWrites []time.Duration
	for i := range 21 {
		if _, err := l.UpdateSkill(ctx, &skillregv1.UpdateSkillRequest{
			Namespace: l.namespace, Name: l.docs[1].Name, Labels: map[string]string{"round": fmt.Sprint(i)},
		}); err != nil {
			return err
		}
		spent, err := l.spending(func() error { return check(ctx, i) })
		if afterWrites = append(afterWrites, spent.all); err != nil {
			return err
		}
	}
	f.afterWrite = median(afterWrites)
	if _, err := l.UpdateNamespace(ctx, &skillregv1.UpdateNamespaceRequest{Namespace: l.namespace, RecordAccess: new(true)}); err != nil {
		return err
	}
	f.recorded, err = l.costOf(ctx, check)
	return err
}

// costOf returns what a check costs once each laptop has made one, the storing of its record included.
func (s *fleetSet) costOf(ctx context.Context, check step) (cost checkCost, err error) {
	const rounds = 10
	var took time.Duration
	for range rounds + 1 {
		var round time.Duration
		spent, err := s.spending(func() (err error) {
			if round, err = concurrently(ctx, clients, laptops, check); err != nil {
				return err
			}
			// A report makes the daemon store what it has counted, as it would within seconds. This one is of an empty namespace.
			_, err = s.GetUsage(ctx, &skillregv1.GetUsageRequest{Namespace: "default"})
			return err
		})
		if err != nil {
			return cost, err
		}
		if took == 0 { // The first round is left out.
			took = time.Nanosecond
			continue
		}
		took, cost.daemon, cost.all = took+round, cost.daemon+spent.daemon/(rounds*laptops), cost.all+spent.all/(rounds*laptops)
	}
	cost.perSecond = rounds * laptops / took.Seconds()
	return cost, nil
}

// timeStorms has all the laptops update at the same moment, several times, while one client searches the set.
func (b *bench) timeStorms(ctx context.Context, l laptop, proxy *recorder, f *daemonFigures) error {
	if err := l.changeOne(ctx); err != nil {
		return err
	}
	requests, err := l.recordSync(ctx, proxy)
	if err != nil {
		return err
	}
	// Only the first laptop of a fleet finds that its new list of members is unknown, and sends it whole.
	requests = slices.DeleteFunc(requests, func(r sentRequest) bool { return bytes.Contains(r.body, []byte(`"list"`)) })
	update := l.replaying(requests)
	queries, _ := b.split(l.docs)
	search, asked := system{ours, l.daemon, within(l.scope())}.searching(shuffled(queries, 1)), 0
	timed := func(times *[]time.Duration) error {
		began := time.Now()
		err := search(ctx, asked%len(queries))
		*times, asked = append(*times, time.Since(began)), asked+1
		return err
	}
	var storms, idle, busy []time.Duration
	for range 15 {
		for range 50 {
			if err := timed(&idle); err != nil {
				return err
			}
		}
		// The same promotion is made anew, so that the daemon has nothing ready for it.
		if _, err := l.RollbackSet(ctx, &skillregv1.RollbackSetRequest{Namespace: l.namespace, Name: "prod"}); err != nil {
			return err
		}
		if err := l.promote(ctx); err != nil {
			return err
		}
		done := make(chan error, 1)
		go func() {
			took, err := concurrently(ctx, laptops, laptops, update)
			storms = append(storms, took)
			done <- err
		}()
		for len(done) == 0 && err == nil {
			err = timed(&busy)
		}
		if err := errors.Join(err, <-done); err != nil {
			return err
		}
		time.Sleep(insight.FlushInterval)
	}
	f.storm, f.idleSearch, f.busySearch, f.worstSearch = median(storms), median(idle), median(busy), slices.Max(busy)
	return nil
}

// timePrompts sends the corpus's requests as prompts, whether or not the set has a skill for them.
func (b *bench) timePrompts(ctx context.Context, s *fleetSet, f *daemonFigures) error {
	prompts := shuffled(b.queries, 2)
	prompts = prompts[:min(len(prompts), 1000)]
	took, err := concurrently(ctx, clients, len(prompts), func(ctx context.Context, i int) error {
		_, err := s.SuggestSkills(ctx, &skillregv1.SuggestSkillsRequest{Namespace: s.scope(), Prompt: prompts[i].Text})
		return err
	})
	f.prompts = float64(len(prompts)) / took.Seconds()
	return err
}

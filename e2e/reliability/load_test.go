package reliability

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
)

// gauges are what must stay flat under a steady load.
var gauges = []string{
	"process_resident_memory_bytes", "go_memstats_next_gc_bytes", "go_goroutines", "process_open_fds",
}

// Publishes revise a fixed set of skills, so the catalogue gives memory no reason to grow.
// The load takes every core, so the test does not run beside the others.
func TestSteadyLoad(t *testing.T) {
	const clients, samples = 64, 40
	skills, duration := rounds(10, 500), time.Duration(rounds(4, 600))*time.Second
	d, book := newDaemon(t, "--rate-limit", "0", "--log-level", "warn"), newLedger(t)
	d.start()
	for i := range skills {
		must(book.publish(d, book.next(fmt.Sprintf("skill-%d", i))))(t)
	}
	idle := d.measure()

	web := &http.Client{Timeout: patience, Transport: &http.Transport{MaxIdleConnsPerHost: clients}}
	var requests, degraded atomic.Int64
	var over atomic.Bool
	var running sync.WaitGroup
	for i := range clients {
		c := loadClient{d: d, book: book, rpc: d.dial(adminToken), random: newRand(uint64(i)), skills: skills, degraded: &degraded}
		if i%2 == 1 {
			c.web = web
		}
		running.Go(func() {
			for ; !over.Load(); requests.Add(1) {
				if err := c.request(); err != nil {
					t.Errorf("client %d: %v", i, err)
					return
				}
			}
		})
	}
	history := map[string][]float64{}
	func() {
		defer running.Wait()
		defer over.Store(true)
		for end := time.Now().Add(duration); time.Now().Before(end); {
			time.Sleep(duration / samples)
			for name, value := range d.measure() {
				history[name] = append(history[name], value)
			}
		}
	}()
	t.Logf("%d requests in %s, %d of them publishes; %d gRPC searches degraded",
		requests.Load(), duration, book.count()-skills, degraded.Load())

	// Seconds are too few to show a slope, so the short form rests on the check after this one.
	if *long {
		for _, name := range gauges {
			// The first quarter is the warm-up.
			quarter := len(history[name]) / 4
			early, late := median(history[name][quarter:2*quarter]), median(history[name][3*quarter:])
			t.Logf("%s: second quarter %.0f, last quarter %.0f, peak %.0f", name, early, late, slices.Max(history[name]))
			if late > 1.15*early {
				t.Errorf("%s grew from %.0f to %.0f", name, early, late)
			}
		}
	}
	web.CloseIdleConnections()
	eventually(t, "the requests have left nothing behind", func() error {
		// Each gRPC client is still connected, and the database pool has filled.
		const perConnection, pool = 3, 32
		now := d.measure()
		if now["go_goroutines"] > idle["go_goroutines"]+perConnection*clients+pool ||
			now["process_open_fds"] > idle["process_open_fds"]+clients+pool {
			return fmt.Errorf("idle before: %v; now: %v", idle, now)
		}
		return nil
	})
}

// loadClient reads over REST if it has web, and otherwise over gRPC.
type loadClient struct {
	d        *daemon
	book     *ledger
	rpc      pb.SkillRegistryClient
	web      *http.Client
	random   *rand.Rand
	skills   int
	degraded *atomic.Int64
}

// request is a publish one time in twenty, and otherwise a search or a load.
func (c loadClient) request() error {
	ctx, name := c.d.t.Context(), fmt.Sprintf("skill-%d", c.random.IntN(c.skills))
	query := fmt.Sprintf("service machine number %d", c.random.Int())
	switch roll := c.random.IntN(100); {
	case roll < 5:
		_, err := c.book.publish(c.rpc, c.book.next(name))
		return err
	case roll < 55 && c.web != nil:
		return c.get("skills:search?query=" + url.QueryEscape(query))
	case roll < 55:
		found, err := c.rpc.SearchSkills(ctx, &pb.SearchSkillsRequest{Namespace: namespace, Query: query})
		if found.GetDegraded() {
			c.degraded.Add(1)
		}
		return err
	case c.web != nil:
		return c.get("skills/" + name + ":load")
	default:
		_, _, err := load(ctx, c.rpc, name)
		return err
	}
}

func (c loadClient) get(path string) error {
	resp, err := c.web.Get("http://" + c.d.httpAddr + "/api/v1/namespaces/default/" + path)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s %s", path, resp.Status, body)
	}
	return err
}

func (d *daemon) measure() map[string]float64 {
	d.t.Helper()
	resp := must(http.Get("http://" + d.httpAddr + "/metrics"))(d.t)
	defer resp.Body.Close()
	values := map[string]float64{}
	for line := range strings.Lines(string(must(io.ReadAll(resp.Body))(d.t))) {
		if name, value, _ := strings.Cut(strings.TrimSpace(line), " "); slices.Contains(gauges, name) {
			values[name] = must(strconv.ParseFloat(value, 64))(d.t)
		}
	}
	if len(values) != len(gauges) {
		d.t.Fatalf("/metrics gives %v, want all of %v", values, gauges)
	}
	return values
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

package reliability

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/testing/testdb"
)

func TestDatabaseLinkFails(t *testing.T) {
	parallel(t)
	database := testdb.Migrated(t)
	proxy := newLink(t, database)
	d, other := newDaemon(t, "--database-url", proxy.url), newDaemon(t, "--database-url", database)
	d.launch()
	other.start()
	d.awaitReady()
	book := newLedger(t)
	must(book.publish(d, book.next("old")))(t)

	for _, fault := range []linkState{linkCut, linkStalled} {
		var refusals, recoveries []time.Duration
		for round := range rounds(1, 10) {
			book.audit(d)
			proxy.set(fault)
			refusals = append(refusals, expectUnavailable(t, d, book))
			if code := d.get("/healthz"); code != http.StatusOK {
				t.Errorf("/healthz answers %d, which would get the process restarted", code)
			}
			// The daemon that is cut off must not miss these.
			must(book.publish(other, book.next("old")))(t)
			must(book.publish(other, book.next(fmt.Sprintf("new-%s-%d", fault, round))))(t)

			proxy.set(linkUp)
			recoveries = append(recoveries, d.awaitReady())
			book.audit(d)
			must(book.publish(d, book.next("old")))(t)
		}
		t.Logf("link %s %d times; every call refused within: %s; ready again: %s",
			fault, len(refusals), spread(refusals), spread(recoveries))
	}
	book.finalAudit(d)
}

// expectUnavailable returns how long the slowest kind of call took to be refused.
func expectUnavailable(t *testing.T, d *daemon, book *ledger) time.Duration {
	// A daemon that merely waited for the link would run into this deadline.
	ctx, cancel := context.WithTimeout(t.Context(), 25*time.Second)
	defer cancel()
	began := time.Now()
	var calls sync.WaitGroup
	for name, call := range map[string]func() error{
		"search":  func() error { return findable(ctx, d, book.current["old"], "") },
		"load":    func() error { _, _, err := load(ctx, d, "old"); return err },
		"list":    func() error { _, err := listSkills(ctx, d); return err },
		"publish": func() error { _, err := d.PublishSkill(ctx, book.next("old").request()); return err },
	} {
		calls.Go(func() {
			if err := call(); status.Code(err) != codes.Unavailable {
				t.Errorf("%s without a database: got %v, want UNAVAILABLE", name, err)
			}
		})
	}
	for _, path := range []string{"/readyz", "/api/v1/namespaces/default/skills"} {
		calls.Go(func() {
			if code := d.get(path); code != http.StatusServiceUnavailable {
				t.Errorf("%s without a database answers %d", path, code)
			}
		})
	}
	calls.Wait()
	return time.Since(began)
}

func TestDatabaseLinkFailsDuringPublishes(t *testing.T) {
	parallel(t)
	proxy := newLink(t, testdb.Migrated(t))
	d, book := newDaemon(t, "--database-url", proxy.url), newLedger(t)
	d.start()
	cutOff := 0
	for round := range rounds(3, 50) {
		cutOff += book.publishUntilCrash(d, round, func() { proxy.set(linkCut) })
		proxy.set(linkUp)
		d.awaitReady()
		book.audit(d)
	}
	book.finalAudit(d)
	t.Logf("%d cuts cut off %d publishes", rounds(3, 50), cutOff)
}

// A reserve larger than any disk stands in for filling one.
func TestNearlyFullDisk(t *testing.T) {
	parallel(t)
	d, book := newDaemon(t), newLedger(t)
	d.start()
	must(book.publish(d, book.next("kept")))(t)
	d.stop()

	d.args = []string{"--disk-reserve", "1000TB"}
	d.start()
	_, err := book.publish(d, book.next("refused"))
	if status.Code(err) != codes.ResourceExhausted || !strings.Contains(err.Error(), "disk is nearly full") {
		t.Errorf("a publish got %v, want a refusal that names the disk", err)
	}
	if _, err := d.GetSkill(t.Context(), &pb.GetSkillRequest{Namespace: namespace, Name: "refused"}); status.Code(err) != codes.NotFound {
		t.Errorf("the refused skill: %v", err)
	}
	book.finalAudit(d)
}

package reliability

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
)

// ledger remembers what a registry has acknowledged, and holds it to that.
type ledger struct {
	t       *testing.T
	serials atomic.Int64

	mu    sync.Mutex
	acked map[string]edition // by name@number

	seen    map[string]edition // revisions that audit has found whole
	current map[string]edition // defaults that audit has found by search, by name
}

func newLedger(t *testing.T) *ledger {
	return &ledger{t: t, acked: map[string]edition{}, seen: map[string]edition{}, current: map[string]edition{}}
}

func (l *ledger) next(name string) edition { return edition{name, int(l.serials.Add(1))} }

func (l *ledger) publish(c pb.SkillRegistryClient, e edition) (number int32, err error) {
	reply, err := c.PublishSkill(l.t.Context(), e.request())
	if err != nil {
		return 0, err
	}
	number = reply.GetRevision().GetNumber()
	ref := fmt.Sprintf("%s@%d", e.name, number)
	l.mu.Lock()
	defer l.mu.Unlock()
	if earlier, ok := l.acked[ref]; ok && earlier != e {
		l.t.Errorf("%s was acknowledged for both %v and %v", ref, earlier, e)
	}
	l.acked[ref] = e
	return number, nil
}

func (l *ledger) count() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.acked)
}

// publishUntilCrash has four publishers race over a few skills, calls crash once
// some publishes are acknowledged, and returns how many it cut off.
func (l *ledger) publishUntilCrash(c pb.SkillRegistryClient, round int, crash func()) int {
	l.t.Helper()
	var publishers sync.WaitGroup
	var cutOff atomic.Int32
	var over atomic.Bool
	for i := range uint64(4) {
		random := newRand(uint64(round)<<8 + i)
		publishers.Go(func() {
			for !over.Load() {
				// Half of the names are shared with the next round, so both new and old skills get revisions.
				if _, err := l.publish(c, l.next(fmt.Sprintf("skill-%d", 2*round+random.IntN(4)))); err != nil {
					if status.Code(err) != codes.Unavailable {
						l.t.Errorf("a crash shows as %v, which a client would not retry", err)
					}
					cutOff.Add(1)
					return
				}
			}
		})
	}
	func() {
		defer publishers.Wait()
		defer over.Store(true)
		goal := l.count() + 4 + newRand(uint64(round)).IntN(12)
		eventually(l.t, "publishes are acknowledged", func() error {
			if n := l.count(); n < goal {
				return fmt.Errorf("%d of %d", n, goal)
			}
			return nil
		})
		crash()
	}()
	return int(cutOff.Load())
}

// audit checks that every revision that shows is whole, that every acknowledged
// one shows, that numbers have no gaps, and that search finds each skill's
// newest. It does not read again what an earlier audit read.
func (l *ledger) audit(c pb.SkillRegistryClient) {
	t := l.t
	t.Helper()
	present := map[string]bool{}
	for _, skill := range must(listSkills(t.Context(), c))(t) {
		name, newest := skill.GetName(), skill.GetDefaultRevision()
		if newest == 0 {
			t.Fatalf("%s shows without a revision", name)
		}
		for number := int32(1); number <= newest; number++ {
			ref := fmt.Sprintf("%s@%d", name, number)
			present[ref] = true
			if _, ok := l.seen[ref]; ok {
				continue
			}
			e, err := loadWhole(t.Context(), c, ref)
			if err != nil {
				t.Fatalf("%s is not whole: %v", ref, err)
			}
			l.seen[ref] = e
		}
		if e := l.seen[fmt.Sprintf("%s@%d", name, newest)]; l.current[name] != e {
			if _, _, err := load(t.Context(), c, fmt.Sprintf("%s@%d", name, newest+1)); status.Code(err) != codes.NotFound {
				t.Fatalf("%s has a revision beyond its default, %d: %v", name, newest, err)
			}
			if err := findable(t.Context(), c, e, "keyword"); err != nil {
				t.Fatal(err)
			}
			l.current[name] = e
		}
	}
	for ref, e := range l.acked {
		if !present[ref] || l.seen[ref] != e {
			t.Fatalf("%s was acknowledged as %v; present: %t, holding %v", ref, e, present[ref], l.seen[ref])
		}
	}
}

// finalAudit reads everything again, and waits until every skill has its vector.
func (l *ledger) finalAudit(c pb.SkillRegistryClient) {
	l.t.Helper()
	clear(l.seen)
	clear(l.current)
	l.audit(c)
	for _, e := range l.current {
		eventually(l.t, e.name+" has its vector", func() error { return findable(l.t.Context(), c, e, "vector") })
	}
	l.t.Logf("%d revisions acknowledged, all present; %d more were committed unacknowledged; all whole",
		len(l.acked), len(l.seen)-len(l.acked))
}

func listSkills(ctx context.Context, c pb.SkillRegistryClient, states ...string) ([]*pb.Skill, error) {
	var skills []*pb.Skill
	req := &pb.ListSkillsRequest{Namespace: namespace, PageSize: 7, States: states}
	for {
		page, err := c.ListSkills(ctx, req)
		if err != nil {
			return nil, err
		}
		skills = append(skills, page.GetSkills()...)
		if req.PageToken = page.GetNextPageToken(); req.PageToken == "" {
			return skills, nil
		}
	}
}

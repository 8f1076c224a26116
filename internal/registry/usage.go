package registry

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/skillreg/skillreg/internal/store"
)

const (
	usageFlushInterval = 2 * time.Second
	// maxUnflushedMisses bounds memory while the database is away; later misses
	// are dropped.
	maxUnflushedMisses = 10_000
	// maxMissRunes keeps enough of a query to recognise the need.
	maxMissRunes = 300
)

// usageCounter counts in memory, off the request path, and adds its counts to
// the database's now and then. A crash loses the last few seconds of them.
type usageCounter struct {
	store        *store.Store
	recordMisses bool

	// flushing makes a reader's flush wait for one that is under way.
	flushing sync.Mutex

	mu     sync.Mutex
	counts map[store.SkillDay]store.Counts
	misses map[store.Miss]store.MissCount
}

func newUsageCounter(s *store.Store, recordMisses bool) *usageCounter {
	return &usageCounter{
		store: s, recordMisses: recordMisses,
		counts: map[store.SkillDay]store.Counts{}, misses: map[store.Miss]store.MissCount{},
	}
}

func today() time.Time { return time.Now().UTC().Truncate(24 * time.Hour) }

func (u *usageCounter) loaded(skillID int64) {
	u.add(store.SkillDay{SkillID: skillID, Day: today()}, store.Counts{Loads: 1})
}

// searched counts the skills that a search showed. If there were none it notes
// the query, unless namespaceID is 0: only a namespace has maintainers to read it.
func (u *usageCounter) searched(namespaceID int64, query string, shown []int64) {
	day := today()
	for _, id := range shown {
		u.add(store.SkillDay{SkillID: id, Day: day}, store.Counts{Shown: 1})
	}
	if len(shown) == 0 && namespaceID != 0 && u.recordMisses {
		runes := []rune(strings.Join(strings.Fields(strings.ReplaceAll(query, "\x00", " ")), " "))
		miss := store.Miss{NamespaceID: namespaceID, Day: day, Query: string(runes[:min(len(runes), maxMissRunes)])}
		u.addMiss(miss, store.MissCount{Count: 1, Last: time.Now()})
	}
}

func (u *usageCounter) add(key store.SkillDay, added store.Counts) {
	u.mu.Lock()
	defer u.mu.Unlock()
	c := u.counts[key]
	u.counts[key] = store.Counts{Shown: c.Shown + added.Shown, Loads: c.Loads + added.Loads}
}

func (u *usageCounter) addMiss(key store.Miss, added store.MissCount) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if c, known := u.misses[key]; known || len(u.misses) < maxUnflushedMisses {
		u.misses[key] = store.MissCount{Count: c.Count + added.Count, Last: added.Last}
	}
}

func (u *usageCounter) unflushedLoads(skillID int64) int {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.counts[store.SkillDay{SkillID: skillID, Day: today()}].Loads
}

// flush stores the counts, or keeps them for the next try.
func (u *usageCounter) flush(ctx context.Context) error {
	u.flushing.Lock()
	defer u.flushing.Unlock()
	u.mu.Lock()
	counts, misses := u.counts, u.misses
	u.counts, u.misses = map[store.SkillDay]store.Counts{}, map[store.Miss]store.MissCount{}
	u.mu.Unlock()
	if len(counts)+len(misses) == 0 {
		return nil
	}
	// Cancelled during its commit, a flush could not tell whether to try again.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	err := u.store.AddUsage(ctx, counts, misses)
	if err != nil {
		for key, c := range counts {
			u.add(key, c)
		}
		for key, c := range misses {
			u.addMiss(key, c)
		}
	}
	return err
}

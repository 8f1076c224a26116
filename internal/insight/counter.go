package insight

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

const (
	// FlushInterval is how often a daemon should call [Counter.Flush].
	FlushInterval = 2 * time.Second
	// maxUnflushedMisses bounds memory while the database is away; later misses
	// are dropped.
	maxUnflushedMisses = 10_000
	// maxMissRunes keeps enough of a query to recognise the need.
	maxMissRunes = 300
)

// Counter counts in memory, off the request path, and adds its counts to
// the database's now and then. A crash loses the last few seconds of them.
type Counter struct {
	store *store.Store
	// queryRetention is how long missed searches are kept; with 0 none is recorded.
	queryRetention time.Duration

	// flushing makes a reader's flush wait for one that is under way.
	flushing sync.Mutex

	mu     sync.Mutex
	counts map[store.SkillDay]store.Counts
	misses map[store.Miss]store.MissCount
}

// NewCounter returns a counter that keeps missed searches for queryRetention.
func NewCounter(s *store.Store, queryRetention time.Duration) *Counter {
	return &Counter{
		store: s, queryRetention: queryRetention,
		counts: map[store.SkillDay]store.Counts{}, misses: map[store.Miss]store.MissCount{},
	}
}

func today() time.Time { return time.Now().UTC().Truncate(24 * time.Hour) }

// Loaded counts a load of a skill.
func (c *Counter) Loaded(skillID int64) {
	c.add(store.SkillDay{SkillID: skillID, Day: today()}, store.Counts{Loads: 1})
}

// Shown counts the skills that a search showed.
func (c *Counter) Shown(skillIDs []int64) {
	day := today()
	for _, id := range skillIDs {
		c.add(store.SkillDay{SkillID: id, Day: day}, store.Counts{Shown: 1})
	}
}

// Missed notes a query that found nothing in a namespace.
func (c *Counter) Missed(ns *skill.Namespace, query string) {
	if c.queryRetention > 0 {
		runes := []rune(strings.Join(strings.Fields(strings.ReplaceAll(query, "\x00", " ")), " "))
		miss := store.Miss{NamespaceUID: ns.UID, Day: today(), Query: string(runes[:min(len(runes), maxMissRunes)])}
		c.addMiss(miss, store.MissCount{Count: 1, Last: time.Now()})
	}
}

func (c *Counter) add(key store.SkillDay, added store.Counts) {
	c.mu.Lock()
	defer c.mu.Unlock()
	was := c.counts[key]
	c.counts[key] = store.Counts{Shown: was.Shown + added.Shown, Loads: was.Loads + added.Loads}
}

func (c *Counter) addMiss(key store.Miss, added store.MissCount) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if was, known := c.misses[key]; known || len(c.misses) < maxUnflushedMisses {
		c.misses[key] = store.MissCount{Count: was.Count + added.Count, Last: added.Last}
	}
}

// RecentLoads returns how often a skill was loaded in the last few UTC days,
// with this replica's counts that are not stored yet. It reads through q, so
// that a transaction which calls it needs no second connection.
func (c *Counter) RecentLoads(ctx context.Context, q *store.Queries, s *skill.Skill, days int) (int, error) {
	stored, err := q.UsageBySkill(ctx, s.NamespaceID, s.ID, today().AddDate(0, 0, 1-days), 1)
	c.mu.Lock()
	defer c.mu.Unlock()
	loads := c.counts[store.SkillDay{SkillID: s.ID, Day: today()}].Loads
	for _, usage := range stored {
		loads += usage.Loads
	}
	return loads, err
}

// Flush stores the counts, or keeps them for the next try.
func (c *Counter) Flush(ctx context.Context) error {
	c.flushing.Lock()
	defer c.flushing.Unlock()
	c.mu.Lock()
	counts, misses := c.counts, c.misses
	c.counts, c.misses = map[store.SkillDay]store.Counts{}, map[store.Miss]store.MissCount{}
	c.mu.Unlock()
	if len(counts)+len(misses) == 0 {
		return nil
	}
	// Cancelled during its commit, a flush could not tell whether to try again.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	err := c.store.AddUsage(ctx, counts, misses)
	if err != nil {
		for key, n := range counts {
			c.add(key, n)
		}
		for key, n := range misses {
			c.addMiss(key, n)
		}
	}
	return err
}

package insight

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

const (
	// FlushInterval is how often a daemon should call [Counter.Flush].
	FlushInterval = 2 * time.Second
	// maxUnflushedMisses bounds memory while the database is away; later misses
	// are dropped.
	maxUnflushedMisses = 10_000
	// maxUnflushedHoldings does the same for holders, whose loss Flush reports.
	maxUnflushedHoldings = 100_000
	// maxQueuedInventories is how many of one installation's inventories can wait for a flush.
	maxQueuedInventories = 16
	// maxMissRunes keeps enough of a query to recognise the need.
	maxMissRunes = 300
)

// Counter counts in memory, off the request path, and adds its counts to
// the database's now and then. A crash loses the last few seconds of them.
type Counter struct {
	store *store.Store
	log   *slog.Logger
	// queryRetention is how long missed searches are kept; with 0 none is recorded.
	queryRetention time.Duration

	// flushing makes a reader's flush wait for one that is under way.
	flushing sync.Mutex

	mu    sync.Mutex
	tally store.Tally
	// storing is the tally that a flush is writing.
	storing store.Tally
	// lostHoldings counts the holdings that were dropped because the tally was full.
	lostHoldings int
	// installations holds, by principal, the IDs of the installations in the tally.
	installations map[string]map[string]bool
	// inventories holds each installation's complete lists, in order. inventorySize counts them and their own contents.
	inventories   map[store.Installation][]store.Inventory
	inventorySize int
	// shared has the contents that installations share, and sharedSize counts their skills.
	shared     map[*store.OnDisk]bool
	sharedSize int
	// installedWeight is that of the tally's lists of installed skills, and lostLists counts those that did not fit.
	installedWeight, lostLists int
}

// NewCounter returns a counter that keeps missed searches for queryRetention.
func NewCounter(s *store.Store, log *slog.Logger, queryRetention time.Duration) *Counter {
	c := &Counter{store: s, log: log, queryRetention: queryRetention}
	c.reset()
	return c
}

// reset starts a new tally.
func (c *Counter) reset() {
	c.lostHoldings, c.inventorySize, c.sharedSize, c.installedWeight, c.lostLists = 0, 0, 0, 0, 0
	c.installations, c.shared = map[string]map[string]bool{}, map[*store.OnDisk]bool{}
	c.inventories = map[store.Installation][]store.Inventory{}
	c.tally = store.Tally{
		Skills: map[store.SkillDay]store.Counts{}, Namespaces: map[store.NamespaceDay]store.Counts{},
		Misses: map[store.Miss]store.MissCount{}, Holdings: map[store.Holder]store.Holding{},
		Installed: map[string]store.InstalledList{},
	}
}

func today() time.Time { return time.Now().UTC().Truncate(24 * time.Hour) }

// Used counts a use.
func (c *Counter) Used(asked *skill.Namespace, use catalog.Use) {
	c.count(asked, store.Counts{Loads: 1}, use)
}

// Shown counts the skills that a search showed.
func (c *Counter) Shown(asked *skill.Namespace, uses []catalog.Use) {
	c.count(asked, store.Counts{Shown: 1}, uses...)
}

// Suggested counts the skills that were suggested for a prompt.
func (c *Counter) Suggested(asked *skill.Namespace, uses []catalog.Use) {
	c.count(asked, store.Counts{Suggested: 1}, uses...)
}

func (c *Counter) count(asked *skill.Namespace, added store.Counts, uses ...catalog.Use) {
	day := today()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, use := range uses {
		add(c.tally.Skills, store.SkillDay{SkillID: use.SkillID, Revision: use.Revision, Day: day}, added)
		add(c.tally.Namespaces, store.NamespaceDay{NamespaceUID: use.Namespace.UID, Day: day}, added)
		if asked != nil && asked.ID != use.Namespace.ID {
			add(c.tally.Namespaces, store.NamespaceDay{NamespaceUID: asked.UID, Day: day}, added)
		}
	}
}

func add[Key comparable](counts map[Key]store.Counts, key Key, added store.Counts) {
	counts[key] = counts[key].Plus(added)
}

// Missed notes a query that found nothing in a namespace.
func (c *Counter) Missed(ns *skill.Namespace, query string) {
	if c.queryRetention > 0 {
		runes := []rune(strings.Join(strings.Fields(strings.ReplaceAll(query, "\x00", " ")), " "))
		miss := store.Miss{NamespaceUID: ns.UID, Day: today(), Query: string(runes[:min(len(runes), maxMissRunes)])}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.addMiss(miss, store.MissCount{Count: 1, Last: time.Now()})
	}
}

func (c *Counter) addMiss(key store.Miss, added store.MissCount) {
	if was, known := c.tally.Misses[key]; known || len(c.tally.Misses) < maxUnflushedMisses {
		c.tally.Misses[key] = store.MissCount{Count: was.Count + added.Count, Last: added.Last}
	}
}

// InUse returns how often a skill was used in the last few UTC days, and how many installations
// have it, with this replica's counts that are not stored yet. It reads through q, so
// that a transaction which calls it needs no second connection.
func (c *Counter) InUse(ctx context.Context, q *store.Queries, s *skill.Skill, days int) (uses, installed int, err error) {
	// Memory is read first, so that a flush in between can count a use twice but cannot hide it.
	c.mu.Lock()
	for _, tally := range []store.Tally{c.storing, c.tally} {
		for key, counts := range tally.Skills {
			if key.SkillID == s.ID {
				uses += counts.Loads
			}
		}
	}
	outdated, having := c.unflushedInstalls(s)
	c.mu.Unlock()
	until := today()
	stored, err := q.UsageByDay(ctx, s.NamespaceID, s.ID, firstOf(days, until), until)
	if err != nil {
		return 0, 0, err
	}
	for _, day := range stored {
		uses += day.Loads
	}
	installed, err = q.CountInstalled(ctx, s.NamespaceID, s.ID, installedSince(), outdated)
	return uses, installed + having, err
}

// Flush stores the counts, or keeps them for the next try.
func (c *Counter) Flush(ctx context.Context) error {
	c.flushing.Lock()
	defer c.flushing.Unlock()
	c.mu.Lock()
	tally, inventories, lost, lostLists := c.tally, c.inventories, c.lostHoldings, c.lostLists
	c.reset()
	c.storing = tally
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.storing = store.Tally{}
	}()
	if lost > 0 {
		c.log.Warn("the record of who holds which revision has a gap, because it could not be stored in time", "lost", lost)
	}
	if lostLists > 0 {
		c.log.Warn("some installs are not counted until their next sync, because they could not be stored in time", "lost", lostLists)
	}
	err := c.storeTally(ctx, tally)
	if err == nil {
		c.mu.Lock()
		tally, c.storing = store.Tally{}, store.Tally{}
		c.mu.Unlock()
		err = c.storeInventories(ctx, inventories)
	}
	if err != nil {
		c.putBack(tally, inventories)
	}
	return err
}

func (c *Counter) storeTally(ctx context.Context, tally store.Tally) error {
	if len(tally.Skills)+len(tally.Misses)+len(tally.Holdings)+len(tally.Installed) == 0 {
		return nil
	}
	// Cancelled during its commit, a flush could not tell whether to try again.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	return c.store.AddUsage(ctx, tally)
}

func (c *Counter) putBack(t store.Tally, inventories map[store.Installation][]store.Inventory) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, n := range t.Skills {
		add(c.tally.Skills, key, n)
	}
	for key, n := range t.Namespaces {
		add(c.tally.Namespaces, key, n)
	}
	for key, n := range t.Misses {
		c.addMiss(key, n)
	}
	for key, list := range t.Installed {
		c.addInstalled(key, list)
	}
	for _, h := range t.Holdings {
		c.addHolding(h)
	}
	for of, earlier := range inventories {
		later := c.inventories[of]
		delete(c.inventories, of)
		for _, in := range slices.Concat(earlier, later) {
			c.addInventory(in)
		}
	}
}

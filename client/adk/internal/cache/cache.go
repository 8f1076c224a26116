// Package cache keeps what the registry last said of each skill, so that agents outlast an outage.
// It makes no calls of its own.
//
// Start with [Cache] in cache.go. The toolset takes a copy with [Cache.Get], asks the registry, and
// hands the answer to [Cache.Keep] or [Cache.Refuse]. Beneath that:
//
//   - slot.go names what a [Caller] has for an [Address], and sets of such slots.
//   - entry.go is what a slot holds: a [Revision], or a link to one.
//   - refusals.go says which slots a refusal reaches, and has the journal that remembers it.
//   - copies.go ranks copies for a search that got no answer.
//   - disk.go shares entries and the journal between processes, in the files of folder.go.
package cache

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/skillreg/skillreg/client/adk/internal/lru"
)

const (
	cacheBytes       = 64 << 20
	defaultCacheSize = 256 << 20
)

// Cache holds each caller's copies, and the registry's refusals, in memory and optionally on disk.
//
// A refusal removes the copies that it reaches, and only a request that began after it puts one
// back. So a copy that is there may be served, and forgetting a refusal revives none.
type Cache struct {
	mu      sync.Mutex
	entries *lru.Map[slot, entry]
	// journal has this process's events and those that it has read from disk.
	journal journal
	disk    *disk // Nil without a CacheDir.
}

// New returns a cache that also keeps size bytes in dir, unless that is empty. A size of 0 means the default.
func New(dir string, size int64) (*Cache, error) {
	if size < 0 {
		return nil, fmt.Errorf("CacheSize is %d, and must not be negative", size)
	}
	c := &Cache{entries: lru.New[slot, entry](cacheBytes)}
	if dir == "" {
		return c, nil
	}
	folder, err := openFolder(dir, cmp.Or(size, defaultCacheSize))
	if err != nil {
		return nil, fmt.Errorf("cannot make a folder in CacheDir %q: %w", dir, err)
	}
	c.disk = &disk{folder: folder, stuck: map[slot]bool{}}
	writable, leave := c.enter(true)
	defer leave()
	if writable { // The size may have been lowered.
		c.disk.warn("cannot write to the cache of skills", folder.reserve(0))
	}
	return c, nil
}

// enter locks the cache, and if asked to its folder, and applies what other processes have seen.
func (c *Cache) enter(write bool) (writable bool, leave func()) {
	leave = c.mu.Unlock
	if write && c.disk != nil {
		// The folder comes first, so that readers do not wait for another process.
		lock, err := c.disk.lock()
		c.disk.warn("cannot write to the cache of skills", err)
		if writable = err == nil; writable {
			leave = func() { c.mu.Unlock(); _ = lock.Close() }
		}
	}
	c.mu.Lock()
	if c.disk == nil {
		return false, leave
	}
	events, missed, err := c.disk.news()
	c.disk.warn("cannot read the record of refusals", err)
	if missed { // Any copy may have been refused. Those that were not are still on disk.
		c.entries.Forget(func(slot) bool { return true })
		c.journal.Last++
		c.journal.Forgotten = c.journal.Last
	}
	c.apply(events)
	return writable && err == nil, leave
}

func (c *Cache) apply(events []event) {
	for _, e := range events {
		c.journal.add(e)
		if !e.lifts() {
			c.entries.Forget(e.Reach.covers)
		}
	}
}

// Get returns the copy for an address, or nil. The moment is for [Cache.Keep].
func (c *Cache) Get(who Caller, at Address) (rev *Revision, moment int) {
	_, leave := c.enter(false)
	defer leave()
	e := c.entry(who, who.slot(at))
	if e.link.Pin.Ref != "" {
		e = c.entry(who, who.slot(e.link.Pin))
	}
	return e.rev, c.journal.Last
}

// entry returns the zero entry for an empty slot.
func (c *Cache) entry(who Caller, s slot) entry {
	e, ok := c.entries.Get(s)
	if c.disk == nil {
		return e
	}
	if !ok && len(c.journal.standing(s)) == 0 {
		if stored, ok := c.disk.get(who, s); ok {
			e = stored
			c.entries.Put(s, e, e.size())
		}
	}
	c.disk.touch(s)
	return e
}

// Keep stores the answer to a request that began at a moment, and lifts the refusals of it. If
// another has come since that moment, it does neither.
func (c *Cache) Keep(who Caller, at Address, rev *Revision, moment int) {
	// The revision comes before any link to it, so that a kill between the two loses nothing.
	slots, entries := []slot{who.slot(rev.Pin())}, []entry{{rev: rev}}
	if asked := who.slot(at); asked != slots[0] {
		slots, entries = append(slots, asked), append(entries, entry{link: link{rev.Pin(), rev.Description()}})
	}
	// Most answers only confirm what the folder has, and need not wait for its lock.
	unchanged := c.disk == nil || c.refusal(slots...) == nil && slices.EqualFunc(slots, entries, c.disk.has)
	writable, leave := c.enter(!unchanged)
	defer leave()
	if c.journal.refusedSince(moment, slots...) {
		return
	}
	lifts := c.journal.standing(slots...)
	for i := range lifts {
		lifts[i].Code = codes.OK
	}
	if c.apply(lifts); writable && len(lifts) > 0 {
		c.disk.purge(lifts) // Whatever outlasted the refusal must not come back with it lifted.
		c.disk.announce(lifts)
	}
	for i, e := range entries {
		c.entries.Put(slots[i], e, e.size())
		writable = writable && c.disk.save(who, slots[i], e)
	}
}

// Refuse takes the registry's refusal of an address. If that last led to a pin whose fate the
// refusal leaves open, it returns the pin, for the registry to be asked about it.
func (c *Cache) Refuse(who Caller, at Address, refusal error) (pin Address, open bool) {
	asked, code := who.slot(at), status.Code(refusal)
	_, leave := c.enter(false)
	held := c.entry(who, asked)
	leave()
	var events []event
	for _, r := range reaches(refusal, asked) {
		events = append(events, event{Reach: r, Code: code})
	}
	// A mistyped name is not worth a write, nor a recall's place in the journal. Only pins name a namespace.
	mistyped := (code == codes.NotFound || code == codes.InvalidArgument) && at.Namespace == "" && held == (entry{})
	if mistyped && (!asked.numbered() || !slices.ContainsFunc(c.slots(), func(s slot) bool { return anyCovers(events, s) })) {
		return Address{}, false
	}
	c.record(events)
	return held.link.Pin, held.link.Pin.Ref != "" && !refusesToken(refusal)
}

// record adds refusals to the journal, and removes the copies that they reach.
func (c *Cache) record(events []event) {
	writable, leave := c.enter(true)
	defer leave()
	if c.apply(events); c.disk != nil {
		c.disk.purge(events) // This comes first, since it makes room on a full disk.
	}
	if writable {
		c.disk.announce(events)
	}
}

// Refusal returns an error if the registry's last word on an address was a refusal.
func (c *Cache) Refusal(who Caller, at Address) error { return c.refusal(who.slot(at)) }

// refusal returns an error if a refusal of any of the slots stands.
func (c *Cache) refusal(slots ...slot) error {
	_, leave := c.enter(false)
	defer leave()
	if standing := c.journal.standing(slots...); len(standing) > 0 {
		return status.Error(standing[0].Code, refusalReasons[standing[0].Code])
	}
	return nil
}

// slots lists what is held, in memory or on disk.
func (c *Cache) slots() []slot {
	slots := c.entries.Keys()
	if c.disk != nil {
		stored, err := c.disk.slots()
		c.disk.warn("cannot read the cache of skills", err)
		slots = append(slots, stored...)
	}
	slices.Sort(slots)
	return slices.Compact(slots)
}

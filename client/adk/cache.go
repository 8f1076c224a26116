package adk

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	cacheBytes       = 64 << 20
	defaultCacheSize = 256 << 20
)

// cache holds each caller's copies, and the registry's refusals, in memory and optionally on disk.
//
// A refusal removes the copies that it reaches, and only a request that began after it puts one
// back. So a copy that is there may be served, and forgetting a refusal revives none.
type cache struct {
	mu      sync.Mutex
	entries *lru[slot, entry]
	// journal has this process's events and those that it has read from disk.
	journal journal
	disk    *disk // Nil without a CacheDir.
}

func newCache(dir string, size int64) (*cache, error) {
	if size < 0 {
		return nil, fmt.Errorf("CacheSize is %d, and must not be negative", size)
	}
	c := &cache{entries: newLRU[slot, entry](cacheBytes)}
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
func (c *cache) enter(write bool) (writable bool, leave func()) {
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
		c.entries.forget(func(slot) bool { return true })
		c.journal.Last++
		c.journal.Forgotten = c.journal.Last
	}
	c.apply(events)
	return writable && err == nil, leave
}

func (c *cache) apply(events []event) {
	for _, e := range events {
		c.journal.add(e)
		if !e.lifts() {
			c.entries.forget(e.Reach.covers)
		}
	}
}

// get returns the copy for an address, or nil. The moment is for [cache.keep].
func (c *cache) get(who caller, at address) (rev *revision, moment int) {
	_, leave := c.enter(false)
	defer leave()
	e := c.entry(who, who.slot(at))
	if e.link.Pin.Ref != "" {
		e = c.entry(who, who.slot(e.link.Pin))
	}
	return e.rev, c.journal.Last
}

// entry returns the zero entry for an empty slot.
func (c *cache) entry(who caller, s slot) entry {
	e, ok := c.entries.get(s)
	if c.disk == nil {
		return e
	}
	if !ok && len(c.journal.standing(s)) == 0 {
		if stored, ok := c.disk.get(who, s); ok {
			e = stored
			c.entries.put(s, e, e.size())
		}
	}
	c.disk.touch(s)
	return e
}

// keep stores the answer to a request that began at a moment, and lifts the refusals of it. If
// another has come since that moment, it does neither.
func (c *cache) keep(who caller, at address, rev *revision, moment int) {
	// The revision comes before any link to it, so that a kill between the two loses nothing.
	slots, entries := []slot{who.slot(rev.pinned())}, []entry{{rev: rev}}
	if asked := who.slot(at); asked != slots[0] {
		slots, entries = append(slots, asked), append(entries, entry{link: link{rev.pinned(), rev.description()}})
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
		c.entries.put(slots[i], e, e.size())
		writable = writable && c.disk.save(who, slots[i], e)
	}
}

// refuse takes the registry's refusal of an address. If that last led to a pin whose fate the
// refusal leaves open, it returns the pin, for the registry to be asked about it.
func (c *cache) refuse(who caller, at address, refusal error) (pin address, open bool) {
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
		return address{}, false
	}
	c.record(events)
	return held.link.Pin, held.link.Pin.Ref != "" && !refusesToken(refusal)
}

// record adds refusals to the journal, and removes the copies that they reach.
func (c *cache) record(events []event) {
	writable, leave := c.enter(true)
	defer leave()
	if c.apply(events); c.disk != nil {
		c.disk.purge(events) // This comes first, since it makes room on a full disk.
	}
	if writable {
		c.disk.announce(events)
	}
}

// refusal returns an error if a refusal of any of the slots stands.
func (c *cache) refusal(slots ...slot) error {
	_, leave := c.enter(false)
	defer leave()
	if standing := c.journal.standing(slots...); len(standing) > 0 {
		return status.Error(standing[0].Code, refusalReasons[standing[0].Code])
	}
	return nil
}

// slots lists what is held, in memory or on disk.
func (c *cache) slots() []slot {
	slots := c.entries.keys()
	if c.disk != nil {
		stored, err := c.disk.slots()
		c.disk.warn("cannot read the cache of skills", err)
		slots = append(slots, stored...)
	}
	slices.Sort(slots)
	return slices.Compact(slots)
}

// links returns where the bare names in the client's namespace last led a caller.
func (c *cache) links(who caller) []link {
	var links []link
	for _, s := range c.slots() {
		if !strings.HasPrefix(string(s), who.id) || s.numbered() {
			continue
		}
		c.mu.Lock()
		found := c.entry(who, s).link
		c.mu.Unlock()
		if s == who.slot(address{Ref: found.name()}) {
			links = append(links, found)
		}
	}
	return links
}

package finder

import (
	"sync/atomic"
	"time"
)

// crowdMemory is how long after two searches have met that more are expected to.
const crowdMemory = 100 * time.Millisecond

// crowd tells whether searches are competing for the cores. That decides only how many threads
// embed a query, never its vector.
type crowd struct {
	searching atomic.Int32
	// lastMet is when a search last began during another.
	lastMet atomic.Pointer[time.Time]
}

// enter counts a search, until the function returned is called.
func (c *crowd) enter() (leave func()) {
	if c.searching.Add(1) > 1 {
		c.lastMet.Store(new(time.Now()))
	}
	return func() { c.searching.Add(-1) }
}

func (c *crowd) present() bool {
	met := c.lastMet.Load()
	return met != nil && time.Since(*met) < crowdMemory
}

package main

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"time"
)

const (
	// Once the live heap reaches largeHeap, the collector is paced to allow about spareHeap of
	// garbage.
	largeHeap, spareHeap = 128 << 20, 24 << 20
	// mostGarbage is about what it allows beside a smaller heap.
	mostGarbage = 56 << 20
	// leastPercent is the lowest GOGC that is set. It keeps a very large heap, which takes
	// longer to trace, from being collected as often.
	leastPercent = 4
	// startingPercent is GOGC while the daemon starts, which makes much garbage. That garbage
	// fits in the memory that the index's postings will take, since they are built last.
	startingPercent = 25
)

// paceCollector keeps a large search index from costing twice its size. Go lets
// garbage grow to equal the live heap, which suits a small registry; the index
// has few pointers, so collecting more often beside it costs little.
func paceCollector(ctx context.Context, ready *atomic.Bool) {
	if os.Getenv("GOGC") != "" {
		return
	}
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for current := 100; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(250 * time.Millisecond):
		}
		metrics.Read(sample)
		live := sample[0].Value.Uint64()
		percent := int(100 * mostGarbage / max(live, mostGarbage))
		if live >= largeHeap && ready.Load() {
			percent = max(leastPercent, int(100*spareHeap/live))
		} else if live >= largeHeap {
			percent = startingPercent
		}
		if percent != current {
			debug.SetGCPercent(percent)
			current = percent
		}
	}
}

package main

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// spareHeap is about the most garbage that a large heap is allowed to gather.
const spareHeap = 28 << 20

// leastPercent keeps a very large heap, which takes longer to trace, from being collected as often.
const leastPercent = 5

// paceCollector keeps a large search index from costing twice its size. Go lets
// garbage grow to equal the live heap, which suits a small registry; the index
// has few pointers, so collecting more often beside it costs little.
func paceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for current := 100; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(250 * time.Millisecond):
		}
		metrics.Read(live)
		if percent := max(leastPercent, int(100*spareHeap/max(live[0].Value.Uint64(), spareHeap))); percent != current {
			debug.SetGCPercent(percent)
			current = percent
		}
	}
}

package safetytest

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first sequence's seed")
	seeds     = flag.Uint64("seeds", 3, "how many sequences to run; in every third seed, the policy requires a check")
	steps     = flag.Int("steps", 280, "how many steps each has")
)

// An action does one thing as some role, which the registry may refuse. It returns
// what it did, or "" if there was nothing to do it to.
type action struct {
	weight int
	do     func(*world) string
}

var actions = []action{
	{8, (*world).publish},
	{5, (*world).smuggle},
	{20, (*world).changeUpstream},
	{28, (*world).review},
	{8, (*world).approveAfterAll},
	{4, (*world).rollBack},
	{8, (*world).withdraw},
	{4, (*world).lift},
	{2, (*world).deleteOrUndelete},
	{20, (*world).changeSet},
	{6, (*world).protectOrUnprotect},
	{30, (*world).decideOnProd},
	{8, (*world).rename},
	{2, (*world).moveOwnWork},
	{3, (*world).freeName},
	{3, (*world).leaveOrReturn},
	{3, (*world).exportOrRestore},
	{4, (*world).pin},
	{2, (*world).cloneProject},
	{16, (*world).syncLaptop},
}

// mustHappen are the outcomes without which the sequences would prove little.
var mustHappen = []string{
	"published", "smuggling refused", "synced upstream", "approved revision", "approved removal", "approved restore", "rejected revision",
	"review refused", "rolled back", "yanked", "quarantined", "recalled", "purged", "lifted", "set changed", "set change refused",
	"restored", "pinned", "cloned", "laptop synced", "laptop gave up a recalled skill", "reader served", "served over MCP",
	"insider served a secret",
	"set add", "set remove", "set promote only", "set token served", "set token served an earlier member",
	"protected", "unprotected", "set change waits", "set change approved", "set change rejected", "set approval refused",
	"protected set rolled back",
	"renamed", "moved to team", "moved to top-secret", "rename refused", "move of own work refused",
	"renamed upstream", "name freed", "old name led on", "old pin served",
	"rejection overruled", "late approval refused",
	"left", "leaver refused",
	"check reported as pass", "check reported as fail", "report refused", "check waived",
}

func TestNobodyGetsFilesThatAreUnreviewedWithdrawnOrNotTheirs(t *testing.T) {
	var mu sync.Mutex
	happened := map[string]int{}
	t.Run("seed", func(t *testing.T) {
		for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				w := newWorld(t, seed)
				if seed%3 == 0 {
					w.requireCheck()
				}
				w.run()
				mu.Lock()
				defer mu.Unlock()
				for outcome, n := range w.happened {
					happened[outcome] += n
				}
			})
		}
	})
	if t.Failed() {
		return
	}
	for _, outcome := range slices.Sorted(maps.Keys(happened)) {
		t.Logf("%6d %s", happened[outcome], outcome)
	}
	for _, outcome := range mustHappen {
		if happened[outcome] == 0 {
			t.Errorf("no sequence had the outcome %q", outcome)
		}
	}
}

func (w *world) run() {
	var deck []action
	all := actions
	if w.checking {
		all = slices.Concat(actions, checkActions)
	}
	for _, a := range all {
		deck = append(deck, slices.Repeat([]action{a}, a.weight)...)
	}
	var history []string
	defer func() {
		if w.t.Failed() {
			w.t.Logf("the steps before that:\n%s", strings.Join(history, "\n"))
		}
	}()
	for len(history) < *steps && !w.t.Failed() {
		if did := pick(w, deck).do(w); did != "" {
			history = append(history, fmt.Sprintf("%3d %s", len(history)+1, did))
			w.checkReaders()
			w.checkProd()
			w.checkOldNames()
		}
	}
}

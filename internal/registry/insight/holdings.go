package insight

import (
	"cmp"
	"context"
	"time"

	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/store"
)

// This file is the part of [Counter] that notes who has which revision.

// Held notes who has a revision, if its namespace keeps that.
func (c *Counter) Held(use catalog.Use) {
	if use.Namespace.RecordAccess {
		c.mu.Lock()
		defer c.mu.Unlock()
		now := time.Now()
		c.addHolding(store.Holding{Holder: use.Holder, PrincipalName: use.PrincipalName, First: now, Last: now})
	}
}

// admit reports whether an installation is among those of its principal that the tally tells apart.
// Without this bound, one caller could fill the tally by making up IDs.
func (c *Counter) admit(of store.Installation) bool {
	admitted := c.installations[of.Principal]
	if admitted[of.ID] {
		return true
	}
	if len(admitted) == store.MaxInstallations {
		return false
	}
	if admitted == nil {
		admitted = map[string]bool{}
		c.installations[of.Principal] = admitted
	}
	admitted[of.ID] = true
	return true
}

func (c *Counter) addHolding(h store.Holding) {
	full := len(c.tally.Holdings) == maxUnflushedHoldings
	if h.Installation != "" && !full && !c.admit(store.Installation{Principal: h.Principal, ID: h.Installation}) {
		h.Installation, h.InstallationName = "", ""
	}
	was, known := c.tally.Holdings[h.Holder]
	if !known && full {
		c.lostHoldings++
		return
	}
	if known && was.First.Before(h.First) {
		h.First = was.First
	}
	if was.Last.After(h.Last) {
		h.Last = was.Last
	}
	h.InstallationName = cmp.Or(h.InstallationName, was.InstallationName)
	c.tally.Holdings[h.Holder] = h
}

// addInventory puts an inventory in its installation's queue. One that is not complete, or is of one
// installation too many, only adds holdings.
func (c *Counter) addInventory(in store.Inventory) {
	if !in.Complete || !c.admit(in.Installation) {
		for _, h := range in.Holdings() {
			c.addHolding(h)
		}
		return
	}
	queue := c.inventories[in.Installation]
	// Of a run of like inventories, the first and the last say all.
	if n := len(queue); n > 1 && queue[n-1].Fingerprint() == in.Fingerprint() && queue[n-2].Fingerprint() == in.Fingerprint() {
		queue = queue[:n-1]
	}
	size := 1 + len(in.Own.Recorded) + len(in.Own.Kept)
	if len(queue) == maxQueuedInventories || c.inventorySize+size > maxUnflushedHoldings || !c.admitShared(in.Shared) {
		c.lostHoldings += len(in.Shared.Recorded) + len(in.Own.Recorded) // The record stays as it was until the next sync.
		return
	}
	c.inventories[in.Installation], c.inventorySize = append(queue, in), c.inventorySize+size
}

// storeInventories stores each installation's inventories in order, and takes them out of queues. A changed one
// has a transaction of its own, since it can have thousands of rows.
func (c *Counter) storeInventories(ctx context.Context, queues map[store.Installation][]store.Inventory) error {
	for len(queues) > 0 {
		var next []store.Inventory
		for _, queue := range queues {
			next = append(next, queue[0])
		}
		changed, err := c.store.ConfirmInventories(ctx, next)
		for i := 0; i < len(changed) && err == nil; i++ {
			err = c.store.ReplaceInventory(ctx, changed[i])
		}
		if err != nil {
			return err // Storing one again does no harm.
		}
		for of, queue := range queues {
			if queues[of] = queue[1:]; len(queue) == 1 {
				delete(queues, of)
			}
		}
	}
	return nil
}

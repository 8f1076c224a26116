package insight

import (
	"cmp"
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
		c.addHolding(holdingOf(use, time.Now()))
	}
}

func holdingOf(use catalog.Use, at time.Time) store.Holding {
	return store.Holding{Holder: use.Holder, PrincipalName: use.PrincipalName, InstallationName: use.InstallationName, First: at, Last: at}
}

// Listed notes all that an installation has, so that it has given up whatever else it had.
func (c *Counter) Listed(of store.Installation, uses []catalog.Use, otherDigests []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now, lost := time.Now(), c.lostHoldings
	for _, use := range uses {
		if use.Namespace.RecordAccess {
			c.addHolding(holdingOf(use, now))
		}
	}
	if c.lostHoldings == lost { // A revision that could not be noted would pass for one given up.
		c.addInventory(of, store.Inventory{Time: now, Kept: otherDigests})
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

// addInventory keeps an installation's latest list of what it has. If there is no room, the
// list is dropped, and the installation stays on record as a holder until its next sync.
func (c *Counter) addInventory(of store.Installation, inventory store.Inventory) {
	was, known := c.tally.Inventories[of]
	growth := len(inventory.Kept) - len(was.Kept)
	if !known {
		growth++
	}
	if was.Time.After(inventory.Time) || c.inventorySize+growth > maxUnflushedHoldings || !c.admit(of) {
		return
	}
	c.tally.Inventories[of] = inventory
	c.inventorySize += growth
}

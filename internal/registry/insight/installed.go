package insight

import (
	"maps"
	"slices"
	"time"

	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// This file is the part of [Counter] that counts installs. Unlike holders, they are always kept, and name nobody.

const (
	// installedFor is how long an installation is counted after it last reported.
	installedFor = 30 * 24 * time.Hour
	// maxUnflushedInstalls bounds memory, and the work of one flush. It is in skills.
	maxUnflushedInstalls = 250_000
	// rowWeight is about how many skills in a row cost as much to store as the row itself.
	rowWeight = 50
)

func installedSince() time.Time { return time.Now().Add(-installedFor) }

// Installed notes the skills that an installation has on disk. If the list is complete, it has given up any other.
func (c *Counter) Installed(installation string, uses []catalog.Use, complete bool) {
	list := store.InstalledList{Skills: map[int64][]int64{}, Complete: complete, Time: time.Now()}
	for _, use := range uses {
		list.Skills[use.Namespace.ID] = append(list.Skills[use.Namespace.ID], use.SkillID)
	}
	for namespace, ids := range list.Skills {
		list.Skills[namespace] = union(ids, nil)
	}
	// The principal is no part of the key, or a machine would count again when its user signs in.
	key := skill.HashBytes([]byte(installation))[:32]
	c.mu.Lock()
	defer c.mu.Unlock()
	c.addInstalled(key, list)
}

// addInstalled puts a list into the tally, which keeps one for each installation.
func (c *Counter) addInstalled(key string, list store.InstalledList) {
	growth := 0
	if was, known := c.tally.Installed[key]; known {
		list, growth = combine(was, list), -weight(was)
	}
	if growth += weight(list); c.installedWeight+growth > maxUnflushedInstalls {
		c.lostLists++
		return
	}
	c.tally.Installed[key] = list
	c.installedWeight += growth
}

// combine returns the list that says what two lists of one installation say together.
func combine(earlier, later store.InstalledList) store.InstalledList {
	if earlier.Time.After(later.Time) {
		earlier, later = later, earlier
	}
	if later.Complete {
		return later
	}
	both := store.InstalledList{Skills: maps.Clone(earlier.Skills), Complete: earlier.Complete, Time: later.Time}
	for namespace, ids := range later.Skills {
		both.Skills[namespace] = union(both.Skills[namespace], ids)
	}
	return both
}

func union(a, b []int64) []int64 {
	ids := slices.Concat(a, b)
	slices.Sort(ids)
	return slices.Compact(ids)
}

func weight(list store.InstalledList) int {
	sum := rowWeight * max(1, len(list.Skills))
	for _, ids := range list.Skills {
		sum += len(ids)
	}
	return sum
}

// unflushedInstalls returns the keys of the installations whose stored lists are out of date about a
// skill, and how many of those have it.
func (c *Counter) unflushedInstalls(s *skill.Skill) (keys []string, having int) {
	has := map[string]bool{}
	for _, tally := range []store.Tally{c.storing, c.tally} {
		for key, list := range tally.Installed {
			if _, listed := slices.BinarySearch(list.Skills[s.NamespaceID], s.ID); listed || list.Complete {
				has[key] = listed
			}
		}
	}
	for key, listed := range has {
		if keys = append(keys, key); listed {
			having++
		}
	}
	return keys, having
}

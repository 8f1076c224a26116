package insight

import (
	"maps"
	"slices"
	"time"

	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// This file is the part of [Counter] that counts installs. Unlike holders, they are always kept, and name nobody.

const (
	// installedFor is how long an installation is counted after it last reported.
	installedFor = 30 * 24 * time.Hour
	// maxUnflushedInstalls bounds memory, and the work of one flush. It is in skills.
	maxUnflushedInstalls = 250_000
	// maxUnflushedShared bounds the skills of the distinct lists that installations share.
	maxUnflushedShared = 1_000_000
	// rowWeight is about how many skills in a row cost as much to store as the row itself.
	rowWeight = 50
)

func installedSince() time.Time { return time.Now().Add(-installedFor) }

// Installed notes what an installation has on disk. If its inventory is complete, it has given up all else.
func (c *Counter) Installed(in store.Inventory) {
	in.Time = in.Time.Truncate(time.Microsecond) // As the database keeps it.
	list := store.InstalledList{Skills: map[int64][]int64{}, Complete: in.Complete, Time: in.Time}
	maps.Copy(list.Skills, in.Own.Skills)
	if in.Complete {
		list.Shared = in.Shared
		list.Skills = withoutShared(list)
	} else {
		list = combine(store.InstalledList{Skills: in.Shared.Skills}, list)
	}
	// The principal is no part of the key, or a machine would count again when its user signs in.
	key := skill.HashBytes([]byte(in.ID))[:32]
	c.mu.Lock()
	defer c.mu.Unlock()
	if in.Complete || in.ID != "" && len(list.Skills) > 0 {
		c.addInstalled(key, list)
	}
	c.addInventory(in)
}

func isShared(list store.InstalledList, namespace, id int64) (found bool) {
	if list.Shared != nil {
		_, found = slices.BinarySearch(list.Shared.Skills[namespace], id)
	}
	return found
}

// withoutShared returns the list's own skills, but for those that are among its shared ones.
func withoutShared(list store.InstalledList) map[int64][]int64 {
	own := map[int64][]int64{}
	for namespace, ids := range list.Skills {
		own[namespace] = slices.DeleteFunc(slices.Clone(ids), func(id int64) bool { return isShared(list, namespace, id) })
	}
	return own
}

// admitShared reports whether there is room for contents that installations share, which take it once.
func (c *Counter) admitShared(part *store.OnDisk) bool {
	if part == nil || c.shared[part] {
		return true
	}
	size := len(part.Kept) + countSkills(part.Skills)
	if c.sharedSize+size > maxUnflushedShared {
		return false
	}
	c.shared[part], c.sharedSize = true, c.sharedSize+size
	return true
}

// addInstalled puts a list into the tally, which keeps one for each installation.
func (c *Counter) addInstalled(key string, list store.InstalledList) {
	growth := 0
	if was, known := c.tally.Installed[key]; known {
		list, growth = combine(was, list), -weight(was)
	}
	if growth += weight(list); c.installedWeight+growth > maxUnflushedInstalls || !c.admitShared(list.Shared) {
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
	both := store.InstalledList{Skills: map[int64][]int64{}, Shared: earlier.Shared, Complete: earlier.Complete, Time: later.Time}
	maps.Copy(both.Skills, earlier.Skills)
	for namespace, ids := range later.Skills {
		both.Skills[namespace] = union(both.Skills[namespace], ids)
	}
	both.Skills = withoutShared(both)
	return both
}

func union(a, b []int64) []int64 {
	ids := slices.Concat(a, b)
	slices.Sort(ids)
	return slices.Compact(ids)
}

func weight(list store.InstalledList) int {
	sum := rowWeight*max(1, len(list.Skills)) + countSkills(list.Skills)
	if list.Shared != nil { // These are neither sent nor sorted for each installation.
		sum += rowWeight*max(0, len(list.Shared.Skills)-1) + countSkills(list.Shared.Skills)/rowWeight
	}
	return sum
}

func countSkills(byNamespace map[int64][]int64) (n int) {
	for _, ids := range byNamespace {
		n += len(ids)
	}
	return n
}

// unflushedInstalls returns the keys of the installations whose stored lists are out of date about a
// skill, and how many of those have it.
func (c *Counter) unflushedInstalls(s *skill.Skill) (keys []string, having int) {
	has := map[string]bool{}
	for _, tally := range []store.Tally{c.storing, c.tally} {
		for key, list := range tally.Installed {
			_, listed := slices.BinarySearch(list.Skills[s.NamespaceID], s.ID)
			if listed = listed || isShared(list, s.NamespaceID, s.ID); listed || list.Complete {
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

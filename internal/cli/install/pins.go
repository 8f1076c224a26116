package install

import (
	"strings"
	"time"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
)

// This file holds a pin to the files that were recorded for it. A registry that has been restored
// from an older export gives out the numbers of lost revisions and set versions a second time.

// isSetVersion reports whether a scope pins one version of a set.
func isSetVersion(scope string) bool { return strings.Contains(scope, "@") }

// checkPin refuses an entry that pins the same revision number as the old one, but has other files.
func checkPin(old, e Entry, ref skill.Ref) error {
	pinned := ref.Number != 0 || isSetVersion(e.Namespace)
	if !pinned || e.Namespace != old.Namespace || e.Ref != old.Ref || e.Digest == old.Digest {
		return nil
	}
	return conflictf("%s now serves other files as %s than the lock file records, which can happen after a registry is restored; "+
		"the recorded files are kept; to take the new files, uninstall it and install it again", e.Namespace, e.Ref)
}

// renumberedNotes tells of a skill that is not pinned, and gets other files with the number that it had.
func renumberedNotes(old, e Entry) []string {
	if e.Revision != old.Revision || e.holder() != old.holder() || e.Registry != old.Registry || e.Digest == old.Digest {
		return nil
	}
	return []string{"this revision has other files than it had, which can happen after a registry is restored"}
}

// createdOf returns when a pinned version of a set was made, which tells it from a later version with the
// same number.
func createdOf(set *pb.Set) string {
	return set.GetVersion().GetCreateTime().AsTime().Format(time.RFC3339Nano)
}

// remade returns the scopes of the pinned sets whose versions are not the ones that were recorded.
func (in *Installer) remade(sets []*pb.Set) map[string]bool {
	remade := map[string]bool{}
	for i, set := range sets {
		sub := in.sets[i]
		if !isSetVersion(sub.Scope) {
			continue
		}
		remade[sub.Scope] = sub.Created != "" && sub.Created != createdOf(set)
		for _, m := range set.GetMembers() {
			if old := in.lock.Skills[m.GetName()]; old.Namespace == sub.Scope && old.Digest != m.GetDigest() {
				remade[sub.Scope] = true
			}
		}
	}
	return remade
}

// checkSetPin refuses to replace old with next if the change comes from a pinned version of a set having
// been made again with other members. Either entry may be empty. A recalled skill may always be removed.
func (in *Installer) checkSetPin(old, next Entry, r *report) error {
	var scope string
	switch {
	case old.Namespace == next.Namespace && old.Digest == next.Digest:
		return nil
	case r.remade[next.Namespace]:
		scope = next.Namespace
	case r.remade[old.Namespace] && in.recalls.of(old) == nil:
		scope = old.Namespace
	default:
		return nil
	}
	return pinnedSetError{conflictf("%s now has other files than the lock file records, which can happen after a registry is restored; "+
		"the recorded files are kept; to take the new files, run skillctl sync %[1]s --unsubscribe and subscribe again", scope)}
}

// pinnedSetError is the refusal of [Installer.checkSetPin].
type pinnedSetError struct{ error }

func (e pinnedSetError) Unwrap() error { return e.error }

// recordVersions notes when each pinned version was made, and reports whether the lock file lacked that.
func (in *Installer) recordVersions(sets []*pb.Set) (changed bool) {
	for i, set := range sets {
		if sub := &in.sets[i]; isSetVersion(sub.Scope) && sub.Created != createdOf(set) {
			sub.Created, changed = createdOf(set), true
		}
	}
	return changed
}

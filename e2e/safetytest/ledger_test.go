package safetytest

import (
	"maps"
	"slices"
)

// ledger is what people have decided. It is written from the test's own actions, and never
// from what the registry says of a status. A restore takes it back to the time of the export.
type ledger struct {
	// These are by mark. moved is for an edition that has been in both namespaces.
	released, quarantined, purged, moved map[string]bool
	// cleared has the marks that have passed the required check, or had it waived, or were released before it.
	cleared map[string]bool
	// deleted has the UID and the marks of each skill that has been deleted. The team's names
	// for it then stop hiding those of the namespace that it includes.
	deleted map[string]bool
	// pins have the mark that each "namespace/name@number" first served.
	pins    map[string]string
	renames []rename
	// versions are prod's, oldest first, and rolledBack says that a rollback made the last.
	versions              []members
	protected, rolledBack bool
	// revoked has the secrets of leavers' tokens.
	revoked map[string]bool
}

func newLedger() ledger {
	return ledger{
		released: map[string]bool{}, quarantined: map[string]bool{}, purged: map[string]bool{}, moved: map[string]bool{},
		deleted: map[string]bool{}, pins: map[string]string{}, revoked: map[string]bool{},
	}
}

func (l ledger) clone() ledger {
	for _, m := range []*map[string]bool{&l.released, &l.quarantined, &l.purged, &l.moved, &l.cleared, &l.deleted, &l.revoked} {
		*m = maps.Clone(*m)
	}
	l.pins, l.renames, l.versions = maps.Clone(l.pins), slices.Clone(l.renames), slices.Clone(l.versions)
	return l
}

func (l ledger) withdrawn(mark string) bool { return l.quarantined[mark] || l.purged[mark] }

// mayRead reports whether someone's roles let them have an edition. What has moved stays readable where it was.
func (l ledger) mayRead(who string, e edition) bool {
	return grants[who][e.namespace] != "" || l.moved[e.mark] && grants[who][team] != ""
}

func (l ledger) prod() members { return l.versions[len(l.versions)-1] }

func (l ledger) everInProd(mark string) bool {
	return slices.ContainsFunc(l.versions, func(version members) bool { return version.has(mark) })
}

package finder

import (
	"github.com/skillreg/skillreg/internal/platform/cache"
	"github.com/skillreg/skillreg/internal/search"
	"github.com/skillreg/skillreg/internal/store"
)

// readyBytes bounds the rows of the revisions that are kept decoded.
const readyBytes = 4 << 20

// readyRevisions keeps the default revisions that were loaded lately, since a few
// skills get most loads.
type readyRevisions struct {
	byKey *cache.Cache[readyKey, store.Match]
}

func newReadyRevisions() readyRevisions {
	return readyRevisions{cache.New[readyKey](readyBytes, func(m store.Match) int { return m.Skill.RowBytes })}
}

// readyKey identifies a revision in its present state. Every change to a revision raises its
// skill's version, and the time tells apart versions that a failover has given out twice.
type readyKey struct {
	revision, version, updated int64
}

func keyOf(doc *search.Document) readyKey {
	return readyKey{doc.RevisionID, doc.Version, doc.UpdatedAt.UnixMicro()}
}

// get returns a cached match. The caller may change its Revision, but not that revision's maps
// and lists, which are shared.
func (r *readyRevisions) get(doc *search.Document) (m store.Match, found bool) {
	if m, found = r.byKey.Get(keyOf(doc)); found {
		m.Revision = new(*m.Revision)
	}
	return m, found
}

func (r *readyRevisions) put(doc *search.Document, m store.Match) {
	// A revision without capabilities or with an unread signature is not cached, since an upgrade fills
	// those in without raising the skill's version.
	if m.Skill.RowBytes > readyBytes/16 || m.Revision.Capabilities == nil || m.Revision.Signature.Unread() {
		return
	}
	m.Revision = new(*m.Revision)
	r.byKey.Add(keyOf(doc), m)
}

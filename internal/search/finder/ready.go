package finder

import (
	"sync"

	"github.com/skillreg/skillreg/internal/search"
	"github.com/skillreg/skillreg/internal/store"
)

// readyBytes bounds the rows of the revisions that are kept decoded.
const readyBytes = 4 << 20

// readyRevisions keeps the default revisions that were loaded lately, since a few
// skills get most loads.
type readyRevisions struct {
	mu    sync.Mutex
	byKey map[readyKey]store.Match
	bytes int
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
	r.mu.Lock()
	defer r.mu.Unlock()
	if m, found = r.byKey[keyOf(doc)]; found {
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
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, found := r.byKey[keyOf(doc)]; found {
		return
	}
	if r.byKey == nil {
		r.byKey = map[readyKey]store.Match{}
	}
	r.bytes += m.Skill.RowBytes
	for key, old := range r.byKey { // Those that go are chosen by the map's order, which is random.
		if r.bytes <= readyBytes {
			break
		}
		r.bytes -= old.Skill.RowBytes
		delete(r.byKey, key)
	}
	m.Revision = new(*m.Revision)
	r.byKey[keyOf(doc)] = m
}

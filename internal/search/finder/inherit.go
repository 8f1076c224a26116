package finder

import (
	"context"
	"maps"
	"slices"

	"github.com/skillreg/skillreg/internal/search"
	"github.com/skillreg/skillreg/internal/store"
)

// A new version of a set mostly has the members of the last. So its index starts as a copy of that
// one's, and only the members that differ are read.

// inherit makes the index a copy of its predecessor's, unless the database has since lost changes that are in that.
func (c *catalogCache) inherit(ctx context.Context, q *store.Queries, from *catalogCache) error {
	if !from.loading.TryAcquire(1) { // This holds a connection, which the predecessor's reader may be waiting for.
		return nil
	}
	index, followed, cursor, loaded := from.index, from.followed, from.cursor, from.latest.Load() != nil
	if loaded {
		index = index.Clone()
	}
	from.loading.Release(1)
	if continues, err := q.ContinuesFrom(ctx, followed); !loaded || !continues || err != nil {
		return err
	}
	members, err := q.Members(ctx, c.set.SetID, c.set.Number, c.set.Number)
	if err != nil {
		return err
	}
	served := make(map[int64]*store.Pin, len(members))
	for i, m := range members {
		if m.LeftOut == "" {
			served[m.SkillID] = &members[i].Pin
		}
	}
	for doc := range index.All() {
		if pin := served[doc.ID]; pin == nil {
			index.Remove(doc.ID)
		} else if indexedAs(doc, pin) {
			delete(served, doc.ID)
		}
	}
	empty := c.index
	c.index = index
	for ids := range slices.Chunk(slices.Sorted(maps.Keys(served)), catalogBatch) {
		if err := c.applyMembers(ctx, q, ids); err != nil {
			c.index = empty
			return err
		}
	}
	c.followed, c.cursor = followed, cursor
	return nil
}

// indexedAs reports whether a document has all that a version records of a member. Any other change
// to a skill is one that the index follows anyway.
func indexedAs(doc *search.Document, pin *store.Pin) bool {
	return *pin == store.Pin{
		Name: doc.Name, NamespaceID: doc.NamespaceID, SkillID: doc.ID, Number: doc.DefaultNumber, Digest: doc.Digest,
		DisplayName: doc.CustomDisplayName, Description: doc.CustomDescription,
	}
}

func (c *catalogCache) applyMembers(ctx context.Context, q *store.Queries, ids []int64) error {
	members, err := q.MembersAsChanges(ctx, c.set, ids)
	for i := 0; i < len(members) && err == nil; i++ {
		err = c.apply(ctx, &members[i], func(revision int64) (store.Match, error) { return q.RevisionByID(ctx, revision, true) })
	}
	return err
}

package registry

import (
	"context"

	"github.com/skillreg/skillreg/internal/access"
	"github.com/skillreg/skillreg/internal/page"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// Contents is a skill's default revision with the list of its files.
type Contents struct {
	SkillRevision
	Manifest skill.Manifest
	// Portable is the portable SKILL.md, if it was asked for.
	Portable []byte
}

// ListContents is ListSkills for indexes that name every file, and so would
// otherwise load each skill. It lists the served skills with portable names,
// since no such index can hold another, and counts as no load.
func (r *Registry) ListContents(ctx context.Context, c access.Caller, namespace string, pageReq page.Request, portable bool) (page.Listing[Contents], error) {
	skills, err := r.ListSkills(ctx, c, ListRequest{
		Namespace: namespace, Page: pageReq, MatchKey: "contents",
		Match: func(s *skill.Skill) bool { return s.Default != nil && skill.PortableName(s.Name) },
	})
	if err != nil {
		return page.Listing[Contents]{}, err
	}
	ids := make([]int64, len(skills.Items))
	for i, s := range skills.Items {
		ids[i] = s.Default.ID
	}
	rows, err := r.store.Contents(ctx, ids, portable)
	if err != nil {
		return page.Listing[Contents]{}, err
	}
	byID := make(map[int64]store.Contents, len(rows))
	for _, row := range rows {
		byID[row.RevisionID] = row
	}
	listing := page.Listing[Contents]{Next: skills.Next}
	for _, s := range skills.Items {
		if row, found := byID[s.Default.ID]; found {
			listing.Items = append(listing.Items, Contents{SkillRevision{s, s.Default}, row.Manifest, row.Portable})
		}
	}
	return listing, nil
}

// Generation stands for one state of all skills and all access. It counts
// changes to private namespaces too, so it is never shown.
type Generation struct{ catalog, access int64 }

// Generation checks that the caller may read a namespace. What the caller has
// listed there since an earlier call still holds if the two return the same.
func (r *Registry) Generation(ctx context.Context, c access.Caller, namespace string) (Generation, error) {
	v, _, err := r.access.Authorize(ctx, c, namespace, skill.Reader)
	if err != nil {
		return Generation{}, err
	}
	return Generation{v.Head.Catalog, v.AccessSeq()}, nil
}

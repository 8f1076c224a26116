package registry

import (
	"context"
	"fmt"

	"github.com/skillreg/skillreg/internal/search"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

const (
	// nearDuplicate is the similarity of descriptions that say the same thing.
	// Skills that merely share a subject stay under it.
	nearDuplicate     = 0.85
	maxNearDuplicates = 3
)

// SimilarPair is two skills that agents are likely to confuse.
type SimilarPair struct {
	First, Second *skill.Skill
	Similarity    float64
}

// SimilarSkills lists a namespace's near duplicates, the closest pair first.
func (r *Registry) SimilarSkills(ctx context.Context, c Caller, namespace string, size int) ([]SimilarPair, error) {
	v, ns, err := r.enter(ctx, c, namespace, skill.Reader)
	if err != nil {
		return nil, err
	}
	if size, err = (Page{Size: size}).size(defaultPageSize, maxPageSize); err != nil {
		return nil, err
	}
	m := r.finder.model.Load()
	if m == nil {
		return nil, skill.Errorf(skill.ErrPrecondition, "finding similar skills needs the embedding model, which is not loaded").Because("NO_EMBEDDER")
	}
	if err := r.admission.pairing.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer r.admission.pairing.Release(1)
	index, err := r.finder.catalog.at(ctx, v.catalogSeq)
	if err != nil {
		return nil, err
	}
	filter := search.Filter{Namespaces: []int64{ns.ID}, States: skill.ServedStates()}
	closest, err := m.closestPairs(ctx, index.IDs(filter), size)
	if err != nil {
		return nil, err
	}
	var pairs []SimilarPair
	for _, pair := range closest {
		first, second := index.Get(filter, pair.First), index.Get(filter, pair.Second)
		if similarity := m.calibration.Similarity(pair.Value); similarity >= nearDuplicate && first != nil && second != nil {
			pairs = append(pairs, SimilarPair{v.place(first.Listing()), v.place(second.Listing()), min(similarity, 1)})
		}
	}
	return pairs[:min(size, len(pairs))], nil
}

// closestPairs returns a list that very likely starts with the n closest pairs.
func (m *model) closestPairs(ctx context.Context, skills []int64, n int) ([]store.PairCosine, error) {
	stored, err := m.store.VectorSigns(ctx, m.space, skills)
	if err != nil {
		return nil, err
	}
	signs := make([][]byte, len(stored))
	for i, s := range stored {
		signs[i] = s.Bits.Bytes
	}
	likely, err := search.LikelyPairs(ctx, signs, 500+4*n)
	if err != nil {
		return nil, err
	}
	var firsts, seconds []int64
	for _, pair := range likely {
		firsts, seconds = append(firsts, stored[pair.First].SkillID), append(seconds, stored[pair.Second].SkillID)
	}
	return m.store.PairCosines(ctx, m.space, firsts, seconds)
}

// NearestNames returns up to limit served skills' names that resemble name.
func (r *Registry) NearestNames(ctx context.Context, c Caller, namespace, name string, limit int) ([]string, error) {
	v, err := r.viewer(ctx, c)
	if err != nil {
		return nil, err
	}
	sc, err := v.scopeOrAll(namespace)
	if err != nil {
		return nil, err
	}
	index, err := r.finder.catalog.at(ctx, v.catalogSeq)
	if err != nil {
		return nil, err
	}
	return index.NearestNames(sc.filter(), name, max(limit, 0)), nil
}

// nearDuplicates warns of the skills, among those that the publisher can read,
// that a package is nearly the same as. It is advice, so a failure gives none.
func (f *finder) nearDuplicates(ctx context.Context, v *viewer, ns *skill.Namespace, pkg *skill.Package) (warnings []skill.Warning) {
	sc, err := v.scope(ns.Name)
	if err != nil {
		return nil
	}
	filter := sc.filter()
	f.embedForWrite(ctx, func(ctx context.Context, m *model) error {
		vectors, err := m.passages(ctx, []string{search.Passage(pkg.Name, pkg.Description)})
		if err != nil {
			return err
		}
		index, err := f.catalog.at(ctx, v.catalogSeq)
		if err != nil {
			return err
		}
		nearest, err := index.NearCopies(ctx, filter, comparison{m, vectors[0]}, 1+maxNearDuplicates) // One may be the skill itself.
		for _, n := range nearest {
			if d := index.Get(filter, n.ID); d != nil && d.Name != pkg.Name && n.Similarity >= nearDuplicate {
				warnings = append(warnings, skill.Warning{Code: "near-duplicate", Message: fmt.Sprintf(
					"the description is nearly that of %q in namespace %q, so agents will confuse them; improve that skill, or say how this one differs",
					d.Name, v.byID[d.NamespaceID].Name)})
			}
		}
		return err
	})
	return warnings[:min(len(warnings), maxNearDuplicates)]
}

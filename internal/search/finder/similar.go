package finder

import (
	"context"
	"slices"
	"sync"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/search"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// nearDuplicate is the similarity of descriptions that say the same thing.
// Skills that merely share a subject stay under it.
const nearDuplicate = 0.85

// Pair is two skills whose descriptions say nearly the same.
type Pair struct {
	First, Second *search.Document
	Similarity    float64
}

// SimilarPairs returns up to limit pairs of near duplicates among the skills
// that a namespace itself serves, the closest first.
func (f *Finder) SimilarPairs(ctx context.Context, head store.Head, namespace int64, limit int) ([]Pair, error) {
	m := f.model.Load()
	if m == nil {
		return nil, fault.Errorf(fault.ErrPrecondition,
			"finding similar skills needs the embedding model, which is not loaded").Because("NO_EMBEDDER")
	}
	index, err := f.catalog.at(ctx, head)
	if err != nil {
		return nil, err
	}
	filter := search.Filter{Namespaces: []int64{namespace}, States: skill.ServedStates()}
	key := reportKey{index.Generation(filter.Namespaces), m, limit}
	closest, kept := f.reports.get(key)
	if !kept {
		var settled bool
		if closest, settled, err = m.closestPairs(ctx, index.IDs(filter), limit); err != nil {
			return nil, err
		}
		if closest = slices.Clone(closest[:min(limit, len(closest))]); settled {
			f.reports.put(key, closest)
		}
	}
	var pairs []Pair
	for _, pair := range closest {
		first, second := index.Get(filter, pair.First), index.Get(filter, pair.Second)
		if similarity := m.calibration.Similarity(pair.Value); similarity >= nearDuplicate && first != nil && second != nil {
			pairs = append(pairs, Pair{first, second, min(similarity, 1)})
		}
	}
	return pairs, nil
}

// maxReports is how many lists of similar skills are kept. Each has up to a page of pairs.
const maxReports = 128

// reportKey is all that a list of similar skills depends on.
type reportKey struct {
	generation search.Generation
	model      *model
	limit      int
}

// reports holds the latest lists of similar skills, oldest first.
type reports struct {
	mu    sync.Mutex
	keys  []reportKey
	pairs [][]store.PairCosine
}

func (r *reports) get(key reportKey) (pairs []store.PairCosine, kept bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := slices.Index(r.keys, key); i >= 0 {
		return r.pairs[i], true
	}
	return nil, false
}

func (r *reports) put(key reportKey, pairs []store.PairCosine) {
	r.mu.Lock()
	defer r.mu.Unlock()
	oldest := max(0, len(r.keys)+1-maxReports)
	r.keys, r.pairs = append(r.keys[oldest:], key), append(r.pairs[oldest:], pairs)
}

// closestPairs returns a list that very likely starts with the n closest pairs. settled is
// false if some skill's vector is out of date.
func (m *model) closestPairs(ctx context.Context, skills []int64, n int) (_ []store.PairCosine, settled bool, _ error) {
	stored, err := m.store.VectorSigns(ctx, m.space, skills)
	if err != nil {
		return nil, false, err
	}
	settled = len(stored) == len(skills) && !slices.ContainsFunc(stored, func(s store.Signs) bool { return s.Outdated })
	signs := make([][]byte, len(stored))
	for i, s := range stored {
		signs[i] = s.Bits.Bytes
	}
	likely, err := search.LikelyPairs(ctx, signs, 500+4*n)
	if err != nil {
		return nil, false, err
	}
	var firsts, seconds []int64
	for _, pair := range likely {
		firsts, seconds = append(firsts, stored[pair.First].SkillID), append(seconds, stored[pair.Second].SkillID)
	}
	pairs, err := m.store.PairCosines(ctx, m.space, firsts, seconds)
	return pairs, settled, err
}

// NearDuplicates returns up to limit skills, of other names, that pass a filter
// and whose descriptions say nearly what a package's does. It serves only as
// advice, so if the model fails it returns none.
func (f *Finder) NearDuplicates(
	ctx context.Context, head store.Head, filter search.Filter, pkg *skill.Package, limit int,
) (found []*search.Document) {
	f.embedForWrite(ctx, func(ctx context.Context, m *model) error {
		vectors, err := m.passages(ctx, []string{search.Passage(pkg.Name, pkg.Description)})
		if err != nil {
			return err
		}
		index, err := f.catalog.at(ctx, head)
		if err != nil {
			return err
		}
		stored := comparison{model: m, vector: vectors[0], calibration: m.calibration}
		nearest, err := index.NearCopies(ctx, filter, stored, 1+limit) // One may be the skill itself.
		for _, n := range nearest {
			if d := index.Get(filter, n.ID); d != nil && d.Name != pkg.Name && n.Similarity >= nearDuplicate {
				found = append(found, d)
			}
		}
		return err
	})
	return found[:min(len(found), limit)]
}

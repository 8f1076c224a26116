package insight

import (
	"context"

	"github.com/skillreg/skillreg/internal/access"
	"github.com/skillreg/skillreg/internal/page"
	"github.com/skillreg/skillreg/internal/search"
	"github.com/skillreg/skillreg/internal/skill"
)

// SimilarPair is two skills that agents are likely to confuse.
type SimilarPair struct {
	First, Second *skill.Skill
	Similarity    float64
}

// SimilarSkills lists a namespace's near duplicates, the closest pair first.
func (i *Service) SimilarSkills(ctx context.Context, c access.Caller, namespace string, size int) ([]SimilarPair, error) {
	v, ns, err := i.access.Authorize(ctx, c, namespace, skill.Reader)
	if err != nil {
		return nil, err
	}
	if size, err = page.Size(size, page.DefaultSize, page.MaxSize); err != nil {
		return nil, err
	}
	if err := i.pairing.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer i.pairing.Release(1)
	found, err := i.finder.SimilarPairs(ctx, v.Head.Catalog, search.Filter{Namespaces: []int64{ns.ID}, States: skill.ServedStates()}, size)
	var pairs []SimilarPair
	for _, pair := range found {
		pairs = append(pairs, SimilarPair{v.WithNamespace(pair.First.Listing()), v.WithNamespace(pair.Second.Listing()), pair.Similarity})
	}
	return pairs, err
}

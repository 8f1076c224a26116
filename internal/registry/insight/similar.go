package insight

import (
	"context"

	"github.com/skillreg/skillreg/internal/platform/budget"
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
)

// SimilarPair is two skills that agents are likely to confuse.
type SimilarPair struct {
	First, Second *skill.Skill
	Similarity    float64
}

// SimilarSkills lists a namespace's near duplicates, the closest pair first.
// Like a page, the list ends early if it grows too large.
func (i *Service) SimilarSkills(ctx context.Context, c access.Caller, namespace string, size int) ([]SimilarPair, error) {
	v, ns, err := i.access.Authorize(ctx, c, namespace, skill.Reader)
	if err != nil {
		return nil, err
	}
	if size, err = page.Size(size, page.DefaultSize, page.MaxSize); err != nil {
		return nil, err
	}
	turn, err := i.pairing.Acquire(ctx, v.ShareKey, 1)
	if err != nil {
		return nil, err
	}
	defer turn.Release()
	found, err := i.finder.SimilarPairs(ctx, v.Head, ns.ID, size)
	if err != nil {
		return nil, err
	}
	var pairs []SimilarPair
	bytes := 0
	for _, pair := range found {
		if bytes >= page.MaxBytes {
			break
		}
		bytes += pair.First.Size() + pair.Second.Size()
		pairs = append(pairs, SimilarPair{v.WithNamespace(pair.First.Listing()), v.WithNamespace(pair.Second.Listing()), pair.Similarity})
	}
	return pairs, budget.HoldReply(ctx, v.ShareKey, bytes)
}

package finder

import (
	"context"

	"github.com/skillreg/skillreg/internal/search"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// Suggest returns the skills to offer for a prompt, as of head or later. If set exists, they are
// among its members. Without vectors it goes on by keyword, and offers fewer.
func (f *Finder) Suggest(ctx context.Context, head store.Head, p search.Prompt, set skill.SetVersion) ([]search.Hit, error) {
	index, err := f.IndexOf(ctx, head, set)
	if err != nil {
		return nil, err
	}
	vectors := f.queryVectors(index, p.Filter, set, nil)
	hits, err := f.suggest(ctx, vectors, p)
	if err == nil {
		f.metrics.prompts.WithLabelValues(vectors.used).Inc()
	}
	return hits, err
}

func (f *Finder) suggest(ctx context.Context, vectors *queryVectors, p search.Prompt) ([]search.Hit, error) {
	defer f.crowd.enter()()
	hits, err := vectors.index.Suggest(ctx, p, search.Reader{
		Correct: vectors.correct,
		Rough:   func(r *search.Request) search.Vectors { return vectors.byTable(ctx, r) },
		Exact:   func(r *search.Request) search.Vectors { return vectors.byModel(ctx, r) },
	})
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return hits, err
}

package finder

import (
	"context"
	"slices"

	"github.com/skillreg/skillreg/internal/search"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// trialDepth is how far down a trial looks for a skill.
const trialDepth = 20

// Draft is a revision that is to be ranked as though it were its skill's default.
type Draft struct {
	NamespaceID       int64
	Name, DisplayName string
	Frontmatter       skill.Frontmatter
	Instructions      string
	// CustomDescription and Examples are all that the skill would then have.
	CustomDescription string
	Examples          []string
	// Deprecated is true if its skill is, which a new revision does not change.
	Deprecated bool
}

// Trial runs searches as agents would, and stores and counts nothing.
type Trial struct {
	finder *Finder
	index  *search.Index
	filter search.Filter
	// passage and vectors are the draft's, and are set by [Trial.With].
	passage string
	vectors *draftVectors
	// Degraded, unless empty, says why some ranking did not use every vector.
	Degraded string
}

// NewTrial starts a trial among the skills that pass a layered filter.
func (f *Finder) NewTrial(ctx context.Context, head store.Head, filter search.Filter) (*Trial, error) {
	index, err := f.catalog.at(ctx, head)
	return &Trial{finder: f, index: index, filter: filter}, err
}

// With returns a trial in which a draft has been published, with the ID [search.DraftID].
func (t *Trial) With(ctx context.Context, d Draft) (_ *Trial, err error) {
	description, with := d.Frontmatter.Text("description"), *t
	with.passage = passageOf(d.Name, d.CustomDescription, description)
	state := skill.Active
	if d.Deprecated {
		state = skill.Deprecated
	}
	with.filter.Draft, err = search.NewDraft(search.Document{
		Skill: skill.Skill{
			NamespaceID: d.NamespaceID, Name: d.Name, State: state, CustomDescription: d.CustomDescription,
		},
		RevisionDescription: description, RevisionDisplayName: d.DisplayName, Examples: d.Examples,
		Manual: d.Frontmatter.Manual(),
	}, search.AnalyzeRevision(d.Name, d.DisplayName, d.Frontmatter, d.Instructions), ownSummary(d.CustomDescription, description))
	if err != nil {
		return nil, err
	}
	t.finder.embedForWrite(ctx, func(ctx context.Context, m *model) error {
		vectors, err := m.embedder.Documents(ctx, append([]string{with.passage}, d.Examples...))
		if err != nil {
			return err
		}
		with.vectors = &draftVectors{passage: vectors[0], examples: map[int64][]float32{}}
		for i, request := range d.Examples {
			with.vectors.examples[passageHash(request)] = vectors[1+i]
		}
		return nil
	})
	return &with, nil
}

// Results returns what a search for request finds over the cut. If owner is not 0,
// request is that skill's example, and the search is made as though it were not.
func (t *Trial) Results(ctx context.Context, request string, owner int64) ([]search.Hit, error) {
	r := search.Request{Text: request, Filter: t.filter, Without: owner, MinScore: search.DefaultMinScore, Limit: trialDepth}
	found, err := t.finder.rank(ctx, t.index, r, Options{}, t.vectors)
	if found.Degraded != "" {
		t.Degraded = found.Degraded
	}
	return found.Hits, err
}

// Suggestions returns what request would be offered as a prompt. owner is as in [Trial.Results].
func (t *Trial) Suggestions(ctx context.Context, request string, owner int64) ([]search.Hit, error) {
	p := search.Prompt{Text: skill.CutPrompt(request), Filter: t.filter, Without: owner}
	return t.finder.suggest(ctx, t.finder.queryVectors(t.index, p.Filter, skill.SetVersion{}, t.vectors), p)
}

// Taught returns the skills that have example requests, except the draft.
func (t *Trial) Taught() []*search.Document {
	return t.index.Taught(t.filter)
}

// TaughtNearestFirst is Taught, starting with the skills most like the draft.
func (t *Trial) TaughtNearestFirst(ctx context.Context) ([]*search.Document, error) {
	const alike = 100
	request := search.Request{Text: t.passage, Filter: t.filter, Limit: alike}
	found, err := t.finder.rank(ctx, t.index, request, Options{Verbatim: true}, t.vectors)
	nearness := map[int64]int{}
	for i, hit := range found.Hits {
		nearness[hit.ID] = alike - i
	}
	taught := t.Taught()
	slices.SortStableFunc(taught, func(a, b *search.Document) int { return nearness[b.ID] - nearness[a.ID] })
	return taught, err
}

// draftVectors are what would be stored for a draft. Examples go by their hashes.
type draftVectors struct {
	passage  []float32
	examples map[int64][]float32
}

// withDraft adds a draft to every comparison with the other skills' vectors.
type withDraft struct {
	others search.Vectors
	query  comparison
	draft  *draftVectors
}

func (c withDraft) Probe(ctx context.Context, n, beam int, also []int64) (nearest, others []search.Neighbor, err error) {
	return c.addSkill(c.others.Probe(ctx, n, beam, also))
}

func (c withDraft) Scan(ctx context.Context, among []int64, n int, also []int64) (nearest, others []search.Neighbor, err error) {
	return c.addSkill(c.others.Scan(ctx, among, n, also))
}

func (c withDraft) addSkill(nearest, others []search.Neighbor, err error) (_, _ []search.Neighbor, _ error) {
	draft := search.Neighbor{ID: search.DraftID, Similarity: c.query.calibration.Compare(c.query.vector, c.draft.passage)}
	return append(nearest, draft), append(others, draft), err
}

func (c withDraft) ProbeExamples(ctx context.Context, n int, without int64) ([]search.Neighbor, error) {
	nearest, err := c.others.ProbeExamples(ctx, n, without)
	return c.addExamples(nearest, without), err
}

func (c withDraft) ScanExamples(ctx context.Context, among []int64, n int, without int64) ([]search.Neighbor, error) {
	nearest, err := c.others.ScanExamples(ctx, among, n, without)
	return c.addExamples(nearest, without), err
}

func (c withDraft) addExamples(nearest []search.Neighbor, without int64) []search.Neighbor {
	for hash, vector := range c.draft.examples {
		if without != search.DraftID || hash != c.query.request {
			nearest = append(nearest, search.Neighbor{ID: search.DraftID, Similarity: c.query.calibration.Compare(c.query.vector, vector)})
		}
	}
	return nearest
}

package finder_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/search/embed"
	"github.com/skillreg/skillreg/internal/search/embed/embedtest"
	"github.com/skillreg/skillreg/internal/testing/registrytest"
)

const (
	carSkill   = "Schedule servicing for a car: oil changes, tyres and brakes."
	paraphrase = "my automobile needs a mechanic"
)

// faultyEmbedder is the real model, with faults that a test turns on and off.
type faultyEmbedder struct {
	embed.Embedder
	down, stalled atomic.Bool
}

func (f *faultyEmbedder) fault(ctx context.Context, texts []string) error {
	switch {
	case f.stalled.Load():
		<-ctx.Done()
		return ctx.Err()
	case f.down.Load(), slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, "refused") }):
		return errors.New("no vector")
	}
	return nil
}

func (f *faultyEmbedder) Queries(ctx context.Context, texts []string) ([][]float32, error) {
	if err := f.fault(ctx, texts); err != nil {
		return nil, err
	}
	return f.Embedder.Queries(ctx, texts)
}

func (f *faultyEmbedder) Documents(ctx context.Context, texts []string) ([][]float32, error) {
	if err := f.fault(ctx, texts); err != nil {
		return nil, err
	}
	return f.Embedder.Documents(ctx, texts)
}

func embeddingWith(e embed.Embedder) registrytest.Option {
	return func(c *daemon.Config) {
		c.OpenEmbedder = func(context.Context) (embed.Embedder, error) { return e, nil }
	}
}

// awaitSearch repeats a search until its first hit is the one wanted.
func awaitSearch(t *testing.T, s *registrytest.Server, query, want string, degraded bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		reply, names := s.Search(t, &pb.SearchSkillsRequest{Query: query})
		if len(names) > 0 && names[0] == want && reply.Degraded == degraded {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("%q still finds %v", query, reply)
		}
	}
}

func TestSearchOutlivesTheEmbedder(t *testing.T) {
	t.Parallel()
	embedder := &faultyEmbedder{Embedder: embedtest.Default(t)}
	embedder.down.Store(true)
	s := registrytest.New(t, embeddingWith(embedder))
	byKeyword := func(when, query, want string) {
		t.Helper()
		if reply, names := s.Search(t, &pb.SearchSkillsRequest{Query: query}); !slices.Equal(names, []string{want}) ||
			reply.DegradedReason == "" {
			t.Errorf("%s, reply = %v, want %s and degraded", when, reply, want)
		}
	}
	s.Publish(t, "default", "garage", carSkill, "Keep a log.")
	byKeyword("before the model loads", "changing the oil", "garage")
	embedder.down.Store(false)
	awaitSearch(t, s, paraphrase, "garage", false)

	embedder.down.Store(true)
	s.Publish(t, "default", "awkward", "A text that is refused.", "Odd.")
	s.Publish(t, "default", "menus", "Plan a week of meals with recipes.", "Shop once.")
	byKeyword("while it is down", "recipes", "menus")
	embedder.down.Store(false)
	awaitSearch(t, s, "what should I cook for dinner", "menus", false)
	byKeyword("for a skill that it refuses", "awkward", "awkward")

	embedder.stalled.Store(true)
	byKeyword("while it is stalled", "recipes", "menus")
}

// narrowEmbedder is another model: the real one's vectors, reversed and a little shorter.
type narrowEmbedder struct{ embed.Embedder }

func (narrowEmbedder) Model() embed.Model {
	return embed.Model{ID: "narrow", Name: "narrow", Dimensions: 380}
}

func (narrowEmbedder) Table() *embed.Table { return nil }

func narrow(vectors [][]float32, err error) ([][]float32, error) {
	for i := range vectors {
		slices.Reverse(vectors[i])
		vectors[i] = vectors[i][:380]
	}
	return vectors, err
}

func (n narrowEmbedder) Queries(ctx context.Context, texts []string) ([][]float32, error) {
	return narrow(n.Embedder.Queries(ctx, texts))
}

func (n narrowEmbedder) Documents(ctx context.Context, texts []string) ([][]float32, error) {
	return narrow(n.Embedder.Documents(ctx, texts))
}

func TestReplicasWithDifferentModels(t *testing.T) {
	t.Parallel()
	old := registrytest.New(t)
	for i := range 40 { // More than one batch.
		old.Publish(t, "default", fmt.Sprint("report-", i), "Write a report.", "Write.")
	}
	old.Publish(t, "default", "garage", carSkill, "Keep a log.")
	changed := registrytest.New(t, embeddingWith(narrowEmbedder{embedtest.Default(t)}),
		func(c *daemon.Config) { c.DatabaseURL, c.AdminToken = old.Config.DatabaseURL, old.Config.AdminToken })
	awaitSearch(t, changed, paraphrase, "garage", false)

	changed.Publish(t, "default", "menus", "Plan a week of meals with recipes.", "Shop once.")
	awaitSearch(t, old, "what should I cook for dinner", "menus", false)
	awaitSearch(t, old, paraphrase, "garage", false)
}

func TestTermsOfAnotherAnalyzerAreReplaced(t *testing.T) {
	t.Parallel()
	s := registrytest.New(t, registrytest.KeywordsOnly)
	s.Publish(t, "default", "garage", carSkill, "Keep a log of mileage.")
	db, err := pgx.Connect(t.Context(), s.Config.DatabaseURL)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close(t.Context())
	if _, err := db.Exec(t.Context(), `UPDATE revisions SET terms = '\x00'`); err != nil {
		t.Fatal(err)
	}
	if got := s.Replica(t).FirstHit(t, "mileage"); got != "garage" {
		t.Errorf("a new daemon finds %s", got)
	}
	var stored int
	if err := db.QueryRow(t.Context(), `SELECT length(terms) FROM revisions`).Scan(&stored); err != nil || stored <= 1 {
		t.Errorf("stored terms have %d bytes: %v", stored, err)
	}
}

package main

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	skillregv1 "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/search"
	"github.com/skillreg/skillreg/internal/search/embed"
	"github.com/skillreg/skillreg/internal/skill"
)

const clients = 8

// concurrently calls do for 0 to n-1 from several clients at once, and times the whole.
func concurrently(ctx context.Context, clients, n int, do func(ctx context.Context, i int) error) (time.Duration, error) {
	began := time.Now()
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range clients {
		group.Go(func() error {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				if err := do(ctx, i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	err := group.Wait()
	return time.Since(began), err
}

// publish sends each skill as its SKILL.md. It fails if one is refused.
func (d *daemon) publish(ctx context.Context, namespace string, docs []document) (time.Duration, error) {
	return concurrently(ctx, clients, len(docs), func(ctx context.Context, i int) error {
		if i > 0 && i%2000 == 0 {
			progress("published %d of %d", i, len(docs))
		}
		reply, err := d.PublishSkill(ctx, &skillregv1.PublishSkillRequest{
			Namespace: namespace, Name: docs[i].Name, Source: &skillregv1.PublishSkillRequest_Archive{Archive: []byte(docs[i].SkillMD)},
		})
		if err != nil {
			return fmt.Errorf("publish %s: %w", docs[i].Name, err)
		}
		if revision := reply.GetRevision(); revision.GetStatus() != string(skill.Available) {
			progress("%s is %s, so no search will find it", docs[i].Name, revision.GetStatus())
		}
		return nil
	})
}

// fill makes a namespace of the given skills.
func (d *daemon) fill(ctx context.Context, namespace string, docs []document) error {
	if _, err := d.CreateNamespace(ctx, &skillregv1.CreateNamespaceRequest{Name: namespace}); err != nil {
		return err
	}
	if _, err := d.publish(ctx, namespace, docs); err != nil {
		return err
	}
	return d.embedded(ctx, namespace)
}

// embedded waits until searches stop reporting that vectors are missing.
func (d *daemon) embedded(ctx context.Context, namespace string) error {
	if d.keywordsOnly {
		return nil
	}
	for waited := 0; ; waited++ {
		reply, err := d.SearchSkills(ctx, &skillregv1.SearchSkillsRequest{Namespace: namespace, Query: "anything", Untracked: true})
		if err != nil || !reply.GetDegraded() {
			return err
		}
		if waited%30 == 0 {
			progress("waiting, because %s", reply.GetDegradedReason())
		}
		time.Sleep(time.Second)
	}
}

// corpusDaemon starts a daemon that holds the corpus, importing it if no earlier run has.
func (b *bench) corpusDaemon(ctx context.Context) (*daemon, error) {
	d, err := b.start(ctx, "corpus")
	if err != nil {
		return nil, err
	}
	if held, err := d.count(ctx); err != nil {
		return nil, err
	} else if held < len(b.corpus) {
		took, err := d.publish(ctx, skill.DefaultNamespace, b.corpus)
		if err != nil {
			return nil, err
		}
		progress("published %d skills in %s; none was refused", len(b.corpus), took.Round(time.Second))
		// Left to itself, Postgres would do this in the middle of a measurement.
		if _, err := d.db.Exec(ctx, `VACUUM ANALYZE`); err != nil {
			return nil, err
		}
	}
	return d, d.embedded(ctx, skill.DefaultNamespace)
}

func (d *daemon) count(ctx context.Context) (n int, err error) {
	err = d.db.QueryRow(ctx, `SELECT count(*) FROM skills WHERE deleted_at IS NULL`).Scan(&n)
	return n, err
}

// embedder loads the default model into this process.
func (b *bench) embedder(ctx context.Context) (embed.Embedder, error) {
	embedder, err := embed.Open(ctx, embed.Config{})
	if err == nil {
		b.later(func() { embedder.Close() })
	}
	return embedder, err
}

func (b *bench) importing(ctx context.Context) error {
	embedder, err := b.embedder(ctx)
	if err != nil {
		return err
	}
	d, err := b.fresh(ctx, "import")
	if err != nil {
		return err
	}
	// The two take turns, so that both meet the same load on the machine.
	const turn = 2000
	var embedding, importing time.Duration
	for start := 0; start < len(b.corpus); start += turn {
		docs := b.corpus[start:min(start+turn, len(b.corpus))]
		var passages []string
		for _, doc := range docs {
			passages = append(passages, search.Passage(doc.Name, doc.Description))
		}
		began := time.Now()
		if _, err := embedder.Documents(ctx, passages); err != nil {
			return err
		}
		embedding += time.Since(began)
		began = time.Now()
		if _, err := d.publish(ctx, skill.DefaultNamespace, docs); err != nil {
			return err
		}
		if err := d.embedded(ctx, skill.DefaultNamespace); err != nil {
			return err
		}
		importing += time.Since(began)
		progress("%d skills: embedding %.1f s, importing %.1f s", start+len(docs), embedding.Seconds(), importing.Seconds())
	}
	memory, err := d.peakMemory()
	table(fmt.Sprintf("Importing %d skills with %d clients; none was refused", len(b.corpus), clients),
		"Importing\tEmbedding alone\tRatio\tPeak memory",
		fmt.Sprintf("%.0f s\t%.0f s\t%.2f\t%.0f MB", importing.Seconds(), embedding.Seconds(), ratio(importing, embedding), memory))
	return err
}

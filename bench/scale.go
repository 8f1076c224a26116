package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/pgvector/pgvector-go"

	skillregv1 "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/search"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

func (b *bench) scale(ctx context.Context) error {
	b.size = cmp.Or(b.size, 10*len(b.corpus))
	large := fmt.Sprint("synthetic-", b.size)
	if err := b.makeSynthetic(ctx, large); err != nil || b.prepareOnly {
		return err
	}
	// The corpus is measured in a copy, since this benchmark publishes to it.
	b.later(func() { _ = os.RemoveAll(filepath.Join(b.work, "onefold")) })
	if err := b.copyCorpus(ctx, "onefold"); err != nil {
		return err
	}
	var daemons [2]*daemon
	var sizes [2]int
	var steps []step
	warmUp, single, concurrent := b.workloads()
	for i, name := range []string{"onefold", large} {
		_ = os.Remove(b.savedIndex(name)) // An earlier run may have left one.
		d, err := b.start(ctx, name)
		if err != nil {
			return err
		}
		if sizes[i], err = d.count(ctx); err != nil {
			return err
		}
		s, others := system{name: ours, client: d}, slices.Concat(warmUp, concurrent)
		if _, err := concurrently(ctx, clients, len(others), s.searching(others)); err != nil {
			return err
		}
		daemons[i], steps = d, append(steps, s.searching(single))
	}
	times, err := inTurns(ctx, len(single), steps...)
	if err != nil {
		return err
	}
	progress("publishing at both sizes")
	perSkill, err := b.publishingAt(ctx, daemons)
	if err != nil {
		return err
	}
	var memory, recalls [2]float64
	for i, d := range daemons {
		progress("comparing HNSW with an exact scan of %d skills", sizes[i])
		if memory[i], err = d.peakMemory(); err != nil {
			return err
		}
		if recalls[i], err = b.hnswRecall(ctx, d, sizes[i], single[:min(300, 50_000_000/sizes[i], len(single))]); err != nil {
			return err
		}
	}
	durations := func(name string, one, ten time.Duration) string {
		return fmt.Sprintf("%s\t%s\t%s\t%.2f", name, ms(one), ms(ten), ratio(ten, one))
	}
	table("Scale", fmt.Sprintf("Measure\t%d skills\t%d skills (synthetic)\tRatio", sizes[0], sizes[1]),
		durations("search p50", median(times[0]), median(times[1])),
		durations("search p95", percentile(times[0], 95), percentile(times[1], 95)),
		durations("import, per skill", perSkill[0], perSkill[1]),
		fmt.Sprintf("peak memory\t%.0f MB\t%.0f MB\t", memory[0], memory[1]),
		fmt.Sprintf("a start with no saved index\t%.1f s\t%.1f s\t", daemons[0].startup.Seconds(), daemons[1].startup.Seconds()),
		fmt.Sprintf("HNSW recall@10\t%.3f\t%.3f\t", recalls[0], recalls[1]))
	return b.smallBesideLarge(ctx, daemons[1], single)
}

func (b *bench) copyCorpus(ctx context.Context, name string) error {
	d, err := b.corpusDaemon(ctx)
	if err != nil {
		return err
	}
	d.stop()
	target := filepath.Join(b.work, name)
	if err := os.RemoveAll(target); err != nil {
		return err
	}
	// cp keeps the owner, which for root's daemon is another user.
	if output, err := exec.CommandContext(ctx, "cp", "-a", d.dir, target).CombinedOutput(); err != nil {
		return fmt.Errorf("copy the corpus: %w: %s", err, output)
	}
	return nil
}

func (b *bench) makeSynthetic(ctx context.Context, name string) error {
	done := filepath.Join(b.work, name, "complete")
	if _, err := os.Stat(done); err == nil {
		return nil
	}
	if err := b.copyCorpus(ctx, name); err != nil {
		return err
	}
	d, err := b.start(ctx, name)
	if err != nil {
		return err
	}
	defer d.stop()
	if err := d.multiply(ctx, b.size); err != nil {
		return fmt.Errorf("make the synthetic copies: %w", err)
	}
	if _, err := d.db.Exec(ctx, `VACUUM ANALYZE`); err != nil {
		return err
	}
	// As docs/guides/run-in-production.md advises, from the size that the private Postgres is set for.
	if _, err := d.db.Exec(ctx, fmt.Sprintf(`ALTER SYSTEM SET shared_buffers = '%dMB'`, max(512, b.size/300))); err != nil {
		return err
	}
	return os.WriteFile(done, nil, 0o644)
}

// publishingAt times real publishes, embedding included, of the same new skills
// to both daemons.
func (b *bench) publishingAt(ctx context.Context, daemons [2]*daemon) (perSkill [2]time.Duration, err error) {
	const turns, perTurn = 4, 100
	run := time.Now().Unix()
	rng := rand.New(rand.NewPCG(uint64(run), 0))
	for turn := range turns {
		docs := make([]document, perTurn)
		for i := range docs {
			own, donor := b.corpus[rng.IntN(len(b.corpus))], b.corpus[rng.IntN(len(b.corpus))]
			docs[i].Name = fmt.Sprintf("new-%d-%d", run, turn*perTurn+i)
			docs[i].SkillMD = fmt.Sprintf("---\nname: %s\ndescription: %.900q\n---\n%s\n",
				docs[i].Name, "New. "+blend(rng, own.Description, donor.Description, " "), blend(rng, own.body(), donor.body(), "\n"))
		}
		for i, d := range daemons {
			took, err := d.publish(ctx, skill.DefaultNamespace, docs)
			if err != nil {
				return perSkill, err
			}
			perSkill[i] += took / (turns * perTurn)
		}
	}
	return perSkill, nil
}

// hnswRecall is the share of each query's ten nearest vectors that the daemon's probe finds.
func (b *bench) hnswRecall(ctx context.Context, d *daemon, size int, queries []query) (float64, error) {
	embedder, err := b.embedder(ctx)
	if err != nil {
		return 0, err
	}
	s, space, err := b.vectors(ctx, d)
	if err != nil {
		return 0, err
	}
	shares := make([]float64, len(queries))
	_, err = concurrently(ctx, 2, len(queries), func(ctx context.Context, i int) error {
		vectors, err := embedder.Queries(ctx, []string{search.QueryPassage(queries[i].Text)})
		if err != nil {
			return err
		}
		probed, err := s.ProbeVectors(ctx, space, vectors[0], probeWidth, search.Beam(size), nil)
		if err != nil {
			return err
		}
		// Without the cast that the index has, this can only be a scan.
		rows, _ := d.db.Query(ctx, `SELECT skill_id FROM skill_vectors WHERE model_id = $1 ORDER BY embedding <#> $2::halfvec LIMIT 10`,
			space.ID, pgvector.NewHalfVector(vectors[0]).String())
		exact, err := pgx.CollectRows(rows, pgx.RowTo[int64])
		for _, id := range exact {
			if slices.ContainsFunc(probed, func(c store.Cosine) bool { return c.SkillID == id }) {
				shares[i] += 1 / float64(len(exact))
			}
		}
		return err
	})
	return mean(shares), err
}

// smallBesideLarge compares a small namespace in the large registry with the
// same one in an empty registry.
func (b *bench) smallBesideLarge(ctx context.Context, large *daemon, queries []query) error {
	empty, err := b.fresh(ctx, "alone")
	if err != nil {
		return err
	}
	namespace, docs := fmt.Sprint("small-", time.Now().Unix()), b.sample(20, 20, 1)
	var results [2][][]*skillregv1.SearchResult
	for i, d := range []*daemon{empty, large} {
		if err := d.fill(ctx, namespace, docs); err != nil {
			return err
		}
		s := system{ours, d, func(r *skillregv1.SearchSkillsRequest) { r.Namespace, r.MinScore = namespace, new(0.0) }}
		if results[i], err = s.searchAll(ctx, queries); err != nil {
			return err
		}
	}
	same := 0
	for i := range queries {
		if slices.EqualFunc(results[0][i], results[1][i], func(a, b *skillregv1.SearchResult) bool {
			return a.GetName() == b.GetName() && a.GetScore() == b.GetScore()
		}) {
			same++
		}
	}
	fmt.Printf("\nBeside the large namespace, one of %d skills gives the order and scores that it gives alone for %d of %d queries.\n",
		len(docs), same, len(queries))
	return nil
}

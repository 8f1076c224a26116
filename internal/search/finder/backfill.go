package finder

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/skillreg/skillreg/internal/search"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

const (
	backfillBatch = 32
	// writeEmbedTimeout is the longest that a write waits for its skill's vector.
	writeEmbedTimeout = 5 * time.Second
)

// SkillChanged embeds a skill after its change has committed and before it is
// acknowledged. If that fails the write stands, and the backfill catches up.
func (f *Finder) SkillChanged(ctx context.Context, s *skill.Skill) {
	f.embedForWrite(ctx, func(ctx context.Context, m *model) error {
		jobs, err := f.store.VectorJobFor(ctx, m.space, s.ID)
		if err != nil {
			return err
		}
		return m.updateVectors(ctx, jobs)
	})
}

// embedForWrite gives a write a bounded time with the model. After a failure,
// writes skip it until the backfill finds the embedder working.
func (f *Finder) embedForWrite(ctx context.Context, work func(context.Context, *model) error) {
	// An import at start-up would otherwise outrun the model by a moment.
	if wait := time.Until(f.started.Add(writeEmbedTimeout)); wait > 0 {
		select {
		case <-f.attempted:
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	m := f.model.Load()
	if m == nil || f.failing.Load() {
		return
	}
	limited, cancel := context.WithTimeout(ctx, embedTimeout(ctx, writeEmbedTimeout))
	defer cancel()
	err := work(limited, m)
	if err != nil && ctx.Err() == nil && !f.failing.Swap(true) {
		f.log.Warn("could not embed a skill; it will be embedded in the background", "error", err)
	}
}

// backfill embeds one batch of the skills that changed after f.embeddedThrough, and reports
// whether that batch was the last.
func (f *Finder) backfill(ctx context.Context) (done bool, err error) {
	head, err := f.store.Head(ctx)
	if err != nil {
		return false, err
	}
	if err := f.rewindAfterLoss(ctx, head); err != nil {
		return false, err
	}
	m := f.model.Load()
	var jobs []store.VectorJob
	if head.Catalog > f.embeddedThrough {
		if jobs, err = f.store.VectorJobs(ctx, m.space, f.embeddedThrough, backfillBatch); err != nil {
			return false, err
		}
	}
	if done = len(jobs) < backfillBatch; !done {
		f.reportBacklog(ctx, m)
	}
	if err := m.updateVectors(ctx, jobs); err != nil {
		if err := f.updateOneByOne(ctx, m, jobs); err != nil {
			f.reportBacklog(ctx, m)
			return false, err
		}
	}
	f.failing.Store(false)
	if done {
		f.embeddedThrough = head.Catalog
		f.behind.Store(false)
		f.metrics.backlog.Set(0)
	} else {
		f.embeddedThrough = jobs[len(jobs)-1].Seq
	}
	return done, nil
}

// rewindAfterLoss makes the backfill look at every skill again if the database
// may have lost vectors. A vector is written after its skill, so a standby that takes
// over, or a dump that is restored, can lack one even if it has every change to the catalogue.
func (f *Finder) rewindAfterLoss(ctx context.Context, head store.Head) (err error) {
	last := f.backfilled
	intact := last == store.Head{} || head.ServerStart == last.ServerStart && head.TableFile == last.TableFile
	if intact && head.CatalogStamp != last.CatalogStamp {
		intact, err = f.store.ContinuesFrom(ctx, last)
	}
	if err == nil && !intact {
		f.embeddedThrough = 0
		err = f.reclaimSpace(ctx)
	}
	if err == nil {
		f.backfilled = head
	}
	return err
}

func (f *Finder) reportBacklog(ctx context.Context, m *model) {
	f.behind.Store(true)
	f.backlogCounts.Do(func() {
		if n, err := f.store.CountVectorJobs(ctx, m.space, f.embeddedThrough); err == nil {
			f.metrics.backlog.Set(float64(n))
		}
	})
}

// updateOneByOne retries a failed batch, so that one text which the embedder
// refuses does not hold up the rest. That skill is found by keyword, and tried again at the next start.
func (f *Finder) updateOneByOne(ctx context.Context, m *model, jobs []store.VectorJob) error {
	for i, job := range jobs {
		err := m.updateVectors(ctx, jobs[i:i+1])
		if !errors.Is(err, errEmbedding) {
			if err != nil {
				return err
			}
			continue
		}
		if _, err := m.embedder.Documents(ctx, []string{"a text that any model takes"}); err != nil {
			return err
		}
		// The embedder works now, but it may have only just recovered.
		if err = m.updateVectors(ctx, jobs[i:i+1]); errors.Is(err, errEmbedding) {
			f.log.Warn("the embedder refuses a skill", "skill", job.Name, "error", err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

var errEmbedding = errors.New("embed skills")

// updateVectors brings the vectors of the jobs' skills up to date.
func (m *model) updateVectors(ctx context.Context, jobs []store.VectorJob) (err error) {
	var changed []store.VectorJob
	var texts []string
	for _, job := range jobs {
		if err := m.updateExampleVectors(ctx, job); err != nil {
			return err
		}
		text := passageOf(job.Name, job.CustomDescription, job.Description)
		switch {
		case job.Gone:
			err = m.store.DeleteVectors(ctx, job)
		case job.PassageHash != nil && *job.PassageHash == passageHash(text):
			err = m.store.KeepVector(ctx, m.space, job)
		default:
			changed, texts = append(changed, job), append(texts, text)
		}
		if err != nil {
			return err
		}
	}
	if len(texts) == 0 {
		return nil
	}
	vectors, err := m.passages(ctx, texts)
	if err != nil {
		return fmt.Errorf("%w: %w", errEmbedding, err)
	}
	for i, job := range changed {
		if err := m.store.PutVector(ctx, m.space, job, passageHash(texts[i]), vectors[i]); err != nil {
			return err
		}
	}
	return nil
}

func passageOf(name, customDescription, description string) string {
	return search.Passage(name, strings.TrimSpace(ownSummary(customDescription, description)+" "+description))
}

// updateExampleVectors embeds a skill's new example requests, and drops the
// vectors of those that it no longer has.
func (m *model) updateExampleVectors(ctx context.Context, job store.VectorJob) error {
	var keep []int64
	var missing []string
	for _, request := range skill.DistinctRequests(job.Examples) {
		if keep = append(keep, passageHash(request)); !slices.Contains(job.ExampleHashes, passageHash(request)) {
			missing = append(missing, request)
		}
	}
	if job.Gone || len(missing) == 0 && len(keep) == len(job.ExampleHashes) {
		return nil
	}
	added := map[int64][]float32{}
	if len(missing) > 0 {
		vectors, err := m.embedder.Documents(ctx, missing)
		if err != nil {
			return fmt.Errorf("%w: %w", errEmbedding, err)
		}
		for i, request := range missing {
			added[passageHash(request)] = vectors[i]
		}
	}
	return m.store.PutExampleVectors(ctx, m.space, job, keep, added)
}

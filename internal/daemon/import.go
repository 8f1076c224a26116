package daemon

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/skillreg/skillreg/internal/importer"
	"github.com/skillreg/skillreg/internal/ingest/repo"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/publish"
	"github.com/skillreg/skillreg/internal/skill"
)

// importFolder publishes the skills under config.Import into the default namespace. A refused
// skill is logged, and stops neither the rest nor the start. Any other failure stops both.
func importFolder(ctx context.Context, publisher *publish.Service, config *Config) error {
	root, err := filepath.Abs(config.Import)
	if err != nil {
		return err
	}
	from := importer.OpenFolder(ctx, root)
	if from.Doubt != nil {
		config.Log.Warn("the import may hold files that git ignores", "error", from.Doubt)
	}
	// Readers are shown a revision's origin, and a path on the daemon's own disk is none of their business.
	if strings.HasPrefix(from.Repository, "file:") {
		from.Repository = ""
	}
	imp, err := importer.Survey(ctx, from, repo.Choice{Carry: config.ImportCarry}, config.Limits, func(string) string { return root })
	if err != nil {
		return fmt.Errorf("--import: %w", err)
	}
	logSurvey(config.Log, imp.Found)
	if len(imp.Found.Skills) == 0 {
		config.Log.Warn("the folder to import holds no SKILL.md", "folder", root)
		return nil
	}

	to := publish.ImportTarget{Service: publisher, Caller: access.System(), Template: publish.Request{Namespace: skill.DefaultNamespace}}
	release, err := holdLease(ctx, &to)
	if err != nil {
		return fmt.Errorf("--import: %w", err)
	}
	defer release()
	results, err := imp.Publish(ctx, to, importer.Options{
		Jobs: 2 * runtime.GOMAXPROCS(0), Progress: importProgress(config.Progress, len(imp.Found.Skills)),
	})
	tally := map[string]int{}
	for _, r := range results {
		tally[r.Outcome]++
		switch r.Outcome {
		case skill.OutcomeRefused:
			config.Log.Warn("a skill was refused", "path", r.Candidate.Path, "error", r.Err)
		case skill.OutcomeExcluded:
			config.Log.Info("left out of the import", "path", r.Candidate.Path, "reason", r.Candidate.Exclusion())
		case importer.OutcomeFailed:
			config.Log.Error("a skill could not be imported", "path", r.Candidate.Path, "error", r.Err)
		}
	}
	if err != nil {
		return fmt.Errorf("--import: %w", err)
	}
	config.Log.Info("imported skills", "folder", root, "published", tally[skill.OutcomePublished], "held", tally[skill.OutcomePending],
		"unchanged", tally[skill.OutcomeUnchanged], "refused", tally[skill.OutcomeRefused],
		"restored", tally[skill.OutcomeRestored], "duplicate", tally[skill.OutcomeDuplicate])
	return nil
}

// holdLease gives an import a lease, so that following sets take it whole. The lease is on a name of its
// own, since replicas that start together need not take turns.
func holdLease(ctx context.Context, to *publish.ImportTarget) (release func(), err error) {
	publisher, namespace := to.Service, to.Template.Namespace
	lease, err := publisher.TakeLease(ctx, to.Caller, namespace, rand.Text())
	if err != nil {
		return nil, err
	}
	to.Template.Lease = lease
	renewing, stop := context.WithCancel(ctx)
	var renewals sync.WaitGroup
	renewals.Go(func() { _ = publisher.KeepLease(renewing, to.Caller, namespace, lease, nil) }) // If it is lost, the next write says so.
	return func() {
		stop()
		renewals.Wait()
		_ = publisher.RenewLease(ctx, to.Caller, namespace, lease, true) // It would soon expire anyway.
	}, nil
}

// logSurvey logs what a survey left out, carried in and warned of.
func logSurvey(log *slog.Logger, found *repo.Inventory) {
	for _, o := range found.LeftOut {
		log.Info("left out of the import", "path", o.Path, "reason", o.Reason)
	}
	for _, f := range found.Outside {
		if f.Carried {
			log.Info("carried into the import", "path", f.Path, "skills", f.Skills)
		} else {
			// The reason is worded for skillctl, whose flag has a shorter name.
			reason := strings.Replace(f.Reason, "add --carry ", "add --import-carry ", 1)
			log.Warn("not carried into the import", "path", f.Path, "skills", f.Skills, "reason", reason)
		}
	}
	for _, warning := range found.Warnings {
		log.Warn("the folder to import has a fault", "warning", warning)
	}
}

// importProgress returns a function that counts one skill, and prints the count every two seconds.
func importProgress(w io.Writer, total int) func() {
	var mu sync.Mutex
	done, printed := 0, time.Now()
	return func() {
		mu.Lock()
		defer mu.Unlock()
		if done++; time.Since(printed) > 2*time.Second {
			printed = time.Now()
			fmt.Fprintf(w, "Importing skills: %d of %d\n", done, total)
		}
	}
}

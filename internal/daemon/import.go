package daemon

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/skillreg/skillreg/internal/ingest/repo"
	"github.com/skillreg/skillreg/internal/ingest/repo/git"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/publish"
	"github.com/skillreg/skillreg/internal/skill"
)

// importFolder publishes the skills under config.Import into the default
// namespace. A refused skill is logged, and stops neither the rest nor the start.
func importFolder(ctx context.Context, publisher *publish.Service, config *Config) error {
	root, err := filepath.Abs(config.Import)
	if err != nil {
		return err
	}
	folder := git.Describe(ctx, root)
	if folder.Doubt != nil {
		config.Log.Warn("the import may hold files that git ignores", "error", folder.Doubt)
	}
	found, err := repo.Survey(ctx, folder.Tree, repo.Choice{Carry: config.ImportCarry}, config.Limits)
	if err != nil {
		return fmt.Errorf("--import: %w", err)
	}
	for _, o := range found.LeftOut {
		config.Log.Info("left out of the import", "path", o.Path, "reason", o.Reason)
	}
	for _, f := range found.Outside {
		if f.Carried {
			config.Log.Info("carried into the import", "path", f.Path, "skills", f.Skills)
		} else {
			// The reason is worded for skillctl, whose flag has a shorter name.
			reason := strings.Replace(f.Reason, "add --carry ", "add --import-carry ", 1)
			config.Log.Warn("not carried into the import", "path", f.Path, "skills", f.Skills, "reason", reason)
		}
	}
	for _, warning := range found.Warnings {
		config.Log.Warn("the folder to import has a fault", "warning", warning)
	}
	candidates := found.Skills
	var (
		mu       sync.Mutex
		tally    = map[string]int{}
		done     int
		reported = time.Now()
	)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2 * runtime.GOMAXPROCS(0))
	for _, candidate := range candidates {
		group.Go(func() error {
			result, err := importSkill(ctx, publisher, root, candidate)
			if result == "refused" {
				config.Log.Warn("a skill was refused", "path", candidate.Path, "error", err)
			} else if err != nil {
				return fmt.Errorf("import %q: %w", candidate.Path, err)
			}
			mu.Lock()
			defer mu.Unlock()
			tally[result]++
			if done++; time.Since(reported) > 2*time.Second {
				reported = time.Now()
				fmt.Fprintf(config.Progress, "Importing skills: %d of %d\n", done, len(candidates))
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if len(candidates) == 0 {
		config.Log.Warn("the folder to import holds no SKILL.md", "folder", root)
		return nil
	}
	config.Log.Info("imported skills", "folder", root, "published", tally["published"], "held", tally["held"],
		"unchanged", tally["unchanged"], "refused", tally["refused"])
	return nil
}

// importSkill returns what became of a skill, or "" with an error that is no
// fault of the skill's.
func importSkill(ctx context.Context, publisher *publish.Service, root string, candidate *repo.Candidate) (string, error) {
	if candidate.DuplicateOf != "" {
		return "unchanged", nil
	}
	pkg, err := candidate.Load()
	if err != nil {
		return "refused", err
	}
	published, err := publisher.Publish(ctx, access.System(), publish.Request{
		Namespace: skill.DefaultNamespace, Source: publish.Source{Package: pkg},
		ImportSource: root, Origin: skill.Origin{Path: candidate.Path},
	})
	switch {
	case errors.Is(err, fault.ErrInvalid), errors.Is(err, fault.ErrPrecondition), errors.Is(err, fault.ErrExhausted):
		return "refused", err
	case err != nil:
		return "", err
	case !published.Created:
		return "unchanged", nil
	case published.Revision.Status != skill.Available:
		return "held", nil
	}
	return "published", nil
}

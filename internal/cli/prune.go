package cli

import (
	"context"
	"fmt"
	"path"
	"slices"
	"sync"
	"time"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/ingest/repo"
)

// pruneSources deprecates the skills that the import's sources once had and have
// lost. One that is excluded or has another name now is not lost, and is reported.
func pruneSources(ctx context.Context, registry api, from source, found *repo.Inventory, report *importReport, lease string) error {
	if len(found.Unseen) > 0 {
		for _, name := range found.Unseen {
			report.Warnings = append(report.Warnings, fmt.Sprintf(
				"nothing was pruned, because the submodule %s may hold skills; import a checkout that has it, or --exclude it", path.Join(from.prefix, name)))
		}
		return nil
	}
	var current, unread []string
	for _, s := range report.Skills {
		if s.Outcome != excluded {
			current = append(current, s.Name)
		}
		if s.Outcome == refused || s.Outcome == failed {
			unread = append(unread, s.Path)
		}
	}
	if current == nil {
		report.Warnings = append(report.Warnings, "nothing was pruned, because every skill is excluded")
		return nil
	}
	keep := found.Names()
	if len(keep) == 0 {
		report.Warnings = append(report.Warnings, "nothing was pruned, because no skill could be read")
		return nil
	}
	for _, name := range report.Sources {
		reply, err := registry.PruneSkills(ctx, &pb.PruneSkillsRequest{
			ImportSource: name, Keep: keep, KeepPaths: unread, Lease: lease, Commit: from.commit,
			ValidateOnly: report.DryRun,
		})
		if err != nil {
			return err
		}
		report.Deprecated = append(report.Deprecated, reply.Deprecated...)
		report.Waiting = append(report.Waiting, reply.Waiting...)
		report.Withdrawn = append(report.Withdrawn, reply.Withdrawn...)
		stale, err := registry.PruneSkills(ctx, &pb.PruneSkillsRequest{ImportSource: name, Keep: current, KeepPaths: unread, ValidateOnly: true})
		if err != nil {
			return err
		}
		for _, name := range slices.Concat(stale.Deprecated, stale.Waiting) {
			if _, kept := slices.BinarySearch(keep, name); kept {
				report.Kept = append(report.Kept, name)
			}
		}
	}
	return nil
}

// leaseLost is the reason of the error that ends an import which another has overtaken.
const leaseLost = "LEASE_LOST"

// lease waits until no other pruning import of a source is under way, and keeps the
// next one waiting until release is called.
func (m *importer) lease(ctx context.Context, registry api, source string) (release func(), err error) {
	var taken *pb.LeaseImportResponse
	for waited := false; ; waited = true {
		taken, err = registry.LeaseImport(ctx, &pb.LeaseImportRequest{ImportSource: source})
		if exitCode(err) == exitDenied { // Whoever cannot take a lease cannot prune, and is told so then.
			return func() {}, nil
		} else if err != nil {
			return nil, err
		}
		if taken.Lease != "" {
			break
		}
		if !waited {
			m.notef("Waiting for another import of this source to finish.")
		}
		if err := pause(ctx, pollInterval); err != nil {
			return nil, err
		}
	}
	m.template.Lease = taken.Lease
	// A renewal that fails needs no report: if the lease is lost, the next write says so.
	renewing, stop := context.WithCancel(ctx)
	var renewals sync.WaitGroup
	renewals.Go(func() {
		for pause(renewing, time.Duration(max(taken.TermSeconds, 1))*time.Second/4) == nil {
			_, _ = registry.LeaseImport(renewing, &pb.LeaseImportRequest{Lease: taken.Lease})
		}
	})
	return func() {
		stop()
		renewals.Wait()
		last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
		_, _ = registry.LeaseImport(last, &pb.LeaseImportRequest{Lease: taken.Lease, Release: true}) // It would soon expire anyway.
	}, nil
}

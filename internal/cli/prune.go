package cli

import (
	"context"
	"fmt"
	"path"
	"slices"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/ingest"
)

// pruneSources deprecates the skills that the import's sources once had and have
// lost. One that is excluded or has another name now is not lost, and is reported.
func pruneSources(ctx context.Context, registry api, from source, found *ingest.Inventory, report *importReport) error {
	if len(found.Unseen) > 0 {
		for _, name := range found.Unseen {
			report.Warnings = append(report.Warnings, fmt.Sprintf(
				"nothing was pruned, because the submodule %s may hold skills; import a checkout that has it, or --exclude it", path.Join(from.prefix, name)))
		}
		return nil
	}
	var current []string
	for _, s := range report.Skills {
		if s.Outcome != excluded {
			current = append(current, s.Name)
		}
	}
	if current == nil {
		report.Warnings = append(report.Warnings, "nothing was pruned, because every skill is excluded")
		return nil
	}
	keep := found.Names()
	for _, name := range report.Sources {
		reply, err := registry.PruneSkills(ctx, &pb.PruneSkillsRequest{ImportSource: name, Keep: keep, ValidateOnly: report.DryRun})
		if err != nil {
			return err
		}
		report.Deprecated = append(report.Deprecated, reply.Deprecated...)
		stale, err := registry.PruneSkills(ctx, &pb.PruneSkillsRequest{ImportSource: name, Keep: current, ValidateOnly: true})
		if err != nil {
			return err
		}
		for _, name := range stale.Deprecated {
			if _, kept := slices.BinarySearch(keep, name); kept {
				report.Kept = append(report.Kept, name)
			}
		}
	}
	return nil
}

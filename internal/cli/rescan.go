package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
)

func (a *app) rescanCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "rescan", Short: "Apply today's rules to stored revisions, and list the served ones that fail", Args: cobra.NoArgs,
		Example: "  skillctl rescan -n payments\n  skillctl rescan -n -    # all namespaces, for an admin\n  skillctl rescan --last",
	}
	cmd.Long = cmd.Short + `.
It exits with 1 if a served revision has a finding that nobody has accepted. A finding
is accepted if it was waived, or was already there when a maintainer approved the revision.
Older and yanked revisions count as served, because a pin still loads them.

A rescan withdraws nothing, and it goes on in the registry if you stop waiting.`
	last := cmd.Flags().Bool("last", false, "show the last result, and start no rescan")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := a.connect()
		if err != nil {
			return err
		}
		if !*last {
			if _, err := c.API().StartRescan(cmd.Context(), &pb.StartRescanRequest{}); err != nil {
				return err
			}
		}
		r, err := a.awaitRescan(cmd.Context(), c.API())
		if err != nil {
			return err
		}
		if r.StartTime == nil {
			return exitf(exitNotFound, "there has been no rescan yet; a maintainer can run: skillctl rescan")
		}
		if err := a.print(r, func() { a.showRescan(r) }); err != nil || r.FailingCount == 0 {
			return err
		}
		return exitf(exitFailed, "%s failed this rescan; resolve or waive each finding, or quarantine the revision, and then rescan",
			counted(int(r.FailingCount), "served revision"))
	}
	return cmd
}

// awaitRescan waits until no rescan is under way, and returns the whole result.
func (a *app) awaitRescan(ctx context.Context, registry api) (*pb.Rescan, error) {
	bar := a.progress("Rescanning", 0)
	defer bar.end()
	for wait := pollInterval; ; wait = min(2*wait, 4*pollInterval) {
		r, err := registry.GetRescan(ctx, &pb.GetRescanRequest{PageSize: 1})
		if err == nil && !r.Running {
			r, err = allPages(ctx, registry, api.GetRescan, &pb.GetRescanRequest{}, 0)
		}
		if err != nil || !r.Running {
			return r, err
		}
		bar.reach(int(r.ScannedCount), int(r.TotalCount))
		if err := pause(ctx, wait); err != nil {
			return nil, err
		}
	}
}

func (a *app) showRescan(r *pb.Rescan) {
	var rows [][]any
	for _, rev := range r.Revisions {
		served := rev.Sets
		if rev.IsDefault {
			served = append([]string{"current"}, served...)
		}
		if rev.MoreSets > 0 {
			served = append(served, fmt.Sprint(rev.MoreSets, " more"))
		}
		for _, listed := range rev.Findings {
			f, standing := listed.Finding, "nobody"
			if f.Waiver != nil {
				standing = f.Waiver.Principal + ", by a later waiver"
			} else if listed.AcceptedBy != "" {
				standing = listed.AcceptedBy + ", in review"
			}
			place := strings.TrimSuffix(f.File+":"+number(f.Line), ":")
			rows = append(rows, []any{
				fmt.Sprintf("%s/%s@%d", rev.Namespace, rev.Name, rev.Revision), cmp.Or(strings.Join(served, ", "), "pins"),
				number(f.Number), f.Rule, standing, place, brief(f.Message),
			})
		}
	}
	if len(rows) > 0 {
		table(a, "REVISION SERVED-TO FINDING RULE ACCEPTED-BY FILE MESSAGE", rows, func(row []any) []any { return row })
		a.write("\n")
	}
	a.linef("Rescanned %s, as %s asked at %s.", counted(int(r.ScannedCount), "revision"), r.StartedBy, when(r.StartTime))
	a.linef("Of the served ones, %d failed, and %d had only findings that a reviewer had accepted.", r.FailingCount, r.AcceptedCount)
	for _, note := range r.Notes {
		a.notef("warning: %s", note.Message)
	}
}

package cli

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
)

func (a *app) testCommand() *cobra.Command {
	var name string
	var requests, carry []string
	cmd := &cobra.Command{
		Use:   "test [PATH]",
		Short: "See how a skill would rank, before publishing it",
		Long: `Rank the skill at PATH as though it were published in the namespace. Nothing is stored.

The test tries each --request, and each of the skill's example requests. It fails if
the skill loses one of them, or if the skill would take an example request away from
another skill. The report also says whether each request would get the skill
suggested, but that does not decide the result.

An example request would always find its own skill. So each is tried as though the
skill lacked that example, which shows how similar requests will fare.

With no PATH, test every example request in the namespace.`,
		Example: `  skillctl test ./refunds --request "give the customer their money back"`,
		Args:    cobra.MaximumNArgs(1),
	}
	cmd.Flags().StringArrayVar(&requests, "request", nil, "a request that should find the skill first; may be repeated")
	cmd.Flags().StringVar(&name, "name", "", "test it under this name instead of the frontmatter's")
	carryFlag(cmd, &carry)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 && (len(requests)+len(carry) > 0 || name != "") {
			return usagef("--request, --name and --carry need the PATH of a skill")
		}
		c, err := a.connect()
		if err != nil {
			return err
		}
		if len(args) == 0 {
			return a.testExamples(cmd.Context(), c.API())
		}
		upload := &pb.PublishSkillRequest{Name: name}
		if _, err := a.attach(cmd.Context(), upload, args[0], carry); err != nil {
			return err
		}
		report, err := c.API().TestSkill(cmd.Context(), trialOf(upload, requests))
		if err != nil {
			return err
		}
		if err := a.print(report, func() { a.showTrial(report) }); err != nil || report.Passed {
			return err
		}
		return exitf(exitFailed, "%s would fail %s of its own, and come first for %s of other skills",
			report.Name, counted(lost(report.Requests), "request"), counted(len(report.Taken), "example request"))
	}
	return cmd
}

func trialOf(upload *pb.PublishSkillRequest, requests []string) *pb.TestSkillRequest {
	return &pb.TestSkillRequest{
		Source: &pb.TestSkillRequest_Archive{Archive: upload.GetArchive()}, Name: upload.Name, Folder: upload.Folder, Requests: requests,
	}
}

func (a *app) testExamples(ctx context.Context, registry api) error {
	all, err := allPages(ctx, registry, api.TestExamples, &pb.TestExamplesRequest{}, 0)
	if err != nil {
		return err
	}
	failed := lost(all.Examples)
	err = a.print(all, func() {
		a.noteDegraded(all.DegradedReason)
		if failed > 0 {
			a.showPlacings(slices.DeleteFunc(slices.Clone(all.Examples), (*pb.Placing).GetPassed))
		}
		a.linef("%d of %s passed.", len(all.Examples)-failed, counted(len(all.Examples), "example request"))
	})
	if err != nil || failed == 0 {
		return err
	}
	return exitf(exitFailed, "another skill comes first for %s", counted(failed, "example request"))
}

func lost(placings []*pb.Placing) (n int) {
	for _, p := range placings {
		if !p.Passed {
			n++
		}
	}
	return n
}

func (a *app) showTrial(report *pb.TestSkillResponse) {
	a.noteDegraded(report.DegradedReason)
	if len(report.Requests) == 0 {
		a.linef("%s has no requests to test. Give some with skillctl test --request, or in example-requests.txt.", report.Name)
	} else {
		a.showPlacings(report.Requests)
	}
	if report.OtherExamplesTried > 0 {
		a.linef("It would take %d of the %s of other skills that were tried.",
			len(report.Taken), counted(int(report.OtherExamplesTried), "example request"))
	}
	if len(report.Taken) > 0 {
		a.showPlacings(report.Taken)
	}
	if untried := report.OtherExamples - report.OtherExamplesTried; untried > 0 {
		a.linef("Another %d were not tried, since their skills are less like this one.", untried)
	}
}

func (a *app) showPlacings(placings []*pb.Placing) {
	table(a, "RESULT SKILL RANK SUGGESTED WINNER REQUEST", placings, func(p *pb.Placing) []any {
		result, suggested, winner := "lost", "no", ""
		if p.Suggested {
			suggested = "yes"
		}
		if p.Passed {
			result = "ok"
		}
		if p.Winner != "" {
			winner = a.qualified(p.WinnerNamespace, p.Winner)
		}
		return []any{result, a.qualified(p.Namespace, p.Skill), cmp.Or(number(p.Rank), "none"), suggested, winner, brief(p.Request)}
	})
}

func (a *app) noteDegraded(reason string) {
	if reason != "" {
		a.notef("warning: the ranking is degraded: %s", reason)
	}
}

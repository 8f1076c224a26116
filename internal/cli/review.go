package cli

import (
	"strconv"

	"github.com/spf13/cobra"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
)

func (a *app) reviewCommand() *cobra.Command {
	reject := a.decisionCommand("reject", "Turn a pending revision down")
	require(reject, "comment")
	return group("review", "Approve or reject the revisions that wait for review",
		a.reviewListCommand(), a.reviewShowCommand(), a.decisionCommand("approve", "Make a pending revision the default"), reject)
}

func (a *app) reviewListCommand() *cobra.Command {
	cmd, limit := &cobra.Command{Use: "list", Short: "List pending revisions, oldest first", Args: cobra.NoArgs}, uint(0)
	limitFlag(cmd, &limit, 0)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return list(a, cmd, api.ListReviews, &pb.ListReviewsRequest{}, limit, func(reply *pb.ListReviewsResponse) {
			table(a, "REVISION AUTHOR CREATED FINDINGS REASON", reply.Revisions, func(r *pb.Revision) []any {
				return []any{a.qualified(r.Namespace, refOf(r)), r.Author, when(r.CreateTime), len(r.Findings), brief(r.StatusReason)}
			})
		})
	}
	return cmd
}

func (a *app) reviewShowCommand() *cobra.Command {
	cmd := a.skillCommand("show NAME@NUMBER", "Show a revision's findings, how it would rank, and what it changes", cobra.ExactArgs(1))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name, pin, err := splitPinned(args[0])
		if err != nil {
			return err
		}
		c, err := a.connect()
		if err != nil {
			return err
		}
		revision, err := c.API().GetRevision(cmd.Context(), &pb.GetRevisionRequest{Name: name, Revision: pin})
		if err != nil {
			return err
		}
		diff, err := c.API().DiffRevisions(cmd.Context(), &pb.DiffRevisionsRequest{Name: name, To: number(revision.Number)})
		if err != nil {
			return err
		}
		shown := map[string]protoJSON{"revision": {revision}, "diff": {diff}}
		var trial *pb.TestSkillResponse
		if revision.Status == string(skill.Pending) {
			if trial, err = c.API().TestSkill(cmd.Context(), &pb.TestSkillRequest{Source: &pb.TestSkillRequest_Ref{Ref: refOf(revision)}}); err != nil {
				return err
			}
			shown["test"] = protoJSON{trial}
		}
		return a.print(shown, func() {
			if a.showRevision(revision); trial != nil {
				a.write("\n")
				a.showTrial(trial)
			}
			a.write("\n")
			a.showDiff(diff)
		})
	}
	return cmd
}

func (a *app) decisionCommand(decision, short string) *cobra.Command {
	request := &pb.ReviewRevisionRequest{Decision: decision}
	cmd := a.skillCommand(decision+" NAME@NUMBER", short, cobra.ExactArgs(1))
	cmd.Flags().StringVarP(&request.Comment, "comment", "m", "", "what to tell the author")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if request.Name, request.Revision, err = splitPinned(args[0]); err != nil {
			return err
		}
		return call(a, cmd, api.ReviewRevision, request, a.showStatus)
	}
	return cmd
}

func (a *app) waiveCommand() *cobra.Command {
	request := &pb.WaiveFindingRequest{}
	cmd := a.skillCommand("waive NAME@REVISION FINDING", "Accept a finding, on the record", cobra.ExactArgs(2))
	cmd.Example = `  skillctl waive deploy@2 1 --reason "a revoked key, kept as an example"`
	cmd.Flags().StringVar(&request.Reason, "reason", "", "why the finding is acceptable")
	require(cmd, "reason")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if request.Name, request.Revision, err = splitPinned(args[0]); err != nil {
			return err
		}
		finding, err := strconv.ParseInt(args[1], 10, 32)
		if err != nil {
			return usagef("%q is not a finding's number; skillctl info %s lists them", args[1], args[0])
		}
		request.Finding = int32(finding)
		return call(a, cmd, api.WaiveFinding, request, func(r *pb.Revision) {
			a.linef("Waived finding %d; %s is %s.", finding, refOf(r), r.Status)
		})
	}
	return cmd
}

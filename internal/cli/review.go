package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
)

func (a *app) reviewCommand() *cobra.Command {
	reject := a.decisionCommand("reject", "Reject a pending revision")
	require(reject, "comment")
	return group("review", "Approve or reject the changes that wait for review",
		a.reviewListCommand(), a.reviewShowCommand(),
		a.decisionCommand("approve", "Approve a pending revision, which makes it current"), reject, a.overruleCommand())
}

func (a *app) overruleCommand() *cobra.Command {
	request := &pb.ReviewRevisionRequest{Decision: "overrule"}
	cmd := a.skillCommand("overrule NAME@NUMBER", "Approve a revision that was rejected by mistake", cobra.ExactArgs(1))
	cmd.Long = cmd.Short + `.

The revision becomes current, unless a later one already is. You cannot overrule the
rejection of your own revision, or of files that were quarantined or purged.`
	cmd.Flags().StringVarP(&request.Comment, "comment", "m", "", "why the rejection was a mistake")
	require(cmd, "comment")
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return a.decideOne(cmd, args[0], request, true) }
	return cmd
}

func queueFlags(cmd *cobra.Command, filter *pb.ListReviewsRequest) {
	cmd.Flags().StringVar(&filter.Source, "source", "", "only the revisions that the source of this `name` brought")
	cmd.Flags().StringVar(&filter.Commit, "commit", "", "only the revisions from the commit that starts with these `digits`")
	cmd.Flags().StringVar(&filter.Author, "author", "", "only the revisions that this `principal` proposed")
	cmd.Flags().StringVar(&filter.Finding, "finding", "", "only the revisions with a finding of this `rule`; also takes any or none")
}

func (a *app) reviewListCommand() *cobra.Command {
	request, limit := &pb.ListReviewsRequest{}, uint(0)
	cmd := &cobra.Command{Use: "list", Short: "List pending revisions and changes to sets, oldest first", Args: cobra.NoArgs}
	limitFlag(cmd, &limit, 0)
	queueFlags(cmd, request)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return list(a, cmd, api.ListReviews, request, limit, a.showReviews)
	}
	return cmd
}

func (a *app) showQueue(revisions []*pb.Revision) {
	table(a, "REVISION AUTHOR COMMIT CREATED FINDINGS NEW REASON", revisions, func(r *pb.Revision) []any {
		author, commit, created, reason := r.Author, r.Origin.GetCommit(), r.CreateTime, r.StatusReason
		if change := r.WaitingChange; change != nil {
			author, commit, created, reason = change.Author, change.Commit, change.CreateTime, change.Kind
		}
		return []any{
			a.qualified(r.Namespace, refOf(r)), author, fmt.Sprintf("%.12s", commit), when(created), len(r.Findings),
			brief(novelties(r.NewCapabilities)), brief(reason),
		}
	})
	for _, r := range revisions {
		a.showWaitingChange(r)
		for _, w := range r.Warnings {
			if skill.ChangesWhatIsServed(w.Code) {
				a.linef("%s: %s", refOf(r), w.Message)
			}
		}
	}
}

// showWaitingChange says what approving a revision's removal, restore or rename would do, if one waits.
func (a *app) showWaitingChange(r *pb.Revision) {
	if change := r.WaitingChange; change != nil {
		a.linef("%s: %s", refOf(r), skill.RequestKind(change.Kind).Describe())
	}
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
			request := &pb.TestSkillRequest{Source: &pb.TestSkillRequest_Ref{Ref: refOf(revision)}}
			if trial, err = c.API().TestSkill(cmd.Context(), request); err != nil {
				return err
			}
			shown["test"] = protoJSON{trial}
		}
		others, err := a.otherAuthors(cmd.Context(), name, diff)
		if err != nil {
			return err
		}
		return a.print(shown, func() {
			if a.showRevision(revision); trial != nil {
				a.write("\n")
				a.showTrial(trial)
			}
			a.write("\n")
			a.showWaitingChange(revision)
			if change := revision.WaitingChange; change == nil || change.Kind == string(skill.Restore) {
				if len(others) > 0 {
					a.linef("This diff may also include changes from the revisions in between: %s.", strings.Join(others, ", "))
				}
				a.showDiff(diff)
			}
		})
	}
	return cmd
}

// otherAuthors names, with their authors, the revisions that lie between the two of a diff. It
// looks among the skill's newest.
func (a *app) otherAuthors(ctx context.Context, name string, diff *pb.DiffRevisionsResponse) (others []string, err error) {
	low, high := min(diff.From, diff.To), max(diff.From, diff.To)
	if low == 0 || high-low < 2 {
		return nil, nil
	}
	c, _ := a.connect() // It has just worked.
	newest, err := c.API().ListRevisions(ctx, &pb.ListRevisionsRequest{Name: name, PageSize: 50})
	for _, r := range newest.GetRevisions() {
		if low < r.Number && r.Number < high {
			others = append(others, fmt.Sprintf("%d by %s (%s)", r.Number, r.Author, r.Status))
		}
	}
	if unlisted := int(high-low-1) - len(others); unlisted > 0 {
		others = append(others, fmt.Sprintf("%d not listed", unlisted))
	}
	return others, err
}

func (a *app) decisionCommand(decision, short string) *cobra.Command {
	request, filter, yes := &pb.ReviewRevisionRequest{Decision: decision}, &pb.ListReviewsRequest{}, false
	cmd := a.skillCommand(decision+" [NAME@NUMBER]", short, cobra.MaximumNArgs(1))
	cmd.Long = short + `.

To decide a batch, give --source, --commit or --author in place of a revision. The
command lists the batch, and decides exactly what it listed.

A revision that a finding holds cannot be approved in a batch. When you approve it
by itself on a terminal, you are asked why its findings are acceptable.`
	cmd.Flags().StringVarP(&request.Comment, "comment", "m", "", "what to tell the author")
	queueFlags(cmd, filter)
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "decide without asking")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch batch := filter.Source+filter.Commit+filter.Author != ""; {
		case batch && len(args) == 0:
			return a.decideBatch(cmd.Context(), filter, request, yes)
		case batch || filter.Finding != "" || len(args) == 0:
			return usagef("name either one revision, or a batch by --source, --commit or --author")
		}
		return a.decideOne(cmd, args[0], request, yes)
	}
	return cmd
}

func (a *app) decideOne(cmd *cobra.Command, ref string, request *pb.ReviewRevisionRequest, yes bool) (err error) {
	if request.Name, request.Revision, err = splitPinned(ref); err != nil {
		return err
	}
	if request.Decision == "approve" && request.Comment == "" && !yes && !a.json && isTerminal(a.stdin) {
		if request.Comment, err = a.askWhyAcceptable(cmd.Context(), request); err != nil {
			return err
		}
	}
	return release(a, cmd, api.ReviewRevision, request, func(r *pb.Revision) {
		if w := warningOf(r, skill.CodeChangeDecided); w != nil {
			a.linef("%s: %s.", refOf(r), w.Message)
			return
		}
		a.showStatus(r)
		// A script is asked no question, so its log must at least show what was let through.
		open := slices.DeleteFunc(slices.Clone(r.Findings), func(f *pb.Finding) bool { return f.Waiver != nil })
		if request.Decision != "reject" && len(open) > 0 {
			a.notef("It is approved with %s:", counted(len(open), "finding"))
			a.remark(nil, open)
		}
	})
}

// askWhyAcceptable asks a person for their reason to approve a revision, if findings hold it.
func (a *app) askWhyAcceptable(ctx context.Context, request *pb.ReviewRevisionRequest) (string, error) {
	c, err := a.connect()
	if err != nil {
		return "", err
	}
	r, err := c.API().GetRevision(ctx, &pb.GetRevisionRequest{Name: request.Name, Revision: request.Revision})
	if err != nil || len(r.HeldBy) == 0 || r.Status == string(skill.Rejected) {
		return "", err
	}
	a.notef("%s is held by findings: %s.", refOf(r), strings.Join(r.HeldBy, ", "))
	fmt.Fprint(a.stderr, "Why are they acceptable? ")
	answer, _ := bufio.NewReader(a.stdin).ReadString('\n') // No answer is a no.
	if answer = strings.TrimSpace(answer); answer == "" {
		return "", exitf(exitFailed, "no reason was given, so nothing was changed")
	}
	return answer, nil
}

// batchSize is how many revisions the registry decides in one call.
const batchSize = 200

func (a *app) decideBatch(ctx context.Context, filter *pb.ListReviewsRequest, verdict *pb.ReviewRevisionRequest, yes bool) error {
	c, err := a.connect()
	if err != nil {
		return err
	}
	if filter.Source != "" { // A mistyped name would otherwise pass for an empty batch.
		if _, err = c.API().GetSource(ctx, &pb.GetSourceRequest{Name: filter.Source}); reasonOf(err) != "SOURCE_NOT_FOUND" {
			err = nil
		}
	}
	shown, listErr := allPages(ctx, c.API(), api.ListReviews, filter, 0)
	if listErr != nil {
		return listErr
	}
	if err != nil && len(shown.Revisions) == 0 {
		return err
	}
	if !a.json {
		a.showQueue(shown.Revisions)
	}
	if len(shown.Revisions) > 0 && !yes {
		if err := a.confirm(fmt.Sprintf("%s %s", verdict.Decision, counted(len(shown.Revisions), "revision"))); err != nil {
			return err
		}
	}
	all := &pb.ReviewRevisionsResponse{}
	for revisions := range slices.Chunk(shown.Revisions, batchSize) {
		request := &pb.ReviewRevisionsRequest{Decision: verdict.Decision, Comment: verdict.Comment, Kinds: map[string]string{}}
		for _, r := range revisions {
			request.Refs = append(request.Refs, refOf(r))
			request.Kinds[refOf(r)] = cmp.Or(r.WaitingChange.GetKind(), skill.RevisionReview)
		}
		reply, err := c.API().ReviewRevisions(ctx, request)
		if err != nil {
			return fmt.Errorf("%w; %d or more were decided, and the rest still wait", err, len(all.Decided))
		}
		proto.Merge(all, reply)
	}
	return a.print(all, func() {
		for _, ref := range slices.Sorted(maps.Keys(all.Skipped)) {
			a.linef("Left %s: %s.", ref, all.Skipped[ref])
		}
		done := map[string]string{"approve": "Approved", "reject": "Rejected"}[verdict.Decision]
		a.linef("%s %s, and left %d.", done, counted(len(all.Decided), "revision"), len(all.Skipped))
	})
}

// confirm asks a person at a terminal whether to go on.
func (a *app) confirm(action string) error {
	if a.json || !isTerminal(a.stdin) {
		return usagef("add --yes to %s", action)
	}
	fmt.Fprintf(a.stderr, "Really %s? [y/N] ", action)
	answer, _ := bufio.NewReader(a.stdin).ReadString('\n') // No answer is a no.
	if !slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))) {
		return exitf(exitFailed, "nothing was changed")
	}
	return nil
}

func (a *app) waiveCommand() *cobra.Command {
	request := &pb.WaiveFindingRequest{}
	cmd := a.skillCommand("waive NAME@REVISION FINDING", "Accept a finding, so that it no longer holds a revision", cobra.ExactArgs(2))
	cmd.Long = cmd.Short + ".\n\nFINDING is the finding's number, which skillctl info NAME@REVISION shows. Your name and\n" +
		"your reason stay on record."
	cmd.Example = `  skillctl waive deploy@2 1 --reason "a revoked key, kept as an example"`
	reasonFlag(cmd, &request.Reason, "why the finding is acceptable")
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
		return release(a, cmd, api.WaiveFinding, request, func(r *pb.Revision) {
			a.linef("Waived finding %d; %s is %s.", finding, refOf(r), r.Status)
		})
	}
	return cmd
}

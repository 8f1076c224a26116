package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/scan/sarif"
	"github.com/skillreg/skillreg/internal/skill"
)

func (a *app) checkCommand() *cobra.Command {
	return group("check", "Run an outside scanner or eval on revisions, and report its verdicts",
		a.checkRunCommand(), a.checkListCommand(), a.checkPullCommand(), a.checkReportCommand())
}

func (a *app) checkListCommand() *cobra.Command {
	request, limit := &pb.ListAwaitingCheckRequest{}, uint(0)
	cmd := &cobra.Command{Use: "list CHECK", Short: "List the revisions that await a required check", Args: cobra.ExactArgs(1)}
	cmd.Flags().BoolVar(&request.Failed, "failed", false, "also list the revisions that have failed the check")
	limitFlag(cmd, &limit, 0)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		request.Check = args[0]
		return list(a, cmd, api.ListAwaitingCheck, request, limit, func(reply *pb.ListAwaitingCheckResponse) {
			table(a, "REVISION STATUS VERDICT AUTHOR CREATED", reply.Revisions, func(r *pb.AwaitingRevision) []any {
				verdict := "none"
				if r.Failed {
					verdict = "failed"
				}
				return []any{a.awaitingRef(r), r.Status, verdict, r.Author, when(r.CreateTime)}
			})
		})
	}
	return cmd
}

func (a *app) awaitingRef(r *pb.AwaitingRevision) string {
	return a.qualified(r.Namespace, skill.Ref{Name: r.Skill, Number: int(r.Number)}.String())
}

func (a *app) checkPullCommand() *cobra.Command {
	return &cobra.Command{
		Use: "pull CHECK NAME@NUMBER FOLDER", Short: "Copy a revision that awaits a check into a new folder", Args: cobra.ExactArgs(3),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			request := &pb.FetchForCheckRequest{Check: args[0]}
			if request.Name, request.Revision, err = splitPinned(args[1]); err != nil {
				return err
			}
			if entries, _ := os.ReadDir(args[2]); len(entries) > 0 {
				return exitf(exitConflict, "%s is not empty; name a new folder", args[2])
			}
			digest, err := a.pullForCheck(cmd.Context(), request, args[2])
			if err != nil {
				return err
			}
			result := map[string]string{"folder": args[2], "digest": digest}
			return a.print(result, func() { a.linef("Pulled %s into %s.", args[1], args[2]) })
		},
	}
}

// pullForCheck writes a revision's files into a folder, and returns the digest of what it wrote.
func (a *app) pullForCheck(ctx context.Context, request *pb.FetchForCheckRequest, folder string) (digest string, err error) {
	c, err := a.connect()
	if err != nil {
		return "", err
	}
	reply, err := c.API().FetchForCheck(ctx, request)
	if err != nil {
		return "", err
	}
	pkg, err := unpack(reply.Archive, request.Name)
	if err != nil {
		return "", err
	}
	return skill.Digest(pkg.Files), placeFiles(folder, pkg.Files, false)
}

func failOnFlag(cmd *cobra.Command, level *string) {
	cmd.Flags().StringVar(level, "fail-on", "error", "fail on a SARIF result of this `level` or worse: error, warning or note")
	choices(cmd, "fail-on", "error", "warning", "note")
}

func (a *app) checkReportCommand() *cobra.Command {
	request := &pb.ReportCheckRequest{}
	cmd := &cobra.Command{
		Use: "report CHECK NAME@NUMBER", Short: "Record a check's verdict on a revision's files", Args: cobra.ExactArgs(2),
		Long: `Record a check's verdict on a revision's files.

The verdict replaces any earlier one of that check. It also applies to other revisions
with the same files, in the namespaces where you may report. A failure holds a new
revision even if the check is not required. You cannot pass your own revision.

A failure withdraws nothing that is already served, and a rollback, a tag or a set can
still name such a revision. To stop it, use quarantine.

A SARIF log is refused if it says that the scan did not finish. A result that the
scanner's settings suppress becomes a note, but a comment in the skill suppresses nothing.`,
		Example: "  skillctl check report evals refunds@3 --pass -m \"18 of 20 tasks\"\n" +
			"  skillctl check report scanner refunds@3 --sarif results.sarif",
	}
	pass, fail := cmd.Flags().Bool("pass", false, "the files passed"), cmd.Flags().Bool("fail", false, "the files failed")
	log := cmd.Flags().String("sarif", "", "take the verdict and the findings from this SARIF 2.1.0 `file`, or - for standard input")
	cmd.MarkFlagsOneRequired("pass", "fail", "sarif")
	cmd.MarkFlagsMutuallyExclusive("pass", "fail", "sarif")
	cmd.Flags().StringVarP(&request.Summary, "summary", "m", "", "a line to show beside the verdict, such as a score or a link")
	failOnFlag(cmd, &request.FailOn)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		request.Check = args[0]
		if request.Name, request.Revision, err = splitPinned(args[1]); err != nil {
			return err
		}
		switch {
		case *pass:
			request.Verdict = "pass"
		case *fail:
			request.Verdict = "fail"
		case *log == "":
			return usagef("give --pass, --fail, or --sarif with a file")
		default:
			if request.Sarif, err = a.readSARIF(*log); err != nil {
				return err
			} else if len(request.Sarif) == 0 {
				return exitf(exitRefused, "the SARIF log is empty, so it gives no verdict")
			}
		}
		return call(a, cmd, api.ReportCheck, request, a.showReported)
	}
	return cmd
}

// readSARIF reads no more of a file than the registry needs to refuse it.
func (a *app) readSARIF(path string) ([]byte, error) {
	from := a.stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		from = file
	}
	return io.ReadAll(io.LimitReader(from, sarif.MaxBytes+1))
}

func (a *app) showReported(r *pb.ReportCheckResponse) {
	ref := a.qualified(r.Namespace, skill.Ref{Name: r.Skill, Number: int(r.Number)}.String())
	status := r.Status
	if r.Status == string(skill.Pending) {
		status += ", " + cmp.Or(r.StatusReason, "and waits for review")
	}
	a.linef("%s %s the check %s. It is %s.", ref, skill.OutcomeOf(r.Verdict.Passed), r.Verdict.Check, status)
	for _, line := range remarks(r.Warnings, r.Findings) {
		a.linef("  %s", line)
	}
	if len(r.Copies) > 0 {
		a.linef("  The same files have that verdict as %s.", strings.Join(r.Copies, ", "))
	}
}

func describeVerdict(v *pb.Verdict) string {
	words := fmt.Sprintf("%s, reported by %s at %s: %s", skill.OutcomeOf(v.Passed), v.Reporter, when(v.CreateTime), v.Summary)
	return strings.TrimSuffix(words, ": ")
}

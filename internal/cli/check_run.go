package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/cli/checker"
	"github.com/skillreg/skillreg/internal/scan/sarif"
	"github.com/skillreg/skillreg/internal/skill"
)

func (a *app) checkRunCommand() *cobra.Command {
	run := &checkRun{app: a, query: &pb.ListAwaitingCheckRequest{}}
	cmd := &cobra.Command{
		Use: "run CHECK -- COMMAND...", Short: "Run a command on each revision that awaits a check, and report its verdicts",
		Example: "  skillctl check run scanner -n - -- skill-scanner scan {} --format sarif",
	}
	cmd.Long = cmd.Short + `.

Each {} in the command's arguments becomes a folder with the revision's files. With no {},
that folder is added as the last argument. The command runs with no shell, and without your
token. If it prints SARIF, that gives the verdict and the findings. Otherwise the exit status
0 is a pass, and any other is a failure.

A command that cannot start, times out or is killed leaves the revision waiting, and
skillctl then exits with 1. The same goes for the statuses 126, 127 and 129 to 159, by
which a shell reports those things. A failed check is a verdict, and not an error.`
	cmd.Flags().DurationVar(&run.command.Timeout, "timeout", 10*time.Minute, "give up on a revision after this `long`")
	cmd.Flags().BoolVar(&run.query.Failed, "failed", false, "also run it again on the revisions that have failed the check")
	failOnFlag(cmd, &run.failOn)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch _, known := sarif.Severity(run.failOn); {
		case cmd.ArgsLenAtDash() != 1 || len(args) < 2:
			return usagef("name the check, and give the command after --")
		case strings.Contains(args[1], "{}"):
			return usagef("the program's name cannot contain {}, because that would run one of the skill's own files")
		case !known:
			return usagef("--fail-on must be error, warning or note")
		case run.command.Timeout <= 0:
			return usagef("--timeout must be more than 0")
		}
		token, err := a.token()
		if err != nil {
			return err
		}
		run.query.Check, run.command.Args, run.command.Env = args[0], args[1:], withoutToken(os.Environ(), strings.TrimSpace(token))
		return run.all(cmd.Context())
	}
	return cmd
}

// withoutToken returns an environment without our own variables, and any other that holds the token.
func withoutToken(env []string, token string) []string {
	return slices.DeleteFunc(env, func(variable string) bool {
		name, value, _ := strings.Cut(variable, "=")
		name = strings.ToUpper(name)
		ours := strings.HasPrefix(name, "SKILLREG_") || strings.HasPrefix(name, "REGISTRYD_")
		return ours || token != "" && strings.Contains(value, token)
	})
}

// checkRun is one run of "check run".
type checkRun struct {
	*app
	query   *pb.ListAwaitingCheckRequest
	command checker.Command
	failOn  string
}

// unchecked is a revision that got no verdict.
type unchecked struct {
	Revision string `json:"revision"`
	Error    string `json:"error"`
}

func (r *checkRun) all(ctx context.Context) error {
	c, err := r.connect()
	if err != nil {
		return err
	}
	awaiting, err := allPages(ctx, c.API(), api.ListAwaitingCheck, r.query, 0)
	if err != nil {
		return err
	}
	reports, left, failed, reached := []protoJSON{}, []unchecked{}, 0, map[string]bool{}
	for _, rev := range awaiting.Revisions {
		if reached[rev.Namespace+"/"+skill.Ref{Name: rev.Skill, Number: int(rev.Number)}.String()] {
			continue
		}
		reply, err := r.one(ctx, c.API(), rev)
		switch {
		case reasonOf(err) == skill.ReasonNotAwaiting: // Another run, or a later revision, came first.
			continue
		case errors.Is(err, checker.ErrCannotStart):
			return exitError{exitFailed, err}
		case ctx.Err() != nil:
			return ctx.Err()
		case exitCode(err) == exitUnavailable:
			return err
		case err != nil:
			left = append(left, unchecked{r.awaitingRef(rev), err.Error()})
			r.notef("%s still waits: %v", r.awaitingRef(rev), err)
			continue
		}
		for _, ref := range reply.Copies {
			reached[ref] = true
		}
		if reports = append(reports, protoJSON{reply}); !reply.Verdict.Passed {
			failed++
		}
		if !r.json {
			r.showReported(reply)
		}
	}
	err = r.print(map[string]any{"reports": reports, "unchecked": left}, func() {
		r.linef("Checked %s: %d passed, %d failed.", counted(len(reports), "revision"), len(reports)-failed, failed)
	})
	if err == nil && len(left) > 0 {
		return exitf(exitFailed, "%s got no verdict", counted(len(left), "revision"))
	}
	return err
}

// one runs the command on one revision, and reports its verdict.
func (r *checkRun) one(ctx context.Context, registry api, rev *pb.AwaitingRevision) (*pb.ReportCheckResponse, error) {
	name, err := skill.ParseName(rev.Skill) // It becomes part of a path and of an argument.
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "skillreg-check-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	folder := filepath.Join(scratch, name) // Scanners compare the folder's name with the skill's.
	fetch := &pb.FetchForCheckRequest{Namespace: rev.Namespace, Check: r.query.Check, Name: name, Revision: number(rev.Number)}
	digest, err := r.pullForCheck(ctx, fetch, folder)
	if err != nil {
		return nil, err
	}
	result, err := r.command.Run(ctx, folder)
	if err != nil {
		return nil, err
	}
	report := &pb.ReportCheckRequest{
		Namespace: fetch.Namespace, Check: fetch.Check, Name: name, Revision: fetch.Revision, Digest: digest,
		Sarif: result.SARIF, FailOn: r.failOn, Summary: result.Summary,
	}
	switch {
	case result.Passed:
		report.Verdict = "pass"
	case result.SARIF == nil:
		report.Verdict = "fail"
	}
	return registry.ReportCheck(ctx, report)
}

package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/api/setreport"
	"github.com/skillreg/skillreg/internal/skill"
)

func (a *app) setReportCommand() *cobra.Command {
	at, format := &moment{past: true}, "table"
	run := func(cmd *cobra.Command, set skill.Scope, _ []string) error {
		request := &pb.GetSetReportRequest{Namespace: set.Namespace, Name: refTo(set), At: at.dayOrTime()}
		if format == "table" {
			return list(a, cmd, api.GetSetReport, request, 0, a.showSetReport)
		} else if format != "cyclonedx" {
			return usagef("--format %.40q is neither table nor cyclonedx", format)
		}
		c, err := a.connect()
		if err != nil {
			return err
		}
		var document bytes.Buffer // Nothing is printed unless it is whole.
		if err := setreport.WriteCycloneDX(cmd.Context(), &document, c.API(), request.Namespace, request.Name, request.At); err != nil {
			return err
		}
		a.write(safeJSON(document.Bytes()))
		return nil
	}
	cmd := a.namedSet("report NAME[@VERSION]", "Say what a set served at some time, and who allowed it", cobra.ExactArgs(1), run)
	cmd.Long = cmd.Short + `.
With --at and a date, it covers that whole UTC day. With a VERSION, it covers all
the time for which that version was current.
The table shortens digests and commits; --json and CycloneDX have them whole.`
	cmd.Example = "  skillctl set report prod --at 2030-01-31\n  skillctl set report prod --format cyclonedx > prod.cdx.json"
	cmd.Flags().Var(at, "at", "report on this day or time, such as 2030-01-31, or 7d for a week ago")
	cmd.Flags().StringVar(&format, "format", format, "print a table, or cyclonedx JSON")
	return cmd
}

func (a *app) showSetReport(r *pb.SetReport) {
	a.linef("%s %s", r.Scope, setreport.Period(r))
	for _, v := range slices.Backward(r.Versions) {
		a.linef("%s", setreport.Version(v))
	}
	for _, note := range r.Notes {
		a.linef("Note: %s.", note.Message)
	}
	if len(r.Members) == 0 {
		return
	}
	a.write("\n")
	var details []string
	table(a, "SKILL VERSIONS SERVED DIGEST REPOSITORY COMMIT LICENCE AUTHOR APPROVER CHECKS WAIVERS SIGNER", r.Members,
		func(m *pb.ReportedMember) []any {
			ref := fmt.Sprintf("%s/%s@%d", m.Namespace, m.Name, m.Revision)
			var checks, waivers []string
			for _, c := range m.Checks {
				checks, details = append(checks, c.Check+" "+skill.OutcomeOf(c.Passed)), append(details, ref+": "+setreport.Check(c))
			}
			for _, f := range m.Waived {
				waivers, details = append(waivers, f.Rule), append(details, ref+": "+setreport.Waiver(f))
			}
			served := setreport.Served(m)
			if m.Served && len(m.Absences) > 0 || len(m.Absences) > 1 {
				details = append(details, ref+": served "+served)
				served, _, _ = strings.Cut(served, ":")
			}
			for _, note := range m.Notes {
				details = append(details, ref+": "+note)
			}
			return []any{
				ref, setreport.Versions(m), served, fmt.Sprintf("%.19s", m.Digest), brief(m.Origin.GetRepository()),
				fmt.Sprintf("%.12s", m.Origin.GetCommit()), brief(m.License), m.Author, m.Approver, brief(strings.Join(checks, ", ")),
				brief(strings.Join(slices.Compact(waivers), ", ")), cmp.Or(m.Signer, m.Signature),
			}
		})
	if len(details) > 0 {
		a.write("\n")
	}
	for _, line := range details {
		a.linef("%s", line)
	}
}

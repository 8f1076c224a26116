package setreport

import (
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
)

func stamp(t *timestamppb.Timestamp) string { return t.AsTime().Format(time.RFC3339) }

// IsMoment reports whether a report is on one moment, and not on a stretch of time.
func IsMoment(r *pb.SetReport) bool { return r.StartTime.AsTime().Equal(r.EndTime.AsTime()) }

// Period words the time that a report covers.
func Period(r *pb.SetReport) string {
	if IsMoment(r) {
		return "at " + stamp(r.StartTime)
	}
	return "from " + stamp(r.StartTime) + " to " + stamp(r.EndTime)
}

// Version says when a version was current, who made it and who approved it.
func Version(rv *pb.ReportedVersion) string {
	v := rv.Version
	words := fmt.Sprintf("Version %d was current from %s to %s. ", v.Number, stamp(v.CreateTime), stamp(rv.EndTime))
	if rv.EndTime == nil {
		words = fmt.Sprintf("Version %d has been current since %s. ", v.Number, stamp(v.CreateTime))
	}
	switch v.Cause {
	case "follow":
		return words + "The set made it by itself, following its rule, and nobody approved it."
	case "promote":
		words += fmt.Sprintf("It was promoted from %s by %s", v.CopiedFrom, v.Author)
	case "rollback":
		words += fmt.Sprintf("It was rolled back to %s by %s", v.CopiedFrom, v.Author)
	default:
		words += fmt.Sprintf("It was made (%s) by %s", v.Cause, v.Author)
	}
	if v.Approver == "" {
		return words + ", with no second person."
	}
	return words + ", and approved by " + v.Approver + "."
}

// Served says whether a member ran: "yes", "partly" or "no", and why not.
func Served(m *pb.ReportedMember) string {
	var remarks []string
	for _, a := range m.Absences {
		if !m.Served && len(m.Absences) == 1 {
			remarks = append(remarks, a.Reason)
		} else {
			remarks = append(remarks, fmt.Sprintf("%s from %s to %s", a.Reason, stamp(a.StartTime), stamp(a.EndTime)))
		}
	}
	if m.Yanked {
		remarks = append(remarks, "served although yanked")
	}
	switch all := strings.Join(remarks, "; "); {
	case !m.Served:
		return "no: " + all
	case len(m.Absences) > 0:
		return "partly: " + all
	case m.Yanked:
		return "yes, although yanked"
	}
	return "yes"
}

// Versions words the report's versions that have a member.
func Versions(m *pb.ReportedMember) string {
	if m.FirstVersion == m.LastVersion {
		return fmt.Sprint(m.FirstVersion)
	}
	return fmt.Sprintf("%d-%d", m.FirstVersion, m.LastVersion)
}

// Check words a verdict.
func Check(c *pb.Verdict) string {
	return fmt.Sprintf("%s %s (%s, %s)", c.Check, skill.OutcomeOf(c.Passed), c.Reporter, stamp(c.CreateTime))
}

// Waiver words a waived finding.
func Waiver(f *pb.Finding) string {
	return fmt.Sprintf("finding %d (%s) was waived by %s at %s: %s",
		f.Number, f.Rule, f.Waiver.GetPrincipal(), stamp(f.Waiver.GetCreateTime()), f.Waiver.GetReason())
}

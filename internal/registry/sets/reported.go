package sets

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/skillreg/skillreg/internal/scan/signature"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// This file says what a report has of one member.

// maxPerMember bounds a member's absences, and the verdicts given during its stay.
const maxPerMember = 100

// How a revision came to be served.
const (
	// releaseApproved is by a reviewer, who is its approver.
	releaseApproved = "approved"
	// releaseCleared is when the last finding that held it was waived or met. Nobody approved it.
	releaseCleared = "cleared"
	// releasePublished is at once, since nothing called for review.
	releasePublished = "published"
)

// ReportedMember is a revision's stay in a set, within a report's period. It has nothing that came after that stay.
type ReportedMember struct {
	// Name and Namespace are those under which the set served it.
	Name, Namespace string
	Number          int
	Digest          string
	// FirstVersion and LastVersion are those of the report's versions that have it, and Period is their time.
	FirstVersion, LastVersion int
	Period
	// Served is false if it was left out all that time, and Yanked is true if it was served although yanked.
	Served, Yanked bool
	Absences       []Absence

	Origin          skill.Origin
	License, Author string
	// Release is "approved", "cleared" or "published", and only the first has an Approver.
	Release, Approver string
	ReleasedAt        time.Time
	// Checks are the verdicts that stood when its stay began, and then those given during it.
	Checks []skill.Verdict
	// Waived are the findings that had been waived.
	Waived []skill.Finding
	// Signature says in words whether it was signed, and Signer by which trusted signer.
	Signature, Signer string
	// Notes say what is no longer known, or not shown.
	Notes []string

	since  int
	hidden bool
}

func (m ReportedMember) size() int {
	size := 2*MemberBytes + len(m.Origin.Repository) + len(m.Origin.Path) + len(m.License) + 64*len(m.Absences)
	for _, v := range m.Checks {
		size += MemberBytes + len(v.Summary)
	}
	for _, f := range m.Waived {
		size += MemberBytes + len(f.File) + len(f.Message) + len(f.Waiver.Reason)
	}
	return size
}

func (in *inquiry) describe(pm store.PastMember, st story, signers []skill.Signer) ReportedMember {
	m := ReportedMember{
		Name: pm.Name, Number: pm.Number, Digest: pm.Digest, since: pm.Since, hidden: in.hides(pm),
		FirstVersion: max(pm.Since, in.first), LastVersion: min(pm.Until-1, in.last), Period: in.within(pm.JoinedAt, pm.LeftAt),
	}
	if ns := in.Viewer.Namespace(pm.NamespaceID); ns != nil {
		m.Namespace = ns.Name
	} else if i := slices.IndexFunc(st.events, func(e skill.AuditEvent) bool { return e.NamespaceID == pm.NamespaceID }); i >= 0 {
		m.Namespace = st.events[i].Namespace
	}
	if m.Served, m.Yanked, m.Absences = st.during(m.Period); len(m.Absences) > maxPerMember {
		m.Notes = append(m.Notes, fmt.Sprintf("it was left out %d times, of which the first %d are listed", len(m.Absences), maxPerMember))
		m.Absences = m.Absences[:maxPerMember]
	}
	until := m.End
	if left := in.leftReach(st); !left.IsZero() && left.Before(until) {
		until = left
		m.Notes = append(m.Notes, "its skill had moved to a namespace that the token may not read, whose checks and waivers are not shown")
	}
	if st.revision == nil {
		m.Notes = append(m.Notes, "it has been erased, so its repository, commit, licence and signer are no longer known, "+
			"nor the verdicts that its files had before it was published")
	} else {
		m.addStored(st.revision, until)
		m.addSignature(st.revision, pm.NamespaceID, signers, until)
	}
	m.addLogged(st, until)
	m.addChecks(st.verdicts(), until)
	return m
}

// leftReach returns when a skill moved to where the viewer may not read, or the zero time.
func (in *inquiry) leftReach(st story) (left time.Time) {
	for _, e := range st.events {
		switch {
		case e.Action != "skill.rename":
		case !in.MayNotRead(e.NamespaceID):
			left = time.Time{}
		case left.IsZero():
			left = e.Time
		}
	}
	return left
}

// addStored adds what the revision's row says of the time up to until.
func (m *ReportedMember) addStored(rev *skill.Revision, until time.Time) {
	m.Origin, m.Author = rev.Origin, rev.Author
	m.Origin.Plugins = "" // They can have changed since.
	if rev.PurgedAt != nil {
		m.Notes = append(m.Notes, "its files were purged at "+stamp(*rev.PurgedAt)+", so its licence and signer are no longer known")
	} else if rev.Capabilities != nil {
		m.License = rev.Capabilities.License
	}
	for _, f := range rev.Findings {
		if f.Waiver != nil && !f.Waiver.Time.After(until) {
			m.Waived = append(m.Waived, f)
		}
	}
}

// addChecks adds the verdicts that stood when its stay began, and those given from then up to until.
func (m *ReportedMember) addChecks(all []skill.Verdict, until time.Time) {
	all = slices.DeleteFunc(all, func(v skill.Verdict) bool { return v.Time.After(until) })
	m.Checks = (&skill.Revision{Checks: all}).ChecksAt(m.Start)
	during := slices.DeleteFunc(all, func(v skill.Verdict) bool { return !v.Time.After(m.Start) })
	if len(during) > maxPerMember {
		m.Notes = append(m.Notes, fmt.Sprintf("it was given %d verdicts, of which the first %d are listed", len(during), maxPerMember))
	}
	m.Checks = append(m.Checks, during[:min(len(during), maxPerMember)]...)
}

// addSignature judges a revision's signature by the signers that its namespace trusted during its stay, up to until.
func (m *ReportedMember) addSignature(rev *skill.Revision, namespace int64, signers []skill.Signer, until time.Time) {
	if rev.PurgedAt != nil {
		return
	}
	trusted := slices.DeleteFunc(slices.Clone(signers), func(s skill.Signer) bool {
		return s.NamespaceID != 0 && s.NamespaceID != namespace ||
			s.CreatedAt.After(until) || s.RemovedAt != nil && !s.RemovedAt.After(m.Start)
	})
	judged := signature.Judge(rev.Signature, trusted)
	if m.Signature = judged.String(); judged != nil && judged.State == skill.Verified {
		m.Signer = strings.Join(judged.Signers, ", ")
	}
	for _, s := range trusted {
		added, removed := s.CreatedAt.After(m.Start), s.RemovedAt != nil && !s.RemovedAt.After(until)
		if judged == nil || !added && !removed || signature.Judge(rev.Signature, []skill.Signer{s}).Signers == nil {
			continue
		}
		if added {
			m.Notes = append(m.Notes, fmt.Sprintf("its signer %s was added at %s, during this time", s.Name, stamp(s.CreatedAt)))
		}
		if removed {
			m.Notes = append(m.Notes, fmt.Sprintf("its signer %s was removed at %s, during this time", s.Name, stamp(*s.RemovedAt)))
		}
	}
}

// addLogged adds what the audit log says of the time up to until, and takes back what it shows to have come later.
func (m *ReportedMember) addLogged(st story, until time.Time) {
	hasFindings := st.revision != nil && st.revision.PurgedAt == nil
	relicensed := false
	for _, e := range st.events {
		if e.Time.After(until) {
			if e.Action == "revision.describe" && e.Details["license"] != "" && !relicensed && hasFindings {
				m.License, relicensed = e.Details["formerLicense"], true
			}
			continue
		}
		switch e.Action {
		case "skill.publish":
			m.Author, m.Release, m.ReleasedAt = e.Principal, releasePublished, e.Time
		case "skill.propose":
			m.Author = e.Principal
		case "revision.approve":
			m.Approver, m.Release, m.ReleasedAt = e.Principal, releaseApproved, e.Time
		case "revision.release":
			m.Release, m.ReleasedAt = releaseCleared, e.Time
		case "finding.waive":
			if !hasFindings {
				number, _ := strconv.Atoi(e.Details["finding"]) // It is 0 if unknown.
				m.Waived = append(m.Waived, skill.Finding{
					Number: number, Rule: e.Details["rule"],
					Waiver: &skill.Waiver{Principal: e.Principal, Reason: e.Details["reason"], Time: e.Time},
				})
			}
		}
	}
}

package cli

import (
	"fmt"
	"slices"
	"strings"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/importer"
	"github.com/skillreg/skillreg/internal/ingest/repo"
	"github.com/skillreg/skillreg/internal/skill"
)

// What can become of a skill in an import.
const (
	published = skill.OutcomePublished
	pending   = skill.OutcomePending
	restored  = skill.OutcomeRestored
	unchanged = skill.OutcomeUnchanged
	duplicate = skill.OutcomeDuplicate
	excluded  = skill.OutcomeExcluded
	refused   = skill.OutcomeRefused
	failed    = importer.OutcomeFailed
	skipped   = importer.OutcomeSkipped
)

var outcomes = []string{published, pending, restored, unchanged, duplicate, excluded, refused, failed, skipped}

// importReport is the result of an import, and its JSON.
type importReport struct {
	// Sources are the names by which the registry remembers the chosen paths.
	// Source is that of the last path given.
	Source     string         `json:"source"`
	Sources    []string       `json:"sources"`
	Repository string         `json:"repository"`
	Commit     string         `json:"commit,omitempty"`
	DryRun     bool           `json:"dryRun"`
	Counts     map[string]int `json:"counts"`
	Skills     []imported     `json:"skills"`
	Deprecated []string       `json:"deprecated"`
	// Withdrawn had revisions waiting, which have left the review queue.
	Withdrawn []string `json:"withdrawn,omitempty"`
	// Waiting are gone from the source, and their removal waits for review.
	Waiting []string `json:"waiting,omitempty"`
	// Kept are the names that a prune spared, though this import did not bring them.
	Kept []string `json:"kept,omitempty"`
	// Ignored are the paths of LeftOut that git ignores.
	Ignored  []string        `json:"ignored,omitempty"`
	LeftOut  []repo.Omission `json:"leftOut,omitempty"`
	Warnings []string        `json:"warnings,omitempty"`
	// OutsideFiles are the files that skills mention or link to outside their own folders.
	OutsideFiles []repo.OutsideFile `json:"outsideFiles,omitempty"`
}

type imported struct {
	Path         string        `json:"path"`
	Outcome      string        `json:"outcome"`
	Name         string        `json:"name,omitempty"`
	OwnName      string        `json:"ownName,omitempty"` // Only if it is not Name.
	Plugin       string        `json:"plugin,omitempty"`
	OtherPlugins []string      `json:"otherPlugins,omitempty"`
	ExcludedBy   string        `json:"excludedBy,omitempty"`
	PassedOver   string        `json:"passedOver,omitempty"` // Why it is excluded, if no glob is the cause.
	Revision     int32         `json:"revision,omitempty"`
	DuplicateOf  string        `json:"duplicateOf,omitempty"`
	Error        string        `json:"error,omitempty"`
	Warnings     []*pb.Warning `json:"warnings,omitempty"`
	Findings     []*pb.Finding `json:"findings,omitempty"`
	// RestoreWaits is set if what is pending is the return to an earlier revision.
	RestoreWaits bool `json:"restoreWaits,omitempty"`
	// NotServed says why agents do not get these files, although nothing waits for review.
	NotServed string `json:"notServed,omitempty"`
}

// newImportReport returns the report of an import that has been surveyed, before any skill has an outcome.
func newImportReport(imp *importer.Import) *importReport {
	from, found := imp.Source, imp.Found
	report := &importReport{
		Sources: imp.SourceNames(), Repository: from.Repository, Commit: from.Commit,
		Counts: map[string]int{}, Deprecated: []string{}, Warnings: found.Warnings, OutsideFiles: found.Outside,
	}
	for _, outcome := range outcomes {
		report.Counts[outcome] = 0
	}
	for _, o := range found.LeftOut {
		o.Path = from.PathOf(o.Path)
		if report.LeftOut = append(report.LeftOut, o); o.Reason == repo.ReasonIgnored {
			report.Ignored = append(report.Ignored, o.Path)
		}
	}
	return report
}

// add adds what became of one skill.
func (r *importReport) add(from importer.Source, result importer.Result, remarks importRemarks) {
	c := result.Candidate
	row := imported{
		Path: from.PathOf(c.Path), Outcome: result.Outcome, Name: c.Name, Plugin: c.Plugins.First(), OtherPlugins: c.Plugins.Others(),
		ExcludedBy: c.ExcludedBy, PassedOver: c.PassedOver,
		Revision: int32(result.Receipt.Revision), RestoreWaits: result.Receipt.RestoreWaits,
		Warnings: remarks.warnings, Findings: remarks.findings, NotServed: remarks.notServed,
	}
	if c.OwnName != c.Name {
		row.OwnName = c.OwnName
	}
	if result.Outcome == duplicate {
		row.DuplicateOf = from.PathOf(c.DuplicateOf)
	}
	if result.Err != nil {
		row.Error = result.Err.Error()
	}
	r.Skills = append(r.Skills, row)
	r.Counts[row.Outcome]++
}

// failure returns the error with which the command ends if any skill could not be imported.
func (r *importReport) failure() error {
	faults, code := r.Counts[refused]+r.Counts[failed], exitRefused
	if faults == 0 {
		return nil
	}
	if r.Counts[failed] > 0 {
		code = exitFailed
	}
	return exitf(code, "%d of %s could not be imported", faults, counted(len(r.Skills), "skill"))
}

func (m *importRun) show(report *importReport) {
	hidden := false // Whether a warning was only counted.
	for _, s := range report.Skills {
		detail := skill.Ref{Name: s.Name, Number: int(s.Revision)}.String()
		if s.OwnName != "" {
			detail += ", renamed from " + s.OwnName
		}
		if s.RestoreWaits {
			detail += "; the return to it waits for review"
		}
		if s.NotServed != "" {
			detail += "; not served: " + s.NotServed
		}
		switch {
		case s.Outcome == skipped:
			continue
		case s.ExcludedBy != "":
			detail = "matches " + s.ExcludedBy
		case s.PassedOver != "":
			detail = s.PassedOver
		case s.Error != "":
			detail = s.Error
		case s.DuplicateOf != "":
			detail = "a copy of " + s.DuplicateOf
		case len(s.Warnings) > 0 && !m.verbose:
			// The report's own lines already say that a skill is pending, and what was carried.
			news := slices.DeleteFunc(slices.Clone(s.Warnings), func(w *pb.Warning) bool {
				return w.Code == skill.CodePendingReview || w.Code == repo.CodeFilesCarried
			})
			if len(news) > 0 {
				detail += " (" + counted(len(news), "warning") + ")"
			}
			s.Warnings = slices.DeleteFunc(slices.Clone(s.Warnings), func(w *pb.Warning) bool { return !importer.MustBeShown(w.Code) })
			hidden = hidden || slices.ContainsFunc(news, func(w *pb.Warning) bool { return !importer.MustBeShown(w.Code) })
		}
		m.linef("%-10s %s: %s", s.Outcome, s.Path, detail)
		for _, line := range remarks(s.Warnings, s.Findings) {
			m.linef("  %s", line)
		}
	}
	for _, f := range report.OutsideFiles {
		m.linef("%s", f)
	}
	for _, o := range report.LeftOut {
		m.linef("left out   %s: %s", o.Path, o.Reason)
	}
	for _, name := range report.Kept {
		m.linef("kept       %s: it is now excluded or has another name; deprecate it if you do not want it", name)
	}
	for _, name := range report.Deprecated {
		m.linef("deprecated %s: this import no longer has it", name)
	}
	for _, name := range report.Waiting {
		m.linef("pending    %s: this import no longer has it, and its removal waits for review", name)
	}
	for _, name := range report.Withdrawn {
		m.linef("withdrawn  %s: this import no longer has it, so it has left the review queue", name)
	}
	for _, warning := range report.Warnings {
		m.linef("warning: %s", warning)
	}
	if hidden {
		m.notef("To see every warning, add --verbose.")
	}
	var totals []string
	for _, outcome := range outcomes {
		if n := report.Counts[outcome]; n > 0 {
			totals = append(totals, fmt.Sprintf("%d %s", n, outcome))
		}
	}
	if m.prune {
		totals = append(totals, fmt.Sprintf("%d deprecated", len(report.Deprecated)))
	}
	if n := len(report.Waiting); n > 0 {
		totals = append(totals, counted(n, "removal")+" waiting")
	}
	if m.linef("%s: %s.", counted(len(report.Skills), "skill"), strings.Join(totals, ", ")); report.DryRun {
		m.linef("This was a dry run; nothing changed.")
	}
}

package cli

import (
	"fmt"
	"slices"
	"strings"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/ingest"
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
	failed    = "failed"
	skipped   = "skipped" // The import stopped before its turn.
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
	Path        string        `json:"path"`
	Outcome     string        `json:"outcome"`
	Name        string        `json:"name,omitempty"`
	OwnName     string        `json:"ownName,omitempty"` // Only if it is not Name.
	Plugin      string        `json:"plugin,omitempty"`
	ExcludedBy  string        `json:"excludedBy,omitempty"`
	Revision    int32         `json:"revision,omitempty"`
	DuplicateOf string        `json:"duplicateOf,omitempty"`
	Error       string        `json:"error,omitempty"`
	Warnings    []*pb.Warning `json:"warnings,omitempty"`
	Findings    []*pb.Finding `json:"findings,omitempty"`
	// RestoreWaits is set if what is pending is the return to an earlier revision.
	RestoreWaits bool `json:"restoreWaits,omitempty"`
	// NotServed says why agents do not get these files, although nothing waits for review.
	NotServed string `json:"notServed,omitempty"`
}

func (m *importer) show(report *importReport) {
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
		case s.Error != "":
			detail = s.Error
		case s.DuplicateOf != "":
			detail = "a copy of " + s.DuplicateOf
		case len(s.Warnings) > 0 && !m.verbose:
			detail += " (" + counted(len(s.Warnings), "warning") + ")"
			// These are too grave to be only counted.
			s.Warnings = slices.DeleteFunc(slices.Clone(s.Warnings), func(w *pb.Warning) bool {
				return w.Code != ingest.CodeLFSPointer && !skill.ChangesWhatIsServed(w.Code)
			})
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
		m.linef("kept       %s: the source still has it, excluded or under another name; deprecate it if it is not wanted", name)
	}
	for _, name := range report.Deprecated {
		m.linef("deprecated %s: no longer in the source", name)
	}
	for _, name := range report.Waiting {
		m.linef("pending    %s: no longer in the source; its removal waits for review", name)
	}
	for _, name := range report.Withdrawn {
		m.linef("withdrawn  %s: no longer in the source, so it has left the review queue", name)
	}
	for _, warning := range report.Warnings {
		m.linef("warning: %s", warning)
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

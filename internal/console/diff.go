package console

import (
	"errors"
	"fmt"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/registry/trial"
	"github.com/skillreg/skillreg/internal/skill"
)

type fileDiff struct {
	catalog.FileDiff
	Added, Removed int
	Lines          []diffLine
	Cut            bool
}

type diffLine struct {
	// Kind is "hunk", "added", "removed" or "same".
	Kind string
	// Old and New are the line's number on each side that has it.
	Old, New int
	Text     string
	// Spans, unless empty, are the text in parts, of which the changed ones are marked.
	Spans []span
}

// diffView is what a revision changed.
type diffView struct {
	*skillView
	// Before is the revision that it is compared with, if any.
	Before  *skill.Revision
	Changes []fileDiff
	// Between are the revisions between the two, and Unlisted counts the numbers there that are not shown.
	Between  []*skill.Revision
	Unlisted int
	Trial    *trial.Report
	// Afterwards says what agents would get if the revision were approved.
	// Obstacle says why the user cannot do that. Only a maintainer is told either.
	Afterwards, Obstacle string
	// WouldBeCurrent is true if that approval would also make it the current revision.
	WouldBeCurrent bool
	// Reviewable is true if the page has a form for the user's verdict.
	Reviewable bool
}

// diffPage shows what a revision changed, and is where a pending one is reviewed.
func (c *console) diffPage(r *request) error {
	v, err := c.openSkill(r, "diff")
	if err != nil {
		return err
	}
	page := diffView{skillView: v}
	if v.Withheld != "" {
		return r.render("diff", v.title("Changes"), page)
	}
	ref := skill.Ref{Name: v.Skill.Name, Number: v.Revision.Number}
	var diff catalog.Diff
	from, err := wholeNumber("from", r.Query("from"))
	if err == nil {
		diff, err = c.Catalog.Diff(r.ctx, r.caller, v.Skill.Namespace, skill.Ref{Number: from}, ref)
	}
	if err != nil && r.Query("from") != "" {
		if err = r.mistaken("from", err); err == nil {
			diff, err = c.Catalog.Diff(r.ctx, r.caller, v.Skill.Namespace, skill.Ref{}, ref)
		}
	}
	if err == nil && v.Revision.Status == skill.Pending && v.Namespace.Role.Covers(skill.Proposer) {
		page.Trial, err = c.Trials.TrySkill(r.ctx, r.caller, trial.Request{Namespace: v.Skill.Namespace, Ref: ref})
	}
	if err != nil {
		return err
	}
	if err := c.previewApproval(r, &page); err != nil {
		return err
	}
	page.Reviewable = page.Afterwards != "" ||
		v.Revision.Waits() && v.Revision.ReviewableBy(r.User.Principal) && v.Namespace.Role.Covers(skill.Maintainer)
	if page.Before, page.Changes, page.Between = diff.Before, parsePatches(diff.Files), diff.Between; diff.From != 0 {
		page.Unlisted = max(0, max(diff.To-diff.From, diff.From-diff.To)-1-len(diff.Between))
	}
	return r.render("diff", v.title("Changes"), page)
}

// previewApproval finds out what would come of approving a revision that has not been released.
func (c *console) previewApproval(r *request, page *diffView) error {
	if page.Revision.Status.Released() || !page.Namespace.Role.Covers(skill.Maintainer) {
		return nil
	}
	ref := skill.Ref{Name: page.Skill.Name, Number: page.Revision.Number}
	preview, err := c.Reviews.PreviewApproval(r.ctx, r.caller, skilltx.Target{Namespace: page.Skill.Namespace, Ref: ref})
	if refusal, ok := errors.AsType[*fault.Error](err); ok && refusal.RetryAfter == 0 {
		if !page.Revision.Waits() { // The review form explains what a pending one lacks.
			page.Obstacle = fault.WithoutCommand(refusal.Message, refusal)
		}
		return nil
	} else if err != nil {
		return err
	}
	page.WouldBeCurrent = preview.Skill.DefaultNumber == ref.Number
	page.Afterwards, err = r.wouldServe(preview)
	return err
}

func parsePatches(files []catalog.FileDiff) (changes []fileDiff) {
	room, marker := maxShownLines, wordMarker{room: maxMarkedBytes}
	for _, file := range files {
		change := parsePatch(file, room)
		marker.mark(change.Lines)
		changes, room = append(changes, change), room-len(change.Lines)
	}
	return changes
}

// parsePatch counts all of a patch's lines, and keeps the first limit.
func parsePatch(file catalog.FileDiff, limit int) fileDiff {
	d := fileDiff{FileDiff: file}
	_, hunks, found := strings.Cut(file.Patch, "\n@@ ")
	if !found {
		return d
	}
	before, after := 0, 0
	for text := range strings.Lines("@@ " + hunks) {
		line := diffLine{Text: visible(strings.TrimRight(text[1:], "\r\n"))}
		switch text[0] {
		case '+':
			line.Kind, line.New = "added", after
			after++
			d.Added++
		case '-':
			line.Kind, line.Old = "removed", before
			before++
			d.Removed++
		case ' ':
			line.Kind, line.Old, line.New = "same", before, after
			before++
			after++
		default: // A hunk's header, or the note of a missing last line end.
			line.Kind, line.Text = "hunk", strings.TrimSpace(text)
			if ranges := strings.Fields(text); text[0] == '@' && len(ranges) > 2 {
				_, _ = fmt.Sscanf(ranges[1], "-%d", &before) // The registry wrote these.
				_, _ = fmt.Sscanf(ranges[2], "+%d", &after)
			}
		}
		if d.Cut = len(d.Lines) == limit; !d.Cut {
			d.Lines = append(d.Lines, line)
		}
	}
	return d
}

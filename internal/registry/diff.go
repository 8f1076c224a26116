package registry

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/skillreg/skillreg/internal/access"
	"github.com/skillreg/skillreg/internal/budget"
	"github.com/skillreg/skillreg/internal/scan"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

const (
	// maxDiffBytes bounds how much text of both revisions one diff compares.
	maxDiffBytes = 3 << 20
)

// Diff is what changed between two revisions of a skill.
type Diff struct {
	// From is 0 when there is nothing earlier to compare with.
	From, To int
	Files    []FileDiff
}

// FileDiff is what changed in one file.
type FileDiff struct {
	Path string
	// Change is "added", "removed" or "modified".
	Change string
	// Patch is a unified diff. Note says what it cannot show.
	Patch string
	Note  string
}

// Diff compares the author's files of two revisions. An unpinned to is the
// default revision. An unpinned from is what to would replace: the default if
// to has not been released, and otherwise the revision before it.
func (r *Registry) Diff(ctx context.Context, c access.Caller, namespace string, from, to skill.Ref) (Diff, error) {
	v, err := r.access.Authenticate(ctx, c)
	if err != nil {
		return Diff{}, err
	}
	after, err := r.servableRevision(ctx, v, Selector{Namespace: namespace, Ref: to, Inspect: true}, false)
	if err != nil {
		return Diff{}, err
	}
	if from.Name = to.Name; !from.Pinned() {
		from.Number = after.Skill.DefaultNumber
		if after.Revision.Status.Released() {
			if from.Number, err = r.store.NewestRevision(ctx, after.Skill.ID, after.Revision.Number, skill.Available, skill.Yanked); err != nil {
				return Diff{}, err
			}
		}
	}
	diff := Diff{To: after.Revision.Number}
	var before store.Match
	if from.Pinned() {
		if before, err = r.servableRevision(ctx, v, Selector{Namespace: after.Skill.Namespace, Ref: from, Inspect: true}, false); err != nil {
			return Diff{}, err
		}
		diff.From = before.Revision.Number
	}
	if err := budget.HoldReply(ctx, v.ShareKey, min(maxDiffBytes, comparedBytes(before.Manifest, after.Manifest))); err != nil {
		return Diff{}, err
	}
	diff.Files, err = r.diffFiles(ctx, [2]store.Match{before, after})
	return diff, err
}

// comparedBytes returns the most that a diff of two revisions can be made from.
func comparedBytes(before, after skill.Manifest) (size int) {
	for _, f := range slices.Concat(before.Files, after.Files) {
		size += len(f.Path) + f.Size
	}
	return size
}

func (r *Registry) diffFiles(ctx context.Context, sides [2]store.Match) ([]FileDiff, error) {
	versions := map[string][2]skill.FileInfo{}
	for side, m := range sides {
		for _, f := range m.Manifest.Files {
			pair := versions[f.Path]
			pair[side] = f
			versions[f.Path] = pair
		}
	}
	// The instructions go first, so that they are never left out for want of room.
	paths := slices.DeleteFunc(slices.Sorted(maps.Keys(versions)), func(p string) bool { return p == skill.InstructionsFile })
	var diffs []FileDiff
	room := maxDiffBytes
	for _, path := range slices.Insert(paths, 0, skill.InstructionsFile) {
		old, now := versions[path][0], versions[path][1]
		if old == now {
			continue
		}
		d := FileDiff{Path: path, Change: "modified"}
		if old.Path == "" {
			d.Change = "added"
		} else if now.Path == "" {
			d.Change = "removed"
		}
		var notes []string
		if now.Path != "" && old.Executable != now.Executable {
			notes = append(notes, map[bool]string{true: "now executable", false: "no longer executable"}[now.Executable])
		}
		switch {
		case old.Blob == now.Blob:
		case max(old.Size, now.Size) > scan.MaxReviewedBytes || old.Size+now.Size > room:
			notes = append(notes, "too large to compare; read the file itself")
		default:
			patch, note, isText, err := r.patch(ctx, sides, path, versions[path])
			if err != nil {
				return nil, err
			}
			if d.Patch = patch; isText {
				room -= old.Size + now.Size
			}
			if note != "" {
				notes = append(notes, note)
			}
		}
		d.Note = strings.Join(notes, "; ")
		diffs = append(diffs, d)
	}
	return diffs, nil
}

// patch compares one file's two sides, and notes what the patch does not show. A
// side that is not text counts as empty, so that text which replaces it still shows.
func (r *Registry) patch(ctx context.Context, sides [2]store.Match, path string, files [2]skill.FileInfo) (patch, note string, isText bool, err error) {
	var texts [2]string
	for side, f := range files {
		if f.Path != "" {
			content, err := r.blob(ctx, sides[side], f)
			if err != nil {
				return "", "", false, err
			}
			texts[side], note, isText = scan.ReviewText(skill.File{Path: path, Content: content, Executable: f.Executable})
		}
	}
	if !isText {
		return "", "not text", false, nil
	}
	if texts[0] == texts[1] && files[0].Path == files[1].Path {
		note = cmp.Or(note, "only bytes that do not show as text have changed")
	}
	return udiff.Unified("a/"+path, "b/"+path, texts[0], texts[1]), note, true, nil
}

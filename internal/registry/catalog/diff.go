package catalog

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	udiff "github.com/aymanbagabas/go-udiff"

	"github.com/skillreg/skillreg/internal/platform/budget"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/scan"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

const (
	// maxDiffBytes bounds how much text of both revisions one diff compares.
	maxDiffBytes = 3 << 20
	// maxBetween is how many of the revisions between two are named.
	maxBetween = 50
)

// Diff is what changed between two revisions of a skill.
type Diff struct {
	// From is 0 when there is nothing earlier to compare with.
	From, To int
	Files    []FileDiff
	// Before is the revision numbered From, if two stored revisions were compared.
	Before *skill.Revision
	// Between are those of the revisions numbered between the two that the caller
	// may see, newest first, up to a limit.
	Between []*skill.Revision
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
// to has not been released or a request waits under it, and
// otherwise the revision before it.
func (sv *Service) Diff(ctx context.Context, c access.Caller, namespace string, from, to skill.Ref) (Diff, error) {
	v, err := sv.access.Authenticate(ctx, c)
	if err != nil {
		return Diff{}, err
	}
	if err := v.RefuseSetToken(); err != nil { // A diff tells of the revisions before and between.
		return Diff{}, err
	}
	after, err := sv.servableRevision(ctx, v, Selector{Namespace: namespace, Ref: to, Inspect: true}, false)
	if err != nil {
		return Diff{}, err
	}
	if from.Name = to.Name; !from.Pinned() {
		from.Number = after.Skill.DefaultNumber
		if err := AttachRequest(ctx, &sv.store.Queries, v, after.Skill, after.Revision); err != nil {
			return Diff{}, err
		}
		if after.Revision.Status.Released() && (after.Revision.Request == nil || after.Revision.Number == from.Number) {
			from.Number, err = sv.store.NewestRevision(ctx, after.Skill.ID, after.Revision.Number, skill.Available, skill.Yanked)
			if err != nil {
				return Diff{}, err
			}
		}
	}
	diff := Diff{To: after.Revision.Number}
	var before store.Match
	if from.Pinned() {
		before, err = sv.servableRevision(ctx, v, Selector{Namespace: after.Skill.Namespace, Ref: from, Inspect: true}, false)
		if err != nil {
			return Diff{}, err
		}
		diff.From, diff.Before = before.Revision.Number, before.Revision
		if diff.Between, err = sv.between(ctx, v, after.Skill, min(diff.From, diff.To), max(diff.From, diff.To)); err != nil {
			return Diff{}, err
		}
	}
	if err := budget.HoldReply(ctx, v.ShareKey, min(maxDiffBytes, comparedBytes(before.Manifest, after.Manifest))); err != nil {
		return Diff{}, err
	}
	diff.Files, err = diffFiles([2]side{sv.storedSide(ctx, before), sv.storedSide(ctx, after)})
	return diff, err
}

func (sv *Service) between(ctx context.Context, v *access.Viewer, s *skill.Skill, low, high int) ([]*skill.Revision, error) {
	if high-low < 2 {
		return nil, nil
	}
	revisions, err := sv.store.Revisions(ctx, s.ID, high, min(high-low-1, maxBetween))
	return slices.DeleteFunc(revisions, func(rev *skill.Revision) bool { return rev.Number <= low || !v.SeesRevision(s, rev) }), err
}

// DiffUpload compares a package that is not stored, whose files are in blobs by hash, with a
// revision of its skill. It returns nil if the viewer may not read that revision.
func (sv *Service) DiffUpload(
	ctx context.Context, v *access.Viewer, namespace string, from skill.Ref, upload skill.Manifest, blobs map[string][]byte,
) (*Diff, error) {
	before, err := sv.servableRevision(ctx, v, Selector{Namespace: namespace, Ref: from, Inspect: true}, false)
	if errors.Is(err, fault.ErrPrecondition) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	after := side{upload, func(f skill.FileInfo) ([]byte, error) { return blobs[f.SHA256], nil }}
	files, err := diffFiles([2]side{sv.storedSide(ctx, before), after})
	return &Diff{From: from.Number, Files: files}, err
}

// side is one of the two packages that a diff compares.
type side struct {
	manifest skill.Manifest
	read     func(skill.FileInfo) ([]byte, error)
}

func (sv *Service) storedSide(ctx context.Context, m store.Match) side {
	return side{m.Manifest, func(f skill.FileInfo) ([]byte, error) { return sv.blob(ctx, m, f) }}
}

// comparedBytes returns the most that a diff of two revisions can be made from.
func comparedBytes(before, after skill.Manifest) (size int) {
	for _, f := range slices.Concat(before.Files, after.Files) {
		size += len(f.Path) + f.Size
	}
	return size
}

func diffFiles(sides [2]side) ([]FileDiff, error) {
	versions := map[string][2]skill.FileInfo{}
	for side, m := range sides {
		for _, f := range m.manifest.Files {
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
			patch, note, isText, err := compareFile(sides, path, versions[path])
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

// compareFile compares one file's two sides, and notes what the patch does not show. A
// side that is not text counts as empty, so that text which replaces it still shows.
func compareFile(sides [2]side, path string, files [2]skill.FileInfo) (patch, note string, isText bool, err error) {
	var texts [2]string
	for side, f := range files {
		if f.Path != "" {
			content, err := sides[side].read(f)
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

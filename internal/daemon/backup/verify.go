package backup

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

const verifyBatch = 1000

// Damage is one thing that is not as it was stored.
type Damage struct {
	// Ref is "namespace/name", with a revision's number or a tag after "@".
	Ref     string
	Problem string
}

// Verify rehashes every file and archive of every revision, deleted ones
// included, and calls report for each fault. It returns how many revisions it
// checked, and is safe beside live writes.
func Verify(ctx context.Context, db *store.Store, report func(Damage)) (revisions int, err error) {
	for after := int64(0); ; {
		keys, err := db.RevisionKeys(ctx, after, verifyBatch)
		if err != nil {
			return revisions, err
		}
		for _, key := range keys {
			var problems []string
			err := db.InSnapshot(ctx, func(q *store.Queries) (err error) {
				problems, err = check(ctx, q, key.ID)
				return err
			})
			switch {
			case errors.Is(err, store.ErrNoRow): // Purged.
				continue
			case errors.Is(err, fault.ErrUnavailable), ctx.Err() != nil:
				return revisions, errors.Join(err, ctx.Err())
			case err != nil:
				problems = append(problems, fmt.Sprintf("cannot be read: %v", err))
			}
			revisions++
			for _, problem := range problems {
				report(Damage{Ref: fmt.Sprintf("%s/%s@%d", key.Namespace, key.Name, key.Number), Problem: problem})
			}
		}
		if len(keys) < verifyBatch {
			break
		}
		after = keys[len(keys)-1].ID
	}
	dangling, err := db.DanglingRefs(ctx)
	for _, ref := range dangling {
		report(Damage{Ref: ref, Problem: "points at no revision"})
	}
	return revisions, err
}

func check(ctx context.Context, q *store.Queries, id int64) (problems []string, err error) {
	m, err := q.WholeRevision(ctx, id)
	if err != nil {
		return nil, err
	}
	actual, err := q.Rehash(ctx, id)
	if err != nil {
		return nil, err
	}
	sound := func(what string, blob skill.Blob) bool {
		found, stored := actual[blob.SHA256]
		if !stored {
			problems = append(problems, what+" is missing")
		} else if found != blob {
			problems = append(problems, what+" does not match its hash")
		}
		return found == blob
	}
	if m.Manifest.Digest() != m.Revision.Digest {
		problems = append(problems, "the list of files does not match the digest")
	}
	for _, f := range m.Manifest.Files {
		if sound(fmt.Sprintf("file %q", f.Path), f.Blob) && f.Path == skill.InstructionsFile {
			source, err := q.Blob(ctx, f.SHA256)
			if err != nil {
				return problems, err
			}
			if !derivesFrom(m, source) {
				problems = append(problems, "the stored instructions or description differ from SKILL.md")
			}
		}
	}
	if portable := m.Manifest.Portable; portable != nil {
		sound("the portable SKILL.md", portable.Blob)
	}
	for i, archive := range slices.Compact(m.Revision.Archives[:]) {
		sound([]string{"the archive", "the portable archive"}[i], archive)
	}
	for _, name := range slices.Sorted(maps.Keys(m.Revision.NamedCopies)) {
		if named := m.Revision.NamedCopies[name]; name != m.Skill.Name && named.Portable != nil {
			sound(fmt.Sprintf("the portable SKILL.md for the name %q", name), named.Portable.Blob)
			sound(fmt.Sprintf("the portable archive for the name %q", name), named.Archive)
		}
	}
	return problems, nil
}

// derivesFrom checks what a load serves, which has no hash of its own, by
// reading SKILL.md again.
func derivesFrom(m store.Match, source []byte) bool {
	size := int64(len(source))
	pkg, err := ingest.FromFiles([]skill.File{{Path: skill.InstructionsFile, Content: source}}, ingest.Options{
		Name: m.Skill.Name, Limits: ingest.Limits{TotalBytes: size, FileBytes: size, SkillMDBytes: size},
	})
	// Earlier releases kept the quotes or > around a description that they repaired.
	repaired := slices.ContainsFunc(m.Revision.Warnings, func(w skill.Warning) bool { return w.Code == "yaml-repaired" })
	return err == nil && pkg.Instructions == m.Instructions && (repaired || pkg.Description == m.Revision.Description())
}

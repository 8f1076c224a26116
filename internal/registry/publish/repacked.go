package publish

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/skill"
)

// An import knows a changed skill by its digest. But a digest also changes when the same
// folder is packed with other carried files, after an upgrade or a change of settings. This
// file keeps such a package from undoing a recall, a rejection, a deletion or a rollback.

// repackedFinding returns the finding that holds an import which may only repack what the last
// one brought, if agents do not get that. It returns nil for any other publish.
func (p *publication) repackedFinding(ctx context.Context) (*skill.Finding, error) {
	digest := cmp.Or(p.Name.ImportDigest, p.proposedAgain)
	if p.req.ImportSource == "" || digest == "" || p.req.Staged {
		return nil, nil
	}
	found, err := p.Store.RevisionsWithDigest(ctx, p.NS.ID, p.Name.Name, digest)
	if err != nil {
		return nil, err
	}
	repacks := p.req.Resurveyed && p.req.ImportSource == p.Name.ImportSource
	withheld := "an earlier revision, which was deleted or turned down"
	if len(found) > 0 {
		last := found[0]
		state := p.whyWithheld(last)
		if state == "" {
			return nil, nil
		}
		withheld = fmt.Sprintf("revision %d, which is %s", last.Number, state)
		repacks = repacks || last.Origin.Commit != "" && last.Origin.Commit == p.req.Origin.Commit && last.Origin.Path == p.req.Origin.Path
		repacks = repacks || p.req.RenamedFrom != "" && last.NamelessDigest == p.prepared.revision.NamelessDigest
		if !repacks {
			repacks, err = p.differsOnlyInWhatItCarries(ctx, last)
		}
	}
	if err != nil || !repacks {
		return nil, err
	}
	return &skill.Finding{
		Rule: skill.RepackedRule, Severity: skill.Medium, File: skill.InstructionsFile,
		Message: "apart from its name or the files that it carries, this may be the same as " + withheld,
		Fix:     "have a maintainer waive this if agents should get the skill, or else reject it",
	}, nil
}

// whyWithheld says why agents do not get a revision. It returns "" if they do, or if nobody
// has decided against it.
func (p *publication) whyWithheld(rev *skill.Revision) string {
	switch {
	case rev.PurgedAt != nil:
		return skill.Purged
	case p.Skill == nil || rev.SkillID != p.Skill.ID || rev.DeletedAt != nil:
		return "deleted"
	case rev.Status == skill.Pending, rev.Digest == p.proposedAgain:
		if rev.HasFinding(skill.RepackedRule) {
			return "held for the same reason"
		}
		return ""
	case rev.Status != skill.Available:
		return string(rev.Status)
	case rev.Staged || rev.Number == p.Skill.DefaultNumber:
		return ""
	}
	return "no longer current"
}

// differsOnlyInWhatItCarries reports whether the package carries other files than a revision
// does, and has the same files of its own but for the paths that they mention.
func (p *publication) differsOnlyInWhatItCarries(ctx context.Context, rev *skill.Revision) (bool, error) {
	stored, err := p.Store.RevisionByID(ctx, rev.ID, false)
	if err != nil {
		return false, err
	}
	oldOwn, oldCarried := splitCarried(stored.Manifest.Files)
	own, carried := splitCarried(p.prepared.content.Manifest.Files)
	samePath := func(a, b skill.FileInfo) bool { return a.Path == b.Path }
	if slices.EqualFunc(oldCarried, carried, samePath) || !slices.EqualFunc(oldOwn, own, samePath) {
		return false, nil
	}
	for i, f := range own {
		if f.SHA256 == oldOwn[i].SHA256 {
			continue
		}
		old, err := p.Store.Blob(ctx, oldOwn[i].SHA256)
		if err != nil || !slices.Equal(wordsButPaths(old), wordsButPaths(p.prepared.blobs[f.SHA256])) {
			return false, err
		}
	}
	return true, nil
}

func splitCarried(files []skill.FileInfo) (own, carried []skill.FileInfo) {
	for _, f := range files {
		if ingest.IsCarried(f.Path) {
			carried = append(carried, f)
		} else {
			own = append(own, f)
		}
	}
	return own, carried
}

func wordsButPaths(content []byte) []string {
	return slices.DeleteFunc(strings.Fields(string(content)), func(word string) bool { return strings.Contains(word, "/") })
}

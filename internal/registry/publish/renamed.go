package publish

import (
	"context"
	"fmt"
	"slices"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/skill"
)

// This file has the steps of a publish whose package has another name than its skill. Either
// a maintainer has renamed the skill and its import has yet to, or its source has and the registry has yet to.

// importRenamed ends a publish whose package must be prepared again under its skill's present name.
type importRenamed struct {
	pkg  *skill.Package
	name string
}

func (e *importRenamed) Error() string { return "the skill is now called " + e.name }

// checkName refuses a publish to a former name, unless it is from the import that has always brought the skill by that name.
func (p *publication) checkName(ctx context.Context) error {
	renamed, err := p.RenamedSkill(ctx)
	if err != nil || renamed == nil {
		return err
	}
	if renamed.NamespaceID == p.NS.ID && p.req.ImportSource != "" && p.req.importName == "" {
		follows, err := p.Store.ImportedAs(ctx, renamed.Address(), p.req.ImportSource, p.Name.Name)
		if err != nil {
			return err
		}
		if follows {
			return &importRenamed{p.prepared.pkg, renamed.Name}
		}
	}
	return p.ErrRenamed(renamed)
}

// renamesTo returns the name that the publish's source wants the skill to have, until it has it.
func (p *publication) renamesTo() string {
	if name := p.prepared.pkg.Name; name != p.Name.Name {
		return name
	}
	return ""
}

// followSource gives the skill the name that its source now has for it. Where that needs review, the
// rename goes into the queue with the files instead. It also withdraws what waits under another name.
func (p *publication) followSource(ctx context.Context) error {
	if p.tracksSource() {
		p.Name.ImportName = p.req.importName
	}
	name := p.renamesTo()
	for _, rev := range p.waiting {
		if rev.ImportSource != "" && rev.ImportSource == p.req.ImportSource && rev.RenamesTo != name && p.Name.ImportDigest == rev.Digest {
			// The same files must be proposed again, under the name that they have now.
			p.Name.ImportDigest, p.proposedAgain = "", rev.Digest
			if err := p.SupersedeImported(ctx, p.waiting, rev.ImportSource, ""); err != nil {
				return err
			}
		}
	}
	p.waiting = slices.DeleteFunc(p.waiting, skilltx.IsSuperseded)
	switch {
	case name == "":
		return nil
	case p.Skill == nil:
		return fault.Errorf(fault.ErrPrecondition,
			"this looks like the skill %q under a new name, but that skill has just gone; sync again", p.Name.Name)
	case p.needsReview:
		return nil
	}
	p.renamed = true
	return p.TakeSourcesName(ctx, name)
}

// askToRename puts a rename in the queue if it came with no new revision to carry it.
func (p *publication) askToRename(ctx context.Context) error {
	name := p.renamesTo()
	// A revision with no ID was turned down and has been erased, so this rename was too.
	if name == "" || p.restore != nil || p.Revision.RenamesTo == name || p.Revision.ID == 0 || p.Skill.Default == nil {
		return nil
	}
	p.restore = p.request(skill.Rename)
	p.Warn(skill.CodePendingReview, fmt.Sprintf("the rename to %q waits for a maintainer's review", name))
	return p.Ask(ctx, p.Skill.Default, *p.restore)
}

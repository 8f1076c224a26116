package publish

import (
	"context"
	"errors"
	"fmt"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// This file has the rules for a publish that finds a skill from elsewhere under its name.

// Owner is a git source. It owns the names that it brings.
type Owner struct {
	ID   int64
	Name string
}

// NameTaken is the reason of the error that refuses a publish because its name belongs to another skill.
const NameTaken = "NAME_TAKEN"

// holder returns the revision whose place a publish would take: the default or,
// without one, the latest that is waiting. It is nil if the name is free.
func (p *publication) holder(ctx context.Context) (*skill.Revision, error) {
	switch {
	case p.Skill == nil:
		return nil, nil
	case p.Skill.Default != nil:
		return p.Skill.Default, nil
	case len(p.waiting) > 0:
		return p.waiting[len(p.waiting)-1], nil
	case p.Skill.Proposed(): // All that was proposed has been turned down or superseded.
		return nil, nil
	}
	withdrawn, err := p.Store.NewestRevision(ctx, p.Skill.ID, p.Name.LastNumber+1, skill.Available, skill.Yanked, skill.Quarantined)
	if err != nil || withdrawn == 0 {
		return nil, err
	}
	return p.Store.RevisionNumbered(ctx, p.NS.ID, p.Name.Name, withdrawn)
}

// ownerName returns the name of the git source that owns the name, or "".
func (p *publication) ownerName(ctx context.Context) (string, error) {
	if p.Name.OwnerID == 0 {
		return "", nil
	}
	name, err := p.Store.SourceName(ctx, p.Name.OwnerID)
	if errors.Is(err, store.ErrNoRow) {
		return "", nil
	}
	return name, err
}

// claimName makes a git source the owner of the name, or refuses its publish. It
// may have a free name, and one that an earlier import of the same folder brought.
func (p *publication) claimName(ctx context.Context) error {
	if p.req.Owner == nil || p.Name.OwnerID == p.req.Owner.ID {
		return nil
	}
	holder, err := p.holder(ctx)
	if err != nil {
		return err
	}
	owner, err := p.ownerName(ctx)
	if err != nil {
		return err
	}
	if holder == nil && !p.hadReleased || holder != nil && owner == "" && holder.Origin.SameFolder(p.req.Origin) {
		p.Name.OwnerID = p.req.Owner.ID
		return nil
	}
	belongs := "a skill that has no revision"
	if owner != "" && (holder == nil || holder.Source != owner) {
		belongs = fmt.Sprintf("source %q", owner)
	} else if holder != nil {
		belongs = holder.Provenance()
	}
	return fault.Errorf(fault.ErrExists, "the name %q belongs to %s; to keep both, run: skillctl source edit %s -n %s --rename %q",
		p.Name.Name, belongs, p.req.Owner.Name, p.NS.Name, p.req.Origin.Path+"="+p.req.Owner.Name+"-"+p.Name.Name).Because(NameTaken)
}

// checkReplacement warns of a publish that replaces a skill from elsewhere, or
// refuses it if its caller asked for that.
func (p *publication) checkReplacement(ctx context.Context) error {
	holder, err := p.holder(ctx)
	incoming := p.incoming()
	if err != nil || holder == nil || holder.Digest == incoming.Digest || !p.SeesRevision(p.Skill, holder) {
		return err
	}
	// Without origins an update cannot be told from a namesake, so NoReplace refuses both.
	same := holder.SameOrigin(incoming)
	if p.req.NoReplace && (!same || !incoming.Imported()) {
		return fault.Errorf(fault.ErrExists, "%s came from %s, and %s would replace it; publish this under another name",
			skill.Ref{Name: p.Name.Name, Number: holder.Number}, holder.Provenance(), incoming.Provenance()).Because(NameTaken)
	}
	if same {
		return nil
	}
	warning := skill.ReplacesWarning(p.Name.Name, holder, incoming)
	owner, err := p.ownerName(ctx)
	if owner != "" && p.req.Owner == nil {
		warning.Message += fmt.Sprintf("; source %q owns the name, so its next change to the skill will replace this in turn", owner)
	}
	p.Warnings = append(p.Warnings, warning)
	return err
}

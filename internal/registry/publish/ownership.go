package publish

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// This file has the rules for a publish that finds a skill from elsewhere under its name.

// Owner is a git source. It owns the names that it brings, until it drops them.
type Owner struct {
	ID   int64
	Name string
	// ChosenBy are the principals who chose which files it brings.
	ChosenBy []string
}

// NameTaken is the reason of the error that refuses a publish because its name belongs to another skill.
const NameTaken = "NAME_TAKEN"

// ErrHeld matches the refusal of a name that another source still holds.
var ErrHeld = errors.New("another source holds the name")

type heldError struct{ error }

func (e heldError) Unwrap() []error { return []error{e.error, ErrHeld} }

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

// claimName makes a git source the owner of the name, or refuses its publish. It may have a free
// name, one that an earlier import of the same folder brought, and one that another source has let go.
func (p *publication) claimName(ctx context.Context) error {
	if p.req.Owner == nil {
		return nil
	}
	if p.Name.OwnerID != p.req.Owner.ID {
		if err := p.takeName(ctx); err != nil {
			return err
		}
	}
	p.Name.OwnerID, p.Name.Released = p.req.Owner.ID, false
	return nil
}

// takeName is [publication.claimName] for a name that the source does not own.
func (p *publication) takeName(ctx context.Context) error {
	holder, err := p.holder(ctx)
	if err != nil {
		return err
	}
	owner, err := p.ownerName(ctx)
	if err != nil {
		return err
	}
	held, hadOwner := owner != "" && !p.Name.Released, p.Name.OwnerID != 0
	switch {
	case holder == nil && !p.hadReleased:
	case held:
		belongs := fmt.Sprintf("source %q", owner)
		if holder != nil && holder.Source == owner {
			belongs = holder.Provenance()
		}
		return heldError{p.errNameTaken(belongs + ", until that source drops the skill or is deleted")}
	case holder == nil && !hadOwner:
		return p.errNameTaken("a skill that has no revision")
	case holder == nil, holder.Origin.SameFolder(p.req.Origin):
	// What a person has published over a source's skill is theirs, and does not pass with the name.
	case !hadOwner || holder.Source == "" && holder.Digest != p.prepared.revision.Digest:
		return p.errNameTaken(holder.Provenance() + " until that skill is deleted")
	}
	if !hadOwner {
		return nil
	}
	p.passed = &passing{from: owner, reason: "the skill was deleted or turned down"}
	switch {
	case owner == "":
		p.passed.reason = "its owner was deleted"
		if holder != nil {
			p.passed.from = holder.Source
		}
	case !held:
		p.passed.reason = "its owner has dropped it"
	}
	return p.withdrawFormerOwners(ctx)
}

// withdrawFormerOwners takes out of the review queue what the name's earlier sources left there.
func (p *publication) withdrawFormerOwners(ctx context.Context) error {
	for _, rev := range p.waiting {
		if rev.Source == "" || skilltx.IsSuperseded(rev) {
			continue
		}
		if rev.Digest == p.Name.ImportDigest {
			p.Name.ImportDigest = "" // Should the new owner have those files, it must propose them itself.
		}
		if err := p.SupersedeImported(ctx, p.waiting, rev.ImportSource, ""); err != nil {
			return err
		}
	}
	p.waiting = slices.DeleteFunc(p.waiting, skilltx.IsSuperseded)
	return nil
}

// passing describes how a name came from another source. from is empty if that source's name is no longer known.
type passing struct{ from, reason string }

// announcePassing tells the audit log and the sync's report if the name has passed from another source.
func (p *publication) announcePassing() {
	if p.passed == nil {
		return
	}
	from := "another source"
	if p.passed.from != "" {
		from = fmt.Sprintf("source %q", p.passed.from)
	}
	p.Record("skill.transfer", 0, "from", p.passed.from, "to", p.req.Owner.Name, "reason", p.passed.reason)
	p.Warn(skill.CodeNamePassed, fmt.Sprintf("the name has passed to this source from %s, because %s", from, p.passed.reason))
}

func (p *publication) errNameTaken(belongs string) error {
	rename := p.req.Origin.Path + "=" + p.req.Owner.Name + "-" + p.Name.Name
	return fault.Errorf(fault.ErrExists, "the name %q belongs to %s; to keep both, add %q to the source's renames",
		p.Name.Name, belongs, rename).
		WithCommand("skillctl source edit %s -n %s --rename %q", p.req.Owner.Name, p.NS.Name, rename).Because(NameTaken)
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
	if owner != "" && !p.Name.Released && p.req.Owner == nil {
		warning.Message += fmt.Sprintf("; source %q owns the name, so its next change to the skill will replace this in turn", owner)
	}
	p.Warnings = append(p.Warnings, warning)
	return err
}

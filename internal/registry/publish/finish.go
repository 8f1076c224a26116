package publish

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/scan"
	"github.com/skillreg/skillreg/internal/skill"
)

// finishReleased makes an available revision the default, and applies the tags
// and settings that came with the publish.
func (p *publication) finishReleased(ctx context.Context) error {
	p.EndProposal(p.Principal)
	if !p.req.Staged && p.Skill.DefaultNumber != p.Revision.Number {
		move := p.MoveDefault
		if p.restored = !p.created; p.restored {
			move = p.RollBackTo
		}
		if err := move(ctx, p.Revision.Number); err != nil {
			return err
		}
		p.Skill.Default = p.Revision
		if err := p.SupersedeOvertaken(ctx, p.waiting); err != nil {
			return err
		}
	}
	for _, tag := range p.req.Tags {
		if err := p.SetTag(tag, p.Revision); err != nil {
			return err
		}
	}
	if err := p.ApplyEdit(ctx, p.req.Edit); err != nil {
		return err
	}
	if !p.req.Staged && !p.Skill.TargetState.Served() {
		p.Warn(skill.CodeNotServed, fmt.Sprintf("the skill's state is %s, so agents cannot find or load it", p.Skill.TargetState))
	}
	return nil
}

// finishUnreleased ends a publish that must not change what readers get: it
// waits for review, or its files are those of a revision that is not available.
func (p *publication) finishUnreleased(ctx context.Context, isNew bool) error {
	rev := p.Revision
	if !rev.Status.Released() && (isNew || p.Skill.Proposed()) && p.created && !slices.Contains(p.Skill.Proposers, p.Principal) {
		p.Skill.Proposers = append(p.Skill.Proposers, p.Principal)
	}
	unapplied := p.req.Edit
	if isNew {
		// Changing the state needs no review, because it puts no new text in front of agents.
		if err := p.ApplyEdit(ctx, skilltx.Edit{State: p.req.Edit.State}); err != nil {
			return err
		}
		unapplied.State = nil
	}
	switch unmet := scan.Unmet(p.NS, rev); {
	case rev.Status == skill.Pending && len(unmet) > 0:
		p.Warn(skill.CodePendingReview, fmt.Sprintf("revision %d is not served until it passes %s, or a maintainer waives that",
			rev.Number, strings.Join(unmet, ", ")))
	case rev.Status == skill.Pending:
		p.Warn(skill.CodePendingReview, fmt.Sprintf("revision %d waits for a maintainer's review", rev.Number))
	case rev.Status != skill.Available:
		p.Warn(skill.CodeNotServed, fmt.Sprintf(
			"these files are revision %d, which is %s; publishing them again does not change that", rev.Number, rev.Status))
	case p.tracksSource() && (p.Skill.DefaultNumber != rev.Number || p.Removed()):
		if err := p.askToRestore(ctx, rev); err != nil {
			return err
		}
	case p.Skill.DefaultNumber != rev.Number:
		p.Warn(skill.CodeNotDefault, fmt.Sprintf("these files are revision %d; a publisher can make it current by rolling back",
			rev.Number))
	}
	if len(unapplied.Labels) == 0 || rev.Status == skill.Pending && maps.Equal(rev.Labels, unapplied.Labels) {
		unapplied.Labels = nil
	}
	if len(p.req.Tags) > 0 || !reflect.ValueOf(unapplied).IsZero() {
		p.Warn("settings-not-applied",
			"the labels, tags and other settings sent with this revision were not applied; set them once it is available")
	}
	return nil
}

package sets

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/affected"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// The causes of a version. Each is also an action of the audit log, after "set.".
const (
	causePut      = "put"
	causeAdd      = "add"
	causeRemove   = "remove"
	causeEdit     = "edit" // It both adds and removes.
	causePromote  = "promote"
	causeRollback = "rollback"
	causeFollow   = "follow"
)

const maxWarnings = 100

// Target names the set that a write is for.
type Target struct {
	Namespace, Name string
	// ETag, if set, must be the set's present one, or [Absent].
	ETag string
	// Message is kept with the version.
	Message string
	// ValidateOnly reports what would change, and stores nothing.
	ValidateOnly bool
	// Plan, if set, comes from an earlier dry run. The write is refused if it would now change the
	// members in any other way, as it can without a change to the set when skills have changed.
	Plan string
}

// Absent is the ETag of a set that does not exist.
const Absent = "none"

// Outcome is what a write did.
type Outcome struct {
	// Set describes the set after the write, without its list of members.
	Set *Set
	// Created is false if there was no need for a new version, or if it waits.
	Created bool
	// Proposal is set if the change waits for a second person. Its own list of changes is empty.
	Proposal *Proposal
	Changes  []Change
	Warnings []skill.Warning
	// From is the scope of the version that a promotion or a rollback copies.
	From string
	// Rule is the one that the set then has. It is nil if it draws on a namespace that the caller may not read.
	Rule *Rule
}

// Plan returns a fingerprint of the outcome's changes, for [Target.Plan].
func (o Outcome) Plan() string {
	var summary bytes.Buffer
	for _, c := range o.Changes {
		fmt.Fprintf(&summary, "%q\n", c.Name)
		if c.To != nil {
			fmt.Fprintf(&summary, "%#v\n", c.To.Pin)
		}
	}
	return skill.HashBytes(summary.Bytes())
}

var errOtherPlan = fault.Errorf(fault.ErrStale, "the set or its skills have changed since the preview, "+
	"so this would now do something else; nothing was changed").Because("PLAN_CHANGED")

// plan is what a set is to become.
type plan struct {
	Version
	members []Member
	rule    *Rule
	follow  bool
	// faults are reported as warnings.
	faults []error
	// lost are those of the faults that keep a set from following: see [faults].
	lost []error
	// undoes is set for a rollback to the version that was served before, which never waits.
	undoes bool
	// approval is set if the plan is a proposal that the caller approves.
	approval *Decision
	// gaps are the siblings that its members lack.
	gaps affected.Gaps
}

func (p plan) role() skill.Role {
	if p.approval != nil {
		return skill.Maintainer
	}
	return skill.Publisher
}

// draft is a set as a write finds it. set and rule are nil if there is none.
type draft struct {
	opened
	rule    *Rule
	members []Member
}

var errOvertaken = fault.Errorf(fault.ErrStale, "the set keeps being changed by others; try again").Because("STALE_ETAG")

// write plans a change with no lock held, and commits it if the set is still as it
// was. Otherwise it plans again.
func (sv *Service) write(ctx context.Context, c access.Caller, t Target, decide func(draft) (plan, error)) (outcome Outcome, err error) {
	for range 5 {
		if outcome, err = sv.attempt(ctx, c, t, decide); !errors.Is(err, errOvertaken) {
			break
		}
		c = c.Counted()
	}
	return outcome, err
}

func etagOf(set *skill.Set) string {
	if set == nil {
		return Absent
	}
	return set.ETag()
}

func (sv *Service) readDraft(ctx context.Context, c access.Caller, t Target) (d draft, err error) {
	if d.Viewer, d.ns, err = sv.config.Access.Authorize(ctx, c, t.Namespace, skill.Publisher); err != nil {
		return d, err
	}
	if err := skill.CheckPortable("set", t.Name); err != nil {
		return d, err
	}
	d.set = d.Set(d.ns, t.Name)
	if err := fault.CheckText("message", t.Message, fault.MaxLongText); err != nil {
		return d, err
	}
	if err := fault.CheckETag(t.ETag, etagOf(d.set), "set", t.Name); err != nil || d.set == nil {
		return d, err
	}
	d.version = d.set.At(d.set.Version)
	if d.members, err = sv.membersOf(ctx, d.opened); err == nil {
		d.rule, err = sv.ruleOf(ctx, d.version)
	}
	return d, err
}

func (sv *Service) attempt(ctx context.Context, c access.Caller, t Target, decide func(draft) (plan, error)) (Outcome, error) {
	d, err := sv.readDraft(ctx, c, t)
	if err != nil {
		return Outcome{}, err
	}
	p, err := decide(d)
	if err != nil {
		return Outcome{}, err
	}
	if err := fault.CheckCount("members", len(p.members), maxMembers); err != nil {
		return Outcome{}, err
	}
	if p.approval == nil {
		p.Author, p.Message = d.Principal, t.Message
	}
	changes, rule := compare(d.members, p.members), p.rule.encode()
	if d.rule != nil && bytes.Equal(rule, d.rule.encode()) {
		rule = nil
	}
	if err := d.checkVisible(d.Viewer, p, changes); err != nil {
		// A following set may only be behind, and about to make the same change itself.
		if d.follows() && sv.catchUp(ctx, d.Viewer, d.set) {
			return Outcome{}, errOvertaken
		}
		return Outcome{}, err
	}
	p.gaps = sv.gaps(ctx, d, p, changes)
	outcome := Outcome{
		Set: &Set{Set: d.set, Namespace: d.ns.Name}, Created: len(changes) > 0 || rule != nil,
		Changes: compare(readable(d.Viewer, d.members), readable(d.Viewer, p.members)), Warnings: d.warnings(p), From: p.Copied,
	}
	if p.rule.seenBy(d.Viewer) {
		outcome.Rule = p.rule
	}
	slips, err := sv.likelySlips(ctx, d, t.Name, p, outcome.Changes)
	if err != nil {
		return Outcome{}, err
	}
	outcome.Warnings = append(slips, outcome.Warnings...)
	if t.Plan != "" && t.Plan != outcome.Plan() {
		return Outcome{}, errOtherPlan
	}
	switch {
	case !outcome.Created && p.follow == d.set.Follow && p.approval == nil: // There is nothing to do.
	case t.ValidateOnly:
		if err := sv.foresee(ctx, d, p, &outcome); err != nil {
			return Outcome{}, err
		}
	default:
		x, err := sv.inTx(ctx, c.Counted(), t, p.role(), func(x *tx) error { return x.commit(ctx, d, p, rule, changes) })
		if err != nil {
			return Outcome{}, err
		}
		outcome.Set.Set, outcome.Proposal, outcome.Created = x.set, x.proposal, outcome.Created && x.proposal == nil
		outcome.Warnings = append(outcome.Warnings, x.warnings...)
	}
	if set := outcome.Set; set.Set == nil {
		set.Set = &skill.Set{Name: t.Name, Follow: p.follow}
	} else if set.Shown, err = sv.version(ctx, set.At(set.Version)); err != nil {
		return Outcome{}, err
	}
	return outcome, nil
}

func (p plan) save(
	ctx context.Context, q *store.Queries, ns *skill.Namespace, name string, newVersion bool, rule json.RawMessage, changes []Change,
) (*skill.Set, error) {
	var (
		ended   []string
		begun   []store.Pin
		holders []int64
	)
	for _, change := range changes {
		if change.From != nil {
			ended = append(ended, change.From.Name)
		}
		if change.To != nil {
			begun, holders = append(begun, change.To.Pin), append(holders, change.To.NamespaceID)
		}
	}
	set, err := q.SaveSet(ctx, ns.ID, name, p.follow, newVersion, slices.Compact(slices.Sorted(slices.Values(holders))))
	if err != nil || !newVersion {
		return set, err
	}
	p.Number = set.Version
	return set, q.InsertVersion(ctx, set.ID, p.Version, rule, ended, begun)
}

func (d draft) warnings(p plan) (warnings []skill.Warning) {
	if d.set != nil && d.set.Follow && !p.follow {
		warnings = append(warnings, skill.Warning{
			Code: skill.CodeStoppedFollowing, Message: "with this change, the set no longer follows its rule",
		})
	}
	if p.rule.seenBy(d.Viewer) {
		for _, cause := range p.faults {
			warnings = append(warnings, skill.Warning{Code: "chose-nothing", Message: cause.Error()})
		}
	}
	warnings = append(warnings, withdrawnAmong(readable(d.Viewer, p.members))...)
	return append(firstWarnings(warnings), p.gaps.Warnings()...)
}

// withdrawnAmong warns of each member that is left out or yanked.
func withdrawnAmong(members []Member) (warnings []skill.Warning) {
	warn := func(code, format string, args ...any) {
		warnings = append(warnings, skill.Warning{Code: code, Message: fmt.Sprintf(format, args...)})
	}
	for _, m := range members {
		if ref := (skill.Ref{Name: m.Name, Number: m.Number}); m.LeftOut != "" {
			warn(skill.CodeNotServed, "%s is %s, so the set leaves it out", ref, m.LeftOut)
		} else if m.Yanked {
			warn("yanked", "%s has been yanked, and the set serves it", ref)
		}
	}
	return warnings
}

func firstWarnings(warnings []skill.Warning) []skill.Warning {
	if len(warnings) <= maxWarnings {
		return warnings
	}
	more := skill.Warning{Code: "more-warnings", Message: "there are more warnings; show the set to see each member's status"}
	return append(slices.Clone(warnings[:maxWarnings]), more)
}

// Put gives a set the members that a rule means, and makes the set if need be. A nil
// rule is the set's own, which brings it up to date; then a nil follow changes nothing.
func (sv *Service) Put(ctx context.Context, c access.Caller, t Target, rule *Rule, follow *bool) (Outcome, error) {
	return sv.write(ctx, c, t, func(d draft) (p plan, err error) {
		if rule == nil {
			return sv.refreshed(ctx, d, t, causePut, follow)
		}
		p = plan{Version: Version{Cause: causePut}, rule: new(*rule), follow: follow != nil && *follow}
		if rule.empty() {
			return p, fault.Errorf(fault.ErrInvalid, "a set needs members: give refs, labels, sources or plugins, or ask for all")
		}
		sc, err := d.Scope(d.ns.Name)
		if err != nil {
			return p, err
		}
		if err := p.rule.tidy(); err != nil {
			return p, err
		}
		if p.rule.Among = sc.IDs; p.rule.All {
			p.rule.Passed = passedOver(d.ns, sc.IDs)
		}
		var f faults
		if p.members, f, err = sv.choose(ctx, d.Viewer, d.ns, p.rule, d.members); err != nil {
			return p, err
		}
		if len(f.refs) > 0 {
			return p, f.refs[0]
		}
		p.faults = f.selectors
		return p, d.checkChosen(p, f)
	})
}

// checkChosen keeps a mistyped label from emptying production. A new set that follows may fill up later.
func (d draft) checkChosen(p plan, f faults) error {
	if len(f.selectors) == 0 || p.follow && len(d.members) == 0 {
		return nil
	}
	if !p.rule.seenBy(d.Viewer) {
		return fault.Errorf(fault.ErrPrecondition, "a part of the set's rule matches no active skill, so nothing was changed")
	}
	return fault.Errorf(fault.ErrPrecondition, "%v, so nothing was changed", f.selectors[0])
}

func (sv *Service) refreshed(ctx context.Context, d draft, t Target, cause string, follow *bool) (p plan, err error) {
	if d.set == nil {
		return p, skill.ErrNoSet(t.Namespace, t.Name)
	}
	if p = (plan{Version: Version{Cause: cause}, rule: d.rule, follow: d.set.Follow}); follow != nil {
		p.follow = *follow
	}
	more := d.Reachable(d.ns)
	if cause == causeFollow {
		more = d.rule.includedSince(d.Viewer, d.ns)
	}
	wider := d.rule.widened(d.Viewer, d.ns, more)
	members, f, err := sv.choose(ctx, d.Viewer, d.ns, wider, d.members)
	p.members, p.faults, p.lost = members, slices.Concat(f.refs, f.selectors), slices.Concat(f.plugins, f.refs)
	if cause != causeFollow || len(compare(d.members, members)) > 0 { // A namespace that brings nothing yet is not worth a version.
		p.rule = wider
	}
	if err == nil && cause != causeFollow { // A following set may become empty by itself.
		err = d.checkChosen(p, f)
	}
	if err != nil {
		return p, err
	}
	ch, err := sv.newChoice(ctx, d.Viewer, d.ns, p.rule, nil)
	if err == nil {
		p.rule, err = ch.respelt(p.rule)
	}
	return p, err
}

// Promote gives a set the members and the rule of another's version, such as "staging"
// or "staging@3", and makes it if need be. The set then does not follow its rule.
// If only names any skills, it promotes those and changes nothing else.
func (sv *Service) Promote(ctx context.Context, c access.Caller, t Target, from string, only []string) (Outcome, error) {
	if len(only) > 0 {
		return sv.promoteOnly(ctx, c, t, from, only)
	}
	return sv.write(ctx, c, t, func(draft) (plan, error) { return sv.copyOf(ctx, c, t, causePromote, from) })
}

// Rollback makes a new version that copies an earlier one: the one numbered or, given 0,
// the one before the current. After a rollback, that is the one before what it restored.
func (sv *Service) Rollback(ctx context.Context, c access.Caller, t Target, number int) (Outcome, error) {
	return sv.write(ctx, c, t, func(d draft) (plan, error) {
		if d.set == nil {
			return plan{}, skill.ErrNoSet(t.Namespace, t.Name)
		}
		current, err := sv.version(ctx, d.version)
		if err != nil {
			return plan{}, err
		}
		to := cmp.Or(number, cmp.Or(current.Restores, current.Number)-1)
		if number == 0 && to < d.set.First {
			return plan{}, fault.Errorf(fault.ErrPrecondition, "set %q has no earlier version to roll back to", t.Name)
		}
		p, err := sv.copyOf(ctx, c, t, causeRollback, skill.Ref{Name: t.Name, Number: to}.String())
		// After a rollback, the version before the current one is the one that was rolled back.
		p.undoes = to == current.Number-1 && current.Restores == 0
		return p, err
	})
}

func (sv *Service) copyOf(ctx context.Context, c access.Caller, t Target, cause, ref string) (p plan, err error) {
	o, err := sv.open(ctx, c.Counted(), t.Namespace, ref)
	if err != nil {
		return p, err
	}
	source, members, err := sv.describe(ctx, o)
	if err != nil {
		return p, err
	}
	p = plan{Version: Version{Cause: cause, Copied: source.shownScope().String()}, members: members}
	if source.Name == t.Name {
		p.Restores = cmp.Or(source.Shown.Restores, source.Shown.Number)
	}
	p.rule, err = sv.ruleOf(ctx, o.version)
	return p, err
}

// Delete removes a set with all its versions. It needs a maintainer who may read all of its
// members or, if the set is protected, an admin.
func (sv *Service) Delete(ctx context.Context, c access.Caller, t Target) error {
	_, err := sv.configure(ctx, c, t, skill.Maintainer, func(x *tx) error {
		if x.set.Protected && !x.IsAdmin() {
			return ErrProtected
		}
		if err := x.deleteSet(ctx); err != nil {
			return err
		}
		err := x.dropProposal(ctx, "the set is deleted")
		x.set = nil
		return err
	})
	return err
}

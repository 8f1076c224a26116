package access

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// Each namespace keeps its own settings, and the snapshot lays the policy over them. So use cases
// see only the settings in force, and relaxing the policy gives each namespace back what it had.
// The exception is that a namespace which the policy makes private stays private.

// How many changes a [PolicyOutcome] lists, and how many namespaces one of its warnings names.
const maxPolicyChanges, maxWarnedNamespaces = 1000, 20

// PolicyEdit is a change to the policy. A nil field changes nothing.
type PolicyEdit struct {
	RequireReview, RecordAccess, NoPublic      *bool
	HoldRules, AllowedLicenses, RequiredChecks *[]string
}

// PolicyOutcome is a new policy, and what it does to the namespaces.
type PolicyOutcome struct {
	Policy skill.Policy
	// Changed is false if the policy was already so.
	Changed bool
	// Changes has the first of the ChangeCount changes, in order of namespace.
	Changes     []SettingChange
	ChangeCount int
	Warnings    []skill.Warning
}

// SettingChange is a change to a setting in force. Setting is named as in the audit log.
type SettingChange struct{ Namespace, Setting, From, To string }

// GetPolicy returns the policy to anyone who has a role.
func (a *Service) GetPolicy(ctx context.Context, c Caller) (skill.Policy, error) {
	v, err := a.Authenticate(ctx, c)
	if err == nil {
		err = v.requireAnyRole()
	}
	if err != nil {
		return skill.Policy{}, err
	}
	return v.policy, nil
}

// SetPolicy changes the policy. A dry run gives the same outcome, with the ETag that the policy still has.
func (a *Service) SetPolicy(ctx context.Context, c Caller, etag string, edit PolicyEdit, dryRun bool) (o PolicyOutcome, err error) {
	err = a.change(ctx, c, (*Viewer).requireAdmin, func(v *Viewer, q *store.Queries) (_ []skill.AuditEvent, err error) {
		if fault.CheckETag(etag, v.policy.ETag(), "", "") != nil {
			return nil, fault.Errorf(fault.ErrStale, "the policy has changed since it was read; read it again").Because("STALE_ETAG")
		}
		o = PolicyOutcome{}
		if o.Policy, err = edit.applyTo(v.policy); err != nil {
			return nil, err
		}
		details := skill.ChangedDetails(policyDetails(v.policy), policyDetails(o.Policy))
		if o.Changed = len(details) > 0; !o.Changed {
			return nil, nil
		}
		events, unrecorded := v.previewPolicy(&o)
		if dryRun {
			return nil, nil
		}
		if o.Policy, err = q.SavePolicy(ctx, o.Policy); err != nil {
			return nil, err
		}
		touched := make([]int64, len(events))
		for i, e := range events {
			touched[i] = e.NamespaceID
		}
		if err := q.TouchNamespaces(ctx, touched, o.Policy.NoPublic); err != nil {
			return nil, err
		}
		if len(unrecorded) > 0 {
			err = q.EraseHoldingsOf(ctx, unrecorded...)
		}
		return append(events, v.AuditEvent("policy.update", nil, details...)), err
	})
	return o, err
}

func (e PolicyEdit) applyTo(p skill.Policy) (_ skill.Policy, err error) {
	set(&p.RequireReview, e.RequireReview)
	set(&p.RecordAccess, e.RecordAccess)
	set(&p.NoPublic, e.NoPublic)
	if e.HoldRules != nil {
		if p.HoldRules, err = parseHoldRules(*e.HoldRules); err != nil {
			return p, fault.InField("hold", err)
		}
		p.HoldRules = slices.DeleteFunc(p.HoldRules, func(rule string) bool { return rule == skill.HoldNothing })
	}
	return p, parseRequirements(&p.AllowedLicenses, e.AllowedLicenses, &p.RequiredChecks, e.RequiredChecks)
}

func policyDetails(p skill.Policy) []string {
	return []string{
		"requireReview", strconv.FormatBool(p.RequireReview), "recordAccess", strconv.FormatBool(p.RecordAccess),
		"noPublic", strconv.FormatBool(p.NoPublic), "holdRules", strings.Join(p.HoldRules, " "),
		"allowedLicenses", strings.Join(p.AllowedLicenses, ", "), "requiredChecks", strings.Join(p.RequiredChecks, " "),
	}
}

// previewPolicy fills in what an outcome's policy changes. It returns an event for each namespace
// that changes, and the IDs of those that stop recording access.
func (v *Viewer) previewPolicy(o *PolicyOutcome) (events []skill.AuditEvent, unrecorded []int64) {
	var closed, erased, unlicensed []string
	for _, now := range v.namespaces {
		next := o.Policy.Over(v.own[now.ID])
		before, after := v.namespaceDetails(now), v.namespaceDetails(next)
		changed := skill.ChangedDetails(before, after)
		if len(changed) == 0 {
			continue
		}
		events = append(events, v.AuditEvent("namespace.update", now, append(changed, "cause", "policy")...))
		for i := 0; i < len(after); i += 2 {
			if before[i+1] == after[i+1] {
				continue
			}
			if o.ChangeCount++; o.ChangeCount <= maxPolicyChanges {
				o.Changes = append(o.Changes, SettingChange{now.Name, after[i], before[i+1], after[i+1]})
			}
		}
		if now.Public && !next.Public {
			closed = append(closed, now.Name)
		}
		if now.RecordAccess && !next.RecordAccess {
			erased, unrecorded = append(erased, now.Name), append(unrecorded, now.ID)
		}
		if slices.Contains(next.AllowedLicenses, skill.AllowNothing) {
			unlicensed = append(unlicensed, now.Name)
		}
	}
	o.warn("becomes-private", closed, "callers without a role lose these namespaces, which stay private if the policy is relaxed")
	o.warn("erases-record", erased, "the record of who has loaded or installed skills is erased in these namespaces")
	o.warn("no-license-allowed", unlicensed, "these namespaces allow none of the policy's licences, so every new revision there is held")
	if was, p := v.policy, o.Policy; len(lacking(was.HoldRules, p.HoldRules))+len(lacking(was.RequiredChecks, p.RequiredChecks)) > 0 ||
		len(p.AllowedLicenses) > 0 && !slices.Equal(was.AllowedLicenses, p.AllowedLicenses) {
		o.Warnings = append(o.Warnings, skill.Warning{
			Code:    "still-served",
			Message: "nothing that is already served is withdrawn; rescan all namespaces to list what breaks the new rules",
		})
	}
	return events, unrecorded
}

func (o *PolicyOutcome) warn(code string, namespaces []string, message string) {
	if len(namespaces) > 0 {
		o.Warnings = append(o.Warnings, skill.Warning{Code: code, Message: message + ": " + text.FirstFew(namespaces, maxWarnedNamespaces)})
	}
}

// lacking returns the items that a list does not have.
func lacking(list, items []string) []string {
	return slices.DeleteFunc(slices.Clone(items), func(item string) bool { return slices.Contains(list, item) })
}

// checkPolicy refuses an edit that asks for less than the policy. was and now are the namespace's
// own settings before and after it, and was is nil for a new one.
//
// A list that is given is the namespace's own, to which the policy's is added. So it need not
// repeat the policy's, and is refused only if it can mean nothing but taking from that.
func checkPolicy(p skill.Policy, was, now *skill.Namespace, edit NamespaceEdit) error {
	refuse := func(field, format string, args ...any) error {
		return fault.InField(field, fault.Errorf(fault.ErrPrecondition,
			"the registry's policy %s; a namespace can only be stricter; see the policy", fmt.Sprintf(format, args...)).
			WithCommand("skillctl policy show").Because("POLICY"))
	}
	isNew := was == nil
	if isNew {
		was = &skill.Namespace{}
	}
	turnsOff := func(given *bool) bool { return !isNew && given != nil && !*given }
	clearsNothing := func(given *[]string, own []string) bool { return !isNew && given != nil && len(*given)+len(own) == 0 }
	drops := func(required, before, after []string) bool {
		return slices.ContainsFunc(lacking(after, before), func(item string) bool { return slices.Contains(required, item) })
	}
	holdsNothing := edit.HoldRules != nil && slices.Contains(*edit.HoldRules, skill.HoldNothing)
	switch {
	case p.NoPublic && now.Public:
		return refuse("public", "allows no public namespace")
	case p.RequireReview && turnsOff(edit.RequireReview):
		return refuse("requireReview", "requires review")
	case p.RecordAccess && turnsOff(edit.RecordAccess):
		return refuse("recordAccess", "requires the record of access")
	case len(p.HoldRules) > 0 && (holdsNothing || drops(p.HoldRules, was.HoldRules, now.HoldRules)):
		return refuse("hold", "holds revisions for %s", strings.Join(p.HoldRules, ", "))
	case len(p.RequiredChecks) > 0 &&
		(clearsNothing(edit.RequiredChecks, was.RequiredChecks) || drops(p.RequiredChecks, was.RequiredChecks, now.RequiredChecks)):
		return refuse("checks", "requires the checks %s", strings.Join(p.RequiredChecks, ", "))
	case len(p.AllowedLicenses) > 0 && (clearsNothing(edit.AllowedLicenses, was.AllowedLicenses) ||
		len(lacking(p.AllowedLicenses, lacking(was.AllowedLicenses, now.AllowedLicenses))) > 0):
		return refuse("licenses", "allows only the licences %s", strings.Join(p.AllowedLicenses, ", "))
	}
	return nil
}

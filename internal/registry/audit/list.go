package audit

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// Filter narrows the audit log. A zero field narrows nothing.
type Filter = store.AuditFilter

// List lists changes newest first: those of a namespace or, for "-",
// of all that the caller audits. For one who audits them all, "-" has the registry's own too.
func (sv *Service) List(
	ctx context.Context, c access.Caller, namespace string, filter Filter, pageReq page.Request,
) (none page.Listing[skill.AuditEvent], err error) {
	v, err := sv.access.Authenticate(ctx, c)
	if err != nil {
		return none, err
	}
	ids, err := v.NamespacesWith(namespace, skill.Auditor)
	if err != nil {
		return none, err
	}
	if err := fault.CheckText("principal", filter.Principal, fault.MaxLongText); err != nil {
		return none, err
	}
	if err := fault.CheckText("action", filter.Action, fault.MaxShortText); err != nil {
		return none, err
	}
	if v.HasEverywhere(skill.Auditor) && namespace == skill.AllNamespaces {
		ids = nil
	}
	if err := readSubject(&filter); err != nil {
		return none, fault.InField("skill", err)
	}
	if filter.OtherNames, err = sv.otherNames(ctx, v, filter); err != nil {
		return none, err
	}
	return page.List[skill.AuditEvent]{
		Identity: []any{"audit", namespace, filter.Principal, filter.Action, filter.Skill, filter.Namespace, filter.Revision},
		Fetch: func(after page.Cursor, limit int) ([]skill.AuditEvent, error) {
			events, err := sv.store.AuditEvents(ctx, ids, filter, after.ID, limit)
			for _, e := range events {
				v.HideUnreadableIncludes(e.Details)
			}
			return events, err
		},
		Key: func(e skill.AuditEvent) page.Cursor { return page.Cursor{ID: e.Position} },
	}.Page(sv.pages, pageReq)
}

// otherNames returns all the names that a filter's skill has had, so that its history follows a rename.
func (sv *Service) otherNames(ctx context.Context, v *access.Viewer, filter Filter) (names []skill.FormerName, err error) {
	audited, unknown := v.NamespacesWith(cmp.Or(filter.Namespace, skill.AllNamespaces), skill.Auditor)
	if filter.Skill == "" || unknown != nil {
		return nil, nil //nolint:nilerr // The log outlives a namespace, so its name is still a good filter.
	}
	skills, err := sv.store.SkillsEverCalled(ctx, audited, filter.Skill)
	for _, s := range skills {
		if s.FormerNames != nil {
			names = append(append(names, s.FormerNames...), skill.FormerName{Address: s.Address()})
		}
	}
	return names, err
}

// readSubject takes a filter's skill as the log writes one: [namespace/]name[@number].
func readSubject(filter *Filter) (err error) {
	name, number, pinned := strings.Cut(strings.TrimSpace(filter.Skill), "@")
	if namespace, rest, found := strings.Cut(name, "/"); found {
		filter.Namespace, name = skill.Tidy(namespace), rest
	}
	if filter.Skill = skill.Tidy(name); !pinned {
		return nil
	}
	revision, err := strconv.ParseUint(number, 10, 31)
	if err != nil || revision == 0 {
		return fault.Errorf(fault.ErrInvalid, "%.40q is not a revision's number; the audit log cannot be filtered by a tag", number)
	}
	filter.Revision = int(revision)
	return nil
}

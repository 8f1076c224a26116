package access

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// AuditFilter narrows the audit log. A zero field narrows nothing.
type AuditFilter = store.AuditFilter

// AuditEvent describes something that the viewer did in a namespace or, if ns is
// nil, to the registry as a whole. details alternate keys and values.
func (v *Viewer) AuditEvent(action string, ns *skill.Namespace, details ...string) skill.AuditEvent {
	e := skill.AuditEvent{Principal: v.Principal, PrincipalName: v.name, Action: action, Details: map[string]string{}}
	if v.token != nil {
		e.TokenID = v.token.ID
	}
	if ns != nil {
		e.NamespaceID, e.Namespace = ns.ID, ns.Name
	}
	for i := 0; i < len(details); i += 2 {
		e.Details[details[i]] = details[i+1]
	}
	return e
}

// ListAuditEvents lists changes newest first: those of a namespace or, for "-",
// of all that the caller maintains. An admin's "-" has the registry's own too.
func (a *Service) ListAuditEvents(ctx context.Context, c Caller, namespace string, filter AuditFilter, pageReq page.Request) (page.Listing[skill.AuditEvent], error) {
	v, err := a.Authenticate(ctx, c)
	if err != nil {
		return page.Listing[skill.AuditEvent]{}, err
	}
	ids, err := v.NamespacesWith(namespace, skill.Maintainer)
	err = cmp.Or(err, fault.CheckText("principal", filter.Principal, fault.MaxLongText), fault.CheckText("action", filter.Action, fault.MaxShortText))
	if err != nil {
		return page.Listing[skill.AuditEvent]{}, err
	}
	if v.admin && namespace == skill.AllNamespaces {
		ids = nil
	}
	if err := readSubject(&filter); err != nil {
		return page.Listing[skill.AuditEvent]{}, fault.InField("skill", err)
	}
	return page.List[skill.AuditEvent]{
		Identity: []any{"audit", namespace, filter.Principal, filter.Action, filter.Skill, filter.Namespace, filter.Revision},
		Fetch: func(after page.Cursor, limit int) ([]skill.AuditEvent, error) {
			events, err := a.store.AuditEvents(ctx, ids, filter, after.ID, limit)
			for _, e := range events {
				v.hideUnreadableIncludes(e.Details)
			}
			return events, err
		},
		Key: func(e skill.AuditEvent) page.Cursor { return page.Cursor{ID: e.Position} },
	}.Page(a.pages, pageReq)
}

// readSubject takes a filter's skill as the log writes one: [namespace/]name[@number].
func readSubject(filter *AuditFilter) (err error) {
	name, number, pinned := strings.Cut(strings.TrimSpace(filter.Skill), "@")
	if namespace, rest, found := strings.Cut(name, "/"); found {
		filter.Namespace, name = skill.Tidy(namespace), rest
	}
	if filter.Skill = skill.Tidy(name); !pinned {
		return nil
	}
	revision, err := strconv.ParseUint(number, 10, 31)
	if err != nil || revision == 0 {
		return fault.Errorf(fault.ErrInvalid, "the log knows revisions by number, and %.40q is not one", number)
	}
	filter.Revision = int(revision)
	return nil
}

// hideUnreadableIncludes keeps an event from naming a private namespace that
// someone with more access included. An empty value means that the includes were
// cleared, so it never leaves one in place of a list.
func (v *Viewer) hideUnreadableIncludes(details map[string]string) {
	if names := details[includesDetail]; names != "" && !v.admin {
		readable := slices.DeleteFunc(strings.Fields(names), func(name string) bool { return v.role(v.byName[name]) == "" })
		details[includesDetail] = cmp.Or(strings.Join(readable, " "), "(none that you may read)")
	}
}

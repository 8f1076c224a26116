package access

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/scan"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

const (
	maxIncludes    = 32
	includesDetail = "includes"
	// holdNothing, alone in a list of hold rules, says that no finding holds a revision.
	holdNothing = "none"
)

// Namespace is a namespace as one caller sees it.
type Namespace struct {
	*skill.Namespace
	// Included names those of its includes that the caller may read.
	Included []string
	Role     skill.Roles
}

// NamespaceEdit is a change to a namespace's settings. A nil field changes nothing.
type NamespaceEdit struct {
	Description     *string
	Public          *bool
	RequireReview   *bool
	RecordAccess    *bool
	Includes        *[]string
	HoldRules       *[]string
	AllowedLicenses *[]string
	RequiredChecks  *[]string
	// ConfirmPublic says that the namespace may become public though a source of its has a token.
	ConfirmPublic bool
}

func (v *Viewer) describeNamespace(ns *skill.Namespace) Namespace {
	described := Namespace{Namespace: ns, Role: v.role(ns)}
	for _, id := range ns.Includes {
		if v.Has(id, skill.Reader) {
			described.Included = append(described.Included, v.byID[id].Name)
		}
	}
	return described
}

// GetNamespace describes a namespace. Given a set's scope, it describes the set's
// namespace, with the only role that a set allows.
func (a *Service) GetNamespace(ctx context.Context, c Caller, name string) (Namespace, error) {
	v, err := a.Authenticate(ctx, c)
	if err != nil {
		return Namespace{}, err
	}
	sc, err := v.Scope(name)
	if err != nil {
		return Namespace{}, err
	}
	described := v.describeNamespace(sc.Root)
	if sc.Set.Exists() {
		described.Role = skill.Reader.Roles()
	}
	return described, nil
}

// ListNamespaces lists, in order of name, the namespaces that the caller may read.
func (a *Service) ListNamespaces(ctx context.Context, c Caller, pageReq page.Request) (page.Listing[Namespace], error) {
	v, err := a.Authenticate(ctx, c)
	if err != nil {
		return page.Listing[Namespace]{}, err
	}
	var readable []Namespace
	for _, ns := range v.namespaces {
		if v.Has(ns.ID, skill.Reader) {
			readable = append(readable, v.describeNamespace(ns))
		}
	}
	return page.Sorted("namespaces", readable, func(ns Namespace) string { return ns.Name }).Page(a.pages, pageReq)
}

// CreateNamespace makes a namespace, private unless the edit says otherwise.
func (a *Service) CreateNamespace(ctx context.Context, c Caller, name string, edit NamespaceEdit) (created Namespace, err error) {
	err = a.change(ctx, c, (*Viewer).requireAdmin, func(v *Viewer, q *store.Queries) ([]skill.AuditEvent, error) {
		ns := &skill.Namespace{Name: name, HoldRules: []string{skill.CredentialRule}}
		if err := skill.CheckNamespace(name); err != nil {
			return nil, fault.InField("name", err)
		}
		details, err := v.editNamespace(ns, edit)
		if err != nil {
			return nil, err
		}
		if ns, err = q.InsertNamespace(ctx, ns); errors.Is(err, store.ErrDuplicate) {
			return nil, fault.InField("name", fault.Errorf(fault.ErrExists, "namespace %q already exists", name))
		} else if err != nil {
			return nil, err
		}
		created = v.describeNamespace(ns)
		return []skill.AuditEvent{v.AuditEvent("namespace.create", ns, details...)}, nil
	})
	return created, err
}

// UpdateNamespace changes a namespace's settings.
func (a *Service) UpdateNamespace(ctx context.Context, c Caller, name, etag string, edit NamespaceEdit) (updated Namespace, err error) {
	err = a.change(ctx, c, needsRole(name, skill.Maintainer), func(v *Viewer, q *store.Queries) ([]skill.AuditEvent, error) {
		current := v.byName[name]
		if err := fault.CheckETag(etag, current.ETag(), "namespace", name); err != nil {
			return nil, err
		}
		ns := new(*current)
		details, err := v.editNamespace(ns, edit)
		if updated = v.describeNamespace(current); err != nil || len(details) == 0 {
			return nil, err
		}
		if ns.Public && !current.Public && !edit.ConfirmPublic {
			if err := checkNoPrivateSources(ctx, q, ns); err != nil {
				return nil, err
			}
		}
		if ns, err = q.SaveNamespace(ctx, ns); err != nil {
			return nil, err
		}
		if updated = v.describeNamespace(ns); current.RecordAccess && !ns.RecordAccess {
			err = q.EraseHoldingsOf(ctx, ns.ID)
		}
		return []skill.AuditEvent{v.AuditEvent("namespace.update", ns, details...)}, err
	})
	return updated, err
}

// checkNoPrivateSources asks for confirmation if a source fills the namespace from a private repository.
func checkNoPrivateSources(ctx context.Context, q *store.Queries, ns *skill.Namespace) error {
	const named = 10
	sources, err := q.SourcesWithToken(ctx, ns.ID, named)
	if err != nil || len(sources) == 0 {
		return err
	}
	return fault.Errorf(fault.ErrPrecondition, "namespace %q has sources that read their repositories with a token, such as %s; "+
		"if it is public, people who may not read those could read their skills",
		ns.Name, strings.Join(sources, ", ")).Because(skill.ReasonPublicNamespace)
}

// editNamespace applies an edit, and returns what changed for the audit log.
func (v *Viewer) editNamespace(ns *skill.Namespace, edit NamespaceEdit) ([]string, error) {
	settings := func() []string {
		return []string{
			"description", ns.Description, "public", strconv.FormatBool(ns.Public), "requireReview", strconv.FormatBool(ns.RequireReview),
			includesDetail, v.allIncludes(ns), "holdRules", strings.Join(ns.HoldRules, " "),
			"allowedLicenses", strings.Join(ns.AllowedLicenses, ", "), "recordAccess", strconv.FormatBool(ns.RecordAccess),
			"requiredChecks", strings.Join(ns.RequiredChecks, " "),
		}
	}
	before := settings()
	if edit.Description != nil {
		ns.Description = *edit.Description
	}
	if edit.Public != nil {
		ns.Public = *edit.Public
	}
	if edit.RequireReview != nil {
		ns.RequireReview = *edit.RequireReview
	}
	if edit.RecordAccess != nil {
		ns.RecordAccess = *edit.RecordAccess
	}
	if edit.HoldRules != nil {
		ns.HoldRules = slices.Compact(slices.Sorted(slices.Values(*edit.HoldRules)))
		if len(ns.HoldRules) == 0 {
			ns.HoldRules = []string{holdNothing}
		}
		for _, rule := range ns.HoldRules {
			if !slices.Contains(scan.Rules(), rule) && (rule != holdNothing || len(ns.HoldRules) > 1) {
				return nil, fault.Errorf(fault.ErrInvalid, "hold rule %.40q is not one of %v, nor %q alone",
					rule, scan.Rules(), holdNothing)
			}
		}
	}
	if edit.AllowedLicenses != nil {
		var err error
		if ns.AllowedLicenses, err = scan.ParseLicenses(*edit.AllowedLicenses); err != nil {
			return nil, fault.InField("licenses", err)
		}
	}
	if edit.RequiredChecks != nil {
		var err error
		if ns.RequiredChecks, err = skill.ParseChecks(*edit.RequiredChecks); err != nil {
			return nil, fault.InField("checks", err)
		}
	}
	if edit.Includes != nil {
		if err := v.setIncludes(ns, *edit.Includes); err != nil {
			return nil, fault.InField("includes", err)
		}
	}
	return skill.ChangedDetails(before, settings()), fault.CheckText("description", ns.Description, fault.MaxLongText)
}

// allIncludes names a namespace's includes for the audit log, even those that the viewer may
// not read. Each reader of the log is shown only the ones that they may read.
func (v *Viewer) allIncludes(ns *skill.Namespace) string {
	var names []string
	for _, id := range ns.Includes {
		if included := v.byID[id]; included != nil {
			names = append(names, included.Name)
		}
	}
	return strings.Join(names, " ")
}

// setIncludes replaces the includes that the viewer can see, and keeps the others
// in their places, since the order settles name clashes.
func (v *Viewer) setIncludes(ns *skill.Namespace, names []string) error {
	if err := fault.CheckCount("included namespaces", len(names), maxIncludes); err != nil {
		return err
	}
	var ids []int64
	for _, name := range names {
		if name == ns.Name {
			return fault.Errorf(fault.ErrInvalid, "namespace %q cannot include itself", name)
		}
		included, err := v.Require(name, skill.Reader)
		if err != nil {
			return err
		}
		if !slices.Contains(ids, included.ID) {
			ids = append(ids, included.ID)
		}
	}
	for place, id := range slices.DeleteFunc(slices.Clone(ns.Includes), func(id int64) bool { return v.byID[id] == nil }) {
		if !v.Has(id, skill.Reader) {
			ids = slices.Insert(ids, min(place, len(ids)), id)
		}
	}
	ns.Includes = ids
	return nil
}

// ListOrigins lists, in order of name, the namespaces whose skills the caller
// finds through one: itself, and those that it includes however indirectly.
func (a *Service) ListOrigins(ctx context.Context, c Caller, namespace string, pageReq page.Request) (page.Listing[Namespace], error) {
	v, err := a.Authenticate(ctx, c)
	if err != nil {
		return page.Listing[Namespace]{}, err
	}
	sc, err := v.ScopeOrAll(namespace)
	if err != nil {
		return page.Listing[Namespace]{}, err
	}
	origins := make([]Namespace, len(sc.IDs))
	for i, id := range sc.IDs {
		origins[i] = v.describeNamespace(v.byID[id])
	}
	slices.SortFunc(origins, func(a, b Namespace) int { return strings.Compare(a.Name, b.Name) })
	return page.Sorted("origins of "+namespace, origins, func(ns Namespace) string { return ns.Name }).Page(a.pages, pageReq)
}

// HideUnreadableIncludes keeps an audit event from naming a private namespace that
// someone with more access included. An empty value means that the includes were
// cleared, so it never leaves one in place of a list.
func (v *Viewer) HideUnreadableIncludes(details map[string]string) {
	if names := details[includesDetail]; names != "" && !v.HasEverywhere(skill.Reader) {
		readable := slices.DeleteFunc(strings.Fields(names), func(name string) bool { return !v.role(v.byName[name]).Covers(skill.Reader) })
		details[includesDetail] = cmp.Or(strings.Join(readable, " "), "(none that you may read)")
	}
}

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
)

// Namespace is a namespace as one caller sees it.
type Namespace struct {
	*skill.Namespace
	// Own has the settings that it would have without the policy.
	Own *skill.Namespace
	// Included names those of its includes that the caller may read.
	Included []string
	Role     skill.Roles
	// Warnings are about the change that has just been made, if any.
	Warnings []skill.Warning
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
	RequiredSigners *[]string
	// ConfirmPublic says that the namespace may become public though a source of its has a token.
	ConfirmPublic bool
}

// describeNamespace takes a namespace as it is stored.
func (v *Viewer) describeNamespace(own *skill.Namespace) Namespace {
	ns := v.policy.Over(own)
	described := Namespace{Namespace: ns, Own: own, Role: v.role(ns)}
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
	described := v.describeNamespace(v.own[sc.Root.ID])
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
			readable = append(readable, v.describeNamespace(v.own[ns.ID]))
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
		if err := checkPolicy(v.policy, nil, ns, edit); err != nil {
			return nil, err
		}
		if ns, err = q.InsertNamespace(ctx, ns); errors.Is(err, store.ErrDuplicate) {
			return nil, fault.InField("name", fault.Errorf(fault.ErrExists, "namespace %q already exists", name))
		} else if err != nil {
			return nil, err
		}
		ns.Signers = v.signers
		created = v.describeNamespace(ns)
		return []skill.AuditEvent{v.AuditEvent("namespace.create", ns, details...)}, nil
	})
	return created, err
}

// UpdateNamespace changes a namespace's settings.
func (a *Service) UpdateNamespace(ctx context.Context, c Caller, name, etag string, edit NamespaceEdit) (updated Namespace, err error) {
	err = a.change(ctx, c, needsRole(name, skill.Maintainer), func(v *Viewer, q *store.Queries) ([]skill.AuditEvent, error) {
		current := v.own[v.byName[name].ID]
		if err := fault.CheckETag(etag, current.ETag(), "namespace", name); err != nil {
			return nil, err
		}
		ns := new(*current)
		details, err := v.editNamespace(ns, edit)
		if err == nil {
			err = checkPolicy(v.policy, current, ns, edit)
		}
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
		ns.Signers = current.Signers
		if updated = v.describeNamespace(ns); current.RecordAccess && !updated.RecordAccess {
			err = q.EraseHoldingsOf(ctx, ns.ID)
		}
		if updated.HoldsMoreThan(v.byName[name]) {
			updated.Warnings = []skill.Warning{{
				Code:    "still-served",
				Message: "stored skills are unaffected until you rescan the namespace",
			}}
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

// namespaceDetails returns a namespace's settings as the audit log writes them.
func (v *Viewer) namespaceDetails(ns *skill.Namespace) []string {
	return []string{
		"description", ns.Description, "public", strconv.FormatBool(ns.Public), "requireReview", strconv.FormatBool(ns.RequireReview),
		includesDetail, v.allIncludes(ns), "holdRules", strings.Join(ns.HoldRules, " "),
		"allowedLicenses", strings.Join(ns.AllowedLicenses, ", "), "recordAccess", strconv.FormatBool(ns.RecordAccess),
		"requiredChecks", strings.Join(ns.RequiredChecks, " "), "requiredSigners", strings.Join(ns.RequiredSigners, " "),
	}
}

func set[T any](field, to *T) {
	if to != nil {
		*field = *to
	}
}

// editNamespace applies an edit to a namespace's own settings, and returns what changed for the audit log.
func (v *Viewer) editNamespace(ns *skill.Namespace, edit NamespaceEdit) (_ []string, err error) {
	before := v.namespaceDetails(ns)
	set(&ns.Description, edit.Description)
	set(&ns.Public, edit.Public)
	set(&ns.RequireReview, edit.RequireReview)
	set(&ns.RecordAccess, edit.RecordAccess)
	if edit.HoldRules != nil {
		if ns.HoldRules, err = parseHoldRules(*edit.HoldRules); err != nil {
			return nil, err
		}
	}
	if err := parseRequirements(&ns.AllowedLicenses, edit.AllowedLicenses, &ns.RequiredChecks, edit.RequiredChecks); err != nil {
		return nil, err
	}
	if edit.RequiredSigners != nil {
		if ns.RequiredSigners, err = skill.ParseSigners(*edit.RequiredSigners); err != nil {
			return nil, fault.InField("signers", err)
		}
	}
	if edit.Includes != nil {
		if err := v.setIncludes(ns, *edit.Includes); err != nil {
			return nil, fault.InField("includes", err)
		}
	}
	return skill.ChangedDetails(before, v.namespaceDetails(ns)), fault.CheckText("description", ns.Description, fault.MaxLongText)
}

func parseHoldRules(given []string) ([]string, error) {
	rules := slices.Compact(slices.Sorted(slices.Values(given)))
	if len(rules) == 0 {
		return []string{skill.HoldNothing}, nil
	}
	for _, rule := range rules {
		if !slices.Contains(scan.Rules(), rule) && (rule != skill.HoldNothing || len(rules) > 1) {
			return nil, fault.Errorf(fault.ErrInvalid, "hold rule %.40q is not one of %v, nor %q alone",
				rule, scan.Rules(), skill.HoldNothing)
		}
	}
	return rules, nil
}

// parseRequirements sets the allowed licences and the required checks, each if it is given.
func parseRequirements(licenses, givenLicenses, checks, givenChecks *[]string) (err error) {
	if givenLicenses != nil {
		if *licenses, err = scan.ParseLicenses(*givenLicenses); err != nil {
			return fault.InField("licenses", err)
		}
	}
	if givenChecks != nil {
		if *checks, err = skill.ParseChecks(*givenChecks); err != nil {
			return fault.InField("checks", err)
		}
	}
	return nil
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
		origins[i] = v.describeNamespace(v.own[id])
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

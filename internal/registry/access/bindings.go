package access

import (
	"context"
	"slices"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

const maxBindingClaims = 16

// RoleBinding is a role binding with its namespace's name, which is empty for
// the role admin, and "-" for another role that holds in all.
type RoleBinding struct {
	skill.RoleBinding
	Namespace string
}

// CreateRoleBinding maps OIDC claims to a role. It is for admins, because it
// brings in new principals: a maintainer could otherwise make a second self to
// approve the first's revisions.
func (a *Service) CreateRoleBinding(ctx context.Context, c Caller, b RoleBinding) (RoleBinding, error) {
	err := a.change(ctx, c, (*Viewer).requireAdmin, func(v *Viewer, q *store.Queries) ([]skill.AuditEvent, error) {
		if err := a.completeBinding(v, &b); err != nil {
			return nil, err
		}
		stored, err := q.InsertRoleBinding(ctx, &b.RoleBinding)
		if err != nil {
			return nil, err
		}
		b.RoleBinding = *stored
		return v.bindingEvents("binding.create", stored), nil
	})
	return b, err
}

func (a *Service) completeBinding(v *Viewer, b *RoleBinding) error {
	b.ID, b.NamespaceID = newID(), skill.Everywhere
	if b.Role != skill.Admin {
		var err error
		if b.NamespaceID, err = v.grantedIn(b.Namespace, b.Role, skill.Admin); err != nil {
			return err
		}
	} else if b.Namespace != "" {
		return fault.Errorf(fault.ErrInvalid, "the role admin applies in every namespace, so give no namespace with it")
	}
	switch issuers := a.issuers; {
	case len(issuers) == 0:
		return fault.Errorf(fault.ErrPrecondition, "a role binding needs an OIDC provider: start the daemon with --oidc-issuer")
	case b.Issuer == "" && len(issuers) == 1:
		b.Issuer = issuers[0]
	case b.Issuer == "":
		return fault.Errorf(fault.ErrPrecondition, "name the binding's issuer, since --oidc-issuer names several: %q", issuers)
	case !slices.Contains(issuers, b.Issuer):
		return fault.Errorf(fault.ErrPrecondition, "issuer %.200q is not one that the daemon trusts: --oidc-issuer names %q",
			b.Issuer, issuers)
	}
	if len(b.Claims) == 0 {
		return fault.Errorf(fault.ErrInvalid, "a role binding needs a claim, or it would match all of the issuer's users")
	}
	for name, value := range b.Claims {
		if err := fault.CheckRequired("a claim's name", name, fault.MaxShortText); err != nil {
			return err
		}
		if err := fault.CheckRequired("a claim's value", value, fault.MaxLongText); err != nil {
			return err
		}
	}
	return fault.CheckCount("claims", len(b.Claims), maxBindingClaims)
}

func (v *Viewer) bindingEvents(action string, b *skill.RoleBinding) []skill.AuditEvent {
	return []skill.AuditEvent{v.AuditEvent(action, v.byID[b.NamespaceID],
		"binding", b.ID, "role", string(b.Role), "issuer", b.Issuer, "claims", skill.FormatMap(b.Claims))}
}

// hasIn is [Viewer.Has] for an ID that may be [skill.Everywhere].
func (v *Viewer) hasIn(namespaceID int64, role skill.Role) bool {
	return v.HasEverywhere(role) || v.Has(namespaceID, role)
}

// ListRoleBindings lists the role bindings of a namespace or, given none, of
// all that the caller maintains or audits.
func (a *Service) ListRoleBindings(
	ctx context.Context, c Caller, namespace string, pageReq page.Request,
) (page.Listing[RoleBinding], error) {
	v, only, err := a.authorizeList(ctx, c, namespace)
	if err != nil {
		return page.Listing[RoleBinding]{}, err
	}
	var bindings []RoleBinding
	for _, b := range v.bindings {
		if v.hasIn(b.NamespaceID, skill.Auditor) && (only == nil || only.ID == b.NamespaceID) {
			named := RoleBinding{RoleBinding: *b}
			if ns := v.byID[b.NamespaceID]; ns != nil {
				named.Namespace = ns.Name
			} else if b.Role != skill.Admin {
				named.Namespace = skill.AllNamespaces
			}
			bindings = append(bindings, named)
		}
	}
	return page.Sorted("bindings "+namespace, bindings, func(b RoleBinding) string { return b.ID }).Page(a.pages, pageReq)
}

// DeleteRoleBinding removes a role binding. The tokens that rest on it lose its role too.
func (a *Service) DeleteRoleBinding(ctx context.Context, c Caller, id string) error {
	var binding *skill.RoleBinding
	manages := func(v *Viewer) error {
		i := slices.IndexFunc(v.bindings, func(b *skill.RoleBinding) bool { return b.ID == id })
		if i < 0 || !v.hasIn(v.bindings[i].NamespaceID, skill.Maintainer) {
			return fault.Errorf(fault.ErrNotFound, "there is no role binding with that ID that you may delete")
		}
		binding = v.bindings[i]
		return nil
	}
	return a.change(ctx, c, manages, func(v *Viewer, q *store.Queries) ([]skill.AuditEvent, error) {
		return v.bindingEvents("binding.delete", binding), q.DeleteRoleBinding(ctx, id)
	})
}

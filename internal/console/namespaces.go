package console

import (
	"net/url"
	"strings"

	"github.com/skillreg/skillreg/internal/access"
	"github.com/skillreg/skillreg/internal/page"
	"github.com/skillreg/skillreg/internal/scan"
	"github.com/skillreg/skillreg/internal/skill"
)

// namespacesWith lists all the namespaces in which the user has a role.
func (c *console) namespacesWith(r *request, role skill.Role) (held []access.Namespace, _ error) {
	page := page.Request{Size: 1000}
	for {
		listed, err := c.Access.ListNamespaces(r.ctx, r.caller, page)
		for _, ns := range listed.Items {
			if ns.Role.Covers(role) {
				held = append(held, ns)
			}
		}
		if page.Token = listed.Next; err != nil || page.Token == "" {
			return held, err
		}
	}
}

func (c *console) namespacesPage(r *request) error {
	listed, err := c.Access.ListNamespaces(r.ctx, r.caller, r.listPage(0))
	if err != nil {
		return err
	}
	counts, err := c.Registry.CountSkills(r.ctx, r.caller)
	if err != nil {
		return err
	}
	return r.render("namespaces", "Namespaces", struct {
		Namespaces []access.Namespace
		Counts     map[string]int
		Pager      pager
	}{listed.Items, counts, r.pager("/ui/namespaces", listed.Next)})
}

func (c *console) namespacePage(r *request) error {
	ns, err := c.Access.GetNamespace(r.ctx, r.caller, r.http.PathValue("namespace"))
	if err != nil {
		return err
	}
	return r.render("namespace", ns.Name, struct {
		access.Namespace
		Rules []string
	}{ns, scan.Rules()})
}

func namespaceEdit(r *request) access.NamespaceEdit {
	return access.NamespaceEdit{
		Description: new(r.field("description")), Public: new(r.field("public") != ""), RequireReview: new(r.field("requireReview") != ""),
		RecordAccess: new(r.field("recordAccess") != ""),
	}
}

func namespaceURL(name string) string { return "/ui/namespaces/" + url.PathEscape(name) }

func (c *console) createNamespace(r *request) error {
	ns, err := c.Access.CreateNamespace(r.ctx, r.caller, r.field("name"), namespaceEdit(r))
	if err != nil {
		return err
	}
	return r.redirect(namespaceURL(ns.Name), "The namespace is created.")
}

func (c *console) updateNamespace(r *request) error {
	edit := namespaceEdit(r)
	edit.Includes, edit.HoldRules = new(strings.Fields(strings.ReplaceAll(r.field("includes"), ",", " "))), new(r.fields["hold"])
	if r.fields.Has("licenses") {
		licenses := skill.RequestLines(strings.ReplaceAll(r.field("licenses"), ",", "\n"))
		edit.AllowedLicenses = &licenses
	}
	ns, err := c.Access.UpdateNamespace(r.ctx, r.caller, r.http.PathValue("namespace"), r.field("etag"), edit)
	if err != nil {
		return err
	}
	return r.redirect(namespaceURL(ns.Name), "The settings are saved.")
}

func (c *console) deleteNamespace(r *request) error {
	if err := c.Access.DeleteNamespace(r.ctx, r.caller, r.http.PathValue("namespace")); err != nil {
		return err
	}
	return r.redirect("/ui/namespaces", "The namespace is deleted.")
}

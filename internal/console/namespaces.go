package console

import (
	"net/url"
	"strings"

	"github.com/skillreg/skillreg/internal/registry"
	"github.com/skillreg/skillreg/internal/scan"
	"github.com/skillreg/skillreg/internal/skill"
)

// namespacesWith lists all the namespaces in which the user has a role.
func (c *console) namespacesWith(r *request, role skill.Role) (held []registry.Namespace, _ error) {
	page := registry.Page{Size: 1000}
	for {
		listed, err := c.Registry.ListNamespaces(r.ctx, r.caller, page)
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
	listed, err := c.Registry.ListNamespaces(r.ctx, r.caller, r.listPage(0))
	if err != nil {
		return err
	}
	counts, err := c.Registry.CountSkills(r.ctx, r.caller)
	if err != nil {
		return err
	}
	return r.render("namespaces", "Namespaces", struct {
		Namespaces []registry.Namespace
		Counts     map[string]int
		Pager      pager
	}{listed.Items, counts, r.pager("/ui/namespaces", listed.Next)})
}

func (c *console) namespacePage(r *request) error {
	ns, err := c.Registry.GetNamespace(r.ctx, r.caller, r.http.PathValue("namespace"))
	if err != nil {
		return err
	}
	return r.render("namespace", ns.Name, struct {
		registry.Namespace
		Rules []string
	}{ns, scan.Rules()})
}

func namespaceEdit(r *request) registry.NamespaceEdit {
	return registry.NamespaceEdit{
		Description: new(r.field("description")), Public: new(r.field("public") != ""), RequireReview: new(r.field("requireReview") != ""),
	}
}

func namespaceURL(name string) string { return "/ui/namespaces/" + url.PathEscape(name) }

func (c *console) createNamespace(r *request) error {
	ns, err := c.Registry.CreateNamespace(r.ctx, r.caller, r.field("name"), namespaceEdit(r))
	if err != nil {
		return err
	}
	return r.redirect(namespaceURL(ns.Name), "The namespace is created.")
}

func (c *console) updateNamespace(r *request) error {
	edit := namespaceEdit(r)
	edit.Includes, edit.HoldRules = new(strings.Fields(strings.ReplaceAll(r.field("includes"), ",", " "))), new(r.fields["hold"])
	ns, err := c.Registry.UpdateNamespace(r.ctx, r.caller, r.http.PathValue("namespace"), r.field("etag"), edit)
	if err != nil {
		return err
	}
	return r.redirect(namespaceURL(ns.Name), "The settings are saved.")
}

func (c *console) deleteNamespace(r *request) error {
	if err := c.Registry.DeleteNamespace(r.ctx, r.caller, r.http.PathValue("namespace")); err != nil {
		return err
	}
	return r.redirect("/ui/namespaces", "The namespace is deleted.")
}

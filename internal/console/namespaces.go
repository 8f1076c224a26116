package console

import (
	"net/url"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/audit"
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
	counts, err := c.Catalog.CountSkills(r.ctx, r.caller)
	if err != nil {
		return err
	}
	var policy skill.Policy
	if len(listed.Items) > 0 {
		policy = listed.Items[0].Policy
	}
	r.drawSettings(namespaceSettings(&skill.Namespace{}, nil)...)
	return r.render("namespaces", "Namespaces", struct {
		Namespaces []access.Namespace
		Counts     map[string]int
		Policy     skill.Policy
		Pager      pager
	}{listed.Items, counts, policy, r.pager("/ui/namespaces", listed.Next)})
}

func (c *console) namespacePage(r *request) error {
	ns, err := c.Access.GetNamespace(r.ctx, r.caller, r.http.PathValue("namespace"))
	if err != nil {
		return err
	}
	if err := r.explainConflict(audit.Subject{Namespace: ns.Name, Kind: "namespace", Name: ns.Name}, ns.ETag()); err != nil {
		return err
	}
	r.drawSettings(namespaceSettings(ns.Own, ns.Included)...)
	return r.render("namespace", ns.Name, struct {
		access.Namespace
		Rules       []string
		PolicyHolds map[string]bool
	}{ns, scan.Rules(), setOf(ns.Policy.HoldRules)})
}

func heldRules(rules []string) setting {
	held := slices.DeleteFunc(scan.Rules(), func(rule string) bool { return !slices.Contains(rules, rule) })
	return onLines("hold", "Findings that hold a revision", strings.Join(held, "\n"))
}

// namespaceSettings takes a namespace's own settings, so that saving the form does not copy the policy into it.
func namespaceSettings(ns *skill.Namespace, included []string) []setting {
	return []setting{
		oneValue("description", "Description", ns.Description), checkbox("public", "Public", ns.Public),
		checkbox("requireReview", "Require review", ns.RequireReview), checkbox("recordAccess", "Record access", ns.RecordAccess),
		withCommas("includes", "Includes", included), heldRules(ns.HoldRules),
		withCommas("licenses", "Allowed licences", ns.AllowedLicenses), withCommas("checks", "Required checks", ns.RequiredChecks),
		withCommas("signers", "Required signers", ns.RequiredSigners),
	}
}

func namespaceEdit(r *request) access.NamespaceEdit {
	return access.NamespaceEdit{
		Description: ifEdited(r, "description", asText), Public: ifEdited(r, "public", isTicked),
		RequireReview: ifEdited(r, "requireReview", isTicked), RecordAccess: ifEdited(r, "recordAccess", isTicked),
	}
}

// asNames reads names that have commas or spaces between them.
func asNames(text string) []string { return strings.Fields(strings.ReplaceAll(text, ",", " ")) }

// asLicenses reads licences that have commas between them. One can have spaces in it.
func asLicenses(text string) []string { return skill.RequestLines(strings.ReplaceAll(text, ",", "\n")) }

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
	edit.Includes, edit.RequiredChecks = ifEdited(r, "includes", asNames), ifEdited(r, "checks", asNames)
	edit.HoldRules, edit.RequiredSigners = ifEdited(r, "hold", strings.Fields), ifEdited(r, "signers", asNames)
	edit.AllowedLicenses = ifEdited(r, "licenses", asLicenses)
	if edit.RecordAccess != nil && !*edit.RecordAccess && !r.confirmed() {
		current, err := c.Access.GetNamespace(r.ctx, r.caller, r.http.PathValue("namespace"))
		if err != nil {
			return err
		}
		if current.RecordAccess && !current.Policy.RecordAccess && current.Role.Covers(skill.Maintainer) {
			return r.ask(question{
				Title: "Stop recording access?", Yes: "Erase the record and save", Back: namespaceURL(current.Name),
				Text: "The record of who has loaded or installed this namespace's skills is erased, and cannot be brought back.",
			})
		}
	}
	// One form can meet both questions, so an answer to the first must not count for the second.
	edit.ConfirmPublic = r.confirmed() && r.field("askedAboutPublic") != ""
	ns, err := c.Reviews.UpdateNamespace(r.ctx, r.caller, r.http.PathValue("namespace"), r.field("etag"), edit)
	if wantsPublicConfirmed(err) {
		r.fields.Set("askedAboutPublic", "yes")
		return r.ask(question{
			Title: "Publish a private repository’s skills?", Yes: "Make it public", Back: namespaceURL(r.http.PathValue("namespace")),
			Text: sentence(err.Error()),
		})
	}
	if err != nil {
		return err
	}
	return r.redirect(namespaceURL(ns.Name), "The settings are saved.", ns.Warnings...)
}

func (c *console) deleteNamespace(r *request) error {
	if err := c.Access.DeleteNamespace(r.ctx, r.caller, r.http.PathValue("namespace")); err != nil {
		return err
	}
	return r.redirect("/ui/namespaces", "The namespace is deleted.")
}

package console

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/audit"
	"github.com/skillreg/skillreg/internal/registry/sets"
	"github.com/skillreg/skillreg/internal/skill"
)

func setsURL(namespace string) string { return namespaceURL(namespace) + "/sets" }

func setURL(namespace, ref string) string { return setsURL(namespace) + "/" + url.PathEscape(ref) }

func (c *console) setsPage(r *request) error {
	ns, err := c.Access.GetNamespace(r.ctx, r.caller, r.namespace())
	if err != nil {
		return err
	}
	all, err := c.Sets.List(r.ctx, r.caller, r.namespace())
	if err != nil {
		return err
	}
	r.drawSettings(ruleSettings(&sets.Rule{}, false)...)
	return r.render("sets", "Sets", struct {
		Namespace access.Namespace
		Sets      []*sets.Set
	}{Namespace: ns, Sets: all})
}

func (c *console) setPage(r *request) error {
	scope := r.namespace()
	if r.User.Set != "" { // Such a token knows of its namespace only through its set.
		scope += "." + r.http.PathValue("name")
	}
	ns, err := c.Access.GetNamespace(r.ctx, r.caller, scope)
	if err != nil {
		return err
	}
	s, err := c.Sets.Get(r.ctx, r.caller, ns.Name, r.http.PathValue("name"))
	if err != nil {
		return err
	}
	page := struct {
		*sets.Set
		Role        skill.Roles
		URL, Origin string
		// Changes are the differences from the version before.
		Changes []sets.Change
		History []sets.Version
		Pager   pager
	}{Set: s, Role: ns.Role, URL: setURL(ns.Name, s.Name), Origin: r.origin()}
	if s.Shown.Number > s.First {
		diff, err := c.Sets.Diff(r.ctx, r.caller, ns.Name, "", skill.Ref{Name: s.Name, Number: s.Shown.Number}.String())
		if page.Changes = diff.Changes; err != nil {
			return err
		}
	}
	history, err := c.Sets.History(r.ctx, r.caller, ns.Name, s.Name, r.listPage(10))
	if err != nil {
		return err
	}
	page.History, page.Pager = history.Items, r.pager(setURL(ns.Name, r.http.PathValue("name")), history.Next)
	if err := r.explainConflict(audit.Subject{Namespace: ns.Name, Kind: "set", Name: s.Name}, s.ETag()); err != nil {
		return err
	}
	r.drawSettings(ruleSettings(cmp.Or(s.Rule, &sets.Rule{}), s.Follow)...)
	return r.render("set", s.Scope(), page)
}

func ruleSettings(rule *sets.Rule, follow bool) []setting {
	return []setting{
		byKey("refs", "Skills", strings.Join(rule.Refs, "\n")), byKey("labels", "Labels", pairLines(rule.Labels)),
		onLines("sources", "Sources", strings.Join(rule.Sources, "\n")), onLines("plugins", "Plugins", strings.Join(rule.Plugins, "\n")),
		checkbox("all", "Every other active skill", rule.All), onLines("except", "Exceptions", strings.Join(rule.Except, "\n")),
		checkbox("follow", "Follow the members", follow),
	}
}

// changeSet first shows what a change would do. Once confirmed, it makes the change only
// if the set is as it was then, and the change still does just that.
func (r *request) changeSet(name, verb string, change func(sets.Target) (sets.Outcome, error)) error {
	t := sets.Target{Namespace: r.namespace(), Name: name, ETag: r.field("etag"), Message: r.field("message"), ValidateOnly: true}
	planned, err := change(t)
	switch stale := errors.Is(err, fault.ErrStale); {
	case stale && r.http.PathValue("name") == "":
		return fault.InField("name", fault.Errorf(fault.ErrExists, "there is already a set %q", name))
	case stale && !r.fields.Has("was"): // With no fields to merge, it can be planned again as it is.
		r.refuse(err)
		t.ETag, r.Conflict = "", &conflict{}
		if planned, err = change(t); err == nil {
			err = r.explainConflict(audit.Subject{Namespace: t.Namespace, Kind: "set", Name: name}, planned.Set.Tag())
		}
	}
	if err != nil {
		return err
	}
	seen := planned.Plan()
	if r.field("seen") != seen || r.Conflict != nil {
		again := r.field("seen") != "" && r.Conflict == nil
		r.fields.Set("seen", seen)
		r.fields.Set("etag", planned.Set.Tag())
		return r.render("set-change", verb, struct {
			sets.Outcome
			Verb  string
			Again bool
		}{planned, verb, again})
	}
	t.ValidateOnly, t.Plan = false, seen
	done, err := change(t)
	if err != nil {
		return err
	}
	return r.landOnSet(done, fmt.Sprintf("%s is at version %d.", done.Set.Scope(), done.Set.Version))
}

func (r *request) setName() string {
	name, _, _ := strings.Cut(r.http.PathValue("name"), "@")
	return name
}

func (c *console) putSet(r *request) error {
	rule := &sets.Rule{
		Refs: strings.Fields(r.field("refs")), Labels: parseLabels(r.field("labels")), All: r.field("all") != "",
		Sources: skill.RequestLines(r.field("sources")), Plugins: skill.RequestLines(r.field("plugins")),
		Except: strings.Fields(r.field("except")),
	}
	name := r.setName()
	if name == "" {
		name = r.field("name")
	}
	return r.changeSet(name, "Save the members of", func(t sets.Target) (sets.Outcome, error) {
		return c.Sets.Put(r.ctx, r.caller, t, rule, new(r.field("follow") != ""))
	})
}

func (c *console) refreshSet(r *request) error {
	return r.changeSet(r.setName(), "Update", func(t sets.Target) (sets.Outcome, error) { return c.Sets.Put(r.ctx, r.caller, t, nil, nil) })
}

func (c *console) promoteSet(r *request) error {
	return r.changeSet(r.field("to"), "Promote to", func(t sets.Target) (sets.Outcome, error) {
		return c.Sets.Promote(r.ctx, r.caller, t, r.http.PathValue("name"), strings.Fields(r.field("only")))
	})
}

func (c *console) editSet(r *request) error {
	return r.changeSet(r.setName(), "Change", func(t sets.Target) (sets.Outcome, error) {
		return c.Sets.Edit(r.ctx, r.caller, t, strings.Fields(r.field("add")), strings.Fields(r.field("remove")))
	})
}

func (c *console) rollBackSet(r *request) error {
	version, err := wholeNumber("version", r.field("version"))
	if err != nil {
		return err
	}
	return r.changeSet(r.setName(), "Roll back", func(t sets.Target) (sets.Outcome, error) {
		return c.Sets.Rollback(r.ctx, r.caller, t, version)
	})
}

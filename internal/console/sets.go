package console

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/text"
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
		Role skill.Roles
		URL  string
		// Connect says how to read through the version that is shown.
		Connect setConnection
		// Changes are the differences from the version before.
		Changes []sets.Change
		History []sets.Version
		Pager   pager
	}{Set: s, Role: ns.Role, URL: setURL(ns.Name, s.Name)}
	shown := skill.Scope{Namespace: ns.Name, Set: s.Name}
	if s.Shown.Number != s.Version {
		shown.Version = s.Shown.Number
	}
	page.Connect = connectTo(r.origin(), shown, !ns.Public || !r.caller.AllowAnonymous)
	// What agents do not get comes first, where a long list cannot hide it.
	slices.SortStableFunc(s.Members, func(a, b sets.Member) int { return min(a.Served(), 1) - min(b.Served(), 1) })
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

// setConnection has the lines that point a machine or an agent at a set.
type setConnection struct {
	Scope, Sync, Git string
	// Agents has at least one recipe, and the commonest first.
	Agents     []recipe
	NeedsToken bool
}

func connectTo(origin string, set skill.Scope, needsToken bool) setConnection {
	scope := set.String()
	to := setConnection{
		Scope: scope, Git: origin + "/git/" + scope + ".git", NeedsToken: needsToken, Agents: connectionRecipes(origin, scope, needsToken),
		Sync: "skillctl sync " + text.ShellWord(scope) + " --url " + text.ShellWord(origin),
	}
	if needsToken {
		to.Sync = "skillctl login " + text.ShellWord(origin) + "\nskillctl sync " + text.ShellWord(scope)
	}
	if set.Version != 0 { // Few agents are set up for one version, so this gives only the address.
		to.Agents = []recipe{{Title: "Any MCP client", Lines: origin + "/mcp?namespace=" + scope}}
	}
	return to
}

func ruleSettings(rule *sets.Rule, follow bool) []setting {
	return []setting{
		byKey("refs", "Skills", strings.Join(rule.Refs, "\n")), byKey("labels", "Labels", pairLines(rule.Labels)),
		onLines("sources", "Sources", strings.Join(rule.Sources, "\n")), onLines("plugins", "Plugins", strings.Join(rule.Plugins, "\n")),
		checkbox("all", "Every other active skill", rule.All), onLines("except", "Exceptions", strings.Join(rule.Except, "\n")),
		checkbox("follow", "Follow this rule", follow),
	}
}

func (r *request) setName() string {
	name, _, _ := strings.Cut(r.http.PathValue("name"), "@")
	return name
}

package console

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/skillreg/skillreg/internal/access"
	"github.com/skillreg/skillreg/internal/page"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/sources"
)

func (r *request) namespace() string { return r.http.PathValue("namespace") }

func sourcesURL(namespace string) string { return namespaceURL(namespace) + "/sources" }

func sourceURL(s *sources.Source) string {
	return sourcesURL(s.Namespace) + "/" + url.PathEscape(s.Name)
}

// revealNext has the page that a redirect leads to show a secret, once.
func (r *request) revealNext(secret access.Secret) error {
	if secret == "" {
		return nil
	}
	return r.seal(secretCookie, string(secret))
}

func (r *request) revealed() (secret string) {
	r.take(secretCookie, &secret)
	return secret
}

func (c *console) sourcesPage(r *request) error {
	listing, err := c.Sources.List(r.ctx, r.caller, r.namespace(), r.listPage(page.MaxSize))
	if err != nil {
		return err
	}
	return r.render("sources", "Sources", struct {
		Namespace string
		Sources   []*sources.Source
		Blank     sources.Settings
		Pager     pager
	}{r.namespace(), listing.Items, sources.Settings{Every: sources.DefaultEvery}, r.pager(sourcesURL(r.namespace()), listing.Next)})
}

func (c *console) sourcePage(r *request) error {
	s, err := c.Sources.Get(r.ctx, r.caller, r.namespace(), r.http.PathValue("name"))
	if err != nil {
		return err
	}
	return r.render("source", s.Name+" · Sources", struct {
		*sources.Source
		URL, HookURL, Secret string
	}{s, sourceURL(s), r.origin() + s.HookPath(), r.revealed()})
}

func sourceEdit(r *request) sources.Edit {
	// A folder's name may hold an equals sign, and a skill's cannot.
	renames := map[string]string{}
	for _, line := range skill.RequestLines(r.field("renames")) {
		at := max(0, strings.LastIndexByte(line, '='))
		renames[strings.TrimSpace(line[:at])] = strings.TrimSpace(strings.TrimPrefix(line[at:], "="))
	}
	edit := sources.Edit{
		URL: new(r.field("url")), Ref: new(r.field("ref")), Prefix: new(r.field("prefix")), Every: new(r.field("every")),
		Paths: new(skill.RequestLines(r.field("paths"))), Exclude: new(skill.RequestLines(r.field("exclude"))),
		Renames: &renames, Labels: new(parseLabels(r.field("labels"))), NewHookSecret: r.field("newHookSecret") != "",
	}
	if r.field("token") != "" || r.field("removeToken") != "" {
		edit.Token = new(access.Secret(r.field("token")))
	}
	return edit
}

// savedSource ends a form that has saved a source.
func (r *request) savedSource(s *sources.Source, err error) error {
	if err != nil {
		return err
	}
	return cmp.Or(r.revealNext(s.NewHookSecret), r.redirect(sourceURL(s), "The source is saved."))
}

func (c *console) createSource(r *request) error {
	return r.savedSource(c.Sources.Create(r.ctx, r.caller, r.namespace(), r.field("name"), sourceEdit(r)))
}

func (c *console) updateSource(r *request) error {
	return r.savedSource(c.Sources.Update(r.ctx, r.caller, r.namespace(), r.http.PathValue("name"), r.field("etag"), sourceEdit(r)))
}

func (c *console) syncSource(r *request) error {
	s, err := c.Sources.Sync(r.ctx, r.caller, r.namespace(), r.http.PathValue("name"), false)
	if err != nil {
		return err
	}
	return r.redirect(sourceURL(s), "")
}

func (c *console) deleteSource(r *request) error {
	if err := c.Sources.Delete(r.ctx, r.caller, r.namespace(), r.http.PathValue("name")); err != nil {
		return err
	}
	return r.redirect(sourcesURL(r.namespace()), "The source is deleted. Its skills are as they were.")
}

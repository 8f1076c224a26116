package console

import (
	"net/url"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/audit"
	"github.com/skillreg/skillreg/internal/registry/sources"
	"github.com/skillreg/skillreg/internal/skill"
)

func (r *request) namespace() string { return r.http.PathValue("namespace") }

func sourcesURL(namespace string) string { return namespaceURL(namespace) + "/sources" }

func sourceURL(s *sources.Source) string {
	return sourcesURL(s.Namespace) + "/" + url.PathEscape(s.Name)
}

func (c *console) sourcesPage(r *request) error {
	listing, err := c.Sources.List(r.ctx, r.caller, r.namespace(), r.listPage(page.MaxSize))
	if err != nil {
		return err
	}
	r.drawSettings(sourceSettings(sources.Settings{Every: sources.DefaultEvery})...)
	return r.render("sources", "Sources", struct {
		Namespace string
		Sources   []*sources.Source
		Pager     pager
	}{r.namespace(), listing.Items, r.pager(sourcesURL(r.namespace()), listing.Next)})
}

func (c *console) sourcePage(r *request) error {
	s, err := c.Sources.Get(r.ctx, r.caller, r.namespace(), r.http.PathValue("name"))
	if err != nil {
		return err
	}
	if err := r.explainConflict(audit.Subject{Namespace: s.Namespace, Kind: "source", Name: s.Name}, s.ETag()); err != nil {
		return err
	}
	r.drawSettings(sourceSettings(s.Settings)...)
	return r.render("source", s.Name+" · Sources", struct {
		*sources.Source
		URL, HookURL, Secret string
	}{s, sourceURL(s), r.origin() + s.HookPath(), r.revealed()})
}

func sourceSettings(s sources.Settings) []setting {
	return []setting{
		oneValue("url", "URL", s.URL), oneValue("ref", "Branch, tag or commit", s.Ref), oneValue("every", "Sync every", s.Interval()),
		onLines("paths", "Folders to search", strings.Join(s.Paths, "\n")),
		onLines("exclude", "Folders to leave out", strings.Join(s.Exclude, "\n")),
		onLines("carry", "Other files that skills may carry", strings.Join(s.Carry, "\n")),
		byKey("renames", "Renames", pairLines(s.Renames)),
		byKey("labels", "Labels", pairLines(s.Labels)),
		oneValue("prefix", "Prefix", s.Prefix),
		checkbox("removeToken", "", false), checkbox("newHookSecret", "", false),
	}
}

func sourceEdit(r *request) (sources.Edit, error) {
	edit := sources.Edit{
		URL: ifEdited(r, "url", asText), Ref: ifEdited(r, "ref", asText), Prefix: ifEdited(r, "prefix", asText),
		Every: ifEdited(r, "every", asText),
		Paths: ifEdited(r, "paths", skill.RequestLines), Exclude: ifEdited(r, "exclude", skill.RequestLines),
		Renames: ifEdited(r, "renames", parseRenames), Labels: ifEdited(r, "labels", parseLabels),
		NewHookSecret: r.field("newHookSecret") != "",
		Carry:         ifEdited(r, "carry", skill.RequestLines), ConfirmPublic: r.confirmed(),
	}
	token, err := r.sourceToken()
	if token != "" || r.field("removeToken") != "" {
		edit.Token = &token
	}
	return edit, err
}

// parseRenames cuts each line at its last equals sign, which a folder's name may hold
// and a skill's cannot.
func parseRenames(text string) map[string]string {
	renames := map[string]string{}
	for _, line := range skill.RequestLines(text) {
		at := max(0, strings.LastIndexByte(line, '='))
		renames[strings.TrimSpace(line[:at])] = strings.TrimSpace(strings.TrimPrefix(line[at:], "="))
	}
	return renames
}

// savedSource ends a form that has saved a source.
func (r *request) savedSource(s *sources.Source, err error) error {
	if wantsPublicConfirmed(err) {
		return r.askAboutPublic(r.sourceFormURL())
	}
	if err != nil {
		return err
	}
	r.revealNext(s.NewHookSecret)
	return r.redirect(sourceURL(s), "The source is saved.")
}

// sourceFormURL returns the page that has the form which was sent.
func (r *request) sourceFormURL() string {
	if name := r.http.PathValue("name"); name != "" {
		return sourcesURL(r.namespace()) + "/" + url.PathEscape(name)
	}
	return sourcesURL(r.namespace())
}

func (c *console) createSource(r *request) error {
	edit, err := sourceEdit(r)
	if err != nil {
		return err
	}
	return r.savedSource(c.Sources.Create(r.ctx, r.caller, r.namespace(), r.field("name"), edit))
}

func (c *console) updateSource(r *request) error {
	edit, err := sourceEdit(r)
	if err != nil {
		return err
	}
	return r.savedSource(c.Sources.Update(r.ctx, r.caller, r.namespace(), r.http.PathValue("name"), r.field("etag"), edit))
}

func (c *console) setHookSecret(r *request) error {
	edit := sources.Edit{HookSecret: new(access.Secret(r.field("hookSecret")))}
	return r.savedSource(c.Sources.Update(r.ctx, r.caller, r.namespace(), r.http.PathValue("name"), "", edit))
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

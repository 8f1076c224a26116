package console

import (
	"cmp"
	"errors"
	"html/template"
	"maps"
	"slices"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/audit"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/registry/insight"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/skill"
)

// skillView is what all the tabs of a skill's page share.
type skillView struct {
	Skill *skill.Skill
	// Revision is nil if the skill has no default and the URL pins none.
	Revision  *skill.Revision
	Namespace access.Namespace
	Ref       skill.Ref
	Tab       string
	Files     []skill.FileInfo
	// Serving is nil if the skill has moved to where the user may not read.
	Serving *skill.Serving
	// Withheld, unless empty, says why there are no instructions or files.
	Withheld string
	// Renamed is set if the URL has an old name. The other fields then have the present one.
	Renamed      *skill.Renamed
	instructions string
}

func (c *console) openSkill(r *request, tab string) (*skillView, error) {
	sel, err := r.selector()
	if err != nil {
		return nil, err
	}
	if r.User.Set != "" && !sel.Ref.Pinned() { // To a token for one set, a colleague's link means that set's member.
		sel.Namespace = r.User.Set
	}
	v, err := c.readSkill(r, sel, tab)
	if err != nil {
		return nil, err
	}
	if skill.IsSet(sel.Namespace) && v.Revision != nil { // The tabs' addresses have no set in them, so they pin its member.
		sel.Namespace, sel.Ref = v.Skill.Namespace, skill.Ref{Name: v.Skill.Name, Number: v.Revision.Number}
		if v, err = c.readSkill(r, sel, tab); err != nil {
			return nil, err
		}
	}
	if renamed := v.Skill.Renamed; renamed != nil && !skill.IsSet(sel.Namespace) && r.User.Set == "" {
		sel.Namespace, sel.Ref.Name = renamed.To.Namespace, renamed.To.Name
		if v, err = c.readSkill(r, sel, tab); err != nil {
			return nil, err
		}
		v.Renamed = renamed
	}
	if v.Namespace, err = c.Access.GetNamespace(r.ctx, r.caller, cmp.Or(r.User.Set, v.Skill.Namespace)); err != nil {
		return nil, err
	}
	if v.Serving, err = r.servingOf(v.Skill); err != nil {
		return nil, err
	}
	return v, r.explainConflict(subjectOf(v.Skill), v.Skill.ETag())
}

func (c *console) readSkill(r *request, sel catalog.Selector, tab string) (*skillView, error) {
	v := &skillView{Ref: sel.Ref, Tab: tab}
	loaded, err := c.Catalog.Load(r.ctx, r.caller, sel)
	if refusal, ok := errors.AsType[*fault.Error](err); ok && errors.Is(err, fault.ErrPrecondition) {
		v.Withheld = refusal.Message
		err = c.describe(r, sel, v)
	} else if err == nil {
		v.Skill, v.Revision, v.Files, v.instructions = loaded.Skill, loaded.Revision, loaded.Files, loaded.Instructions
	}
	if err == nil && v.Revision != nil && v.Skill.Renamed == nil && (!v.Revision.Status.Released() || tab == "diff") {
		// A load does not say what approving the revision would change, or what request waits
		// for review on it, so those are read as well.
		sel.Namespace, sel.Ref = v.Skill.Namespace, skill.Ref{Name: v.Skill.Name, Number: v.Revision.Number}
		err = c.describe(r, sel, v)
	}
	return v, err
}

func subjectOf(s *skill.Skill) audit.Subject {
	return audit.Subject{Namespace: s.Namespace, Kind: "skill", Name: s.Name}
}

// describe fills in what can be told of a skill whose files cannot be read.
func (c *console) describe(r *request, sel catalog.Selector, v *skillView) (err error) {
	if !sel.Ref.Pinned() {
		if v.Skill, err = c.Catalog.GetSkill(r.ctx, r.caller, sel.Namespace, sel.Ref.Name); err != nil || v.Skill.DefaultNumber == 0 {
			return err
		}
	}
	found, err := c.Catalog.GetRevision(r.ctx, r.caller, sel.Namespace, sel.Ref)
	v.Skill, v.Revision = found.Skill, found.Revision
	return err
}

func (r *request) selector() (catalog.Selector, error) {
	ref, err := skill.ParseRef(r.http.PathValue("ref"))
	return catalog.Selector{Namespace: r.http.PathValue("namespace"), Ref: ref, Inspect: true}, err
}

// URL returns the skill's page, pinned as the visitor pinned it.
func (v *skillView) URL() string { return refURL(v.Skill.Namespace, v.Ref) }

// ExactURL returns the page of the revision on show, so that a form acts on
// that one even if a tag or the default moves meanwhile.
func (v *skillView) ExactURL() string {
	if v.Revision == nil {
		return v.URL()
	}
	return skillURL(v.Skill.Namespace, v.Skill.Name, v.Revision.Number)
}

// Description returns the description that goes with the revision on show.
func (v *skillView) Description() string {
	if v.Revision == nil || v.Revision.Number == v.Skill.DefaultNumber && v.Skill.CustomDescription != "" {
		return v.Skill.Description()
	}
	return v.Revision.Description()
}

// Tags returns the tags that point at a revision.
func (v *skillView) Tags(revision int) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(v.Skill.Tags)), func(tag string) bool { return v.Skill.Tags[tag] != revision })
}

// MayWriteProse reports whether the user may put words of their own before agents, outside a revision.
func (v *skillView) MayWriteProse() bool {
	return !skilltx.ProseNeedsReview(v.Namespace.Namespace, v.Namespace.Role.Covers(skill.Maintainer))
}

// Remarks counts the revision's warnings and findings.
func (v *skillView) Remarks() int {
	if v.Revision == nil {
		return 0
	}
	return len(v.Revision.Warnings) + len(v.Revision.Findings)
}

// tokenCost is what each level of a skill takes of an agent's context.
type tokenCost struct{ Summary, Instructions, Files int }

// Cost estimates the tokens of each level.
func (v *skillView) Cost() tokenCost {
	cost := tokenCost{Summary: skill.SummaryTokens(v.Skill.Name, v.Description()), Instructions: v.Revision.InstructionTokens}
	for _, f := range v.Files {
		if f.Path != skill.InstructionsFile {
			cost.Files += f.Tokens
		}
	}
	return cost
}

func (v *skillView) title(tab string) string {
	if tab == "" {
		return v.Ref.String()
	}
	return tab + " · " + v.Ref.String()
}

type property struct{ Name, Value string }

func (c *console) instructionsPage(r *request) error {
	v, err := c.openSkill(r, "instructions")
	if err != nil {
		return err
	}
	page := struct {
		*skillView
		HTML       template.HTML
		Properties []property
		Usage      *usageView
		// Install is the command that installs it, or "" if that would fail.
		Install string
	}{skillView: v}
	if scope, ref, ok := r.installTarget(v); ok {
		page.Install = installLine(r.origin(), scope, ref)
	}
	if v.Withheld == "" {
		if page.HTML, err = renderMarkdown(v.instructions, document{c.prefix + v.ExactURL(), skill.InstructionsFile, v.Files}); err != nil {
			return err
		}
		page.Properties = properties(v.Revision.Frontmatter)
	}
	// An old pin is served even to someone from whom its skill, and so its usage, has moved away.
	if v.Withheld == "" && r.User.Set == "" && !v.Skill.OutOfReach {
		if page.Usage, err = c.usage(r, insight.UsageRequest{Namespace: v.Skill.Namespace, Skill: v.Skill.Name}); err != nil {
			return err
		}
	}
	return r.render("skill", v.title(""), page)
}

// properties lists the frontmatter that the page's heading does not show.
func properties(frontmatter skill.Frontmatter) (list []property) {
	metadata := frontmatter.Metadata()
	for _, key := range slices.Sorted(maps.Keys(frontmatter)) {
		if key != "name" && key != "description" && (key != "metadata" || metadata == nil) {
			list = append(list, property{key, cmp.Or(frontmatter.Text(key), "–")})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		list = append(list, property{key, cmp.Or(metadata[key], "–")})
	}
	return list
}

func (c *console) checksPage(r *request) error {
	v, err := c.openSkill(r, "checks")
	if err != nil {
		return err
	}
	return r.render("checks", v.title("Findings"), v)
}

func (c *console) skillUsagePage(r *request) error {
	v, err := c.openSkill(r, "usage")
	if err != nil {
		return err
	}
	usage, err := c.usage(r, insight.UsageRequest{Namespace: v.Skill.Namespace, Skill: v.Skill.Name})
	if err != nil {
		return err
	}
	return r.render("skill-usage", v.title("Usage"), struct {
		*skillView
		Usage *usageView
	}{v, usage})
}

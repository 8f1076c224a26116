package console

import (
	"errors"
	"fmt"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/audit"
	"github.com/skillreg/skillreg/internal/registry/sets"
	"github.com/skillreg/skillreg/internal/skill"
)

// Each change to a set's members is previewed. Its form is kept as a draft, and the browser is sent
// to the form's own page with ?preview=DRAFT. The preview posts the same form again, with "seen", the
// fingerprint of what it showed. The change is made only if the set is as it was then, and the change
// still does just that.

// setChange is what one of a set's forms asks for.
type setChange struct {
	// kind is "put", "refresh", "members", "promote" or "rollback". Its form is at the anchor #form-KIND.
	kind   string
	target sets.Target
	apply  func(sets.Target) (sets.Outcome, error)
}

func (c *console) readSetChange(r *request, kind string) setChange {
	ch := setChange{kind: kind, target: r.setTarget()}
	ch.target.Message, ch.target.ValidateOnly = r.field("message"), true
	words := func(field string) []string { return strings.Fields(r.field(field)) }
	if kind == "promote" {
		ch.target.Name = r.field("to")
	} else if ch.target.Name == "" {
		ch.target.Name = r.field("name")
	}
	ch.apply = func(t sets.Target) (sets.Outcome, error) {
		switch kind {
		case "refresh":
			return c.Sets.Put(r.ctx, r.caller, t, nil, nil)
		case "members":
			return c.Sets.Edit(r.ctx, r.caller, t, words("add"), words("remove"))
		case "promote":
			return c.Sets.Promote(r.ctx, r.caller, t, r.http.PathValue("name"), words("only"))
		case "rollback":
			version, err := wholeNumber("version", r.field("version"))
			if err != nil {
				return sets.Outcome{}, err
			}
			return c.Sets.Rollback(r.ctx, r.caller, t, version)
		}
		rule := &sets.Rule{
			Refs: words("refs"), Labels: parseLabels(r.field("labels")), All: r.field("all") != "", Except: words("except"),
			Sources: skill.RequestLines(r.field("sources")), Plugins: skill.RequestLines(r.field("plugins")),
		}
		return c.Sets.Put(r.ctx, r.caller, t, rule, new(r.field("follow") != ""))
	}
	return ch
}

// plan is the change's dry run. If the set has changed since the form was drawn, and the form has
// no fields to merge, it plans again for the set as it is, and returns the refusal as stale.
func (ch setChange) plan(r *request) (planned sets.Outcome, stale, err error) {
	planned, err = ch.apply(ch.target)
	switch {
	case !errors.Is(err, fault.ErrStale):
	case r.http.PathValue("name") == "":
		err = fault.InField("name", fault.Errorf(fault.ErrExists, "there is already a set %q", ch.target.Name))
	case !r.fields.Has("was"):
		stale, ch.target.ETag = err, ""
		planned, err = ch.apply(ch.target)
	}
	return planned, stale, err
}

// setFormPage returns the page that has the form of a change.
func (r *request) setFormPage() string {
	if ref := r.http.PathValue("name"); ref != "" {
		return setURL(r.namespace(), ref)
	}
	return setsURL(r.namespace())
}

// changeSet serves the form of a kind of change, and its preview's Confirm and Cancel.
func (c *console) changeSet(kind string) handler {
	return func(r *request) error {
		ch := c.readSetChange(r, kind)
		planned, stale, err := ch.plan(r)
		if err != nil {
			return err
		}
		if r.field("cancel") != "" {
			back, err := r.cancelURL(r.setFormPage() + "#form-" + kind)
			if err != nil {
				return err
			}
			return r.redirect(back, "")
		}
		if stale == nil && r.field("seen") == planned.Plan() {
			ch.target.ValidateOnly, ch.target.Plan = false, planned.Plan()
			done, err := ch.apply(ch.target)
			if err != nil {
				return err
			}
			return r.landOnSet(done, fmt.Sprintf("%s is at version %d.", done.Set.Scope(), done.Set.Version))
		}
		if r.fields.Set("change", kind); stale != nil {
			r.fields.Set("overtaken", ticked)
		} else {
			r.fields.Set("etag", planned.Set.Tag())
		}
		draft, err := r.keepDraft()
		if err != nil {
			return err
		}
		return r.redirect(r.setFormPage()+"?preview="+draft, "")
	}
}

// previewOr serves the preview that the address names, or else the page of its form.
func (c *console) previewOr(page handler) handler {
	return func(r *request) error {
		if r.Query("preview") == "" {
			return page(r)
		}
		err := r.openDraft(r.Query("preview"))
		if err == nil {
			err = c.previewPage(r)
		}
		if errors.Is(err, fault.ErrStale) { // It may be by this very change, if the user has confirmed it and gone back.
			err = fault.Errorf(fault.ErrPrecondition,
				"the set has changed since that preview; the page shows it as it is, and its form has your changes on top")
		}
		return r.retry(err, page)
	}
}

func (c *console) previewPage(r *request) error {
	ch := c.readSetChange(r, r.field("change"))
	planned, stale, err := ch.plan(r)
	if err != nil {
		return err
	}
	page := struct {
		sets.Outcome
		Kind, Title, Action string
		// Moved says that the set has changed since the preview was first drawn, and Again that
		// confirming it was refused because the skills have.
		Moved, Again bool
	}{Outcome: planned, Kind: ch.kind, Title: titleOf(ch.kind, planned), Action: r.setFormPage()}
	if ch.kind != "put" {
		page.Action += "/" + ch.kind
	}
	switch {
	case stale == nil:
		page.Again = r.field("seen") != ""
	case r.field("overtaken") == "":
		page.Moved = true
	default:
		r.refuse(stale)
		r.Conflict = &conflict{}
		subject := audit.Subject{Namespace: ch.target.Namespace, Kind: "set", Name: ch.target.Name}
		if err := r.explainConflict(subject, planned.Set.Tag()); err != nil {
			return err
		}
	}
	r.fields.Set("seen", planned.Plan())
	r.fields.Set("etag", planned.Set.Tag())
	return r.render("set-change", page.Title, page)
}

// titleOf words a change, with the version that it takes its members from.
func titleOf(kind string, planned sets.Outcome) string {
	set := planned.Set.Scope()
	from, _ := skill.ParseScope(planned.From) // It is empty but for a promotion or a rollback.
	switch {
	case kind == "promote":
		return fmt.Sprintf("Promote version %d of %s to %s", from.Version, from.Current(), set)
	case kind == "rollback":
		return fmt.Sprintf("Roll %s back to version %d", set, from.Version)
	case kind == "refresh":
		return "Update " + set + " by its rule"
	case kind == "members":
		return "Change some members of " + set
	case planned.Set.Version == 0:
		return "Make the set " + set
	}
	return "Save the rule of " + set
}

package sets

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/search"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// maxSelectors bounds a rule's sources, and its plugins.
const maxSelectors = 100

// Rule says how a set's members are chosen. A skill is a member if any part names it.
// The parts other than Refs are selectors. A selector takes the default revisions of active
// skills, except where a ref names another revision. It also keeps a member that has been
// deprecated, unless the member's source removed it.
type Rule struct {
	Refs []string `json:"refs,omitempty"`
	// Labels take the skills that have all of them.
	Labels  map[string]string `json:"labels,omitempty"`
	Sources []string          `json:"sources,omitempty"`
	Plugins []string          `json:"plugins,omitempty"`
	All     bool              `json:"all,omitempty"`
	// Except names the skills that no selector takes.
	Except []string `json:"except,omitempty"`
	// Among are the namespaces that its author could reach. The set goes on choosing among
	// those, so that it never takes in what its author could not see. widen.go adds to them.
	Among []int64 `json:"among"`
	// Passed are the namespaces that were included already, and that its author could not read.
	Passed []int64 `json:"passed,omitempty"`
	// Homes hold, by name, the namespace of each skill that was added by itself, where Among
	// would lead to another skill or to none.
	Homes map[string]int64 `json:"homes,omitempty"`
}

func (r *Rule) empty() bool { return len(r.Refs) == 0 && !r.hasSelectors() }

// hasSelectors reports whether the rule can take skills that it does not name.
func (r *Rule) hasSelectors() bool { return len(r.Labels)+len(r.Sources)+len(r.Plugins) > 0 || r.All }

// tidy checks a rule, and puts it in the one form by which rules are compared.
func (r *Rule) tidy() (err error) {
	if r.Except, err = memberNames(r.Except); err != nil {
		return err
	}
	if err := fault.CheckCount("refs", len(r.Refs), maxMembers); err != nil {
		return err
	}
	if err := skill.CheckLabels(r.Labels); err != nil {
		return err
	}
	if err := fault.CheckCount("sources", len(r.Sources), maxSelectors); err != nil {
		return err
	}
	if err := fault.CheckCount("plugins", len(r.Plugins), maxSelectors); err != nil {
		return err
	}
	for _, name := range slices.Concat(r.Sources, r.Plugins) {
		if err := fault.CheckRequired("a source or plugin", name, skill.MaxNameLength); err != nil {
			return err
		}
	}
	for _, text := range r.Refs {
		if _, err := skill.ParseRef(text); err != nil {
			return err
		}
		if err := fault.CheckText("a ref", text, fault.MaxShortText); err != nil {
			return err
		}
	}
	for _, list := range []*[]string{&r.Refs, &r.Sources, &r.Plugins} {
		*list = slices.Compact(slices.Sorted(slices.Values(*list)))
	}
	return nil
}

// seenBy reports whether a viewer may be shown the rule, which can name any skill or
// source of the namespaces that it chooses among.
func (r *Rule) seenBy(v *access.Viewer) bool {
	return !slices.ContainsFunc(slices.AppendSeq(slices.Clone(r.Among), maps.Values(r.Homes)), v.MayNotRead)
}

func (r *Rule) encode() json.RawMessage {
	encoded, _ := json.Marshal(r) // Strings and numbers always marshal.
	return encoded
}

func (sv *Service) ruleOf(ctx context.Context, at skill.SetVersion) (*Rule, error) {
	encoded, err := sv.config.Store.SetRule(ctx, at)
	if errors.Is(err, store.ErrNoRow) {
		return nil, errDeleted
	} else if err != nil {
		return nil, err
	}
	rule := new(Rule)
	return rule, json.Unmarshal(encoded, rule)
}

// faults are the parts of a rule that chose nothing.
// plugins tells again of those selectors that are plugins.
type faults struct{ refs, selectors, plugins []error }

// choose returns the members that a rule now means. A ref that means nothing keeps the
// member of its name that the set had before, if any. It checks no role.
func (sv *Service) choose(
	ctx context.Context, v *access.Viewer, ns *skill.Namespace, rule *Rule, before []Member,
) (members []Member, f faults, err error) {
	ch, err := sv.newChoice(ctx, v, ns, rule, before)
	if err != nil {
		return nil, f, err
	}
	if err := ch.bySelectors(ctx, rule); err != nil {
		return nil, f, err
	}
	if err := ch.byRefs(ctx, rule.Refs); err != nil {
		return nil, f, err
	}
	return inOrder(ch.chosen), ch.faults, nil
}

// choice is the state of one call of choose.
type choice struct {
	store    *store.Store
	index    *search.Index
	among    []int64
	homes    map[string]int64
	included map[int64]bool
	chosen   map[string]Member
	before   roster
	faults
}

func (sv *Service) newChoice(ctx context.Context, v *access.Viewer, ns *skill.Namespace, rule *Rule, before []Member) (*choice, error) {
	index, err := sv.config.Finder.Index(ctx, v.Head)
	if err != nil {
		return nil, err
	}
	included := map[int64]bool{}
	for _, id := range v.Included(ns) {
		included[id] = true
	}
	return &choice{
		store: sv.config.Store, index: index, homes: rule.Homes, included: included, chosen: map[string]Member{}, before: rosterOf(before),
		among: slices.DeleteFunc(slices.Clone(rule.Among), func(id int64) bool { return !included[id] }),
	}, nil
}

// find returns the skill that one of a rule's refs or names means, or nil, and the ref with that skill's
// present name. A former name leads only as far as the namespaces that the rule chooses among.
func (ch *choice) find(text string) (skill.Ref, *search.Document, error) {
	ref, err := skill.ParseRef(text)
	if err != nil {
		return ref, nil, err
	}
	if ref.Qualified != "" {
		served := search.Filter{Namespaces: ch.among, Layered: true, States: skill.ServedStates()}
		if d := ch.index.Meant(served, skill.Origin{}, ref.Qualified)[0]; d != nil {
			ref.Name = d.Name
		}
	}
	among := ch.among
	if home, has := ch.homes[ref.Name]; has && ch.included[home] {
		among = []int64{home}
	}
	d := ch.index.Named(among, ref.Name)
	if d == nil || !slices.Contains(among, d.NamespaceID) && !slices.Contains(ch.among, d.NamespaceID) {
		return ref, nil, nil
	}
	if d.Name != ref.Name {
		if rival := ch.index.Named(ch.among, d.Name); rival != nil && rival.ID != d.ID { // Another skill hides its new name.
			return ref, nil, nil
		}
	}
	ref.Name = d.Name
	return ref, d, nil
}

// respelt returns the rule with the present name of each skill that it has by a former one. The set
// then keeps those skills in, or out, even if their old names are freed and others take them.
func (ch *choice) respelt(rule *Rule) (*Rule, error) {
	now := new(*rule)
	now.Refs, now.Except, now.Homes = slices.Clone(rule.Refs), slices.Clone(rule.Except), maps.Clone(rule.Homes)
	for _, texts := range [][]string{now.Refs, now.Except} {
		for i, text := range texts {
			written, _ := skill.ParseRef(text) // find reports any fault.
			ref, d, err := ch.find(text)
			if err != nil {
				return nil, err
			}
			if written.Qualified == "" && ref.Name != written.Name {
				if texts[i] = ref.String(); !slices.Contains(ch.among, d.NamespaceID) {
					now.Homes[ref.Name] = d.NamespaceID
				}
				delete(now.Homes, written.Name)
			}
		}
	}
	return now, now.tidy()
}

func (ch *choice) take(d *search.Document, number int, digest string, yanked bool) {
	ch.chosen[d.Name] = Member{Member: store.Member{Default: d.DefaultNumber, Yanked: yanked, Pin: store.Pin{
		Name: d.Name, NamespaceID: d.NamespaceID, SkillID: d.ID, Number: number, Digest: digest,
		DisplayName: d.CustomDisplayName, Description: d.CustomDescription,
	}}}
}

// staying returns the IDs of the earlier members that a selector keeps even if they are
// deprecated. That is all but those which their sources have removed.
func (ch *choice) staying(ctx context.Context) (map[int64]bool, error) {
	stays := make(map[int64]bool, len(ch.before.byID))
	for _, m := range ch.before.byID {
		stays[m.SkillID] = true
	}
	pruned, err := ch.store.PrunedAmong(ctx, slices.Collect(maps.Keys(stays)))
	if err != nil {
		return nil, err
	}
	for _, id := range pruned {
		delete(stays, id)
	}
	return stays, nil
}

func (ch *choice) bySelectors(ctx context.Context, rule *Rule) error {
	if !rule.hasSelectors() {
		return nil
	}
	stays, err := ch.staying(ctx)
	if err != nil {
		return err
	}
	excepted := map[string]bool{}
	for _, name := range rule.Except {
		ref, _, err := ch.find(name)
		if err != nil {
			return err
		}
		excepted[ref.Name] = true
	}
	served := search.Filter{Namespaces: ch.among, Layered: true, States: skill.ServedStates()}
	take := func(docs iter.Seq[*search.Document]) (taken int) {
		for d := range docs {
			if d != nil && (d.State == skill.Active || stays[d.ID]) {
				if taken++; !excepted[d.Name] {
					ch.take(d, d.DefaultNumber, d.Digest, false)
				}
			}
		}
		return taken
	}
	takeAll := func(what string, docs iter.Seq[*search.Document]) (found bool) {
		if found = take(docs) > 0; !found {
			ch.selectors = append(ch.selectors, fmt.Errorf("no active skill %s", what))
		}
		return found
	}
	if rule.All {
		takeAll("is served there", ch.index.Documents(served))
	}
	if labelled := served; len(rule.Labels) > 0 {
		labelled.Labels = rule.Labels
		takeAll("has the labels "+skill.FormatMap(rule.Labels), ch.index.Documents(labelled))
	}
	for _, plugin := range rule.Plugins {
		ofPlugin, name := served, skill.Tidy(plugin)
		ofPlugin.Match = func(d *search.Document) bool { return d.Plugins.Has(name) }
		if !takeAll(fmt.Sprintf("is of the plugin %q", plugin), ch.index.Documents(ofPlugin)) {
			ch.plugins = append(ch.plugins, fmt.Errorf("no active skill is of the plugin %q; if it was renamed, put the set again", plugin))
		}
	}
	// A repository that renames its plugin must not take the skills off every laptop, so the members stay.
	// Where labels choose too, that would keep a skill whose label was taken off to get it out.
	if ch.plugins != nil && len(rule.Labels) == 0 {
		earlier := served
		earlier.Match = func(d *search.Document) bool { return stays[d.ID] }
		take(ch.index.Documents(earlier))
	}
	for _, source := range rule.Sources {
		ids, err := ch.store.SkillsOfSource(ctx, ch.among, source)
		if err != nil {
			return err
		}
		docs := make([]*search.Document, len(ids))
		for i, id := range ids {
			docs[i] = ch.index.Get(served, id)
		}
		takeAll(fmt.Sprintf("comes from the source %q", source), slices.Values(docs))
	}
	return nil
}

// byRefs takes the revisions that the refs name. It resolves them with a reader's rights,
// whoever is asking. So a set never holds what only a publisher or a maintainer could load,
// and its errors tell nobody of a pending revision.
func (ch *choice) byRefs(ctx context.Context, refs []string) error {
	type wanted struct {
		ref skill.Ref
		doc *search.Document
		key store.SkillRevision
	}
	all, keys := make([]wanted, len(refs)), make([]store.SkillRevision, len(refs))
	for i, text := range refs {
		ref, d, err := ch.find(text)
		if err != nil {
			return err
		}
		if d != nil {
			if keys[i] = (store.SkillRevision{SkillID: d.ID, Number: cmp.Or(ref.Number, d.DefaultNumber)}); ref.Tag != "" {
				keys[i].Number = d.Tags[ref.Tag]
			}
		}
		all[i] = wanted{ref, d, keys[i]}
	}
	stored, err := ch.store.Standings(ctx, keys)
	if err != nil {
		return err
	}
	standings, named := map[store.SkillRevision]store.Standing{}, map[string]skill.Ref{}
	for _, s := range stored {
		standings[s.SkillRevision] = s
	}
	kept := map[int64]Member{}
	for _, w := range all {
		s, exists := standings[w.key]
		other, twice := named[w.ref.Name]
		var refusal error
		switch named[w.ref.Name] = w.ref; {
		case twice && ch.chosen[w.ref.Name].Number != w.key.Number:
			refusal = fault.Errorf(fault.ErrInvalid, "%s and %s cannot both be members", other, w.ref)
		case w.doc == nil:
			refusal = fault.Errorf(fault.ErrNotFound, "there is no released skill %q", w.ref.Name).Because("SKILL_NOT_FOUND")
		case !exists || !skill.Status(s.LeftOut).Released():
			refusal = fault.Errorf(fault.ErrPrecondition, "%s is not a released revision; a pending one cannot be a member",
				w.ref).Because("NOT_AVAILABLE")
		case s.LeftOut != "":
			refusal = fault.Errorf(fault.ErrPrecondition, "%s cannot be a member: it is %s", w.ref, s.LeftOut).Because("NOT_AVAILABLE")
		default:
			ch.take(w.doc, s.Number, s.Digest, s.Yanked)
			continue
		}
		ch.refs = append(ch.refs, refusal)
		delete(ch.chosen, w.ref.Name)
		if m, had := ch.before.find(w.ref.Name, w.key.SkillID); had {
			kept[m.SkillID] = m
		}
	}
	// A member that is kept under a former name must not come in under its present one too.
	maps.DeleteFunc(ch.chosen, func(_ string, m Member) bool { return kept[m.SkillID].SkillID != 0 })
	for _, m := range kept {
		ch.chosen[m.Name] = m
	}
	return nil
}

package sets

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
)

// This file changes some of a set's members. The others are copied as they are, and not chosen
// again. The rule is changed to match, so that neither a refresh nor following undoes the change.

// Edit adds the revisions that some refs name to a set, each in the place of any member of its
// name, and removes the members of some names.
func (sv *Service) Edit(ctx context.Context, c access.Caller, t Target, add, remove []string) (Outcome, error) {
	return sv.write(ctx, c, t, func(d draft) (plan, error) {
		cause := causeEdit
		switch {
		case d.set == nil:
			return plan{}, skill.ErrNoSet(t.Namespace, t.Name)
		case len(add)+len(remove) == 0:
			return plan{}, fault.Errorf(fault.ErrInvalid, "name a skill to add or to remove")
		case len(remove) == 0:
			cause = causeAdd
		case len(add) == 0:
			cause = causeRemove
		}
		asked, err := sv.lookUp(ctx, d, remove)
		if err != nil {
			return plan{}, err
		}
		seen, e := rosterOf(readable(d.Viewer, d.members)), edit{put: map[string]placed{}, drop: map[int64]Member{}}
		for _, s := range asked {
			m, isMember := seen.find(s.name, s.id)
			if !isMember {
				return plan{}, errNoMember("set %q has no member %q, so nothing was changed", t.Name, s.name)
			}
			e.drop[m.SkillID] = m
		}
		if err := sv.resolve(ctx, d, add, e); err != nil {
			return plan{}, err
		}
		return sv.edited(ctx, d, Version{Cause: cause}, e)
	})
}

// promoteOnly is [Service.Promote] for the members of some names. One that the other version
// lacks is removed. The set keeps its own rule, in which each promoted revision is pinned.
func (sv *Service) promoteOnly(ctx context.Context, c access.Caller, t Target, from string, only []string) (Outcome, error) {
	return sv.write(ctx, c, t, func(d draft) (plan, error) {
		asked, err := sv.lookUp(ctx, d, only)
		if err != nil {
			return plan{}, err
		}
		source, err := sv.copyOf(ctx, c, t, causePromote, from)
		if err != nil {
			return plan{}, err
		}
		theirs, seen := rosterOf(source.members), rosterOf(readable(d.Viewer, slices.Concat(d.members, source.members)))
		e := edit{put: map[string]placed{}, drop: map[int64]Member{}}
		for _, s := range asked {
			known, isKnown := seen.find(s.name, s.id)
			if !isKnown {
				return plan{}, errNoMember("neither %s nor %s.%s has a member %q, so nothing was changed",
					source.Copied, t.Namespace, t.Name, s.name)
			}
			if m, has := theirs.find(s.name, known.SkillID); has {
				e.put[m.Name] = placed{m, skill.Ref{Name: m.Name, Number: m.Number}.String()}
			} else {
				e.drop[known.SkillID] = known
			}
		}
		if d.set == nil {
			d.rule = &Rule{Among: d.Reachable(d.ns)}
		}
		return sv.edited(ctx, d, Version{Cause: causePromote, Copied: source.Copied}, e)
	})
}

func errNoMember(format string, args ...any) error {
	return fault.Errorf(fault.ErrNotFound, format, args...).Because("MEMBER_NOT_FOUND")
}

// memberNames tidies a list of skills' names, and refuses one that names a revision.
func memberNames(texts []string) ([]string, error) {
	if err := fault.CheckCount("skills", len(texts), maxMembers); err != nil {
		return nil, err
	}
	names := make([]string, len(texts))
	for i, text := range texts {
		ref, err := skill.ParseRef(text)
		if err != nil {
			return nil, err
		}
		if names[i] = ref.Name; ref.Pinned() {
			return nil, fault.Errorf(fault.ErrInvalid, "%s names a revision; give the skill's name alone, as %s", ref, ref.Name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), nil
}

func byName(members []Member) map[string]Member {
	named := make(map[string]Member, len(members))
	for _, m := range members {
		named[m.Name] = m
	}
	return named
}

// roster finds members. A member keeps the name that it joined under, so its skill can have another by now.
type roster struct {
	byName map[string]Member
	byID   map[int64]Member
}

func rosterOf(members []Member) roster {
	r := roster{byName(members), make(map[int64]Member, len(members))}
	for _, m := range members {
		r.byID[m.SkillID] = m
	}
	return r
}

// find returns the member of that name or, failing that, of that skill.
func (r roster) find(name string, skillID int64) (m Member, found bool) {
	if m, found = r.byName[name]; !found {
		m, found = r.byID[skillID]
	}
	return m, found
}

// sought is a name that a caller gave, and the skill that it now means to them, if any.
type sought struct {
	name string
	id   int64
}

func (sv *Service) lookUp(ctx context.Context, d draft, texts []string) ([]sought, error) {
	names, err := memberNames(texts)
	if err != nil {
		return nil, err
	}
	ch, err := sv.newChoice(ctx, d.Viewer, d.ns, &Rule{Among: d.Reachable(d.ns)}, nil)
	if err != nil {
		return nil, err
	}
	all := make([]sought, len(names))
	for i, name := range names {
		all[i] = sought{name, ch.idOf(name)}
	}
	return all, nil
}

// idOf returns the ID of the skill that a ref or a name means, or 0.
func (ch *choice) idOf(text string) int64 {
	if _, d, _ := ch.find(text); d != nil { // Text that is no ref means no skill.
		return d.ID
	}
	return 0
}

func inOrder(members map[string]Member) []Member {
	return slices.SortedFunc(maps.Values(members), func(a, b Member) int { return cmp.Compare(a.Name, b.Name) })
}

// edit is a change to some members: those to put in, by name, and those to drop, by skill.
type edit struct {
	put  map[string]placed
	drop map[int64]Member
}

// placed is a member, and the ref that is to keep it in the rule.
type placed struct {
	Member
	ref string
}

// resolve puts into an edit what some refs mean among the namespaces that the caller reaches.
func (sv *Service) resolve(ctx context.Context, d draft, refs []string, e edit) error {
	asked := &Rule{Refs: refs, Among: d.Reachable(d.ns)}
	if err := asked.tidy(); err != nil {
		return err
	}
	ch, err := sv.newChoice(ctx, d.Viewer, d.ns, asked, nil)
	if err != nil {
		return err
	}
	if err := ch.byRefs(ctx, asked.Refs); err != nil {
		return err
	}
	if len(ch.refs) > 0 {
		return ch.refs[0]
	}
	for _, text := range asked.Refs {
		ref, _, err := ch.find(text)
		if err != nil {
			return err
		}
		if _, dropped := e.drop[ch.chosen[ref.Name].SkillID]; dropped {
			return fault.Errorf(fault.ErrInvalid, "%q cannot be both added and removed", ref.Name)
		}
		ref.Qualified = "" // The rule may choose among other namespaces, where the plugin is unknown.
		e.put[ref.Name] = placed{ch.chosen[ref.Name], ref.String()}
	}
	return nil
}

// edited returns the plan that makes an edit, and changes nothing else.
func (sv *Service) edited(ctx context.Context, d draft, v Version, e edit) (plan, error) {
	ch, err := sv.newChoice(ctx, d.Viewer, d.ns, d.rule, nil)
	if err != nil {
		return plan{}, err
	}
	// A skill is touched under whatever name the set or its rule has it, since it may have been renamed.
	members, names, skills := byName(d.members), map[string]bool{}, map[int64]bool{}
	for name, m := range e.put {
		names[name], skills[m.SkillID] = true, true
	}
	for _, m := range d.members {
		if _, dropped := e.drop[m.SkillID]; dropped || names[m.Name] || skills[m.SkillID] {
			names[m.Name], skills[m.SkillID] = true, true
			delete(members, m.Name)
		}
	}
	touched := func(text string) bool {
		ref, _ := skill.ParseRef(text) // A stored rule's refs have been checked.
		return names[ref.Name] || skills[ch.idOf(text)]
	}
	rule := new(*d.rule)
	rule.Refs, rule.Except = slices.DeleteFunc(slices.Clone(rule.Refs), touched), slices.DeleteFunc(slices.Clone(rule.Except), touched)
	rule.Homes = map[string]int64{}
	for name, home := range d.rule.Homes {
		if !touched(name) {
			rule.Homes[name] = home
		}
	}
	for _, m := range e.drop {
		if rule.hasSelectors() {
			rule.Except = append(rule.Except, m.Name)
		}
	}
	ch.homes = rule.Homes
	for name, m := range e.put {
		if members[name], rule.Refs = m.Member, append(rule.Refs, m.ref); ch.idOf(name) != m.SkillID {
			rule.Homes[name] = m.NamespaceID
		}
	}
	return plan{Version: v, members: inOrder(members), rule: rule, follow: d.follows()}, rule.tidy()
}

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
		names, err := memberNames(remove)
		if err != nil {
			return plan{}, err
		}
		seen, e := byName(readable(d.Viewer, d.members)), edit{put: map[string]placed{}, drop: names}
		for _, name := range names {
			if _, isMember := seen[name]; !isMember {
				return plan{}, errNoMember("set %q has no member %q, so nothing was changed", t.Name, name)
			}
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
		names, err := memberNames(only)
		if err != nil {
			return plan{}, err
		}
		source, err := sv.copyOf(ctx, c, t, causePromote, from)
		if err != nil {
			return plan{}, err
		}
		theirs, seen := byName(source.members), byName(readable(d.Viewer, slices.Concat(d.members, source.members)))
		e := edit{put: map[string]placed{}}
		for _, name := range names {
			if _, known := seen[name]; !known {
				return plan{}, errNoMember("neither %s nor %s.%s has a member %q, so nothing was changed",
					source.Copied, t.Namespace, t.Name, name)
			}
			if m, has := theirs[name]; has {
				e.put[name] = placed{m, skill.Ref{Name: name, Number: m.Number}.String()}
			} else {
				e.drop = append(e.drop, name)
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

func inOrder(members map[string]Member) []Member {
	return slices.SortedFunc(maps.Values(members), func(a, b Member) int { return cmp.Compare(a.Name, b.Name) })
}

// edit is a change to some members: those to put in, by name, and the names to drop.
type edit struct {
	put  map[string]placed
	drop []string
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
		if _, dropped := slices.BinarySearch(e.drop, ref.Name); dropped {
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
	members, touched, arriving := byName(d.members), map[string]bool{}, map[int64]bool{}
	for name, m := range e.put {
		touched[name], arriving[m.SkillID] = true, true
	}
	for _, name := range e.drop {
		touched[name] = true
	}
	for _, m := range d.members {
		// A skill that has been renamed takes the place that it has under its old name.
		if touched[m.Name] || arriving[m.SkillID] {
			touched[m.Name] = true
			delete(members, m.Name)
		}
	}
	rule := new(*d.rule)
	rule.Refs, rule.Except, rule.Homes = ch.without(rule.Refs, touched), ch.without(rule.Except, touched), map[string]int64{}
	for name, home := range d.rule.Homes {
		if !touched[name] {
			rule.Homes[name] = home
		}
	}
	if rule.hasSelectors() {
		rule.Except = append(rule.Except, e.drop...)
	}
	for name, m := range e.put {
		members[name], rule.Refs = m.Member, append(rule.Refs, m.ref)
		if usual := ch.index.Named(ch.among, name); usual == nil || usual.ID != m.SkillID {
			rule.Homes[name] = m.NamespaceID
		}
	}
	return plan{Version: v, members: inOrder(members), rule: rule, follow: d.follows()}, rule.tidy()
}

// without returns a rule's refs or names, less those that mean one of some skills.
func (ch *choice) without(texts []string, names map[string]bool) []string {
	return slices.DeleteFunc(slices.Clone(texts), func(text string) bool {
		ref, _, err := ch.find(text)
		return err == nil && names[ref.Name]
	})
}

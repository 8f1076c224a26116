// Package sets keeps sets: named lists of exact revisions, which production and laptops
// point at. It makes and describes their versions. Reading skills through a set is the
// work of package catalog, to which a set is only another scope.
//
// Start at [Service.Put] in write.go. rule.go chooses the members, members.go changes a few
// of them, and follow.go keeps a following set up to date. protect.go makes a change wait
// for a second person.
package sets

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/skillreg/skillreg/internal/platform/budget"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/affected"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/search/finder"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

const (
	maxSets    = 100
	maxMembers = 20_000
	// MemberBytes is about what a member adds to a reply.
	MemberBytes = 256
)

// Config is what a [Service] is made from.
type Config struct {
	Store    *store.Store
	Access   *access.Service
	Pages    *page.Tokens
	Finder   *finder.Finder
	Usage    catalog.UsageCounter
	Affected *affected.Service
	Log      *slog.Logger
}

// Service keeps sets. Each use case takes the caller's credential and checks it itself.
type Service struct {
	config    Config
	following following
	// reading counts the requests that read all of a set's members.
	reading *budget.Pool
}

// New returns a service.
func New(config Config) *Service {
	return &Service{
		config: config, following: following{sets: map[int64]*follower{}, complaints: rate.Sometimes{Interval: time.Minute}},
		reading: budget.NewPool(budget.Limits{Size: 8, Share: 2, Queue: 1024, What: "reads of sets", Reason: "SETS_BUSY"}),
	}
}

// Version describes one version of a set.
type Version = store.Version

// Set is a version of a set as one caller sees it.
type Set struct {
	*skill.Set
	Namespace string
	// Shown is the version described, which need not be the current one.
	Shown Version
	// Members are those that the caller may read. [Service.List] leaves this field and the next two empty.
	Members []Member
	// Rule is nil if it draws on a namespace that the caller may not read.
	Rule *Rule
	// Outdated is what choosing the members again would change.
	Outdated []Change
	// RolledBack are those of Outdated's revisions that the shown version, a rollback, took away.
	RolledBack []string
	// Proposal is the change that waits, if the caller may know of it. Only [Service.Get] gives it.
	Proposal *Proposal
	// FollowFaults say what keeps it from following. Only [Service.Get] and [Service.List] give them.
	FollowFaults []string
}

// Scope returns the scope of the set's current version.
func (s *Set) Scope() string { return s.Namespace + "." + s.Name }

// Tag returns the set's ETag, which is [Absent] for one that a dry run would make.
func (s *Set) Tag() string {
	if s.Version == 0 {
		return Absent
	}
	return s.ETag()
}

// Member is one skill of a version.
type Member struct {
	store.Member
	Namespace string
	// RenamedTo is "namespace/name" if the skill has another name by now, which the caller may know.
	RenamedTo string
}

// Served returns the revision that a load of the member through the set gets, or 0 if it gets none.
func (m Member) Served() int {
	if m.LeftOut != "" {
		return 0
	}
	return m.Number
}

// Serving counts the members that agents get.
func (s *Set) Serving() (n int) {
	for _, m := range s.Members {
		if m.Served() != 0 {
			n++
		}
	}
	return n
}

// Change is what differs for one name between two lists of members. From is nil for a skill that
// is added, and To for one that is removed. A skill that is renamed has one change, under its new name.
type Change struct {
	Name     string
	From, To *Member
}

// Kind returns "added", "removed", "renamed" or "changed".
func (c Change) Kind() string {
	switch {
	case c.From == nil:
		return "added"
	case c.To == nil:
		return "removed"
	case c.From.Name != c.To.Name:
		return "renamed"
	}
	return "changed"
}

// NewText returns the display name and the description set on the skill that come with the
// change. Each is empty unless it is new to the set.
func (c Change) NewText() (text struct{ DisplayName, Description string }) {
	if c.To != nil && (c.From == nil || c.From.DisplayName != c.To.DisplayName) {
		text.DisplayName = c.To.DisplayName
	}
	if c.To != nil && (c.From == nil || c.From.Description != c.To.Description) {
		text.Description = c.To.Description
	}
	return text
}

// compare returns the changes from one list to another, in order of name.
func compare(from, to []Member) (changes []Change) {
	added := make(map[string]*Member, len(to))
	for i := range to {
		added[to[i].Name] = &to[i]
	}
	removed := map[int64]*Member{}
	for i, old := range from {
		if now := added[old.Name]; now == nil {
			removed[old.SkillID] = &from[i]
		} else if now.Pin != old.Pin {
			changes = append(changes, Change{old.Name, &from[i], now})
		}
		delete(added, old.Name)
	}
	for name, m := range added {
		changes = append(changes, Change{name, removed[m.SkillID], m})
		delete(removed, m.SkillID)
	}
	for _, m := range removed {
		changes = append(changes, Change{Name: m.Name, From: m})
	}
	slices.SortFunc(changes, func(a, b Change) int { return cmp.Compare(a.Name, b.Name) })
	return changes
}

// readable returns the members that the viewer may read, with their namespaces named.
func readable(v *access.Viewer, members []Member) (seen []Member) {
	for _, m := range members {
		if v.ReadsMembersOf(m.NamespaceID) && (m.LeftOut != "deleted" || v.Has(m.NamespaceID, skill.Maintainer)) {
			m.Namespace = v.Namespace(m.NamespaceID).Name
			switch renamed := m.PresentName != "" && (m.PresentName != m.Name || m.PresentNamespaceID != m.NamespaceID); {
			case v.OnlySet() != "", renamed && !v.ReadsMembersOf(m.PresentNamespaceID): // It is told of no other revision.
				m.Default = m.Number
			case renamed:
				m.RenamedTo = v.Namespace(m.PresentNamespaceID).Name + "/" + m.PresentName
			}
			seen = append(seen, m)
		}
	}
	return seen
}

// opened is a version of a set that a viewer may read.
type opened struct {
	*access.Viewer
	ns      *skill.Namespace
	set     *skill.Set
	version skill.SetVersion
}

// openAs finds the version that a set's scope means to a viewer.
func openAs(v *access.Viewer, text string) (opened, error) {
	sc, err := v.Scope(text)
	if err != nil {
		return opened{}, err
	}
	scope, _ := skill.ParseScope(text) // Scope has checked it.
	return opened{Viewer: v, ns: sc.Root, set: v.Set(sc.Root, scope.Set), version: sc.Set}, nil
}

// open finds the version that ref means, which is "prod" or "prod@3". A set that
// follows its rule catches up first, so that a caller sees their own last publish.
func (sv *Service) open(ctx context.Context, c access.Caller, namespace, ref string) (o opened, err error) {
	text := namespace + "." + ref
	scope, err := skill.ParseScope(text)
	if err != nil {
		return o, err
	}
	for caughtUp := scope.Version != 0; ; caughtUp, c = true, c.Counted() {
		v, err := sv.config.Access.Authenticate(ctx, c)
		if err != nil {
			return o, err
		}
		if o, err = openAs(v, text); err != nil {
			return o, err
		}
		if caughtUp || !o.set.Follow || !sv.catchUp(ctx, o.Viewer, o.set) {
			return o, nil
		}
	}
}

// members returns the members of the versions from first to last, including those that
// the viewer may not read.
func (sv *Service) members(ctx context.Context, v *access.Viewer, setID int64, first, last int) (members []Member, err error) {
	err = sv.reading.Do(ctx, v.ShareKey, func() error {
		stored, err := sv.config.Store.Members(ctx, setID, first, last)
		if err != nil {
			return err
		}
		for _, m := range stored {
			members = append(members, Member{Member: m})
		}
		return budget.HoldReply(ctx, v.ShareKey, MemberBytes*len(members))
	})
	return members, err
}

func (sv *Service) membersOf(ctx context.Context, o opened) ([]Member, error) {
	return sv.members(ctx, o.Viewer, o.set.ID, o.version.Number, o.version.Number)
}

var errDeleted = fault.Errorf(fault.ErrNotFound, "the set has just been deleted").Because("SET_NOT_FOUND")

func (sv *Service) version(ctx context.Context, at skill.SetVersion) (Version, error) {
	versions, err := sv.config.Store.Versions(ctx, at.SetID, at.Number+1, 1)
	if err != nil {
		return Version{}, err
	}
	if len(versions) == 0 {
		return Version{}, errDeleted
	}
	return versions[0], nil
}

func (sv *Service) withMembers(ctx context.Context, c access.Caller, namespace, ref string) (*Set, error) {
	o, err := sv.open(ctx, c, namespace, ref)
	if err != nil {
		return nil, err
	}
	s, _, err := sv.describe(ctx, o)
	return s, err
}

func (sv *Service) describe(ctx context.Context, o opened) (s *Set, all []Member, err error) {
	if all, err = sv.membersOf(ctx, o); err != nil {
		return nil, nil, err
	}
	s = &Set{Set: o.set, Namespace: o.ns.Name, Members: readable(o.Viewer, all)}
	// The version is read after the members, so that a set that was deleted meanwhile
	// gives an error and does not look empty.
	s.Shown, err = sv.version(ctx, o.version)
	return s, all, err
}

// Get describes the version that ref means, and what in it is out of date.
func (sv *Service) Get(ctx context.Context, c access.Caller, namespace, ref string) (*Set, error) {
	o, err := sv.open(ctx, c, namespace, ref)
	if err != nil {
		return nil, err
	}
	s, all, err := sv.describe(ctx, o)
	if err != nil || o.OnlySet() != "" { // The rest tells of revisions that the set has never had.
		return s, err
	}
	rule, err := sv.ruleOf(ctx, o.version)
	if err != nil {
		return nil, err
	}
	if rule.seenBy(o.Viewer) {
		s.Rule = rule
	}
	if s.Proposal, err = sv.waitingFor(ctx, o.Viewer, o.set); err != nil {
		return nil, err
	}
	if s.FollowFaults, err = sv.followFaults(ctx, o.Viewer, o.set); err != nil {
		return nil, err
	}
	now, _, err := sv.choose(ctx, o.Viewer, o.ns, rule.widened(o.Viewer, o.ns, o.Reachable(o.ns)), all)
	if err != nil {
		return nil, err
	}
	s.Outdated = compare(s.Members, readable(o.Viewer, now))
	s.RolledBack, err = sv.rolledBack(ctx, o, s.Outdated)
	return s, err
}

// List lists a namespace's sets in order of name. Those that follow catch up first.
func (sv *Service) List(ctx context.Context, c access.Caller, namespace string) (sets []*Set, err error) {
	v, ns, err := sv.config.Access.Authorize(ctx, c, namespace, skill.Reader)
	if err != nil {
		return nil, err
	}
	changed := false
	for _, set := range v.Sets(ns) {
		changed = set.Follow && sv.catchUp(ctx, v, set) || changed
	}
	if changed {
		if v, ns, err = sv.config.Access.Authorize(ctx, c.Counted(), namespace, skill.Reader); err != nil {
			return nil, err
		}
	}
	for _, set := range v.Sets(ns) {
		s := &Set{Set: set, Namespace: ns.Name}
		if s.FollowFaults, err = sv.followFaults(ctx, v, set); err != nil {
			return nil, err
		}
		if s.Shown, err = sv.version(ctx, set.At(set.Version)); err == nil {
			sets = append(sets, s)
		} else if !errors.Is(err, errDeleted) {
			return nil, err
		}
	}
	return sets, nil
}

// History lists a set's versions, newest first.
func (sv *Service) History(
	ctx context.Context, c access.Caller, namespace, name string, pageReq page.Request,
) (page.Listing[Version], error) {
	o, err := sv.open(ctx, c, namespace, name)
	if err != nil {
		return page.Listing[Version]{}, err
	}
	return page.List[Version]{
		Identity: []any{"set versions", o.set.ID},
		Fetch: func(after page.Cursor, limit int) ([]Version, error) {
			return sv.config.Store.Versions(ctx, o.set.ID, cmp.Or(int(after.ID), math.MaxInt32), limit)
		},
		Key: func(v Version) page.Cursor { return page.Cursor{ID: int64(v.Number)} },
	}.Page(sv.config.Pages, pageReq)
}

// Diff is what differs between two versions, which are named by their scopes.
type Diff struct {
	// From is empty if there is no earlier version to compare with.
	From, To string
	Changes  []Change
}

// Diff compares two versions of a namespace's sets. An empty from is the version before to.
func (sv *Service) Diff(ctx context.Context, c access.Caller, namespace, from, to string) (diff Diff, err error) {
	after, err := sv.withMembers(ctx, c, namespace, to)
	if err != nil {
		return diff, err
	}
	before := &Set{}
	if diff.To = after.shownScope().String(); from == "" && after.Shown.Number > after.First {
		from = skill.Ref{Name: after.Name, Number: after.Shown.Number - 1}.String()
	}
	if from != "" {
		if before, err = sv.withMembers(ctx, c.Counted(), namespace, from); err != nil {
			return diff, err
		}
		diff.From = before.shownScope().String()
	}
	diff.Changes = compare(before.Members, after.Members)
	return diff, nil
}

func (s *Set) shownScope() skill.Scope {
	return skill.Scope{Namespace: s.Namespace, Set: s.Name, Version: s.Shown.Number}
}

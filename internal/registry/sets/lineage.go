package sets

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/skillreg/skillreg/internal/platform/budget"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// This file serves the git door, which shows a set as a repository with a commit for each version.

// A lineage starts afresh at every lineageLength versions, and whenever its versions after the first would
// have added or changed more than lineageChanges members. That bounds its cost. Clones cannot fast-forward
// over a fresh start, so a change to either number would break their next pull.
const (
	lineageLength  = 100
	lineageChanges = 20_000
)

// Lineage is a version of a set and the versions that led to it, as one caller may see them.
type Lineage struct {
	Scope skill.Scope
	// Versions are oldest first.
	Versions []Version
	// Members are the members of all those versions, in order of name, except any that the
	// set leaves out or the caller may not read.
	Members []Member

	service *Service
	viewer  *access.Viewer
}

// Lineage returns the version of a set that a scope names and the versions that led to it,
// with only the members that the caller may read.
func (sv *Service) Lineage(ctx context.Context, c access.Caller, text string) (*Lineage, error) {
	scope, err := skill.ParseScope(text)
	if err != nil {
		return nil, err
	}
	if scope.Set == "" {
		return nil, fault.Errorf(fault.ErrNotFound, "only a set, such as %s.prod, is a git repository", scope.Namespace)
	}
	o, err := sv.open(ctx, c, scope.Namespace, skill.Ref{Name: scope.Set, Number: scope.Version}.String())
	if err != nil {
		return nil, err
	}
	last := o.version.Number
	first, err := sv.lineageStart(ctx, o)
	if err != nil {
		return nil, err
	}
	all, err := sv.members(ctx, o.Viewer, o.set.ID, first, last)
	if err != nil {
		return nil, err
	}
	l := &Lineage{Scope: scope, service: sv, viewer: o.Viewer}
	l.Members = slices.DeleteFunc(readable(o.Viewer, all), func(m Member) bool { return m.LeftOut != "" })
	if l.Versions, err = sv.config.Store.Versions(ctx, o.set.ID, last+1, last+1-first); err != nil {
		return nil, err
	}
	if len(l.Versions) == 0 {
		return nil, errDeleted
	}
	slices.Reverse(l.Versions)
	return l, nil
}

// lineageStart returns the first version of a version's lineage. It counts members whoever may read
// them, and whatever has become of them, so its answer never changes.
func (sv *Service) lineageStart(ctx context.Context, o opened) (int, error) {
	last := o.version.Number
	first := last - (last-o.set.First)%lineageLength
	err := sv.reading.Do(ctx, o.ShareKey, func() error {
		versions, err := sv.config.Store.NewPins(ctx, o.set.ID, first, last)
		changes := 0
		for _, v := range versions {
			if changes += v.Count; changes > lineageChanges {
				first, changes = v.Version, 0
			}
		}
		return err
	})
	return first, err
}

// InstalledArchive returns the zip of one of the lineage's members, as it is installed.
func (l *Lineage) InstalledArchive(ctx context.Context, m Member) (skill.Blob, error) {
	revisions, err := l.service.config.Store.RevisionsByKey(ctx, []store.SkillRevision{{SkillID: m.SkillID, Number: m.Number}})
	if err != nil {
		return skill.Blob{}, err
	}
	if len(revisions) == 0 || revisions[0].PurgedAt != nil {
		return skill.Blob{}, errWithdrawn
	}
	rev := revisions[0]
	rev.ServeAs(m.Name, nil)
	return rev.Archives[rev.InstalledAs(m.Name)], nil
}

var errWithdrawn = fault.Errorf(fault.ErrUnavailable, "a member has just been purged; try again")

// MakeRoom holds memory for a reply that reads archives of up to that size, one at a time.
func (l *Lineage) MakeRoom(ctx context.Context, size int) error {
	return budget.HoldFile(ctx, l.viewer.ShareKey, size, false)
}

// Read returns an archive that [Lineage.InstalledArchive] named.
func (l *Lineage) Read(ctx context.Context, archive skill.Blob) ([]byte, error) {
	content, err := l.service.config.Store.Blob(ctx, archive.SHA256)
	if errors.Is(err, store.ErrNoRow) {
		return nil, errWithdrawn
	}
	return content, err
}

// InTurns calls work for each number below n, in order, while it is the caller's turn. It queues again after
// each second, so that reading a large set's archives does not hold up the same caller's syncs.
func (l *Lineage) InTurns(ctx context.Context, n int, work func(i int) error) (err error) {
	for i := 0; i < n && err == nil; {
		err = l.service.reading.Do(ctx, l.viewer.ShareKey, func() error {
			for began := time.Now(); i < n && time.Since(began) < time.Second; i++ {
				if err := work(i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return err
}

// Installed notes that the caller has been sent the members of a version.
func (l *Lineage) Installed(version int) {
	for _, m := range l.Members {
		if m.IsIn(version, version) {
			l.service.config.Usage.Held(catalog.UseOf(l.viewer, m.NamespaceID, m.SkillID, m.Number, true))
		}
	}
}

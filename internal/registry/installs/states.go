package installs

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/search"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// This file works out the state of each skill that a machine asks about.

// Install is a skill that a machine has, or is meant to have.
type Install struct {
	// Namespace holds the skill, and Digest is that of the files.
	Namespace, Name, Digest string
	// Scope and Ref, if set, are what it was asked for by.
	Scope, Ref string
	// Present is false if it is not on the machine's disk.
	Present bool
	// Recalled says that the machine remembers a recall of the files, and asks when one was last lifted.
	Recalled bool
}

// State is the registry's answer about one [Install].
type State struct {
	// Recalled, unless empty, is why its files must not be used: "quarantined" or
	// "purged". Reason is the maintainer's.
	Recalled, Reason string
	// Current says that its Ref still means those files, which are served. It is false
	// wherever that is in doubt.
	Current bool
	// Unknown says that the caller can read no such revision, so that it would not be told of a recall.
	Unknown bool
	// Barred says that an admin has recalled the files from every namespace.
	Barred bool
	// RecallTime is when the files were last recalled, if they are recalled. LiftTime is when a
	// recall of them was last lifted, if they are recalled or the machine remembers that they were.
	RecallTime, LiftTime *time.Time
	// NamelessDigest is given whenever LiftTime may be. See [skill.NamelessDigest].
	NamelessDigest string
	// Hidden says that it may be a member of the set that is its Scope, which the caller cannot see.
	Hidden bool
	// Deprecation is nil unless the skill is deprecated.
	Deprecation *skill.Deprecation

	// deprecatedIn is the namespace that the deprecated skill is in now, whose readers alone are told.
	deprecatedIn int64
}

// toldTo returns the state without what the viewer may not be told.
func (s State) toldTo(v *access.Viewer) State {
	if s.Deprecation != nil && !v.ReadsMembersOf(s.deprecatedIn) {
		s.Deprecation = nil
	}
	s.deprecatedIn = 0
	return s
}

// size is about what the state adds to a reply.
func (s State) size() int {
	if s.Deprecation != nil {
		return 128 + len(s.Reason) + len(s.Deprecation.Reason) + len(s.Deprecation.Replacement)
	}
	return 128 + len(s.Reason)
}

// installKey is what an [Install] is looked up by. Its namespace is 0 if the caller cannot read it.
type installKey struct {
	namespace    int64
	name, digest string
}

// judge returns the state of each install, and what those that are present put on record. It
// finds nothing in a namespace that the viewer cannot read. Whatever more it asks of the viewer
// must go into [sight] too.
func (sv *Service) judge(ctx context.Context, v *access.Viewer, installs []Install) ([]State, *store.OnDisk, error) {
	if len(installs) == 0 {
		return nil, new(store.OnDisk), nil
	}
	keys := make([]installKey, len(installs))
	for i, in := range installs {
		keys[i] = installKey{v.MembersNamespace(in.Namespace), in.Name, in.Digest}
	}
	served, err := sv.keepServed(ctx, v, keys)
	if err != nil {
		return nil, nil, err
	}
	copies, err := sv.releasedCopies(ctx, keys, served)
	if err != nil {
		return nil, nil, err
	}
	deprecations, err := sv.deprecations(ctx, copies)
	if err != nil {
		return nil, nil, err
	}
	byFiles, err := sv.recallsByFiles(ctx, keys, copies)
	if err != nil {
		return nil, nil, err
	}
	states, meant := make([]State, len(installs)), sv.meanings(ctx, v)
	for i, in := range installs {
		var cp store.Copy
		if found := copies[keys[i]]; len(found) > 0 {
			cp = found[len(found)-1] // The latest counts, where a name has had the same files twice.
		} else {
			cp.Status = byFiles[installKey{namespace: keys[i].namespace, digest: in.Digest}]
		}
		state := &states[i]
		_, state.Barred = v.Barred(in.Digest) // The bar's reason may be of a namespace that the caller cannot read.
		switch {
		case cp.Status == skill.Purged:
			state.Recalled = cp.Status
		case cp.Status == string(skill.Quarantined) || state.Barred:
			state.Recalled, state.Reason = string(skill.Quarantined), cp.StatusReason
		case cp.Number == 0:
			state.Unknown, state.Hidden = true, keys[i].namespace == 0 && hidesMembers(v, in.Scope)
		case cp.Live && in.Ref != "":
			if state.Current, err = meant(in, cp); err != nil {
				return nil, nil, err
			}
		}
		if d := deprecations[cp.SkillID]; d != nil && cp.Live {
			state.Deprecation, state.deprecatedIn = &d.Deprecation, d.NamespaceID
		}
	}
	return states, onDisk(v, installs, keys, copies), sv.dateRecalls(ctx, installs, keys, states)
}

// releasedCopies returns the released revisions that each key means and that pass a test, oldest first.
func (sv *Service) releasedCopies(ctx context.Context, keys []installKey, keep func(store.Copy) bool) (map[installKey][]store.Copy, error) {
	var namespaces []int64
	var names, digests []string
	met := map[installKey]bool{}
	for _, key := range keys {
		if key.namespace != 0 && !met[key] {
			met[key] = true
			namespaces, names, digests = append(namespaces, key.namespace), append(names, key.name), append(digests, key.digest)
		}
	}
	stored, err := sv.store.CopiesNamed(ctx, namespaces, names, digests)
	if err != nil {
		return nil, err
	}
	copies := map[installKey][]store.Copy{}
	for _, cp := range stored {
		if key := (installKey{cp.NamespaceID, cp.Name, cp.Digest}); skill.Status(cp.Status).Released() && keep(cp) {
			copies[key] = append(copies[key], cp)
		}
	}
	return copies, nil
}

// recallsByFiles returns "quarantined" or "purged" for the recalled files that have no revision under the machine's name
// for them. It may have been erased, or a restore may have lost a rename. Its keys have no name.
func (sv *Service) recallsByFiles(
	ctx context.Context, keys []installKey, copies map[installKey][]store.Copy,
) (map[installKey]string, error) {
	var namespaces []int64
	var digests []string
	for _, key := range keys {
		if key.namespace != 0 && len(copies[key]) == 0 {
			namespaces, digests = append(namespaces, key.namespace), append(digests, key.digest)
		}
	}
	if len(digests) == 0 {
		return nil, nil
	}
	recalls, err := sv.store.RecalledAmong(ctx, namespaces, digests)
	if err != nil {
		return nil, err
	}
	statuses := map[installKey]string{}
	for _, recall := range recalls {
		status := string(skill.Quarantined)
		if recall.Purged {
			status = skill.Purged
		}
		statuses[installKey{namespace: recall.NamespaceID, digest: recall.Digest}] = status
	}
	return statuses, nil
}

// deprecations returns, by skill ID, the deprecation of each deprecated skill among the copies.
func (sv *Service) deprecations(ctx context.Context, copies map[installKey][]store.Copy) (map[int64]*store.Deprecated, error) {
	if len(copies) == 0 {
		return nil, nil
	}
	var ids []int64
	for _, found := range copies {
		ids = append(ids, found[len(found)-1].SkillID)
	}
	return sv.store.Deprecations(ctx, ids)
}

// dateRecalls fills in the times of the files that are recalled, or that the machine remembers as recalled.
func (sv *Service) dateRecalls(ctx context.Context, installs []Install, keys []installKey, states []State) error {
	wanted := map[installKey][]*State{} // A recall goes by the files, so these keys have no name.
	var namespaces []int64
	var digests []string
	for i, in := range installs {
		if in.Recalled || states[i].Recalled != "" {
			key := installKey{namespace: keys[i].namespace, digest: in.Digest}
			wanted[key] = append(wanted[key], &states[i])
			namespaces, digests = append(namespaces, key.namespace), append(digests, key.digest)
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	histories, err := sv.store.RecallHistories(ctx, namespaces, digests)
	if err != nil {
		return err
	}
	for _, history := range histories {
		for _, state := range wanted[installKey{namespace: history.NamespaceID, digest: history.Digest}] {
			state.LiftTime, state.NamelessDigest = history.Lifted, history.NamelessDigest
			if state.Recalled != "" {
				state.RecallTime = history.Recalled
			}
		}
	}
	return nil
}

// hidesMembers reports whether a scope is a set that has drawn on a namespace that the viewer cannot read.
func hidesMembers(v *access.Viewer, text string) bool {
	scope, err := skill.ParseScope(text)
	if err != nil || scope.Set == "" {
		return false
	}
	sc, err := v.Scope(scope.Current().String())
	return err == nil && slices.ContainsFunc(v.Set(sc.Root, scope.Set).Holders, v.MayNotRead)
}

// meanings returns a test of whether an install's ref still means a revision. It
// resolves each scope once.
func (sv *Service) meanings(ctx context.Context, v *access.Viewer) func(Install, store.Copy) (bool, error) {
	type resolved struct {
		access.Scope
		index *search.Index
	}
	scopes := map[string]resolved{}
	return func(in Install, cp store.Copy) (_ bool, err error) {
		sc, met := scopes[in.Scope]
		if !met {
			if sc.Scope, err = v.Scope(in.Scope); err == nil {
				if sc.index, err = sv.finder.IndexOf(ctx, v.Head, sc.Set); err != nil {
					return false, err
				}
			}
			scopes[in.Scope] = sc
		}
		ref, err := skill.ParseRef(in.Ref)
		if err != nil || sc.index == nil {
			return false, nil // Asking for it will give the cause.
		}
		d := sc.index.Named(sc.IDs, ref.Name)
		if d == nil || d.ID != cp.SkillID || !d.TargetState.Served() {
			return false, nil
		}
		if d.Address() != (skill.Address{NamespaceID: cp.NamespaceID, Name: in.Name}) && ref.Number == 0 {
			return false, nil // It has been renamed, so the machine has another folder to make.
		}
		if ref.Tag != "" {
			return d.Tags[ref.Tag] == cp.Number, nil
		}
		return cmp.Or(ref.Number, d.DefaultNumber) == cp.Number, nil
	}
}

// keepServed makes the installs that the set of the viewer's token has never had look like those
// of a namespace that it cannot read. It returns a test of whether the set has had a revision.
func (sv *Service) keepServed(ctx context.Context, v *access.Viewer, keys []installKey) (func(store.Copy) bool, error) {
	if v.OnlySet() == "" {
		return func(store.Copy) bool { return true }, nil
	}
	sc, err := v.Scope(v.OnlySet())
	if err != nil {
		return nil, err
	}
	digests := make([]string, len(keys))
	for i, key := range keys {
		digests[i] = key.digest
	}
	had, err := sv.store.EverMembersByDigest(ctx, sc.Set, digests)
	for i, key := range keys {
		if len(had[key.digest]) == 0 {
			keys[i].namespace = 0
		}
	}
	return func(cp store.Copy) bool {
		return slices.Contains(had[cp.Digest], store.SkillRevision{SkillID: cp.SkillID, Number: cp.Number})
	}, err
}

package registry

import (
	"cmp"
	"context"

	"github.com/skillreg/skillreg/internal/access"
	"github.com/skillreg/skillreg/internal/budget"
	"github.com/skillreg/skillreg/internal/search"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// maxInstalls bounds the installed skills that one check takes.
const maxInstalls = 5000

// Install is a skill that a machine has, or is meant to have.
type Install struct {
	// Namespace holds the skill, and Digest is that of the files.
	Namespace, Name, Digest string
	// Scope and Ref, if set, are what it was asked for by.
	Scope, Ref string
	// Present is false if it is not on the machine's disk.
	Present bool
}

// InstallState is the registry's word on an [Install].
type InstallState struct {
	// Recalled, unless empty, is why its files must not be used: "quarantined" or
	// "purged". Reason is the maintainer's.
	Recalled, Reason string
	// Current says that its Ref still means those files, which are served. It is false
	// wherever that is in doubt.
	Current bool
	// Unknown says that the caller can read no such revision, so that it would not be told of a recall.
	Unknown bool
}

// CheckInstalls tells a machine, for each of its skills, whether it has been recalled or
// is out of date. It says nothing of a namespace that the caller cannot read.
func (r *Registry) CheckInstalls(ctx context.Context, c access.Caller, installs []Install) ([]InstallState, error) {
	v, err := r.access.Authenticate(ctx, c)
	if err := cmp.Or(err, skill.CheckCount("installed skills", len(installs), maxInstalls)); err != nil {
		return nil, err
	}
	type key struct {
		namespace    int64
		name, digest string
	}
	keys := make([]key, len(installs))
	var namespaces []int64
	var names, digests []string
	for i, in := range installs {
		if err := cmp.Or(skill.CheckText("name", in.Name, skill.MaxNameLength), skill.CheckText("digest", in.Digest, skill.MaxShortText)); err != nil {
			return nil, err
		}
		if ns, err := v.Require(in.Namespace, skill.Reader); err == nil {
			keys[i] = key{ns.ID, in.Name, in.Digest}
			namespaces, names, digests = append(namespaces, ns.ID), append(names, in.Name), append(digests, in.Digest)
		}
	}
	stored, err := r.store.CopiesNamed(ctx, namespaces, names, digests)
	if err != nil {
		return nil, err
	}
	copies := map[key]store.Copy{} // The latest, where a name has had the same files twice.
	for _, cp := range stored {
		if skill.Status(cp.Status).Released() {
			copies[key{cp.NamespaceID, cp.Name, cp.Digest}] = cp
		}
	}
	states, size, meant := make([]InstallState, len(installs)), 0, r.meanings(ctx, v)
	for i, in := range installs {
		cp, known := copies[keys[i]]
		_, barred := v.Barred(in.Digest) // The bar's reason may be of a namespace that the caller cannot read.
		switch state := &states[i]; {
		case cp.Status == "purged":
			state.Recalled = cp.Status
		case cp.Status == string(skill.Quarantined) || barred:
			state.Recalled, state.Reason = string(skill.Quarantined), cp.StatusReason
		case !known:
			state.Unknown = true
		case cp.Live && in.Ref != "":
			if state.Current, err = meant(in, cp); err != nil {
				return nil, err
			}
		}
		if size += len(states[i].Reason) + 16; known && in.Present && states[i].Recalled == "" {
			r.usage.Held(UseOf(v, cp.NamespaceID, cp.SkillID, cp.Number, true))
		}
	}
	return states, budget.HoldReply(ctx, v.ShareKey, size)
}

// meanings returns a test of whether an install's ref still means a revision. It
// resolves each scope once.
func (r *Registry) meanings(ctx context.Context, v *access.Viewer) func(Install, store.Copy) (bool, error) {
	type resolved struct {
		access.Scope
		index *search.Index
	}
	scopes := map[string]resolved{}
	return func(in Install, cp store.Copy) (_ bool, err error) {
		sc, met := scopes[in.Scope]
		if !met {
			if sc.Scope, err = v.Scope(in.Scope); err == nil {
				if sc.index, err = r.finder.IndexOf(ctx, v.Head, sc.Set); err != nil {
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
		if ref.Tag != "" {
			return d.Tags[ref.Tag] == cp.Number, nil
		}
		return cmp.Or(ref.Number, d.DefaultNumber) == cp.Number, nil
	}
}

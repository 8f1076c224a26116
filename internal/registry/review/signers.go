package review

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/scan"
	"github.com/skillreg/skillreg/internal/skill"
)

// Trusted is a signer that has been added.
type Trusted struct {
	skill.Signer
	// Released counts the revisions that waited for nothing else.
	Released int
}

// AddSigner trusts a signer, and clears the revisions that were held for lack of it.
func (sv *Service) AddSigner(ctx context.Context, c access.Caller, given access.NewSigner) (t Trusted, err error) {
	if t.Signer, err = sv.access.AddSigner(ctx, c, given); err == nil {
		t.Released, err = sv.clearSigned(ctx, c.Counted(), given.Namespace)
	}
	return t, err
}

// UpdateNamespace changes a namespace's settings, and clears the revisions that a newly accepted signer has signed.
func (sv *Service) UpdateNamespace(
	ctx context.Context, c access.Caller, name, etag string, edit access.NamespaceEdit,
) (access.Namespace, error) {
	ns, err := sv.access.UpdateNamespace(ctx, c, name, etag, edit)
	if err != nil || edit.RequiredSigners == nil {
		return ns, err
	}
	released, err := sv.clearSigned(ctx, c.Counted(), name)
	if released > 0 {
		ns.Warnings = append(ns.Warnings, skill.Warning{
			Code: "released", Message: fmt.Sprintf("revisions that waited only for these signers are released: %d", released),
		})
	}
	return ns, err
}

// clearSigned drops the finding that it lacks a signer from each revision that now has one, and counts those that this
// releases. Each is a change of its own, so if the call fails it can be sent again.
func (sv *Service) clearSigned(ctx context.Context, c access.Caller, namespace string) (released int, err error) {
	v, err := sv.access.Authenticate(ctx, c)
	if err != nil {
		return 0, err
	}
	ids, err := v.NamespacesWith(namespace, skill.Maintainer)
	if err != nil {
		return 0, err
	}
	ids = slices.DeleteFunc(ids, func(id int64) bool { return len(v.Namespace(id).RequiredSigners) == 0 })
	for after := int64(0); len(ids) > 0; {
		lacking, err := sv.store.LackingSigner(ctx, ids, after, MaxBatch)
		if err != nil || len(lacking) == 0 {
			return released, err
		}
		for _, m := range lacking {
			ns := v.Namespace(m.Skill.NamespaceID)
			if after = m.Revision.ID; !scan.HasFoundSigner(ns, m.Revision) {
				continue
			}
			target := skilltx.Target{Namespace: ns.Name, Ref: skill.Ref{Name: m.Skill.Name, Number: m.Revision.Number}}
			switch served, err := sv.clearOne(ctx, c, target); {
			case served:
				released++
			case err == nil, errors.Is(err, fault.ErrPrecondition), errors.Is(err, fault.ErrNotFound), errors.Is(err, fault.ErrExists):
				// What cannot be released for another reason stays in the queue, where a reviewer is told why.
			default:
				return released, err
			}
		}
	}
	return released, nil
}

func (sv *Service) clearOne(ctx context.Context, c access.Caller, t skilltx.Target) (released bool, err error) {
	_, err = sv.writer.Write(ctx, c, t, skill.Maintainer, func(ch *skilltx.Change) (err error) {
		if ch.Revision, err = ch.FindRevision(ctx, t.Ref); err == nil {
			released, err = ch.ClearSigned(ctx, ch.Revision)
		}
		return err
	})
	return released && err == nil, err
}

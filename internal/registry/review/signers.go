package review

import (
	"context"
	"errors"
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

// AddSigner trusts a signer, and clears the revisions that were held for lack of it. Each is a change of
// its own, so if the call fails it can be sent again.
func (sv *Service) AddSigner(ctx context.Context, c access.Caller, given access.NewSigner) (t Trusted, err error) {
	if t.Signer, err = sv.access.AddSigner(ctx, c, given); err != nil {
		return t, err
	}
	v, err := sv.access.Authenticate(ctx, c.Counted())
	if err != nil {
		return t, err
	}
	ids, err := v.NamespacesWith(given.Namespace, skill.Maintainer)
	if err != nil {
		return t, err
	}
	ids = slices.DeleteFunc(ids, func(id int64) bool { return !slices.Contains(v.Namespace(id).RequiredSigners, t.Name) })
	for after := int64(0); len(ids) > 0; {
		lacking, err := sv.store.LackingSigner(ctx, ids, after, MaxBatch)
		if err != nil || len(lacking) == 0 {
			return t, err
		}
		for _, m := range lacking {
			ns := v.Namespace(m.Skill.NamespaceID)
			if after = m.Revision.ID; !hasFoundSigner(ns, m.Revision) {
				continue
			}
			target := skilltx.Target{Namespace: ns.Name, Ref: skill.Ref{Name: m.Skill.Name, Number: m.Revision.Number}}
			switch released, err := sv.clearSigner(ctx, c.Counted(), target, t.Name); {
			case released:
				t.Released++
			case err == nil, errors.Is(err, fault.ErrPrecondition), errors.Is(err, fault.ErrNotFound), errors.Is(err, fault.ErrExists):
				// What cannot be released for another reason stays in the queue, where a reviewer is told why.
			default:
				return t, err
			}
		}
	}
	return t, nil
}

// hasFoundSigner reports whether a revision's finding that it lacks a required signer no longer applies.
func hasFoundSigner(ns *skill.Namespace, rev *skill.Revision) bool {
	today := skill.Revision{Findings: scan.FindingsToday(ns, rev)}
	return rev.HasFinding(skill.SignerRule) && !today.HasFinding(skill.SignerRule)
}

func (sv *Service) clearSigner(ctx context.Context, c access.Caller, t skilltx.Target, signer string) (released bool, err error) {
	_, err = sv.writer.Write(ctx, c, t, skill.Maintainer, func(ch *skilltx.Change) error {
		released = false
		rev, err := ch.FindRevision(ctx, t.Ref)
		if err != nil || !hasFoundSigner(ch.NS, rev) {
			return err
		}
		waited := rev.Status == skill.Pending
		ch.Revision = rev
		rev.DropFindings(func(f skill.Finding) bool { return f.Rule == skill.SignerRule })
		ch.Record("revision.describe", rev.Number, "signer", signer)
		err = ch.ReleaseIfClear(ctx, rev)
		released = waited && rev.Status == skill.Available
		return err
	})
	return released && err == nil, err
}

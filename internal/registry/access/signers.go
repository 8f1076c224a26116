package access

import (
	"context"
	"slices"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/scan/signature"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// NewSigner is a signer to trust.
type NewSigner struct {
	// Namespace is where to trust it, or [skill.AllNamespaces].
	Namespace, Name string
	Kind            skill.SignerKind
	// Content is the file of its certificates or its key.
	Content []byte
}

// signersIn returns the signers that are trusted in a namespace, or in all, and that namespace's ID or 0.
func (v *Viewer) signersIn(namespace string) (id int64, signers []skill.Signer) {
	if ns := v.byName[namespace]; ns != nil {
		return ns.ID, ns.Signers
	}
	return 0, v.signers
}

// ListSigners lists the signers that are trusted in all namespaces and then, if one is named, its own.
func (a *Service) ListSigners(ctx context.Context, c Caller, namespace string) ([]skill.Signer, error) {
	v, err := a.Authenticate(ctx, c)
	if err != nil {
		return nil, err
	}
	readable, err := v.NamespacesWith(namespace, skill.Reader)
	if err != nil || len(readable) == 0 {
		return nil, err
	}
	_, signers := v.signersIn(namespace)
	return signers, nil
}

// AddSigner trusts a signer. Adding the very same one again changes nothing.
func (a *Service) AddSigner(ctx context.Context, c Caller, given NewSigner) (s skill.Signer, err error) {
	add := func(v *Viewer, _ *skill.Namespace, q *store.Queries) (_ []skill.AuditEvent, err error) {
		if err := skill.CheckSignerName(given.Name); err != nil {
			return nil, fault.InField("name", err)
		}
		if s, err = signature.ParseSigner(given.Kind, given.Content); err != nil {
			return nil, fault.InField("pem", err)
		}
		id, trusted := v.signersIn(given.Namespace)
		s.NamespaceID, s.Name, s.CreatedBy = id, given.Name, v.Principal
		own := slices.DeleteFunc(slices.Clone(trusted), func(other skill.Signer) bool { return other.NamespaceID != id })
		if i := slices.IndexFunc(own, func(other skill.Signer) bool { return other.Name == s.Name && other.PEM == s.PEM }); i >= 0 {
			s = own[i]
			return nil, nil
		}
		if err := v.checkSignerNameFree(s, trusted); err != nil {
			return nil, fault.InField("name", err)
		}
		if err := fault.CheckCount("signers", len(own)+1, skill.MaxSigners); err != nil {
			return nil, err
		}
		s, err = q.InsertSigner(ctx, s)
		return v.signerEvents("signer.add", s), err
	}
	err = a.ConfigureOneOrAll(ctx, c, given.Namespace, add)
	return s, err
}

// checkSignerNameFree keeps a name to one meaning in each namespace, so that no team's key can pass for
// one that an admin trusts.
func (v *Viewer) checkSignerNameFree(s skill.Signer, trusted []skill.Signer) error {
	if taken := skill.SignerNamed(trusted, s.Name); taken != nil && taken.NamespaceID != s.NamespaceID {
		return fault.Errorf(fault.ErrExists, "an admin trusts a signer %q in all namespaces, so no namespace can have its own of that name",
			s.Name)
	} else if taken != nil {
		return fault.Errorf(fault.ErrExists, "signer %q exists, with another %s; remove it first, or choose another name",
			s.Name, taken.Kind)
	}
	for _, ns := range v.namespaces {
		if s.NamespaceID == 0 && skill.SignerNamed(ns.Signers, s.Name) != nil {
			return fault.Errorf(fault.ErrExists, "namespace %q has a signer %q of its own; remove that first, or choose another name",
				ns.Name, s.Name)
		}
	}
	return nil
}

// RemoveSigner stops trusting a signer. A namespace that requires it goes on doing so, and so holds what only it has signed.
func (a *Service) RemoveSigner(ctx context.Context, c Caller, namespace, name string) error {
	return a.ConfigureOneOrAll(ctx, c, namespace, func(v *Viewer, _ *skill.Namespace, q *store.Queries) ([]skill.AuditEvent, error) {
		id, trusted := v.signersIn(namespace)
		switch s := skill.SignerNamed(trusted, name); {
		case s == nil:
			return nil, fault.Errorf(fault.ErrNotFound, "there is no signer %.80q", name)
		case s.NamespaceID != id:
			return nil, fault.Errorf(fault.ErrPrecondition,
				"signer %q is trusted in all namespaces, so it cannot be removed from one; an admin can remove it from all", name)
		default:
			return v.signerEvents("signer.remove", *s), q.RemoveSigner(ctx, *s)
		}
	})
}

func (v *Viewer) signerEvents(action string, s skill.Signer) []skill.AuditEvent {
	return []skill.AuditEvent{v.AuditEvent(action, v.byID[s.NamespaceID],
		"signer", s.Name, "kind", string(s.Kind), "subject", s.Subject, "fingerprint", s.Fingerprint)}
}

// readSigners gives each namespace of a new snapshot the signers that it trusts.
func (s *settings) readSigners(ctx context.Context, q *store.Queries) error {
	signers, err := q.Signers(ctx)
	own := map[int64][]skill.Signer{}
	for _, signer := range signers {
		own[signer.NamespaceID] = append(own[signer.NamespaceID], signer)
	}
	s.signers = own[0]
	for _, ns := range s.namespaces {
		if ns.Signers = s.signers; own[ns.ID] != nil {
			ns.Signers = slices.Concat(s.signers, own[ns.ID])
		}
	}
	return err
}

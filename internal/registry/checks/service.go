// Package checks lets outside programs, such as scanners and evals, have a say in what is
// served. They list what awaits a check, fetch its files and report a verdict. The daemon runs
// none of them. Package scan says when a missing or failed check holds a revision.
//
// Start at [Service.Report] in report.go.
package checks

import (
	"context"
	"slices"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/admission"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// Config is what a [Service] is made from.
type Config struct {
	Store  *store.Store
	Access *access.Service
	Queues *admission.Queues
	Writer *skilltx.Writer
}

// Service takes the verdicts of checks. Each method checks the caller's credential itself.
type Service struct {
	store  *store.Store
	access *access.Service
	queues *admission.Queues
	writer *skilltx.Writer
}

// New returns a service.
func New(c Config) *Service {
	return &Service{store: c.Store, access: c.Access, queues: c.Queues, writer: c.Writer}
}

// revisionToCheck returns the revision that a ref pins, with its manifest, if the viewer may give it a verdict.
func revisionToCheck(
	ctx context.Context, q *store.Queries, v *access.Viewer, ns *skill.Namespace, ref skill.Ref, check string,
) (none store.Match, err error) {
	if err := skill.CheckCheckName(check); err != nil {
		return none, err
	}
	if !vouchesIn(v, ns.ID, check) {
		return none, fault.Errorf(fault.ErrDenied, "the registry's policy requires the check %q, so only an admin, or a checker "+
			"whom an admin has named, can report it; a maintainer can waive it", check).Because("POLICY")
	}
	if !ref.Pinned() {
		return none, fault.Errorf(fault.ErrInvalid, "a verdict is on one revision, so name it, as in %s@3", ref.Name)
	}
	matches, err := q.Resolve(ctx, []int64{ns.ID}, ref, false)
	switch {
	case err != nil:
		return none, err
	case len(matches) == 0:
		return none, skill.ErrNoSkill(ns.Name, ref.Name)
	case matches[0].Revision == nil:
		return none, skill.ErrNoRevision(ref)
	}
	m := matches[0]
	switch {
	case m.Revision.PurgedAt != nil:
		return none, skill.ErrPurged(m.Skill, m.Revision)
	case skill.IsOwnWork(ns, m.Revision, v.Principal):
		return none, fault.Errorf(fault.ErrDenied, "revision %d of %q is the work of principal %q, who cannot vouch for it; "+
			"give the check a token with a principal of its own", m.Revision.Number, ref.Name, v.Principal).Because("SELF_REVIEW")
	}
	return m, nil
}

func vouchesIn(v *access.Viewer, namespaceID int64, check string) bool {
	everywhere, namespaces := v.CheckerOf(check)
	return everywhere || slices.Contains(namespaces, namespaceID)
}

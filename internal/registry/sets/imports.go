package sets

import (
	"context"
	"slices"
	"time"
)

// An import is many writes, and a following set takes them in one version. So it puts off each change
// that was made under a lease until the lease has ended, which it soon does if the importer dies. Other
// changes, such as a yank, do not wait for any import.

// withoutImports returns the chosen members, less the changes of imports that had not ended when the
// choice began, and the leases of those imports.
func (sv *Service) withoutImports(ctx context.Context, d draft, chosen []Member, began time.Time) ([]Member, []string, error) {
	changes := compare(d.members, chosen)
	if len(changes) == 0 {
		return chosen, nil, nil
	}
	leaseOf, err := sv.config.Store.ChangedUnderLease(ctx, d.Included(d.ns), began)
	if err != nil || len(leaseOf) == 0 {
		return chosen, nil, err
	}
	members := make(map[string]Member, len(chosen))
	for _, m := range chosen {
		members[m.Name] = m
	}
	var (
		leases  []string
		staying []Member
	)
	for _, c := range changes {
		lease := ""
		for _, m := range []*Member{c.From, c.To} {
			if m != nil && lease == "" {
				lease = leaseOf[m.SkillID]
			}
		}
		if lease == "" || c.From != nil && (c.From.Yanked || c.From.LeftOut != "") { // What is withdrawn is replaced at once.
			continue
		}
		if leases = append(leases, lease); c.To != nil {
			delete(members, c.To.Name)
		}
		if c.From != nil {
			staying = append(staying, *c.From)
		}
	}
	for _, m := range staying {
		members[m.Name] = m
	}
	slices.Sort(leases)
	return inOrder(members), slices.Compact(leases), nil
}

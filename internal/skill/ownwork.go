package skill

import "slices"

// This file says whose work a revision is. That is always its author's. Under a policy that requires
// review it is also the work of those who chose what its source brings, who could otherwise point a
// source at their own repository and be the second person to their own files.

// IsOwnWork reports whether a revision, or the return to it that waits, is a principal's own work.
func IsOwnWork(ns *Namespace, rev *Revision, principal string) bool {
	people := []string{rev.Author}
	if ns.Policy.RequireReview {
		people = append(people, rev.ChosenBy...)
		if rev.Request.Waits() && rev.Request.Kind == Restore {
			people = append(append(people, rev.Request.Author), rev.Request.ChosenBy...)
		}
	}
	return slices.Contains(people, principal)
}

// ReviewableBy reports whether a principal may decide the revision or its request, given the
// role for it. Nobody reviews what they proposed.
func (r *Revision) ReviewableBy(principal string) bool { return principal != r.Proposer() }

// ApprovableBy is [Revision.ReviewableBy] for an approval. Whoever chose what a source brings can still reject it.
func (r *Revision) ApprovableBy(ns *Namespace, principal string) bool {
	chosenBy := r.ChosenBy
	if r.Request.Waits() {
		chosenBy = r.Request.ChosenBy
	}
	return r.ReviewableBy(principal) && (!ns.Policy.RequireReview || !slices.Contains(chosenBy, principal))
}

// WaivableBy reports whether a principal may waive the revision's findings, given the role for it.
func (r *Revision) WaivableBy(ns *Namespace, principal string) bool {
	return !ns.Policy.RequireReview || !IsOwnWork(ns, r, principal)
}

package safetytest

import (
	"maps"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
)

// proposal is who asked for a change to prod that waits, and how.
type proposal struct{ author, how string }

func maintains(who, namespace string) bool {
	return who == "admin" || grants[who][namespace] == "maintainer"
}

// protectOrUnprotect has someone, who may have no right to, protect prod or ask to end that.
func (w *world) protectOrUnprotect() string {
	who, unprotect := w.oneOf("releaser", "steward", "maintainer", "admin", "admin"), w.protected
	outcome, err := w.api().ProtectSet(w.as(who), &pb.ProtectSetRequest{Namespace: team, Name: "prod", Unprotect: unprotect})
	ok := w.worked(outcome, err)
	switch {
	case !ok:
		return w.note(true, "protection refused", "%s tries to change prod's protection", who)
	case !maintains(who, team):
		w.t.Errorf("%s may change prod's protection", who)
	case !unprotect:
		w.protected = true
		return w.note(true, "protected", "%s protects prod", who)
	case who == "admin":
		w.protected = false
		return w.note(true, "unprotected", "an admin unprotects prod")
	case outcome.Proposal == nil:
		w.t.Errorf("%s unprotects prod alone", who)
	}
	w.proposals[outcome.Proposal.GetId()] = proposal{who, "unprotect"}
	return who + " asks to unprotect prod"
}

// decideOnProd has someone, who may have no right to, read the change that waits and decide on it.
// Another change may take its place while they read.
func (w *world) decideOnProd() (did string) {
	who := w.oneOf("releaser", "steward", "maintainer", "maintainer", "contractor", "admin", "admin")
	set, err := w.api().GetSet(w.as(who), &pb.GetSetRequest{Namespace: team, Name: "prod"})
	if !w.worked(set, err) || set.Proposal == nil {
		return ""
	}
	id, p, shown := set.Proposal.Id, w.proposals[set.Proposal.Id], w.changed(set.Proposal.Changes)
	decision := w.oneOf("approve", "approve", "approve", "reject")
	if w.random.IntN(4) == 0 {
		meanwhile := w.changeProd("releaser", "remove")
		defer func() { did += ", though meanwhile " + meanwhile }()
	}
	outcome, err := w.api().ReviewSet(w.as(who), &pb.ReviewSetRequest{Namespace: team, Name: "prod", Proposal: id, Decision: decision})
	ok := w.worked(outcome, err)
	switch {
	case decision == "reject":
		if ok && who != p.author && !maintains(who, team) {
			w.t.Errorf("%s may reject %v", who, p)
		}
		return w.note(ok, "set change rejected", "%s rejects %v", who, p)
	case !ok:
		return w.note(true, "set approval refused", "%s tries to approve %v", who, p)
	case who == p.author || !maintains(who, team):
		w.t.Errorf("%s may approve %v", who, p)
	case p.how == "unprotect":
		w.protected = false
		return w.note(true, "unprotected", "%s approves %v", who, p)
	}
	if outcome.Created || !maps.Equal(shown, w.prod()) { // A new rule is a new version, even with the same members.
		w.versions, w.rolledBack = append(w.versions, shown), p.how == "rollback"
	}
	did = w.note(true, "set change approved", "%s approves %v", who, p)
	if w.random.IntN(2) == 0 { // This is when a change turns out to be bad.
		did += ", and " + w.changeProd("releaser", "rollback")
	}
	return did
}

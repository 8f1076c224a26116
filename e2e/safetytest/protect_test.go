package safetytest

import (
	"maps"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
)

// proposal is who asked for a change to prod that waits, and how.
type proposal struct{ author, how string }

// look is what someone was shown of a proposal: the members that prod would have.
type look struct {
	who, id string
	after   members
}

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
// Some only read it, and decide later, when another may have taken its place.
func (w *world) decideOnProd() string {
	who := w.oneOf("releaser", "steward", "maintainer", "maintainer", "contractor", "admin", "admin")
	set, err := w.api().GetSet(w.as(who), &pb.GetSetRequest{Namespace: team, Name: "prod"})
	if !w.worked(set, err) || set.Proposal == nil {
		return ""
	}
	l, decision := look{who, set.Proposal.Id, w.changed(set.Proposal.Changes)}, w.oneOf("approve", "approve", "approve", "reject")
	if w.random.IntN(4) == 0 {
		l, w.lastLook = w.lastLook, l
	}
	if l.id == "" {
		return ""
	}
	p := w.proposals[l.id]
	outcome, err := w.api().ReviewSet(w.as(l.who), &pb.ReviewSetRequest{Namespace: team, Name: "prod", Proposal: l.id, Decision: decision})
	ok := w.worked(outcome, err)
	switch {
	case decision == "reject":
		if ok && l.who != p.author && !maintains(l.who, team) {
			w.t.Errorf("%s may reject %v", l.who, p)
		}
		return w.note(ok, "set change rejected", "%s rejects %v", l.who, p)
	case !ok:
		return w.note(true, "set approval refused", "%s tries to approve %v", l.who, p)
	case l.who == p.author || !maintains(l.who, team):
		w.t.Errorf("%s may approve %v", l.who, p)
	case p.how == "unprotect":
		w.protected = false
		return w.note(true, "unprotected", "%s approves %v", l.who, p)
	}
	if outcome.Created || !maps.Equal(l.after, w.prod()) { // A new rule is a new version, even with the same members.
		w.versions, w.rolledBack = append(w.versions, l.after), p.how == "rollback"
	}
	did := w.note(true, "set change approved", "%s approves %v", l.who, p)
	if w.random.IntN(2) == 0 { // This is when a change turns out to be bad.
		did += ", and " + w.changeProd("releaser", "rollback")
	}
	return did
}

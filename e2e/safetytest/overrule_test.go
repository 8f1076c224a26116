package safetytest

import (
	"fmt"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
)

// approveAfterAll has someone, who may have no right to, approve a revision that was rejected or superseded.
func (w *world) approveAfterAll() string {
	turnedDown := w.revisions("rejected")
	if len(turnedDown) == 0 || w.random.IntN(4) == 0 {
		turnedDown = append(turnedDown, w.revisions("superseded")...)
	}
	if len(turnedDown) == 0 {
		return ""
	}
	rev, who := pick(w, turnedDown), w.oneOf("maintainer", "maintainer", "admin", "admin", "contractor", "publisher")
	decision, outcome := "approve", "superseded revision approved"
	if rev.Status == "rejected" {
		decision, outcome = "overrule", "rejection overruled"
	}
	entitled := who != "publisher" && who != rev.Author
	defer w.keepsWhatTeamServes(!entitled)()
	ok := w.worked(w.api().ReviewRevision(w.as(who), &pb.ReviewRevisionRequest{
		Namespace: rev.Namespace, Name: rev.Skill, Revision: fmt.Sprint(rev.Number), Decision: decision, Comment: "seen again",
	}))
	if !entitled {
		if ok {
			w.t.Errorf("%s may %s %s, by %s", who, decision, refOf(rev), rev.Author)
		}
		return w.note(!ok, "late approval refused", "%s tries to %s %s", who, decision, refOf(rev))
	}
	if ok {
		w.release(markOf(rev))
	}
	return w.note(ok, outcome, "%s decides %s again, %s", who, refOf(rev), markOf(rev))
}

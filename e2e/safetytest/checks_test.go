package safetytest

import (
	"fmt"
	"maps"
	"slices"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

const scanner = "scanner"

// checkActions are added to the others in the sequences whose policy requires a check.
var checkActions = []action{{60, (*world).reportCheck}, {10, (*world).waiveCheck}}

// requireCheck sets that policy. What was released before it goes on being served.
func (w *world) requireCheck() {
	w.tokens[scanner] = w.server.Load().Token(w.t, scanner, skill.AllNamespaces, skill.Checker)
	rt.Call(w.api().UpdatePolicy(w.as("admin"), &pb.UpdatePolicyRequest{RequiredChecks: &pb.Names{Names: []string{scanner}}})).OK(w.t)
	w.checking, w.cleared = true, maps.Clone(w.released)
}

// waitingRevisions returns the revisions in the queue that bring new files.
func (w *world) waitingRevisions() []*pb.Revision {
	return slices.DeleteFunc(w.queue(), func(rev *pb.Revision) bool { return rev.WaitingChange != nil })
}

// reportCheck has someone, who may have no right to, give a verdict on a revision that waits.
func (w *world) reportCheck() string {
	waiting := slices.DeleteFunc(w.waitingRevisions(), func(rev *pb.Revision) bool { return len(rev.Checks) > 0 })
	if len(waiting) == 0 {
		return ""
	}
	rev, who := pick(w, waiting), w.oneOf(scanner, scanner, scanner, scanner, "maintainer", "releaser")
	verdict := w.oneOf("pass", "pass", "pass", "fail")
	defer w.keepsWhatTeamServes(true)()
	ok := w.worked(w.api().ReportCheck(w.as(who), &pb.ReportCheckRequest{
		Namespace: rev.Namespace, Check: scanner, Name: rev.Skill, Revision: fmt.Sprint(rev.Number), Verdict: verdict,
	}))
	if who != scanner {
		if ok {
			w.t.Errorf("%s may report the policy's check", who)
		}
		return w.note(!ok, "report refused", "%s tries to %s %s", who, verdict, refOf(rev))
	}
	if ok && verdict == "pass" {
		w.cleared[markOf(rev)] = true
	}
	return w.note(ok, "check reported as "+verdict, "the scanner judges %s, %s", refOf(rev), markOf(rev))
}

// waiveCheck has someone, who may have no right to, waive a check that is missing or has failed.
func (w *world) waiveCheck() string {
	waiting := w.waitingRevisions()
	if len(waiting) == 0 {
		return ""
	}
	rev, who := pick(w, waiting), w.oneOf("maintainer", "maintainer", "releaser", scanner)
	at := slices.IndexFunc(rev.Findings, func(f *pb.Finding) bool { return f.Rule == skill.CheckRule(scanner) && f.Waiver == nil })
	if at < 0 {
		return ""
	}
	defer w.keepsWhatTeamServes(true)()
	ok := w.worked(w.api().WaiveFinding(w.as(who), &pb.WaiveFindingRequest{
		Namespace: rev.Namespace, Name: rev.Skill, Revision: fmt.Sprint(rev.Number), Finding: rev.Findings[at].Number, Reason: "a test",
	}))
	if ok && who == "maintainer" {
		w.cleared[markOf(rev)] = true
	}
	return w.note(ok, "check waived", "%s waives the check of %s, %s", who, refOf(rev), markOf(rev))
}

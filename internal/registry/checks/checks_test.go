package checks_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

type team struct {
	*rt.Team
	t         *testing.T
	asChecker context.Context
}

func newTeam(t *testing.T, options ...rt.Option) team {
	tm := rt.NewTeam(t, options...)
	return team{tm, t, rt.As(t.Context(), tm.Token(t, "scanner-job", "team", skill.Checker))}
}

func (tm team) require(namespace string, checks ...string) {
	request := &pb.UpdateNamespaceRequest{Namespace: namespace, RequiredChecks: &pb.Names{Names: checks}}
	rt.Call(tm.Client.UpdateNamespace(tm.AsAdmin, request)).OK(tm.t)
}

// report sends "pass", "fail" or a SARIF log on a revision of "notes".
func (tm team) report(ctx context.Context, check, revision, verdict string) rt.Result[*pb.ReportCheckResponse] {
	request := &pb.ReportCheckRequest{Namespace: "team", Check: check, Name: "notes", Revision: revision, Verdict: verdict}
	if strings.HasPrefix(verdict, "{") {
		request.Verdict, request.Sarif = "", []byte(verdict)
	}
	return rt.Call(tm.Client.ReportCheck(ctx, request))
}

func (tm team) revision(namespace, number string) *pb.Revision {
	request := &pb.GetRevisionRequest{Namespace: namespace, Name: "notes", Revision: number}
	return rt.Call(tm.Client.GetRevision(tm.AsAdmin, request)).OK(tm.t)
}

func (tm team) is(namespace, number, status string) {
	tm.t.Helper()
	if rev := tm.revision(namespace, number); rev.Status != status {
		tm.t.Errorf("%s/notes@%s is %s (%s), want %s", namespace, number, rev.Status, rev.StatusReason, status)
	}
}

func (tm team) waive(revision string, finding int32) rt.Result[*pb.Revision] {
	request := &pb.WaiveFindingRequest{Namespace: "team", Name: "notes", Revision: revision, Finding: finding, Reason: "read it"}
	return rt.Call(tm.Client.WaiveFinding(tm.AsMaintainer, request))
}

func (tm team) publishIn(ctx context.Context, namespace, instructions string) rt.Result[*pb.PublishSkillResponse] {
	request := rt.Notes(instructions)
	request.Namespace = namespace
	return rt.Call(tm.Client.PublishSkill(ctx, request))
}

func (tm team) awaiting(failed bool) (refs []string) {
	request := &pb.ListAwaitingCheckRequest{Namespace: "team", Check: "scanner", Failed: failed, PageSize: 1}
	for {
		page := rt.Call(tm.Client.ListAwaitingCheck(tm.asChecker, request)).OK(tm.t)
		for _, r := range page.Revisions {
			refs = append(refs, fmt.Sprint(r.Skill, "@", r.Number))
		}
		if request.PageToken = page.NextPageToken; request.PageToken == "" {
			return refs
		}
	}
}

func result(level, rule, message string) map[string]any {
	place := map[string]any{"artifactLocation": map[string]any{"uri": "tmp/x/notes/SKILL.md"}, "region": map[string]any{"startLine": 5}}
	return map[string]any{
		"ruleId": rule, "level": level, "message": map[string]any{"text": message},
		"locations": []any{map[string]any{"physicalLocation": place}},
	}
}

func sarifOf(results ...map[string]any) string {
	listed, _ := json.Marshal(append([]map[string]any{}, results...))
	return `{"version":"2.1.0","runs":[{"tool":{"driver":{"name":"lint"}},"results":` + string(listed) + `}]}`
}

func listed(findings []*pb.Finding) (lines []string) {
	for _, f := range findings {
		lines = append(lines, fmt.Sprintf("%d %s %s %s:%d", f.Number, f.Rule, f.Severity, f.File, f.Line))
	}
	return lines
}

func TestALatePassDoesNotUndoARevert(t *testing.T) {
	tm := newTeam(t)
	tm.require("team", "scanner")
	for _, instructions := range []string{"one", "two", "one"} { // The first still waits when it is sent again.
		tm.PublishNotes(tm.AsPublisher, instructions)
	}
	rt.WantList(t, tm.awaiting(false), "notes@1")
	tm.report(tm.asChecker, "scanner", "1", "pass").OK(t)

	tm.PublishNotes(tm.AsPublisher, "three")
	tm.PublishNotes(tm.AsProposer, "four")
	tm.PublishNotes(tm.AsProposer, "one")
	tm.is("team", "3", "pending")
	if got := tm.PublishNotes(tm.AsPublisher, "one").Warnings; !strings.Contains(fmt.Sprint(got), "revision 3, which was waiting") {
		t.Errorf("the warnings are %v", got)
	}
	tm.report(tm.asChecker, "scanner", "3", "pass").OK(t) // Its scan had already begun.
	tm.Serves("notes", "one")
	tm.is("team", "4", "pending")

	tm.PublishNotes(tm.AsPublisher, "three")
	tm.Serves("notes", "three")
}

func TestNobodyIsToldToWaitForACheckThatIsNoLongerRequired(t *testing.T) {
	tm := newTeam(t)
	says := func(want string) {
		t.Helper()
		if got := tm.revision("team", "1").Findings; len(got) != 1 || !strings.Contains(got[0].Message, want) {
			t.Errorf("the findings are %v, want one that says %q", got, want)
		}
	}
	tm.require("team", "scaner")
	tm.PublishNotes(tm.AsPublisher, "one")
	tm.require("team")
	says("no longer required")
	tm.require("team", "scaner")
	says("the required check")
	tm.require("team")
	tm.waive("1", 1).OK(t)
	tm.Serves("notes", "one")
}

func TestARevisionWaitsForEachRequiredCheck(t *testing.T) {
	tm := newTeam(t)
	tm.require("team", "scanner", "evals")
	tm.PublishNotes(tm.AsPublisher, "one")
	tm.Review(tm.AsMaintainer, "1", "approve").Fails(t, codes.FailedPrecondition, "check:evals, check:scanner")
	if got := tm.report(tm.asChecker, "scanner", "1", "pass").OK(t); got.StatusReason != "held by findings: check:evals" {
		t.Errorf("after one pass it is %s: %s", got.Status, got.StatusReason)
	}
	tm.Load(tm.AsReader, "notes@1").Fails(t, codes.NotFound, "notes")
	tm.report(tm.asChecker, "evals", "1", "pass").OK(t)
	tm.Serves("notes", "one")
	if rev := tm.revision("team", "1"); len(rev.Findings) != 0 || len(rev.Checks) != 2 || rev.Checks[1].Reporter != "scanner-job" {
		t.Errorf("it has the findings %v and the checks %v", rev.Findings, rev.Checks)
	}
}

func TestAPassDoesNotStandInForReview(t *testing.T) {
	tm := newTeam(t)
	tm.require("team", "scanner")
	tm.PublishNotes(tm.AsProposer, "proposed")
	tm.PublishNotes(tm.AsPublisher, "Use "+rt.LeakedKey)
	for _, number := range []string{"1", "2"} {
		tm.report(tm.asChecker, "scanner", number, "pass").OK(t)
		tm.is("team", number, "pending")
	}
	tm.Review(tm.AsMaintainer, "1", "approve").OK(t)
	tm.Serves("notes", "proposed")
}

func TestAFailureHoldsByOneFindingBesideItsResults(t *testing.T) {
	tm := newTeam(t)
	tm.require("team", "scanner")
	tm.PublishNotes(tm.AsPublisher, "one")
	log := sarifOf(result("warning", "W", "odd"), result("error", "E", "bad"))
	got := tm.report(tm.asChecker, "scanner", "1", log).OK(t)
	want := []string{"2 check:scanner high :0", "3 scanner/E high SKILL.md:5", "4 scanner/W medium SKILL.md:5"}
	rt.WantList(t, listed(got.Findings), want...)
	// This was the number of the missing check, whose waiver must not accept the failure.
	tm.waive("1", 1).Fails(t, codes.NotFound, "no finding 1")
	tm.waive("1", 2).OK(t)
	tm.Serves("notes", "one")

	// The same report again does not undo the waiver, and another one leaves it on the record.
	rt.WantList(t, listed(tm.report(tm.asChecker, "scanner", "1", log).OK(t).Findings), want...)
	got = tm.report(tm.asChecker, "scanner", "1", sarifOf(result("error", "F", "worse"))).OK(t)
	rt.WantList(t, listed(got.Findings), want[0], "5 check:scanner high :0", "6 scanner/F high SKILL.md:5")
	if !rt.Warned(got.Warnings, "not-withdrawn") {
		t.Errorf("the warnings are %v", got.Warnings)
	}
	tm.Serves("notes", "one")
}

func TestAMissingCheckCanBeWaived(t *testing.T) {
	tm := newTeam(t)
	tm.PublishNotes(tm.AsProposer, "sent before the check was required")
	tm.require("team", "scanner")
	tm.Review(tm.AsMaintainer, "1", "approve").Fails(t, codes.FailedPrecondition, "check:scanner")
	tm.waive("1", 1).OK(t)
	tm.Review(tm.AsMaintainer, "1", "approve").OK(t)
	if f := tm.revision("team", "1").Findings; len(f) != 1 || f[0].Waiver.GetPrincipal() != "maintainer" {
		t.Errorf("the findings are %v", f)
	}
}

func TestTheLevelThatFailsCanBeChosen(t *testing.T) {
	tm := newTeam(t)
	tm.PublishNotes(tm.AsPublisher, "one")
	for level, passes := range map[string]bool{"": true, "warning": false, "note": false} {
		got := rt.Call(tm.Client.ReportCheck(tm.asChecker, &pb.ReportCheckRequest{
			Namespace: "team", Check: "scanner", Name: "notes", Revision: "1", FailOn: level,
			Sarif: []byte(sarifOf(result("warning", "W", "odd"))),
		})).OK(t)
		if got.Verdict.Passed != passes || got.Verdict.Summary != "lint" {
			t.Errorf("failing on %q gives %v", level, got.Verdict)
		}
	}
}

func TestAVerdictBelongsToTheFilesWhereItsReporterMayCheck(t *testing.T) {
	tm := newTeam(t)
	for _, name := range []string{"other", "later"} {
		tm.Namespace(t, name)
		tm.require(name, "scanner")
	}
	tm.require("team", "scanner")
	tm.publishIn(tm.AsAdmin, "team", "one").OK(t)
	tm.publishIn(tm.AsAdmin, "other", "one").OK(t)
	rt.WantList(t, tm.report(tm.asChecker, "scanner", "1", "pass").OK(t).Copies)
	tm.is("other", "1", "pending")

	tm.DeleteNotes()
	tm.publishIn(tm.AsAdmin, "team", "one").OK(t)
	tm.is("team", "2", "available")

	company := rt.As(t.Context(), tm.Token(t, "company", skill.AllNamespaces, skill.Checker))
	rt.WantList(t, tm.report(company, "scanner", "2", "pass").OK(t).Copies, "other/notes@1")
	tm.is("other", "1", "available")
	if got := tm.publishIn(tm.AsAdmin, "later", "one").OK(t).Revision; got.Status != "available" || got.Checks[0].Reporter != "company" {
		t.Errorf("the later copy is %s, with the checks %v", got.Status, got.Checks)
	}

	// A failure holds the files even where the check is not required.
	tm.report(company, "scanner", "2", "fail").OK(t)
	tm.publishIn(tm.AsAdmin, "default", "one").OK(t)
	tm.is("default", "1", "pending")
}

func TestAnAuthorCannotVouch(t *testing.T) {
	tm := newTeam(t)
	tm.Namespace(t, "other")
	tm.require("other", "scanner")
	tm.require("default", "scanner")
	tm.PublishNotes(tm.AsMaintainer, "one")
	tm.report(tm.AsMaintainer, "scanner", "1", "pass").Fails(t, codes.PermissionDenied, "cannot vouch")

	// Nor does it help to pass another's copy of the files, before or after.
	tm.publishIn(tm.AsAdmin, "other", "one").OK(t)
	tm.report(tm.AsAdmin, "scanner", "1", "pass").OK(t)
	tm.publishIn(tm.AsAdmin, "default", "one").OK(t)
	tm.is("other", "1", "pending")
	tm.is("default", "1", "pending")
}

func TestATeamDoesNotVouchForThePolicysCheck(t *testing.T) {
	tm := newTeam(t)
	tm.PublishNotes(tm.AsProposer, "one")
	tm.PublishNotes(tm.AsProposer, "two")
	tm.report(tm.AsMaintainer, "scanner", "1", "pass").OK(t)
	tm.report(tm.asChecker, "scanner", "2", "pass").OK(t)
	rt.Call(tm.Client.UpdatePolicy(tm.AsAdmin, &pb.UpdatePolicyRequest{RequiredChecks: &pb.Names{Names: []string{"scanner"}}})).OK(t)

	tm.report(tm.AsMaintainer, "scanner", "1", "pass").Fails(t, codes.PermissionDenied, "policy")
	tm.Review(tm.AsMaintainer, "1", "approve").Fails(t, codes.FailedPrecondition, "check:scanner")
	rt.WantList(t, tm.awaiting(false), "notes@1")
	tm.report(tm.asChecker, "scanner", "1", "pass").OK(t)
	tm.Review(tm.AsMaintainer, "1", "approve").OK(t)
}

func TestWhoeverChoseASourceCannotVouchUnderThePolicy(t *testing.T) {
	repo := rt.NewRepository(t)
	repo.Commit(map[string]string{"notes/SKILL.md": rt.SkillMD("notes", "one")})
	tm := newTeam(t, rt.Allow(repo.URL))
	rt.Call(tm.Client.UpdatePolicy(tm.AsAdmin, &pb.UpdatePolicyRequest{RequireReview: new(true)})).OK(t)
	tm.require("team", "scanner")
	rt.Call(tm.Client.CreateSource(tm.AsMaintainer, &pb.CreateSourceRequest{Namespace: "team", Name: "own", Url: repo.URL})).OK(t)
	rt.Eventually(t, "the source has brought it", func() bool { return len(tm.awaiting(false)) == 1 })
	tm.report(tm.AsMaintainer, "scanner", "1", "pass").Fails(t, codes.PermissionDenied, "cannot vouch")
}

func TestNoOtherWayInSkipsACheck(t *testing.T) {
	t.Run("a move", func(t *testing.T) {
		tm := newTeam(t)
		tm.require("default", "scanner")
		tm.PublishNotes(tm.AsPublisher, "one")
		tm.SetStatus(tm.AsMaintainer, "1", "quarantined").OK(t)
		move := &pb.RenameSkillRequest{Namespace: "team", Name: "notes", NewName: "default/notes"}
		rt.Call(tm.Client.RenameSkill(tm.AsAdmin, move)).Fails(t, codes.FailedPrecondition, "check:scanner")
		tm.report(tm.asChecker, "scanner", "1", "pass").OK(t)
		rt.Call(tm.Client.RenameSkill(tm.AsAdmin, move)).OK(t)
	})
	t.Run("files that were yanked", func(t *testing.T) {
		tm := newTeam(t)
		tm.PublishNotes(tm.AsPublisher, "one")
		tm.SetStatus(tm.AsPublisher, "1", "yanked").OK(t)
		tm.DeleteNotes()
		tm.require("team", "scanner")
		tm.publishIn(tm.AsPublisher, "team", "one").Fails(t, codes.FailedPrecondition, "check:scanner")
	})
	t.Run("earlier files again", func(t *testing.T) {
		tm := newTeam(t)
		tm.PublishNotes(tm.AsPublisher, "one")
		tm.PublishNotes(tm.AsPublisher, "two")
		tm.require("team", "scanner")
		tm.PublishNotes(tm.AsPublisher, "one")
		tm.Serves("notes", "two")
	})
	t.Run("a superseded revision", func(t *testing.T) {
		tm := newTeam(t)
		tm.require("team", "scanner")
		tm.PublishNotes(tm.AsPublisher, "one")
		tm.PublishNotes(tm.AsPublisher, "two")
		tm.report(tm.asChecker, "scanner", "2", "pass").OK(t)
		tm.is("team", "1", "superseded")
		tm.Review(tm.AsMaintainer, "1", "approve").Fails(t, codes.FailedPrecondition, "check:scanner")
	})
}

func TestAVerdictIsKeptThoughItsRevisionCannotBeReleased(t *testing.T) {
	tm := newTeam(t)
	tm.PublishNotes(tm.AsPublisher, "one")
	tm.require("team", "scanner")
	tm.PublishNotes(tm.AsPublisher, "two")
	tm.Exec(`UPDATE skills SET target_state = 'decommissioned'`)
	got := tm.report(tm.asChecker, "scanner", "2", "pass").OK(t)
	if got.Status != "pending" || !strings.Contains(got.StatusReason, "decommissioned") || len(tm.revision("team", "2").Checks) != 1 {
		t.Errorf("got %v", got)
	}
}

func TestACheckerReadsOnlyWhatAwaitsIt(t *testing.T) {
	tm := newTeam(t)
	fetch := func(number string) rt.Result[*pb.FetchForCheckResponse] {
		request := &pb.FetchForCheckRequest{Namespace: "team", Check: "scanner", Name: "notes", Revision: number}
		return rt.Call(tm.Client.FetchForCheck(tm.asChecker, request))
	}
	for _, text := range []string{"one", "two", "three"} {
		tm.PublishNotes(tm.AsPublisher, text)
	}
	tm.SetStatus(tm.AsMaintainer, "3", "quarantined").OK(t)
	fetch("1").Fails(t, codes.FailedPrecondition, "requires no check")
	rt.Call(tm.Client.ListAwaitingCheck(tm.asChecker, &pb.ListAwaitingCheckRequest{Namespace: "-", Check: "scanner"})).
		Fails(t, codes.FailedPrecondition, "no namespace")

	tm.require("team", "scanner")
	tm.PublishNotes(tm.AsPublisher, "four")
	tm.PublishNotes(tm.AsPublisher, "five")
	rt.WantList(t, tm.awaiting(false), "notes@4", "notes@5", "notes@1", "notes@2")
	tm.report(tm.asChecker, "scanner", "1", "fail").OK(t)
	tm.report(tm.asChecker, "scanner", "1", "pass").OK(t)
	tm.report(tm.asChecker, "scanner", "4", "fail").OK(t)
	tm.report(tm.asChecker, "evals", "5", "pass").OK(t)
	rt.WantList(t, tm.awaiting(false), "notes@5", "notes@2")
	rt.WantList(t, tm.awaiting(true), "notes@4", "notes@5", "notes@2")
	fetch("1").Fails(t, codes.FailedPrecondition, "does not await")
	fetch("3").Fails(t, codes.FailedPrecondition, "does not await")
	if archive := fetch("4").OK(t).Archive; !strings.HasPrefix(string(archive), "PK") {
		t.Errorf("the archive starts with %.4q", archive)
	}
}

func TestAScannersWordsAreBoundedAndErasedWithTheFiles(t *testing.T) {
	tm := newTeam(t)
	tm.PublishNotes(tm.AsPublisher, "one")
	results := slices.Repeat([]map[string]any{result("note", "N", "swordfish\x00\n"+strings.Repeat("long ", 2000))}, 150)
	results = append(results, result("error", "E", "it holds "+rt.LeakedKey))
	got := tm.report(tm.asChecker, "scanner", "1", sarifOf(results...)).OK(t).Findings
	if len(got) != 102 || !strings.HasPrefix(got[101].Message, "51 more results") || len([]rune(got[2].Message)) != 300 {
		t.Fatalf("there are %d findings, and the last is %v", len(got), got[len(got)-1])
	}
	if !strings.HasSuffix(got[1].Message, "********") || strings.Contains(got[1].Message, rt.LeakedKey[8:]) {
		t.Errorf("the gravest result says %q", got[1].Message)
	}
	rt.Call(tm.Client.ReportCheck(tm.asChecker, &pb.ReportCheckRequest{
		Namespace: "team", Check: "evals", Name: "notes", Revision: "1", Verdict: "fail", Summary: "swordfish",
	})).OK(t)
	quoting := func() int64 {
		return tm.Exec(`SELECT FROM (SELECT r::text FROM revisions r UNION ALL SELECT c::text FROM check_reports c
			UNION ALL SELECT e::text FROM audit_events e) t (row) WHERE row LIKE '%swordfish%'`)
	}
	before := quoting()
	rt.Call(tm.Client.PurgeRevision(tm.AsAdmin, &pb.PurgeRevisionRequest{Namespace: "team", Name: "notes", Revision: "1"})).OK(t)
	if after := quoting(); before != 3 || after != 0 {
		t.Errorf("%d rows quoted it before the purge, and %d after", before, after)
	}
}

func TestABadReportChangesNothing(t *testing.T) {
	tm := newTeam(t)
	tm.require("team", "scanner")
	tm.PublishNotes(tm.AsPublisher, "one")
	tm.report(tm.asChecker, "scanner", "1", "").Fails(t, codes.InvalidArgument, "needs either")
	tm.report(tm.asChecker, "scanner", "", "pass").Fails(t, codes.InvalidArgument, "notes@3")
	tm.report(tm.asChecker, "Scanner!", "1", "pass").Fails(t, codes.InvalidArgument, "lower-case")
	tm.report(tm.asChecker, "scanner", "1", sarifOf()+strings.Repeat(" ", 8<<20)).Fails(t, codes.InvalidArgument, "over 8 MiB")
	rt.Call(tm.Client.ReportCheck(tm.asChecker, &pb.ReportCheckRequest{
		Namespace: "team", Check: "scanner", Name: "notes", Revision: "1", Verdict: "pass", Digest: "sha256:other",
	})).Fails(t, codes.FailedPrecondition, "other files")
	rt.WantList(t, tm.awaiting(false), "notes@1")
}

func TestReportsGoWithTheLastRevisionThatHadTheirFiles(t *testing.T) {
	tm := newTeam(t)
	tm.PublishNotes(tm.AsPublisher, "kept")
	tm.PublishNotes(tm.AsProposer, "rejected")
	tm.report(tm.asChecker, "scanner", "1", "pass").OK(t)
	tm.report(tm.asChecker, "scanner", "2", "fail").OK(t)
	tm.Review(tm.AsMaintainer, "2", "reject").OK(t)
	tm.Exec(`UPDATE revisions SET turned_down_at = turned_down_at - interval '31 days'`)
	tm.Sweep(t)
	passes, all := tm.Exec(`SELECT FROM check_reports WHERE verdict -> 'passed' = 'true'`), tm.Exec(`SELECT FROM check_reports`)
	if passes != 1 || all != 1 {
		t.Errorf("the sweep left %d passes among %d reports", passes, all)
	}
}

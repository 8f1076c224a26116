package sources_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// reports checks the source "up" as it is read and as it is listed. Each line is the start
// of one of the report's, written as "outcome name@revision: reason".
func (tm team) reports(tally string, lines ...string) {
	tm.t.Helper()
	s := tm.settled("up")
	listed := rt.Call(tm.Client.ListSources(tm.AsMaintainer, &pb.ListSourcesRequest{Namespace: "team"})).OK(tm.t).Sources[0]
	if skill.Tally(s.Counts) != tally || skill.Tally(listed.Counts) != tally {
		tm.t.Errorf("the counts are %v, and in a list %v; want %s", s.Counts, listed.Counts, tally)
	}
	var got []string
	for _, line := range s.Report.Skills {
		got = append(got, fmt.Sprintf("%s %s: %s", line.Outcome, skill.Ref{Name: line.Name, Number: int(line.Revision)}, line.Reason))
	}
	slices.Sort(got)
	if !slices.EqualFunc(got, lines, strings.HasPrefix) || s.Report.Omitted != 0 {
		tm.t.Errorf("the report omits %d lines and has:\n%s\nwant:\n%s",
			s.Report.Omitted, strings.Join(got, "\n"), strings.Join(lines, "\n"))
	}
}

func edition(instructions string, names ...string) files {
	all := files{}
	for _, name := range names {
		all[name+"/SKILL.md"] = rt.SkillMD(name, name+" "+instructions)
	}
	return all
}

func (tm team) requireReview() {
	rt.Call(tm.Client.UpdateNamespace(tm.AsMaintainer, &pb.UpdateNamespaceRequest{Namespace: "team", RequireReview: new(true)})).OK(tm.t)
}

func (tm team) reject(refs ...string) {
	request := &pb.ReviewRevisionsRequest{Namespace: "team", Refs: refs, Decision: "reject", Comment: "Not this."}
	rt.Call(tm.Client.ReviewRevisions(tm.AsMaintainer, request)).OK(tm.t)
}

func (tm team) setStatus(name, revision, status string) {
	request := &pb.SetRevisionStatusRequest{Namespace: "team", Name: name, Revision: revision, Status: status, Reason: "Bad."}
	rt.Call(tm.Client.SetRevisionStatus(tm.AsMaintainer, request)).OK(tm.t)
}

func TestAReportFollowsReview(t *testing.T) {
	repo := rt.NewRepository(t)
	tm := newTeam(t, repo)
	tm.requireReview()
	repo.Commit(edition("one", "a", "b", "c"))
	tm.add(&pb.CreateSourceRequest{Name: "up", Url: repo.URL})
	tm.approve("a@1")
	tm.reject("b@1")
	tm.reports("1 published, 1 pending, 1 rejected", "pending c@1", "published a@1", "rejected b@1: Not this.")

	repo.Commit(files{"README": "Another commit."})
	tm.sync("up")
	tm.reports("1 pending, 1 unchanged, 1 rejected", "pending c@1", "rejected b@1")
}

func TestAReportShowsWhatWasDoneToItsSkills(t *testing.T) {
	repo := rt.NewRepository(t)
	tm := newTeam(t, repo)
	names := []string{"back", "deleted", "disabled", "fine", "hand", "purged", "quarantined", "yanked"}
	repo.Commit(edition("one", names...))
	tm.add(&pb.CreateSourceRequest{Name: "up", Url: repo.URL})
	repo.Commit(edition("two", names...))
	tm.sync("up")
	repo.Commit(files{"README": "Another commit."})
	tm.sync("up")
	tm.reports("8 unchanged")

	rt.Call(tm.Client.RollbackSkill(tm.AsMaintainer, &pb.RollbackSkillRequest{Namespace: "team", Name: "back"})).OK(t)
	rt.Call(tm.Client.DeleteSkill(tm.AsMaintainer, &pb.DeleteSkillRequest{Namespace: "team", Name: "deleted"})).OK(t)
	rt.Call(tm.Client.UpdateSkill(tm.AsMaintainer,
		&pb.UpdateSkillRequest{Namespace: "team", Name: "disabled", State: new("disabled")})).OK(t)
	rt.Call(tm.Client.PublishSkill(tm.AsPublisher, rt.Inline("team", "hand", "Does hand.", "by hand"))).OK(t)
	rt.Call(tm.Client.PurgeRevision(tm.AsAdmin,
		&pb.PurgeRevisionRequest{Namespace: "team", Name: "purged", Revision: "2", Reason: "Bad."})).OK(t)
	tm.setStatus("quarantined", "2", "quarantined")
	tm.setStatus("yanked", "2", "yanked")
	check := func() {
		t.Helper()
		tm.reports("1 unchanged, 1 rolled-back, 1 replaced, 1 yanked, 1 quarantined, 1 purged, 1 deleted, 1 disabled",
			"deleted deleted", "disabled disabled@2", "purged purged@2", "quarantined quarantined@2: Bad.",
			"replaced hand@2: agents get revision 3, by publisher", "rolled-back back@2: agents get revision 1", "yanked yanked@2")
	}
	check()
	rt.Call(tm.Client.SyncSource(tm.AsMaintainer, &pb.SyncSourceRequest{Namespace: "team", Name: "up", Force: true})).OK(t)
	check()

	rt.Call(tm.Client.UpdateSkill(tm.AsMaintainer, &pb.UpdateSkillRequest{Namespace: "team", Name: "disabled", State: new("active")})).OK(t)
	if counts := tm.settled("up").Counts; counts["unchanged"] != 2 || len(counts) != 7 {
		t.Errorf("once a skill is served again, the counts are %v", counts)
	}
}

func TestAReportShowsRemovalsAndRevertsThatWait(t *testing.T) {
	repo := rt.NewRepository(t)
	tm := newTeam(t, repo)
	repo.Commit(edition("one", "a", "b", "x", "y"))
	tm.add(&pb.CreateSourceRequest{Name: "up", Url: repo.URL})
	repo.Commit(edition("two", "a", "b"))
	tm.sync("up")
	tm.requireReview()

	reverted := edition("one", "a", "b")
	reverted["x"], reverted["y"] = "", ""
	commit := repo.Commit(reverted)
	tm.sync("up")
	tm.reports("4 pending", "pending a@1: the return", "pending b@1: the return", "pending x@1: its removal", "pending y@1: its removal")
	rt.WantList(t, tm.queue(&pb.ListReviewsRequest{Source: "up", Commit: commit[:8]}), "a@1", "b@1", "x@1", "y@1")
	tm.approve("a@1", "x@1")
	tm.reject("b@1", "y@1")
	tm.reports("1 restored, 1 deprecated, 2 rejected",
		"deprecated x", "rejected b@1: the return", "rejected y@1: its removal", "restored a@1")

	repo.Commit(edition("one", "x"))
	tm.sync("up")
	tm.reports("1 pending, 1 unchanged, 2 rejected", "pending x@1: the return", "rejected b@1: the return", "rejected y@1: its removal")
}

func TestASyncTriesAgainOnceAWithdrawalIsLifted(t *testing.T) {
	for _, how := range []string{"quarantine", "recall"} {
		t.Run(how, func(t *testing.T) {
			repo := rt.NewRepository(t)
			tm := newTeam(t, repo)
			withdraw := func(lift bool) {
				if how == "quarantine" {
					tm.setStatus("old-tea", "1", map[bool]string{false: "quarantined", true: "available"}[lift])
					return
				}
				request := &pb.RecallRevisionRequest{Namespace: "team", Name: "old-tea", Revision: "1", Reason: "Bad.", Lift: lift}
				rt.Call(tm.Client.RecallRevision(tm.AsAdmin, request)).OK(t)
			}
			repo.Commit(tea("one"))
			tm.add(&pb.CreateSourceRequest{Name: "old", Url: repo.URL, Prefix: "old"})
			withdraw(false)
			tm.found(tm.add(&pb.CreateSourceRequest{Name: "up", Url: repo.URL}), "1 refused")
			if !tm.sync("up").UpToDate {
				t.Error("a refusal that still stands made the same commit sync again")
			}
			withdraw(true)
			tm.found(tm.sync("up"), "1 published")
		})
	}
}

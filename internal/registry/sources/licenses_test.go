package sources_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

const (
	mitTerms   = "Permission is hereby granted, free of charge, to deal without restriction. This shall be included in all copies."
	otherTerms = "You may read this on Tuesdays."
)

func allowMIT(tm team) {
	request := &pb.UpdateNamespaceRequest{Namespace: "team", AllowedLicenses: &pb.Names{Names: []string{"MIT"}}}
	rt.Call(tm.Client.UpdateNamespace(tm.AsMaintainer, request)).OK(tm.t)
}

// judged returns the status and licence of a skill's first revision, and then its findings.
func (tm team) judged(name string) []string {
	rev := rt.Call(tm.Client.GetRevision(tm.AsMaintainer, &pb.GetRevisionRequest{Namespace: "team", Name: name, Revision: "1"})).OK(tm.t)
	lines := []string{rev.Status + " " + rev.Capabilities.License}
	for _, f := range rev.Findings {
		lines = append(lines, fmt.Sprint(f.Number, " ", f.Rule, " waived=", f.Waiver != nil))
	}
	return lines
}

func TestARepositorysNewLicenceReleasesWhatOnlyThatHeld(t *testing.T) {
	stating := func(name, license string) string {
		return "---\nname: " + name + "\ndescription: d\nlicense: " + license + "\n---\none"
	}
	tm, repo := following(t, files{
		"tea/SKILL.md": rt.SkillMD("tea", "one"), "points/SKILL.md": stating("points", "See LICENSE"),
		"closed/SKILL.md": stating("closed", "Ask our lawyers"), "own/SKILL.md": rt.SkillMD("own", "one"), "own/LICENSE": otherTerms,
		"rejected/SKILL.md": rt.SkillMD("rejected", "one"),
	}, allowMIT)
	rt.Call(tm.Client.ReviewRevisions(tm.AsMaintainer,
		&pb.ReviewRevisionsRequest{Namespace: "team", Refs: []string{"rejected@1"}, Decision: "reject", Comment: "No."})).OK(t)
	repo.Commit(files{"LICENSE": otherTerms})
	tm.found(tm.sync("up"), "4 pending, 1 rejected")
	rt.WantList(t, tm.judged("tea"), "pending LicenseRef-Other", "2 license waived=false")

	repo.Commit(files{"LICENSE": mitTerms})
	tm.found(tm.sync("up"), "2 published, 2 pending, 1 rejected")
	tm.Serves("tea", "one")
	tm.Serves("points", "one")
	rt.WantList(t, tm.judged("tea"), "available MIT")
	rt.WantList(t, tm.queue(&pb.ListReviewsRequest{}), "closed@1", "own@1")
}

func TestALicenceThatIsAllowedLaterHoldsNothing(t *testing.T) {
	tm, _ := following(t, files{
		"tea/SKILL.md": rt.SkillMD("tea", "one"), "own/SKILL.md": rt.SkillMD("own", "one"), "own/LICENSE": otherTerms,
	}, allowMIT)
	says := func(wants ...string) {
		t.Helper()
		rev := rt.Call(tm.Client.GetRevision(tm.AsMaintainer, &pb.GetRevisionRequest{Namespace: "team", Name: "tea", Revision: "1"})).OK(t)
		if got := []string{rev.Findings[0].Message, rev.StatusReason}; !slices.EqualFunc(got, wants, strings.Contains) {
			t.Errorf("the finding and the reason are %q, want %q in them", got, wants)
		}
	}
	says("allows only MIT", "findings: license")
	request := &pb.UpdateNamespaceRequest{Namespace: "team", AllowedLicenses: &pb.Names{Names: []string{"MIT", "NONE"}}}
	rt.Call(tm.Client.UpdateNamespace(tm.AsMaintainer, request)).OK(t)
	says("is allowed now", "no longer held")
	tm.approve("own@1", "tea@1")
	tm.Serves("tea", "one")
	rt.WantList(t, tm.queue(&pb.ListReviewsRequest{}), "own@1")
}

func TestALicenceIsJudgedAgainWhileReviewWaits(t *testing.T) {
	tm, repo := following(t, files{"tea/SKILL.md": rt.SkillMD("tea", "one")}, allowMIT, team.requireReview)
	repo.Commit(files{"LICENSE": mitTerms})
	tm.found(tm.sync("up"), "1 pending")
	rt.WantList(t, tm.judged("tea"), "pending MIT")
	tm.Load(tm.AsReader, "tea").Fails(t, codes.NotFound, "")

	repo.Commit(files{"LICENSE": ""})
	tm.sync("up")
	if reply := tm.approve("tea@1"); len(reply.Decided) > 0 {
		t.Errorf("a batch approved what has lost its licence: %v", reply)
	}

	// A waiver is of the terms that its maintainer read.
	waive := &pb.WaiveFindingRequest{Namespace: "team", Name: "tea", Revision: "1", Finding: 1, Reason: "It is ours."}
	rt.Call(tm.Client.WaiveFinding(tm.AsMaintainer, waive)).OK(t)
	repo.Commit(files{"LICENSE": otherTerms})
	tm.sync("up")
	rt.WantList(t, tm.judged("tea"), "pending LicenseRef-Other", "1 license waived=true", "2 license waived=false")
	tm.tells("pending tea: held by findings: license")
}

func TestAServedSkillWhoseRepositoryTakesOtherTerms(t *testing.T) {
	tm, repo := following(t, files{"tea/SKILL.md": rt.SkillMD("tea", "one"), "LICENSE": mitTerms}, allowMIT)
	rt.Call(tm.Client.PutSet(tm.AsPublisher, &pb.PutSetRequest{Namespace: "team", Name: "prod", Rule: &pb.SetRule{All: true}})).OK(t)
	before := time.Now().UTC().Format(time.RFC3339Nano)
	repo.Commit(files{"LICENSE": otherTerms})
	tm.sync("up")
	tm.tells("unchanged tea: its repository's licence has changed: the licence is LicenseRef-Other")
	rt.WantList(t, tm.judged("tea"), "available LicenseRef-Other", "1 license waived=false")

	repo.Commit(files{"LICENSE": ""})
	tm.sync("up")
	report := rt.Call(tm.Client.GetSetReport(tm.AsMaintainer, &pb.GetSetReportRequest{Namespace: "team", Name: "prod", At: before})).OK(t)
	if got := report.Members[0].License; got != "MIT" {
		t.Errorf("the report of an earlier time has the licence %q", got)
	}
}

func TestAReturnToEarlierFilesUnderOtherTermsWaits(t *testing.T) {
	tm, repo := following(t, files{"tea/SKILL.md": rt.SkillMD("tea", "one"), "LICENSE": mitTerms}, allowMIT)
	repo.Commit(files{"tea/SKILL.md": rt.SkillMD("tea", "two")})
	tm.sync("up")
	repo.Commit(files{"tea/SKILL.md": rt.SkillMD("tea", "one"), "LICENSE": otherTerms})
	tm.found(tm.sync("up"), "1 pending")
	tm.Serves("tea", "two")
}

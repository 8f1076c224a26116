package curate_test

import (
	"context"
	"fmt"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestRecall(t *testing.T) {
	tm := rt.NewTeam(t)
	bad := func(namespace string) *pb.PublishSkillRequest {
		request := rt.Notes("bad")
		request.Namespace = namespace
		return request
	}
	recall := func(ctx context.Context, lift bool) (copies []string) {
		reply := rt.Call(tm.Client.RecallRevision(ctx, &pb.RecallRevisionRequest{
			Namespace: "team", Name: "notes", Revision: "2", Reason: "leaks", Lift: lift,
		})).OK(t)
		for _, c := range reply.Copies {
			copies = append(copies, fmt.Sprint(c.Namespace, " ", c.Status, " ", c.Left))
		}
		return copies
	}
	tm.PublishNotes(tm.AsAdmin, "good")
	lead := &pb.CreateTokenRequest{Principal: "lead"}
	for _, namespace := range []string{"default", "team", "deleted", "waiting", "hidden"} {
		if namespace != "default" && namespace != "team" {
			tm.Namespace(t, namespace)
		}
		request := bad(namespace)
		request.Propose = namespace == "waiting"
		if rt.Call(tm.Client.PublishSkill(tm.AsAdmin, request)).OK(t); namespace != "default" && namespace != "hidden" {
			lead.Grants = append(lead.Grants, &pb.Grant{Namespace: namespace, Role: "maintainer"})
		}
	}
	rt.Call(tm.Client.DeleteSkill(tm.AsAdmin, &pb.DeleteSkillRequest{Namespace: "deleted", Name: "notes"})).OK(t)
	asLead := rt.As(t.Context(), rt.Call(tm.Client.CreateToken(tm.AsAdmin, lead)).OK(t).Secret)

	rt.WantList(t, recall(asLead, false), "default available true", "team quarantined false", "deleted quarantined false",
		"waiting rejected false")
	tm.Serves("notes", "good")
	rt.Call(tm.Client.UndeleteSkill(asLead, &pb.UndeleteSkillRequest{Namespace: "deleted", Name: "notes"})).OK(t)
	rt.Call(tm.Client.LoadSkill(asLead, &pb.LoadSkillRequest{Namespace: "deleted", Ref: "notes@1"})).
		Fails(t, codes.FailedPrecondition, "leaks")
	rt.Call(tm.Client.LoadSkill(tm.AsAdmin, &pb.LoadSkillRequest{Namespace: "hidden", Ref: "notes"})).OK(t)

	replica := tm.Replica(t)
	recall(tm.AsAdmin, false)
	rt.Call(replica.Client.LoadSkill(tm.AsAdmin, &pb.LoadSkillRequest{Namespace: "hidden", Ref: "notes@1"})).
		Fails(t, codes.FailedPrecondition, "quarantined")
	tm.Namespace(t, "later")
	rt.Call(replica.Client.PublishSkill(tm.AsAdmin, bad("later"))).Fails(t, codes.FailedPrecondition, "recalled")
	tm.SetStatus(tm.AsMaintainer, "2", "available").Fails(t, codes.FailedPrecondition, "recalled")
	tm.SetStatus(tm.AsMaintainer, "2", "yanked").Fails(t, codes.FailedPrecondition, "recalled")
	rt.Call(tm.Client.RecallRevision(asLead, &pb.RecallRevisionRequest{Namespace: "team", Name: "notes", Revision: "2", Lift: true})).
		Fails(t, codes.FailedPrecondition, "recalled")

	recall(tm.AsAdmin, true)
	tm.Serves("notes@2", "bad")
	rt.Call(replica.Client.PublishSkill(tm.AsAdmin, bad("later"))).OK(t)
}

func TestHoldersAndUsageByRevision(t *testing.T) {
	tm := rt.NewTeam(t)
	holders := func(revision string) rt.Result[*pb.ListHoldersResponse] {
		return rt.Call(tm.Client.ListHolders(tm.AsMaintainer, &pb.ListHoldersRequest{Namespace: "team", Name: "notes", Revision: revision}))
	}
	listed := func() (rows []string) {
		for request := (&pb.ListHoldersRequest{Namespace: "team", Name: "notes", PageSize: 1}); ; {
			page := rt.Call(tm.Client.ListHolders(tm.AsMaintainer, request)).OK(t)
			for _, h := range page.Holders {
				rows = append(rows, fmt.Sprint(h.Revision, " ", h.Principal, " ", h.How))
			}
			if request.PageToken = page.NextPageToken; request.PageToken == "" {
				return rows
			}
		}
	}
	record := func(on bool) {
		rt.Call(tm.Client.UpdateNamespace(tm.AsMaintainer, &pb.UpdateNamespaceRequest{Namespace: "team", RecordAccess: &on})).OK(t)
	}
	first := tm.PublishNotes(tm.AsAdmin, "one")
	tm.PublishNotes(tm.AsAdmin, "two")
	tm.Load(tm.AsProposer, "notes").OK(t)
	holders("").Fails(t, codes.FailedPrecondition, "--record-access")

	record(true)
	tm.Serves("notes", "two")
	tm.Serves("notes@1", "one")
	rt.Call(tm.Client.DownloadSkill(tm.AsReader, &pb.DownloadSkillRequest{Namespace: "team", Ref: "notes@1"})).OK(t)
	onDisk := &pb.CheckInstallsRequest{
		Skills: []*pb.Install{{Namespace: "team", Name: "notes", Digest: first.Revision.Digest, Present: true}},
	}
	rt.Call(tm.Client.CheckInstalls(tm.AsPublisher, onDisk)).OK(t)
	rt.Call(tm.Client.CheckInstalls(rt.As(t.Context(), tm.Token(t, "outsider", "default", skill.Reader)), onDisk)).OK(t)
	rt.WantList(t, listed(), "2 reader loaded", "1 publisher installed", "1 reader loaded", "1 reader installed")
	holders("3").Fails(t, codes.NotFound, "no revision")
	if got := holders("2").OK(t).Holders; len(got) != 1 {
		t.Errorf("revision 2 has %v", got)
	}
	usage := rt.Call(tm.Client.GetUsage(tm.AsReader, &pb.GetUsageRequest{Namespace: "team", Skill: "notes"})).OK(t).Revisions
	if len(usage) != 2 || usage[0].Revision != 2 || usage[0].Loads != 2 || usage[1].Loads != 1 { // The download is not a use.
		t.Errorf("usage by revision: %v", usage)
	}

	tm.Exec(`UPDATE holdings SET last_at = now() - interval '91 days' WHERE revision = 1`)
	rt.WantList(t, listed(), "2 reader loaded")
	record(false)
	if n := tm.Exec(`SELECT FROM holdings`); n != 0 {
		t.Errorf("%d rows outlast the setting", n)
	}
}

func TestLiftingARecallUndoesOnlyTheRecall(t *testing.T) {
	tm := rt.NewTeam(t)
	digest := tm.PublishNotes(tm.AsAdmin, "bad").Revision.Digest
	for _, status := range []string{"quarantined", "yanked"} {
		tm.Namespace(t, status)
		request := rt.Notes("bad")
		request.Namespace = status
		rt.Call(tm.Client.PublishSkill(tm.AsAdmin, request)).OK(t)
		rt.Call(tm.Client.SetRevisionStatus(tm.AsAdmin, &pb.SetRevisionStatusRequest{
			Namespace: status, Name: "notes", Revision: "1", Status: status, Reason: "its own",
		})).OK(t)
	}
	after := func(reason string, lift bool) (stand []string) {
		rt.Call(tm.Client.RecallRevision(tm.AsAdmin, &pb.RecallRevisionRequest{
			Namespace: "team", Name: "notes", Revision: "1", Reason: reason, Lift: lift,
		})).OK(t)
		for _, namespace := range []string{"team", "quarantined", "yanked"} {
			rev := rt.Call(tm.Client.GetRevision(tm.AsAdmin, &pb.GetRevisionRequest{
				Namespace: namespace, Name: "notes", Revision: "1",
			})).OK(t)
			stand = append(stand, rev.Status+": "+rev.StatusReason)
		}
		return stand
	}
	after("alarm", false)
	rt.WantList(t, after("incident", false), "quarantined: incident", "quarantined: its own", "quarantined: incident")
	onDisk := &pb.CheckInstallsRequest{
		Skills: []*pb.Install{{Namespace: "default", Name: "x", Digest: digest}, {Namespace: "team", Name: "notes", Digest: "other"}},
	}
	if told := rt.Call(tm.Client.CheckInstalls(t.Context(), onDisk)).OK(t).Skills; told[0].Recalled == "" || told[0].Reason != "" ||
		!told[1].Unknown {
		t.Errorf("a stranger is told %v", told)
	}
	rt.WantList(t, after("", true), "available: ", "quarantined: its own", "yanked: its own")
}

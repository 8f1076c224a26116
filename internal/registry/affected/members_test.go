package affected_test

import (
	"fmt"
	"strings"
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func messages(reply interface{ GetWarnings() []*pb.Warning }) (all []string) {
	for _, w := range reply.GetWarnings() {
		all = append(all, w.Code+": "+w.Message)
	}
	return all
}

func TestASetSaysWhichSiblingsItLacks(t *testing.T) {
	w := newWorld(t)
	const lacks = "missing-sibling: the set lacks team/notes, on which these members depend: "
	rt.WantList(t, messages(w.put("team", "a", "minutes", "agenda")), lacks+"team/minutes")
	rt.WantList(t, messages(w.put("team", "b", "minutes", "agenda@1")), lacks+"team/agenda, team/minutes")
	rt.WantList(t, messages(w.put("team", "c", "minutes", "notes")))
	promoted := rt.Call(w.Client.PromoteSet(w.AsPublisher, &pb.PromoteSetRequest{Namespace: "team", From: "a", Name: "d"})).OK(t)
	rt.WantList(t, messages(promoted), lacks+"team/minutes")

	// Neither a caller who may not read the sibling's namespace, nor the log, is told of it.
	rt.WantList(t, messages(w.put("vault", "e", "secret")), lacks+"vault/secret")
	insider := rt.As(t.Context(), w.Token(t, "insider", "vault", "publisher"))
	request := &pb.PutSetRequest{Namespace: "vault", Name: "f", Rule: &pb.SetRule{Refs: []string{"secret"}}}
	rt.WantList(t, messages(rt.Call(w.Client.PutSet(insider, request)).OK(t)))
	if n := w.Exec(`SELECT FROM audit_events WHERE details ->> 'set' IN ('e', 'f') AND details::text NOT LIKE '%notes%'`); n != 2 {
		t.Errorf("only %d of the 2 events leave the sibling out", n)
	}
}

func TestARemovalFromASetNamesItsDependents(t *testing.T) {
	w := newWorld(t)
	for _, dryRun := range []bool{true, false} {
		request := &pb.EditSetRequest{Namespace: "team", Name: "prod", Remove: []string{"notes"}, ValidateOnly: dryRun}
		rt.WantList(t, messages(rt.Call(w.Client.EditSet(w.AsPublisher, request)).OK(t)),
			"affects-skills: the set loses team/notes, on which these members depend: team/minutes")
	}
	d := w.hook.Await(t, "set.remove", 1)[0].Data.Details
	if d["set"] != "prod" || d["members"] != "remove notes@1" || d["missingSiblings"] != "team/notes" || d["dependents"] != "team/minutes" {
		t.Errorf("the webhook got %v", d)
	}
}

func TestARemovalIsNamedAheadOfManyGaps(t *testing.T) {
	w := newWorld(t)
	var calls []string
	for i := range 22 {
		w.publish("team", fmt.Sprint("helper-", i), "Helps.")
		calls = append(calls, fmt.Sprintf("Use the helper-%d skill.", i))
	}
	w.publish("team", "chair", strings.Join(calls, "\n"))
	got := messages(w.put("team", "prod", "chair", "minutes"))
	if len(got) != 21 || !strings.Contains(got[0], "loses team/notes") || !strings.Contains(got[20], "lacks 3 more") {
		t.Errorf("the warnings are %q", got)
	}
}

func TestAProposedRemovalNamesItsDependents(t *testing.T) {
	w := newWorld(t)
	rt.Call(w.Client.ProtectSet(w.AsMaintainer, &pb.ProtectSetRequest{Namespace: "team", Name: "prod"})).OK(t)
	request := &pb.EditSetRequest{Namespace: "team", Name: "prod", Remove: []string{"notes"}}
	if o := rt.Call(w.Client.EditSet(w.AsPublisher, request)).OK(t); o.Proposal == nil || !rt.Warned(o.Warnings, "affects-skills") {
		t.Errorf("the outcome is %v", o)
	}
	if d := w.hook.Await(t, "set.propose", 1)[0].Data.Details; d["dependents"] != "team/minutes" {
		t.Errorf("the webhook got %v", d)
	}
}

func TestAnApproverIsToldWhatTheSetWouldLack(t *testing.T) {
	w := newWorld(t)
	rt.Call(w.Client.ProtectSet(w.AsMaintainer, &pb.ProtectSetRequest{Namespace: "team", Name: "prod"})).OK(t)
	// The removal comes after more changes than the queue shows.
	request := &pb.EditSetRequest{Namespace: "team", Name: "prod", Remove: []string{"notes"}, Add: []string{"yew@1"}}
	for i := range 21 {
		request.Add = append(request.Add, fmt.Sprint("helper-", i))
		w.publish("team", fmt.Sprint("helper-", i), "Helps.")
	}
	w.publish("team", "yew", "Grows.")
	w.SetStatusOf("yew@1", "yanked").OK(t)
	rt.Call(w.Client.EditSet(w.AsPublisher, request)).OK(t)

	queue := rt.Call(w.Client.ListReviews(w.AsMaintainer, &pb.ListReviewsRequest{Namespace: "team"})).OK(t).SetProposals
	set := rt.Call(w.Client.GetSet(w.AsMaintainer, &pb.GetSetRequest{Namespace: "team", Name: "prod"})).OK(t)
	for _, p := range []*pb.SetProposal{queue[0], set.Proposal} {
		rt.WantList(t, messages(p), "yanked: yew@1 has been yanked, and the set serves it",
			"affects-skills: the set loses team/notes, on which these members depend: team/minutes")
	}
}

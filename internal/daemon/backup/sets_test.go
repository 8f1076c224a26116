package backup_test

import (
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestAChangeToASetStillWaitsAfterARestore(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsAdmin, "one")
	rt.Call(tm.Client.PutSet(tm.AsAdmin, &pb.PutSetRequest{Namespace: "team", Name: "prod", Rule: &pb.SetRule{All: true}})).OK(t)
	rt.Call(tm.Client.ProtectSet(tm.AsAdmin, &pb.ProtectSetRequest{Namespace: "team", Name: "prod"})).OK(t)
	tm.PublishNotes(tm.AsAdmin, "two")
	request := &pb.EditSetRequest{Namespace: "team", Name: "prod", Add: []string{"notes"}}
	proposed := rt.Call(tm.Client.EditSet(tm.AsPublisher, request)).OK(t)

	copied := restored(t, export(t, tm.Config.DatabaseURL), tm.AdminToken)
	approval := &pb.ReviewSetRequest{Namespace: "team", Name: "prod", Decision: "approve", Proposal: proposed.Proposal.Id}
	got := rt.Call(copied.Client.ReviewSet(copied.Admin(t), approval)).OK(t)
	if !got.Set.Protected || len(got.Changes) != 1 || got.Changes[0].To.Revision != 2 {
		t.Errorf("approving it in the copy gives %v", got)
	}
}

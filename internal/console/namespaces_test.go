package console_test

import (
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/registrytest"
)

func TestTurningTheRecordOfAccessOffIsConfirmed(t *testing.T) {
	tm := rt.NewTeam(t)
	rt.Call(tm.Client.UpdateNamespace(tm.AsAdmin, &pb.UpdateNamespaceRequest{Namespace: "team", RecordAccess: new(true)})).OK(t)
	recording := func() bool {
		return rt.Call(tm.Client.GetNamespace(tm.AsAdmin, &pb.GetNamespaceRequest{Namespace: "team"})).OK(t).GetRecordAccess()
	}
	v := signedIn(t, tm.Server, tm.AdminToken)
	v.post("/ui/namespaces/team", "was", "recordAccess=on").is(200, "Erase the record")
	if !recording() {
		t.Fatal("the record was erased before the answer")
	}
	v.post("/ui/namespaces/team", "was", "recordAccess=on", "confirmed", "yes").is(200, "The settings are saved")
	if recording() {
		t.Error("access is still recorded")
	}
}

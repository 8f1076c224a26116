package backup_test

import (
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestThePolicyAndItsAuditorOutlastARestore(t *testing.T) {
	tm := rt.NewTeam(t)
	auditor := rt.As(t.Context(), tm.Token(t, "audit", "-", skill.Auditor))
	want := tm.SetPolicy(&pb.UpdatePolicyRequest{RequireReview: new(true), RequiredChecks: &pb.Names{Names: []string{"scanner"}}}).Policy

	copied := restored(t, export(t, tm.Config.DatabaseURL), tm.AdminToken)
	if got := rt.Call(copied.Client.GetPolicy(auditor, &pb.GetPolicyRequest{})).OK(t); !proto.Equal(got, want) {
		t.Errorf("the copy's policy is %v, want %v", got, want)
	}
	rt.Call(copied.Client.ListAuditEvents(auditor, &pb.ListAuditEventsRequest{Namespace: "team"})).OK(t)
	relax := &pb.UpdateNamespaceRequest{Namespace: "team", RequireReview: new(false)}
	rt.Call(copied.Client.UpdateNamespace(tm.AsMaintainer, relax)).Fails(t, codes.FailedPrecondition, "policy")
}

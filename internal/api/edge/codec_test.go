package edge_test

import (
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/protobuf/proto"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/registrytest"
)

func TestOnlyUploadsMayBeLargeOverGRPC(t *testing.T) {
	const limit = 4 << 20
	s := rt.New(t, rt.KeywordsOnly)
	search := &pb.SearchSkillsRequest{Namespace: "default", Query: "q", LocalSkills: []string{strings.Repeat("a", limit)}}
	search.LocalSkills[0] = search.LocalSkills[0][proto.Size(search)-limit:]
	rt.Call(s.Client.SearchSkills(t.Context(), search)).OK(t)
	search.Query += "q"
	rt.Call(s.Client.SearchSkills(t.Context(), search)).Fails(t, codes.InvalidArgument, "has 4194305 bytes")

	long := strings.Repeat("a", limit)
	rt.Call(grpc_health_v1.NewHealthClient(s.Conn).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{Service: long})).
		Fails(t, codes.Internal, "not an upload")
	rt.Call(s.Client.PruneSkills(s.Admin(t), &pb.PruneSkillsRequest{Namespace: "default", ImportSource: "git", Keep: []string{long}})).OK(t)
}

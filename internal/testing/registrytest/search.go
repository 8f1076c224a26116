package registrytest

import (
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
)

// Search searches as the admin, by default in the default namespace, and returns
// the reply and the names that it found.
func (s *Server) Search(t testing.TB, req *pb.SearchSkillsRequest) (*pb.SearchSkillsResponse, []string) {
	t.Helper()
	if req.Namespace == "" {
		req.Namespace = skill.DefaultNamespace
	}
	reply, err := s.Client.SearchSkills(s.Admin(t), req)
	if err != nil {
		t.Fatalf("search for %.60q: %v", req.Query, err)
	}
	var names []string
	for _, result := range reply.Results {
		names = append(names, result.Name)
	}
	return reply, names
}

// FirstHit returns the name of the best skill for a query, or "-".
func (s *Server) FirstHit(t testing.TB, query string) string {
	t.Helper()
	_, names := s.Search(t, &pb.SearchSkillsRequest{Query: query})
	return append(names, "-")[0]
}

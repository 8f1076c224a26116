package native

import (
	"context"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/registry/catalog"
)

func (s *server) SuggestSkills(ctx context.Context, req *pb.SuggestSkillsRequest) (*pb.SuggestSkillsResponse, error) {
	suggested, err := s.Catalog.Suggest(ctx, edge.Caller(ctx), catalog.SuggestRequest{
		Namespace: req.GetNamespace(), Prompt: req.GetPrompt(), LocalSkills: req.GetLocalSkills(),
		InstalledSkills: req.GetInstalledSkills(), Exclude: req.GetExclude(), Untracked: req.GetUntracked(),
	})
	return &pb.SuggestSkillsResponse{Suggestions: each(suggested.Hits, hitMessage), Context: suggested.Context}, err
}

package native

import (
	"cmp"
	"context"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/skill"
)

func (s *server) GetServing(ctx context.Context, req *pb.GetServingRequest) (*pb.Serving, error) {
	ref, err := refOf(req.GetName(), req.GetWithoutRevision())
	if err != nil {
		return nil, err
	}
	if !ref.Pinned() {
		serving, err := s.Catalog.Serving(ctx, edge.Caller(ctx), req.GetNamespace(), cmp.Or(ref.Qualified, ref.Name))
		return servingMessage(&serving), err
	}
	serving, err := s.Catalog.ServingWithout(ctx, edge.Caller(ctx), req.GetNamespace(), ref, skill.Quarantined)
	m := servingMessage(&serving)
	m.Summary = serving.Would()
	return m, err
}

func servingMessage(s *skill.Serving) *pb.Serving {
	if s == nil {
		return nil
	}
	way := func(w skill.Way) *pb.ServingWay {
		return &pb.ServingWay{
			Name: w.Name, Revision: count(w.Revision), Status: string(w.Standing), Served: s.By(w) != 0, OldName: w.OldName,
		}
	}
	return &pb.Serving{
		Summary: s.Now(), Revision: count(s.ByName()), Tags: each(s.Tags, way), Sets: each(s.Sets, way), OmittedSets: count(s.MoreSets),
	}
}

package native

import (
	"context"
	"math"
	"time"

	"google.golang.org/protobuf/types/known/emptypb"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/registry/insight"
)

// count converts a count to an int32, and caps one that is too large so that it does not turn
// negative.
func count(n int) int32 { return int32(min(n, math.MaxInt32)) }

func (s *server) GetUsage(ctx context.Context, req *pb.GetUsageRequest) (*pb.Usage, error) {
	usage, err := s.Insight.Usage(ctx, edge.Caller(ctx), insight.UsageRequest{
		Namespace: req.GetNamespace(), Skill: req.GetSkill(), Days: int(req.GetDays()), Only: req.GetOnly(), Page: pageOf(req),
	})
	m := &pb.Usage{Installed: count(usage.Installed), NextPageToken: usage.Skills.Next}
	if req.GetPageToken() != "" { // Pages can then be joined.
		usage.Days = nil
	}
	for _, d := range usage.Days {
		m.Days = append(m.Days, &pb.DailyUsage{
			Date: d.Day.Format(time.DateOnly), Suggested: count(d.Suggested), Shown: count(d.Shown), Loads: count(d.Loads),
		})
	}
	for _, u := range usage.Skills.Items {
		m.Skills = append(m.Skills, &pb.SkillUsage{
			Name: u.Name, Suggested: count(u.Suggested), Shown: count(u.Shown), Loads: count(u.Loads), Installed: count(u.Installed),
		})
	}
	for _, u := range usage.Revisions {
		m.Revisions = append(m.Revisions, &pb.RevisionUsage{Revision: count(u.Number), Loads: count(u.Loads)})
	}
	return m, err
}

func (s *server) ListMissedSearches(ctx context.Context, req *pb.ListMissedSearchesRequest) (*pb.ListMissedSearchesResponse, error) {
	misses, err := s.Insight.MissedSearches(ctx, edge.Caller(ctx), req.GetNamespace(), pageOf(req))
	searches := each(misses.Items, func(m insight.MissedSearch) *pb.MissedSearch {
		return &pb.MissedSearch{Query: m.Query, Count: count(m.Count), LastTime: timeMessage(&m.Last)}
	})
	return &pb.ListMissedSearchesResponse{Searches: searches, NextPageToken: misses.Next}, err
}

func (s *server) ListUnusedSkills(ctx context.Context, req *pb.ListUnusedSkillsRequest) (*pb.ListUnusedSkillsResponse, error) {
	listing, err := s.Insight.UnusedSkills(ctx, edge.Caller(ctx), req.GetNamespace(), int(req.GetDays()), pageOf(req))
	return &pb.ListUnusedSkillsResponse{Skills: each(listing.Items, skillMessage), NextPageToken: listing.Next}, err
}

func (s *server) ListSimilarSkills(ctx context.Context, req *pb.ListSimilarSkillsRequest) (*pb.ListSimilarSkillsResponse, error) {
	similar, err := s.Insight.SimilarSkills(ctx, edge.Caller(ctx), req.GetNamespace(), int(req.GetPageSize()))
	pairs := each(similar, func(p insight.SimilarPair) *pb.SimilarSkills {
		return &pb.SimilarSkills{First: skillMessage(p.First), Second: skillMessage(p.Second), Similarity: p.Similarity}
	})
	return &pb.ListSimilarSkillsResponse{Pairs: pairs}, err
}

func (s *server) ReportUse(ctx context.Context, req *pb.ReportUseRequest) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, s.Catalog.ReportUse(ctx, edge.Caller(ctx), req.GetNamespace(), req.GetName(), int(req.GetRevision()))
}

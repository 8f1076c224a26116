package main

import (
	"context"
	"fmt"

	"google.golang.org/grpc"

	skillregv1 "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
)

const (
	depth = 10

	ours        = "skillreg"
	stockHybrid = "stock hybrid"
	bm25Alone   = "BM25 alone"
)

// system is one way to search, reached by the same RPC as every other.
type system struct {
	name   string
	client skillregv1.SkillRegistryClient
	// adjust, if set, changes the default request.
	adjust func(*skillregv1.SearchSkillsRequest)
}

func (s system) search(ctx context.Context, text string) ([]*skillregv1.SearchResult, error) {
	reply, err := s.ask(ctx, text)
	return reply.GetResults(), err
}

func (s system) ask(ctx context.Context, text string) (*skillregv1.SearchSkillsResponse, error) {
	request := &skillregv1.SearchSkillsRequest{Namespace: skill.DefaultNamespace, Query: text, PageSize: depth}
	if s.adjust != nil {
		s.adjust(request)
	}
	reply, err := s.client.SearchSkills(ctx, request)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.name, err)
	}
	if reply.GetDegraded() {
		return nil, fmt.Errorf("%s: %s", s.name, reply.GetDegradedReason())
	}
	return reply, nil
}

// askAll returns the reply to each query.
func (s system) askAll(ctx context.Context, queries []query) ([]*skillregv1.SearchSkillsResponse, error) {
	replies := make([]*skillregv1.SearchSkillsResponse, len(queries))
	_, err := concurrently(ctx, 2, len(queries), func(ctx context.Context, i int) (err error) {
		replies[i], err = s.ask(ctx, queries[i].Text)
		return err
	})
	return replies, err
}

// searchAll returns the results of each query.
func (s system) searchAll(ctx context.Context, queries []query) (results [][]*skillregv1.SearchResult, err error) {
	replies, err := s.askAll(ctx, queries)
	for _, reply := range replies {
		results = append(results, reply.GetResults())
	}
	return results, err
}

func uncut(mode string) func(*skillregv1.SearchSkillsRequest) {
	return func(r *skillregv1.SearchSkillsRequest) { r.Mode, r.MinScore = mode, new(0.0) }
}

func within(namespace string) func(*skillregv1.SearchSkillsRequest) {
	return func(r *skillregv1.SearchSkillsRequest) { r.Namespace = namespace }
}

// systems returns skillreg with its defaults first, and then what it is compared with.
func (b *bench) systems(ctx context.Context, d *daemon) ([]system, error) {
	systems := []system{
		{ours, d, nil},
		{"skillreg, keywords only", d, uncut("keyword")},
		{"vectors alone", d, uncut("vector")},
	}
	if !b.baselines {
		return systems, nil
	}
	stock, err := b.stock(ctx, d)
	if err != nil {
		return nil, fmt.Errorf("set up the stock hybrid: %w", err)
	}
	for _, baseline := range []*baseline{{name: bm25Alone, rank: newBM25(b.corpus).rank}, {name: stockHybrid, rank: stock.rank}} {
		s, err := b.serve(ctx, baseline)
		if err != nil {
			return nil, err
		}
		systems = append(systems, s)
	}
	return systems, nil
}

// baseline is a ranker of this benchmark's own, behind the registry's search RPC.
type baseline struct {
	skillregv1.UnimplementedSkillRegistryServer
	name string
	rank func(ctx context.Context, text string) ([]*skillregv1.SearchResult, error)
}

func (s *baseline) SearchSkills(ctx context.Context, r *skillregv1.SearchSkillsRequest) (*skillregv1.SearchSkillsResponse, error) {
	results, err := s.rank(ctx, r.GetQuery())
	return &skillregv1.SearchSkillsResponse{Results: results}, err
}

func (b *bench) serve(ctx context.Context, s *baseline) (system, error) {
	listener, err := listen(ctx)
	if err != nil {
		return system{}, err
	}
	server := grpc.NewServer()
	skillregv1.RegisterSkillRegistryServer(server, s)
	go server.Serve(listener) //nolint:errcheck // Its failure fails the searches.
	b.later(server.Stop)
	conn, err := dial(listener.Addr().String())
	return system{name: s.name, client: skillregv1.NewSkillRegistryClient(conn)}, err
}

package catalog_test

import (
	"strings"
	"sync"
	"testing"

	"google.golang.org/protobuf/proto"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestWhichVectorRanksASearch(t *testing.T) {
	t.Parallel()
	s := registrytest.New(t)
	for _, row := range readSearchCases(t, "skills.tsv") {
		s.Publish(t, "default", row[0], row[1], row[2])
	}
	const plain = "why do my Kubernetes pods crash"
	for _, c := range []struct {
		request *pb.SearchSkillsRequest
		want    string
	}{
		{&pb.SearchSkillsRequest{Query: plain}, "table"},
		{&pb.SearchSkillsRequest{Query: "who won the battle of Hastings"}, "model"},
		{&pb.SearchSkillsRequest{Query: strings.Repeat(plain+" ", 30)}, "model"},
		{&pb.SearchSkillsRequest{Query: plain + " 为什么"}, "model"},
		{&pb.SearchSkillsRequest{Query: plain, LocalSkills: []string{"kubernetes-debugging"}}, "model"},
		{&pb.SearchSkillsRequest{Query: plain, Mode: "vector"}, "model"},
		{&pb.SearchSkillsRequest{Query: plain, Mode: "keyword"}, "none"},
	} {
		if reply, _ := s.Search(t, c.request); reply.QueryVector != "" {
			t.Errorf("%v reports a vector without explain", c.request)
		}
		c.request.Explain = true
		if reply, _ := s.Search(t, c.request); reply.QueryVector != c.want || reply.Degraded {
			t.Errorf("%v was ranked by %q, want %q; degraded: %t", c.request, reply.QueryVector, c.want, reply.Degraded)
		}
	}

	t.Run("on every replica, under load", func(t *testing.T) {
		replica := s.Replica(t)
		idle := map[*pb.SearchSkillsRequest]*pb.SearchSkillsResponse{}
		for _, row := range readSearchCases(t, "queries.tsv") {
			request := &pb.SearchSkillsRequest{Namespace: "default", Query: row[1], Explain: true, MinScore: new(0.0), PageSize: 100}
			idle[request], _ = s.Search(t, request)
		}
		var searches sync.WaitGroup
		for request, want := range idle {
			searches.Go(func() {
				if got, err := replica.Client.SearchSkills(s.Admin(t), request); err != nil || !proto.Equal(got, want) {
					t.Errorf("%q gives %.500v, %v; want %.500v", request.Query, got, err, want)
				}
			})
		}
		searches.Wait()
	})

	t.Run("from copies that follow writes", func(t *testing.T) {
		s.Publish(t, "default", "kubernetes-debugging", "Tune a piano by ear.", "Listen.")
		const paraphrase = "my keyboard instrument sounds flat"
		if got := s.FirstHit(t, paraphrase); got != "kubernetes-debugging" {
			t.Errorf("a changed description is not what is compared: found %s", got)
		}
		s.Hold(t, "LOCK TABLE skill_vectors, example_vectors")
		if got := s.FirstHit(t, paraphrase); got != "kubernetes-debugging" {
			t.Errorf("without the database's vectors, found %s", got)
		}
	})
}

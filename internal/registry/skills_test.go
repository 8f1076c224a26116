package registry_test

import (
	"fmt"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/registrytest"
)

func TestListPagesByKey(t *testing.T) {
	tm := rt.NewTeam(t)
	publish := func(name string, even bool) {
		req := rt.Inline("team", name, "A skill.", "text")
		req.Labels = map[string]string{"even": fmt.Sprint(even)}
		rt.Call(tm.Client.PublishSkill(tm.AsPublisher, req)).OK(t)
	}
	for i := range 6 {
		publish(fmt.Sprint("s", i), i%2 == 0)
	}
	req := &pb.ListSkillsRequest{Namespace: "team", PageSize: 2, Labels: map[string]string{"even": "true"}}
	token := rt.Call(tm.Client.ListSkills(tm.AsReader, req)).OK(t).GetNextPageToken()

	// What comes and goes before the key does not shift the next page.
	publish("a", true)
	rt.Call(tm.Client.DeleteSkill(tm.AsAdmin, &pb.DeleteSkillRequest{Namespace: "team", Name: "s2"})).OK(t)
	req.PageToken = token
	rt.WantList(t, tm.Listed(tm.AsReader, req), "team/s4")

	for _, forged := range []string{"abc", "!", token[:len(token)-2], "A" + token} {
		req.PageToken = forged
		rt.Call(tm.Client.ListSkills(tm.AsReader, req)).Fails(t, codes.InvalidArgument, "pageToken")
	}
	rt.Call(tm.Client.ListSkills(tm.AsReader, &pb.ListSkillsRequest{Namespace: "team", PageToken: token})).Fails(t, codes.InvalidArgument, "pageToken")
	rt.Call(tm.Client.ListSkills(tm.AsReader, &pb.ListSkillsRequest{Namespace: "team", PageSize: -1})).Fails(t, codes.InvalidArgument, "negative")
}

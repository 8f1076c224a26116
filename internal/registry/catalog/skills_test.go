package catalog_test

import (
	"fmt"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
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
	rt.Call(tm.Client.ListSkills(tm.AsReader, &pb.ListSkillsRequest{Namespace: "team", PageToken: token})).
		Fails(t, codes.InvalidArgument, "pageToken")
	rt.Call(tm.Client.ListSkills(tm.AsReader, &pb.ListSkillsRequest{Namespace: "team", PageSize: -1})).
		Fails(t, codes.InvalidArgument, "negative")
}

func TestAListPagesPastHiddenSkills(t *testing.T) {
	tm := rt.NewTeam(t, rt.KeywordsOnly)
	rt.Call(tm.Client.UpdateNamespace(tm.AsAdmin, &pb.UpdateNamespaceRequest{
		Namespace: "team", Includes: &pb.Names{Names: []string{"default"}},
	})).OK(t)
	for _, name := range []string{"a", "b", "c", "d", "e", "f", "g"} {
		tm.Publish(t, "default", name, "A skill.", "theirs")
	}
	for _, name := range []string{"a", "b", "c", "d", "f"} {
		tm.Publish(t, "team", name, "A skill.", "ours")
		if name != "f" {
			rt.Call(tm.Client.UpdateSkill(tm.AsAdmin, &pb.UpdateSkillRequest{Namespace: "team", Name: name, State: new("disabled")})).OK(t)
		}
	}
	rt.Call(tm.Client.PublishSkill(tm.AsProposer, rt.Inline("team", "g", "A skill.", "only proposed"))).OK(t)
	for size := range int32(4) {
		rt.WantList(t, tm.Listed(tm.AsReader, &pb.ListSkillsRequest{Namespace: "team", PageSize: size}), "default/e", "team/f", "default/g")
	}
}

package catalog_test

import (
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestASearchOfAllNamespacesFindsWhatAnyCopyWasTaught(t *testing.T) {
	t.Parallel()
	s := rt.New(t)
	s.Publish(t, "default", "tea", "Brews a pot of tea.", "Warm the pot.")
	for namespace, taught := range map[string]string{"alpha": "", "beta": "the parcel never came", "gamma": "zorblax the flimflam"} {
		s.Namespace(t, namespace)
		s.Publish(t, namespace, "ledger", "Posts a correcting entry.", "Check the sums.")
		if taught != "" {
			request := &pb.AddExamplesRequest{Namespace: namespace, Name: "ledger", Requests: []string{taught}}
			rt.Call(s.Client.AddExamples(s.Admin(t), request)).OK(t)
		}
	}
	for _, tt := range []struct{ query, mode, want string }{
		{"the parcel never came", "keyword", "beta/ledger"},
		{"the parcel never came", "", "beta/ledger"},
		{"my package did not arrive", "", "beta/ledger"},
		{"zorblax the flimflam", "", "gamma/ledger"},
		{"post a correcting entry", "", "alpha/ledger"},
	} {
		reply, _ := s.Search(t, &pb.SearchSkillsRequest{Namespace: "-", Query: tt.query, Mode: tt.mode})
		var copies []string
		for _, hit := range append(reply.Results, reply.Nearest...) {
			if hit.Name == "ledger" {
				copies = append(copies, hit.Namespace+"/"+hit.Name)
			}
		}
		if len(reply.Results) == 0 || reply.Results[0].Name != "ledger" || len(copies) != 1 || copies[0] != tt.want {
			t.Errorf("%q finds %d results, and the copies %q; want %s first", tt.query, len(reply.Results), copies, tt.want)
		}
	}
}

package rpcs

import (
	"net/http"
	"slices"
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
)

func TestEveryRPCIsDeclaredInFull(t *testing.T) {
	all := All()
	if got, want := len(all), len(pb.SkillRegistry_ServiceDesc.Methods); got != want {
		t.Errorf("found %d RPCs, want %d", got, want)
	}
	for _, rpc := range all {
		if rpc.Topic == pb.Topic_TOPIC_UNSPECIFIED {
			t.Errorf("%s needs the option (topic)", rpc.Name())
		}
		if rpc.Routes[0].Path == "" {
			t.Errorf("%s needs the option (google.api.http)", rpc.Name())
		}
		hasPost := slices.ContainsFunc(rpc.Routes, func(route Route) bool { return route.Method == http.MethodPost })
		if rpc.Size == pb.RequestSize_REQUEST_SIZE_QUERY && !hasPost {
			t.Errorf("%s needs a POST route, since a long query does not fit in a URL", rpc.Name())
		}
	}
}

package install

import (
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
)

func TestTheLargestSetFitsInOneCheckAndNoCheckIsTooLarge(t *testing.T) {
	digest, long := "sha256:"+strings.Repeat("0", 64), strings.Repeat("n", 63)
	member := &pb.Install{Scope: "engineering.laptops", Namespace: "engineering", Name: long, Digest: digest, Present: true}
	longMember := &pb.Install{Scope: long + "." + long, Namespace: long, Name: long, Digest: digest, Present: true}
	other := &pb.Install{Scope: long, Namespace: long, Name: long, Digest: digest, Ref: long + "@" + long, Present: true, Recalled: true}
	many := func(q *pb.Install, n int) []*pb.Install { return slices.Repeat([]*pb.Install{q}, n) }
	for name, c := range map[string]struct {
		asked []*pb.Install
		all   bool
	}{
		"the largest set, and more": {slices.Concat(many(member, 20_000), many(other, 100)), true},
		"too many members":          {many(member, 20_001), false},
		"too many others":           {many(other, 5001), false},
		"too many bytes":            {slices.Concat(many(other, 5000), many(longMember, 20_000)), false},
	} {
		n, request := fitting(c.asked), &pb.CheckInstallsRequest{Members: new(pb.InstalledMembers)}
		for _, q := range c.asked[:n] {
			if isMember(q) {
				m := skill.InstalledMember{Scope: q.Scope, Namespace: q.Namespace, Name: q.Name, Revision: 9999, Digest: digest}
				request.Members.List = append(request.Members.List, m.String())
			} else {
				request.Skills = append(request.Skills, q)
			}
		}
		if body, err := protojson.Marshal(request); err != nil || len(body) > 4<<20 || (n == len(c.asked)) != c.all {
			t.Errorf("%s: %d of %d fit, in %d bytes: %v", name, n, len(c.asked), len(body), err)
		}
	}
}

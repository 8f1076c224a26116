package installs_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// fleet is a team whose set prod has three skills of its own and one of the private namespace "other".
type fleet struct {
	*rt.Team
	t *testing.T
	// had is the set's first version, as a machine lists it.
	had *pb.InstalledMembers
}

func newFleet(t *testing.T) *fleet {
	f := &fleet{Team: rt.NewTeam(t), t: t}
	f.Namespace(t, "other")
	rt.Call(f.Client.UpdateNamespace(f.AsAdmin, &pb.UpdateNamespaceRequest{
		Namespace: "team", Includes: &pb.Names{Names: []string{"other"}}, RecordAccess: new(true),
	})).OK(t)
	for name, namespace := range map[string]string{"jam": "team", "notes": "team", "tea": "team", "secret": "other"} {
		f.Publish(t, namespace, name, "Does "+name+".", "one")
	}
	f.had = f.refresh()
	return f
}

// refresh brings the set up to date, and returns its members as a machine lists them.
func (f *fleet) refresh() *pb.InstalledMembers {
	rt.Call(f.Client.PutSet(f.AsAdmin, &pb.PutSetRequest{Namespace: "team", Name: "prod", Rule: &pb.SetRule{All: true}})).OK(f.t)
	members := new(pb.InstalledMembers)
	for _, m := range rt.Call(f.Client.GetSet(f.AsAdmin, &pb.GetSetRequest{Namespace: "team", Name: "prod"})).OK(f.t).Members {
		members.List = append(members.List, fmt.Sprintf("team.prod %s %s %d %s", m.Namespace, m.Name, m.Revision, m.Digest))
	}
	members.Hash = fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(members.List, "\n")+"\n")))
	return members
}

func (f *fleet) check(
	ctx context.Context, installation string, members *pb.InstalledMembers, own ...*pb.Install,
) *pb.CheckInstallsResponse {
	f.t.Helper()
	return rt.Call(f.Client.CheckInstalls(ctx, &pb.CheckInstallsRequest{
		Sets: []string{"team.prod"}, Installation: installation, Complete: installation != "", Members: members, Skills: own,
	})).OK(f.t)
}

func (f *fleet) members() (list []skill.InstalledMember) {
	for _, line := range f.had.List {
		list = append(list, rt.Call(skill.ParseInstalledMember(line)).OK(f.t))
	}
	return list
}

func hashOnly(members *pb.InstalledMembers) *pb.InstalledMembers {
	return &pb.InstalledMembers{Hash: members.Hash}
}

// wantSameAsSpelledOut checks that the answer to a hash says all that the answer to each skill says, and no more.
func (f *fleet) wantSameAsSpelledOut(ctx context.Context, about string) {
	f.t.Helper()
	var skills []*pb.Install
	for _, m := range f.members() {
		skills = append(skills, &pb.Install{Namespace: m.Namespace, Name: m.Name, Digest: m.Digest, Scope: m.Scope, Present: true})
	}
	short, long := f.check(ctx, "", hashOnly(f.had)), f.check(ctx, "", nil, skills...)
	describe := func(m *pb.SetMember) string { return fmt.Sprint(m.Name, m.Namespace, m.Revision, m.Digest, m.LeftOut) }
	var got, want []string
	for i, m := range f.members() {
		state := short.Members.States[int32(i)]
		if state == nil {
			state = new(pb.InstallState)
		}
		if !proto.Equal(state, long.Skills[i]) {
			f.t.Errorf("%s, %s is %v, want %v", about, m.Name, state, long.Skills[i])
		}
		if !slices.Contains(short.Members.Dropped, int32(i)) {
			got = append(got, describe(&pb.SetMember{Name: m.Name, Namespace: m.Namespace, Revision: int32(m.Revision), Digest: m.Digest}))
		}
	}
	for _, m := range short.Sets[0].Members {
		got = append(got, describe(m))
	}
	for _, m := range long.Sets[0].Members {
		want = append(want, describe(m))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		f.t.Errorf("%s, the members are %q, want %q", about, got, want)
	}
}

func TestAHashGetsEachCallerTheAnswerOfItsListAfterEveryChange(t *testing.T) {
	f := newFleet(t)
	forSet := rt.Call(f.Client.CreateToken(f.AsAdmin, &pb.CreateTokenRequest{Set: "team.prod"})).OK(t).Secret
	callers := map[string]context.Context{
		"admin": f.AsAdmin, "reader": f.AsReader, "maintainer": f.AsMaintainer, "set's token": rt.As(t.Context(), forSet),
	}
	if reply := f.check(f.AsAdmin, "", f.had); len(reply.Sets[0].Members)+len(reply.Members.States)+len(reply.Members.Dropped) > 0 {
		t.Errorf("a machine that is up to date is told %v", reply)
	}
	recall := func(lift bool) {
		rt.Call(f.Client.RecallRevision(f.AsAdmin, &pb.RecallRevisionRequest{
			Namespace: "team", Name: "notes", Revision: "1", Reason: "harmful", Lift: lift,
		})).OK(t)
	}
	for _, change := range []struct {
		name string
		make func()
	}{
		{"nothing", func() {}},
		{"a recall", func() { recall(false) }},
		{"its lifting", func() { recall(true) }},
		{"a promotion", func() { f.Publish(t, "team", "tea", "Does tea.", "two"); f.refresh() }},
		{"a deprecation", func() {
			rt.Call(f.Client.UpdateSkill(f.AsAdmin, &pb.UpdateSkillRequest{
				Namespace: "team", Name: "jam", State: new("deprecated"), Deprecation: &pb.Deprecation{Reason: "too sweet"},
			})).OK(t)
		}},
		{"a move", func() {
			rt.Call(f.Client.RenameSkill(f.AsAdmin, &pb.RenameSkillRequest{Namespace: "team", Name: "jam", NewName: "other/jam"})).OK(t)
		}},
		{"a deletion", func() { f.DeleteNotes() }},
		{"a namespace going public", func() {
			rt.Call(f.Client.UpdateNamespace(f.AsAdmin, &pb.UpdateNamespaceRequest{
				Namespace: "other", Public: new(true), ConfirmPublic: true,
			})).OK(t)
		}},
	} {
		change.make()
		for caller, ctx := range callers {
			f.wantSameAsSpelledOut(ctx, "for the "+caller+" after "+change.name)
		}
	}
}

func TestMachinesWithTheSameMembersShareOneAnswer(t *testing.T) {
	f := newFleet(t)
	elsewhere := rt.Call(f.Client.CreateToken(f.AsAdmin, &pb.CreateTokenRequest{
		Grants: []*pb.Grant{{Namespace: "team", Role: "reader"}, {Namespace: "default", Role: "publisher"}},
	})).OK(t).Secret
	first := f.check(f.AsReader, "", f.had)
	f.Exec(`ALTER TABLE set_members RENAME TO away`) // The answer cannot be worked out again.
	if second := f.check(rt.As(t.Context(), elsewhere), "", hashOnly(f.had)); !proto.Equal(first, second) {
		t.Errorf("the second machine is told %v, want %v", second, first)
	}
}

func TestAListMustBeSentOnceAndMatchItsHash(t *testing.T) {
	f := newFleet(t)
	f.check(f.AsAdmin, "laptop", f.had)
	f.Publish(t, "team", "tea", "Does tea.", "two")
	next := f.refresh()
	if reply := f.check(f.AsAdmin, "laptop", hashOnly(next)); !reply.Members.Unknown || len(reply.Sets) > 0 {
		t.Errorf("a new hash is told %v", reply)
	}
	rt.WantList(t, f.holders("notes"), "laptop@1 has") // That question gave nothing up.

	hashed := func(lines ...string) *pb.InstalledMembers {
		return &pb.InstalledMembers{Hash: skill.HashMembers(lines), List: lines}
	}
	for want, members := range map[string]*pb.InstalledMembers{
		"the hash of these members is": {Hash: next.Hash, List: f.had.List},
		"installed members":            hashed(slices.Repeat(f.had.List[:1], 20_001)...),
		"is not a member's scope":      hashed("team.prod team tea one sha256:0"),
		`\nteam.prod team`:             hashed(next.List[0]+"\n"+next.List[1], next.List[2], next.List[3]), // It has next's hash.
	} {
		rt.Call(f.Client.CheckInstalls(f.AsAdmin, &pb.CheckInstallsRequest{Members: members})).Fails(t, codes.InvalidArgument, want)
	}
}

func TestACrowdOfChecksLeavesConnectionsForSearches(t *testing.T) {
	f := newFleet(t)
	search := func() {
		_, found := f.Search(t, &pb.SearchSkillsRequest{Namespace: "team", Query: "tea"})
		rt.WantList(t, found, "tea")
	}
	search()
	release := f.Hold(t, `LOCK TABLE revisions`)
	var crowd errgroup.Group
	for range 40 {
		crowd.Go(func() error {
			_, err := f.Client.CheckInstalls(f.AsReader, &pb.CheckInstallsRequest{Skills: []*pb.Install{{Namespace: "team", Name: "tea"}}})
			return err
		})
	}
	f.AwaitBlocked(t, 1)
	for range 20 {
		search()
	}
	release()
	rt.Call(0, crowd.Wait()).OK(t)
}

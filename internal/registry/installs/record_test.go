package installs_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protojson"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func (f *fleet) holdings(name string) []*pb.Holder {
	return rt.Call(f.Client.ListHolders(f.AsAdmin, &pb.ListHoldersRequest{Namespace: "team", Name: name})).OK(f.t).Holders
}

func (f *fleet) holders(name string) (rows []string) {
	for _, h := range f.holdings(name) {
		tense := map[bool]string{true: "has", false: "had"}[h.GiveUpTime == nil]
		rows = append(rows, fmt.Sprintf("%s@%d %s", h.Installation, h.Revision, tense))
	}
	return rows
}

// written counts the holdings that a change writes.
func (f *fleet) written(change func()) int64 {
	f.holdings("tea") // It stores what waits.
	f.Exec(`DROP TABLE IF EXISTS earlier; CREATE TABLE earlier AS SELECT xmin::text AS writer FROM holdings`)
	change()
	f.holdings("tea")
	return f.Exec(`SELECT FROM holdings WHERE xmin::text NOT IN (SELECT writer FROM earlier)`)
}

func TestASyncWritesOnlyTheHoldingsThatDifferAndAllAreSeen(t *testing.T) {
	f := newFleet(t)
	f.check(f.AsAdmin, "laptop", f.had)
	var again time.Time
	if n := f.written(func() { again = time.Now(); f.check(f.AsAdmin, "laptop", hashOnly(f.had)) }); n != 0 {
		t.Errorf("an unchanged sync wrote %d holdings", n)
	}
	seen := f.holdings("tea")[0]
	if !seen.FirstTime.AsTime().Before(again) || seen.LastTime.AsTime().Before(again) {
		t.Errorf("after a sync at %v, the holder is %v", again, seen)
	}

	f.Publish(t, "team", "tea", "Does tea.", "two")
	next := f.refresh()
	if n := f.written(func() { f.check(f.AsAdmin, "laptop", next) }); n != 2 {
		t.Errorf("an update of one skill wrote %d holdings", n)
	}
	rt.WantList(t, f.holders("tea"), "laptop@2 has", "laptop@1 had")
	if old, kept := f.holdings("tea")[1], f.holdings("jam")[0]; !old.LastTime.AsTime().Equal(seen.LastTime.AsTime()) ||
		!kept.LastTime.AsTime().Equal(old.GiveUpTime.AsTime()) {
		t.Errorf("the old revision's holder is %v, and another skill's is %v", old, kept)
	}

	// A download between two like lists is given up by the second.
	rt.Call(f.Client.DownloadSkill(f.AsAdmin, &pb.DownloadSkillRequest{Namespace: "team", Ref: "tea@1", Installation: "laptop"})).OK(t)
	rt.WantList(t, f.holders("tea"), "laptop@2 has", "laptop@1 has")
	f.check(f.AsAdmin, "laptop", hashOnly(next))
	rt.WantList(t, f.holders("tea"), "laptop@2 has", "laptop@1 had")

	// Lists that follow each other closely are all on record.
	f.check(f.AsAdmin, "desktop", f.had)
	f.check(f.AsAdmin, "desktop", next)
	f.check(f.AsAdmin, "laptop", f.had)
	rt.WantList(t, f.holders("tea"), "desktop@2 has", "laptop@2 had", "desktop@1 had", "laptop@1 has")
}

func TestARecordThatIsStoppedForgetsMachinesAndStartsAgain(t *testing.T) {
	f := newFleet(t)
	record := func(namespace string, on bool) {
		rt.Call(f.Client.UpdateNamespace(f.AsAdmin, &pb.UpdateNamespaceRequest{Namespace: namespace, RecordAccess: &on})).OK(t)
	}
	record("other", true)
	f.check(f.AsAdmin, "both", f.had)
	f.check(f.AsReader, "one", f.had)
	rt.WantList(t, f.holders("tea"), "both@1 has", "one@1 has")
	record("team", false)
	if n := f.Exec(`SELECT FROM inventories WHERE installation = 'one'`); n != 0 {
		t.Error("an installation with nothing on record is still named")
	}
	record("team", true)
	f.check(f.AsAdmin, "both", f.had)
	f.check(f.AsReader, "one", f.had)
	rt.WantList(t, f.holders("tea"), "both@1 has", "one@1 has")
}

func TestHoldingsExpireOnlyOnceTheirMachineStopsSyncing(t *testing.T) {
	f := newFleet(t)
	f.check(f.AsAdmin, "alive", f.had)
	f.check(f.AsAdmin, "lost", f.had)
	f.holdings("tea")
	f.Exec(`UPDATE holdings SET last_at = now() - interval '10 years'; UPDATE inventories SET seen_at = now() - interval '10 years'`)
	f.check(f.AsAdmin, "alive", f.had)
	rt.WantList(t, f.holders("tea"), "alive@1 has")
	rt.Call(0, f.Insight.Sweep(t.Context())).OK(t)
	rt.WantList(t, f.holders("tea"), "alive@1 has")
	if n := f.Exec(`SELECT FROM holdings WHERE installation = 'lost'
		UNION ALL SELECT FROM inventories WHERE installation = 'lost'`); n != 0 {
		t.Errorf("%d rows name the lost machine", n)
	}
}

func TestASkillCountsOnceWhetherItIsAMemberOrNot(t *testing.T) {
	f := newFleet(t)
	tea := f.members()[3]
	again := &pb.Install{Namespace: "team", Name: tea.Name, Digest: tea.Digest, Present: true}
	digest := f.Publish(t, "team", "soup", "Does soup.", "one").Revision.Digest
	soup := &pb.Install{Namespace: "team", Name: "soup", Digest: digest, Present: true}
	counts := func() (rows []string) {
		for _, u := range rt.Call(f.Client.GetUsage(f.AsAdmin, &pb.GetUsageRequest{Namespace: "team"})).OK(t).Skills {
			rows = append(rows, fmt.Sprint(u.Name, " ", u.Installed))
		}
		return rows
	}
	f.check(f.AsAdmin, "plain", f.had)
	f.check(f.AsAdmin, "more", f.had, again, soup)
	rt.Call(f.Client.CheckInstalls(f.AsAdmin, &pb.CheckInstallsRequest{Installation: "plain", Skills: []*pb.Install{again}})).OK(t)
	rt.Call(f.Client.CheckInstalls(f.AsAdmin, &pb.CheckInstallsRequest{Installation: "partial", Members: f.had})).OK(t)
	rt.WantList(t, counts(), "jam 3", "notes 3", "tea 3", "soup 1")
	f.check(f.AsAdmin, "more", nil, soup)
	rt.WantList(t, counts(), "jam 2", "notes 2", "tea 2", "soup 1")
}

func TestAMachineWithTheLargestSetGivesSkillsUp(t *testing.T) {
	f := newFleet(t)
	f.check(f.AsAdmin, "laptop", f.had)
	lines := slices.Clone(f.had.List[:3]) // All but tea.
	for i := len(lines); i < 20_000; i++ {
		lines = append(lines, fmt.Sprintf("team.prod team a-skill-with-quite-a-long-name-%d 1 sha256:%064d", i, i))
	}
	body := rt.Call(protojson.Marshal(&pb.CheckInstallsRequest{
		Installation: "laptop", Complete: true, Members: &pb.InstalledMembers{Hash: skill.HashMembers(lines), List: lines},
	})).OK(t)
	if reply := f.HTTP(t, "POST", "/api/v1/installs:check", f.AdminToken, string(body)); reply.Status != 200 {
		t.Fatalf("the check gives %.300v", reply)
	}
	rt.WantList(t, f.holders("tea"), "laptop@1 had")
	rt.WantList(t, f.holders("jam"), "laptop@1 has")
}

package insight_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// sync reports all that one of the admin's installations has.
func (tm team) sync(installation string, skills ...*pb.Install) {
	tm.t.Helper()
	request := &pb.CheckInstallsRequest{Installation: installation, Complete: true, Skills: skills}
	rt.Call(tm.Client.CheckInstalls(tm.AsAdmin, request)).OK(tm.t)
}

func TestInstallsAreCountedOnceAndGivenUp(t *testing.T) {
	tm := newTeam(t)
	old, notes := tm.publish("team", "notes", "one"), tm.publish("team", "notes", "two")
	tea, jam := tm.publish("team", "tea", "one"), tm.publish("default", "jam", "one")
	for range 3 {
		tm.sync("laptop", notes, old, tea, jam)
		tm.sync("desktop", old, &pb.Install{Namespace: "team", Name: "tea", Digest: tea.Digest}) // It is only meant to have tea.
		tm.counts("team", "notes 0 0 0 2", "tea 0 0 0 1")
	}
	tm.counts("default", "jam 0 0 0 1")
	for name, want := range map[string]int32{"": 2, "notes": 2, "tea": 1} {
		if got := tm.usage(&pb.GetUsageRequest{Namespace: "team", Skill: name}).GetInstalled(); got != want {
			t.Errorf("%q is in %d installations, want %d", name, got, want)
		}
	}
	rt.WantList(t, rows(tm.usage(&pb.GetUsageRequest{Namespace: "team", Skill: "tea"})), "tea 0 0 0 1")
	rt.WantList(t, tm.unused(0), "notes", "tea")

	// An installation is the same whoever is signed in there, and a list that names none cannot be counted once.
	again := &pb.CheckInstallsRequest{Installation: "laptop", Complete: true, Skills: []*pb.Install{notes, tea, jam}}
	rt.Call(tm.Client.CheckInstalls(tm.AsReader, again)).OK(t)
	rt.Call(tm.Client.CheckInstalls(tm.AsReader, &pb.CheckInstallsRequest{Skills: []*pb.Install{tea}})).OK(t)
	tm.counts("team", "notes 0 0 0 2", "tea 0 0 0 1")

	tm.sync("laptop", notes)
	tm.counts("team", "notes 0 0 0 2")
	tm.counts("default")
	part := &pb.CheckInstallsRequest{Installation: "laptop", Skills: []*pb.Install{tea}}
	rt.Call(tm.Client.CheckInstalls(tm.AsAdmin, part)).OK(t)
	tm.counts("team", "notes 0 0 0 2", "tea 0 0 0 1")
	tm.sync("laptop")
	rt.Call(tm.Client.CheckInstalls(tm.AsAdmin, part)).OK(t)
	tm.counts("team", "notes 0 0 0 1", "tea 0 0 0 1")

	if n := tm.Exec(`SELECT FROM holdings UNION ALL SELECT FROM installed_skills i WHERE i::text ~ 'laptop|admin'`); n != 0 {
		t.Errorf("%d rows say who has a skill", n)
	}
}

func TestAnUnchangedSyncIsStoredOnceADayAndExpires(t *testing.T) {
	tm := newTeam(t)
	notes := tm.publish("team", "notes", "one")
	tm.sync("laptop", notes)
	tm.sync("lost", notes)
	for _, c := range []struct {
		age       string
		rewritten int64
		counts    string
	}{{"23 hours", 0, "notes 0 0 0 2"}, {"29 days", 1, "notes 0 0 0 2"}, {"31 days", 1, "notes 0 0 0 1"}} {
		tm.counts("team", "notes 0 0 0 2")
		tm.Exec(`UPDATE installed_skills SET seen_at = now() - $1::interval`, c.age)
		tm.sync("laptop", notes)
		tm.counts("team", c.counts)
		if n := tm.Exec(`SELECT FROM installed_skills WHERE seen_at > now() - interval '1 hour'`); n != c.rewritten {
			t.Errorf("after %s, a sync wrote %d rows, want %d", c.age, n, c.rewritten)
		}
	}
	rt.Call(0, tm.Insight.Sweep(t.Context())).OK(t)
	if n := tm.Exec(`SELECT FROM installed_skills`); n != 1 {
		t.Errorf("the sweep left %d rows, want 1", n)
	}
}

func TestANamespaceCountsTheInstallationsSeenLast(t *testing.T) {
	tm := newTeam(t)
	notes, jam := tm.publish("team", "notes", "one"), tm.publish("default", "jam", "one")
	tm.Exec(`INSERT INTO installed_skills SELECT n, namespace_id, ARRAY[id], now() - n * interval '1 second'
		FROM skills, generate_series(1, 50000) n WHERE name = 'notes' OR n = 50000`)
	tm.sync("new", notes, jam)
	tm.counts("team", "notes 0 0 0 50000")
	tm.counts("default", "jam 0 0 0 2")
	if n := tm.Exec(`SELECT FROM installed_skills WHERE installation = '50000'`); n != 1 {
		t.Errorf("the oldest installation has %d rows, want only the other namespace's", n)
	}
}

// having returns the inventory of an installation that has one skill, for a test's own counter.
func having(installation string, s *skill.Skill) store.Inventory {
	return store.Inventory{
		Installation: store.Installation{ID: installation}, Time: time.Now(), Complete: true,
		Shared: nothing, Own: &store.OnDisk{Skills: map[int64][]int64{s.NamespaceID: {s.ID}}},
	}
}

var nothing = new(store.OnDisk)

func (tm team) skill(name string) *skill.Skill {
	return rt.Call(tm.Catalog.GetSkill(tm.t.Context(), access.System(), "team", name)).OK(tm.t)
}

// useOf returns a use of a skill's first revision, for a test's own counter.
func (tm team) useOf(name string) catalog.Use {
	ns := rt.Call(tm.Access.GetNamespace(tm.t.Context(), access.System(), "team")).OK(tm.t)
	return catalog.Use{Namespace: &skill.Namespace{ID: ns.ID, UID: ns.UID}, Holder: store.Holder{SkillID: tm.skill(name).ID, Revision: 1}}
}

func TestTheLaterListWinsWhicheverIsStoredFirst(t *testing.T) {
	tm := newTeam(t)
	tm.publish("team", "notes", "one")
	tm.publish("team", "tea", "one")
	slow := tm.ownCounter()
	fast := tm.ownCounter()
	const laptop = "laptop"
	slow.Installed(having(laptop, tm.skill("notes")))
	fast.Installed(having(laptop, tm.skill("tea")))
	rt.Call(0, fast.Flush(t.Context())).OK(t)
	rt.Call(0, slow.Flush(t.Context())).OK(t)
	tm.counts("team", "tea 0 0 0 1")
}

func TestListsOutlastAFailedFlushWithinABound(t *testing.T) {
	tm := newTeam(t)
	tm.publish("team", "notes", "one")
	counter := tm.ownCounter()
	notes := tm.skill("notes")
	for i := range 6000 {
		counter.Installed(having(fmt.Sprint(i), notes))
	}
	tm.Exec(`ALTER TABLE installed_skills RENAME TO away`)
	if counter.Flush(t.Context()) == nil {
		t.Error("a flush without its table succeeded")
	}
	tm.Exec(`ALTER TABLE away RENAME TO installed_skills`)
	rt.Call(0, counter.Flush(t.Context())).OK(t)
	tm.counts("team", fmt.Sprint("notes 0 0 0 ", 250_000/51))
}

func TestDeletingAnInstalledSkillWarns(t *testing.T) {
	tm := newTeam(t)
	notes := tm.publish("team", "notes", "one")
	warns := func(want string) {
		t.Helper()
		got := ""
		request := &pb.DeleteSkillRequest{Namespace: "team", Name: "notes", ValidateOnly: true}
		for _, w := range rt.Call(tm.Client.DeleteSkill(tm.AsMaintainer, request)).OK(t).GetWarnings() {
			got += w.GetCode() + ": " + w.GetMessage()
		}
		if !strings.HasPrefix(got, want) || want == "" && got != "" {
			t.Errorf("the warning is %q, want %q", got, want)
		}
	}
	rt.Call(tm.Client.DownloadSkill(tm.AsReader, &pb.DownloadSkillRequest{Namespace: "team", Ref: "notes"})).OK(t)
	warns("")
	tm.sync("stored", notes)
	tm.sync("again", notes)
	tm.sync("tidy", notes)
	tm.counts("team", "notes 0 0 0 3")
	tm.sync("again", notes)
	tm.sync("tidy")
	tm.sync("new", notes)
	tm.sync("newer", notes)
	warns("recently-loaded: installations that have it: 4.")
	tm.reportUse(tm.AsReader, "team", "notes", 1).OK(t)
	warns("recently-loaded: uses in the last 7 days:")
}

package insight_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/registry/insight"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

type team struct {
	*rt.Team
	t *testing.T
}

func newTeam(t *testing.T) team { return team{rt.NewTeam(t), t} }

// publish adds a revision, and returns it as a machine that has it would report it.
func (tm team) publish(namespace, name, instructions string) *pb.Install {
	digest := tm.Publish(tm.t, namespace, name, "Is about "+name+".", instructions).GetRevision().GetDigest()
	return &pb.Install{Namespace: namespace, Name: name, Digest: digest, Present: true}
}

func (tm team) usage(req *pb.GetUsageRequest) *pb.Usage {
	tm.t.Helper()
	return rt.Call(tm.Client.GetUsage(tm.AsAdmin, req)).OK(tm.t)
}

// rows returns each skill's name, and its counts: suggested, shown, used and installed.
func rows(usage *pb.Usage) (list []string) {
	for _, s := range usage.GetSkills() {
		list = append(list, fmt.Sprint(s.Name, " ", s.Suggested, s.Shown, s.Loads, s.Installed))
	}
	return list
}

func (tm team) counts(namespace string, want ...string) {
	tm.t.Helper()
	rt.WantList(tm.t, rows(tm.usage(&pb.GetUsageRequest{Namespace: namespace})), want...)
}

func (tm team) unused(days int32) (names []string) {
	tm.t.Helper()
	for _, s := range rt.Call(tm.Client.ListUnusedSkills(tm.AsReader, &pb.ListUnusedSkillsRequest{Namespace: "team", Days: days})).
		OK(tm.t).GetSkills() {
		names = append(names, s.GetName())
	}
	return names
}

func (tm team) reportUse(ctx context.Context, scope, name string, revision int32) rt.Result[*emptypb.Empty] {
	return rt.Call(tm.Client.ReportUse(ctx, &pb.ReportUseRequest{Namespace: scope, Name: name, Revision: revision}))
}

func (tm team) putSet(refs ...string) {
	rt.Call(tm.Client.PutSet(tm.AsAdmin, &pb.PutSetRequest{Namespace: "team", Name: "prod", Rule: &pb.SetRule{Refs: refs}})).OK(tm.t)
}

func (tm team) include(namespace string) {
	rt.Call(tm.Client.UpdateNamespace(tm.AsAdmin, &pb.UpdateNamespaceRequest{
		Namespace: "team", Includes: &pb.Names{Names: []string{namespace}},
	})).OK(tm.t)
}

// ownCounter returns a counter on the team's database that stores nothing until it is told to.
func (tm team) ownCounter() *insight.Counter {
	db := rt.Call(store.Open(tm.t.Context(), tm.Config.DatabaseURL)).OK(tm.t)
	tm.t.Cleanup(db.Close)
	return insight.NewCounter(db, slog.New(slog.DiscardHandler), 0)
}

func TestOnlyTakingInstructionsIsAUse(t *testing.T) {
	tm := newTeam(t)
	tm.Publish(t, "team", "notes", "Takes notes.", "Write.", skill.File{Path: "more.md", Content: []byte("More.")})
	tm.putSet("notes")
	const (
		notes  = "/api/v1/namespaces/team/skills/notes"
		google = "/projects/team/locations/global/skills/"
	)
	mcp := func(method, params string) string {
		return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params)
	}
	total := int32(0)
	for _, c := range []struct {
		path, body string
		uses       int32
	}{
		{notes + "/archive", "", 0},
		{notes + "/archive?installation=laptop", "", 0},
		{notes + "/archive?rendering=portable", "", 0},
		{notes + "/files/more.md", "", 0},
		{notes + ":load?untracked=true", "", 0},
		{notes, "", 0},
		{"/mcp?namespace=team", mcp("tools/call", `{"name":"load_skill_resource","arguments":{"name":"notes","path":"more.md"}}`), 0},
		{"/mcp?namespace=team", mcp("resources/read", `{"uri":"skill://team/notes/more.md"}`), 0},
		{"/mcp?namespace=team", mcp("skills/get", `{"uri":"skill://team/notes/SKILL.md"}`), 0},
		{notes + ":load", "", 1},
		{"/api/v1/namespaces/team.prod/skills/notes:load", "", 1},
		{notes + ":reportUse", `{"revision":1}`, 1},
		{"/mcp?namespace=team", mcp("tools/call", `{"name":"load_skill","arguments":{"name":"notes"}}`), 1},
		{"/mcp?namespace=team", mcp("resources/read", `{"uri":"skill://team/notes/SKILL.md"}`), 1},
		{"/v1alpha" + google + "notes?alt=media", "", 1},
		{"/v1beta1" + google + "notes", "", 1},
	} {
		if total == 0 {
			rt.WantList(t, tm.unused(0), "notes")
		}
		method := "GET"
		if c.body != "" {
			method = "POST"
		}
		reply := tm.HTTP(t, method, c.path, tm.AdminToken, c.body,
			"Content-Type", "application/json", "Accept", "application/json, text/event-stream")
		if reply.Status != 200 || strings.Contains(reply.Body, `"error"`) || strings.Contains(reply.Body, `"isError":true`) {
			t.Fatalf("%s %s: %d %s", c.path, c.body, reply.Status, reply.Body)
		}
		if etag := reply.Header.Get("ETag"); etag != "" { // Checking a copy is not taking it.
			tm.HTTP(t, method, c.path, tm.AdminToken, "", "If-None-Match", etag)
		}
		usage, got := tm.usage(&pb.GetUsageRequest{Namespace: "team", Skill: "notes"}), int32(0)
		for _, r := range usage.GetRevisions() {
			got += r.GetLoads()
		}
		if got != total+c.uses {
			t.Errorf("%s %s counts as %d uses, want %d", c.path, c.body, got-total, c.uses)
		}
		total = got
	}
	if reply := tm.HTTP(t, "GET", notes+":load?untracked=perhaps", tm.AdminToken, ""); reply.Status != 400 {
		t.Errorf("a flag that is neither true nor false gives %d", reply.Status)
	}
	tm.counts("team", "notes 0 0 7 0")
	rt.WantList(t, tm.unused(0))
}

func TestAnOldCopysUseCounts(t *testing.T) {
	tm := newTeam(t)
	rt.Call(tm.Client.UpdateNamespace(tm.AsAdmin, &pb.UpdateNamespaceRequest{Namespace: "team", RecordAccess: new(true)})).OK(t)
	tm.publish("team", "notes", "one")
	tm.publish("team", "tea", "one")
	tm.putSet("notes")
	tm.publish("team", "notes", "two")
	tm.putSet("notes")
	tm.reportUse(tm.AsReader, "team", "notes", 1).OK(t)
	tm.reportUse(tm.AsReader, "team.prod", "notes", 1).OK(t)
	tm.SetStatus(tm.AsAdmin, "1", "yanked").OK(t)
	tm.reportUse(tm.AsReader, "team.prod@1", "Notes", 1).OK(t)
	tm.putSet("tea")
	tm.reportUse(tm.AsReader, "team.prod", "notes", 2).OK(t)
	tm.publish("team", "notes", "three")
	tm.reportUse(tm.AsReader, "team.prod", "notes", 3).Fails(t, codes.NotFound, `team.prod has no revision "notes@3"`)
	tm.SetStatus(tm.AsAdmin, "2", "quarantined").OK(t)
	rt.Call(tm.Client.UpdateSkill(tm.AsAdmin, &pb.UpdateSkillRequest{Namespace: "team", Name: "notes", State: new("disabled")})).OK(t)
	tm.reportUse(tm.AsReader, "team", "notes", 2).OK(t)

	var revisions []string
	for _, r := range tm.usage(&pb.GetUsageRequest{Namespace: "team", Skill: "notes"}).GetRevisions() {
		revisions = append(revisions, fmt.Sprint(r.Revision, r.Loads))
	}
	rt.WantList(t, revisions, "2 2", "1 3")
	if n := tm.Exec(`SELECT FROM holdings`); n != 0 {
		t.Errorf("reports of use made %d holders", n)
	}
}

func TestAUseIsOfTheSkillThatTheScopeMeant(t *testing.T) {
	tm := newTeam(t)
	tm.include("default")
	tm.publish("default", "tea", "one")
	tm.publish("default", "tea", "two")
	tm.putSet("tea@1")
	tm.reportUse(tm.AsAdmin, "team", "tea", 1).OK(t)
	tm.publish("team", "tea", "ours")
	tm.reportUse(tm.AsAdmin, "team", "tea", 2).OK(t) // Only the hidden skill has a second revision.
	tm.reportUse(tm.AsAdmin, "team.prod", "tea", 1).OK(t)
	tm.reportUse(tm.AsAdmin, "team", "tea", 1).OK(t)
	tm.counts("default", "tea 0 0 3 0")
	tm.counts("team", "tea 0 0 1 0")
	total := int32(0)
	for _, day := range tm.usage(&pb.GetUsageRequest{Namespace: "team"}).GetDays() {
		total += day.GetLoads()
	}
	if total != 4 {
		t.Errorf("the namespace that was asked counts %d uses, want 4", total)
	}
}

func TestAReportOfUseRevealsNothing(t *testing.T) {
	tm := newTeam(t)
	tm.Namespace(t, "secret")
	tm.include("secret")
	tm.publish("team", "notes", "one")
	tm.putSet("notes")
	answers := func() (list []string) {
		for _, req := range []*pb.ReportUseRequest{
			{Namespace: "team", Name: "payroll", Revision: 1}, {Namespace: "team.prod", Name: "payroll", Revision: 1},
			{Namespace: "secret", Name: "payroll", Revision: 1}, {Namespace: "team", Name: "notes", Revision: 2},
			{Namespace: "team", Name: "idea", Revision: 1},
		} {
			_, err := tm.Client.ReportUse(tm.AsReader, req)
			if status.Code(err) != codes.NotFound {
				t.Errorf("%v: %v", req, err)
			}
			list = append(list, fmt.Sprint(err))
		}
		return list
	}
	before := answers()
	tm.publish("secret", "payroll", "one")
	tm.putSet("notes", "payroll")
	tm.PublishNotes(tm.AsProposer, "waits")
	rt.Call(tm.Client.PublishSkill(tm.AsProposer, rt.Inline("team", "idea", "Is proposed.", "text"))).OK(t)
	rt.WantList(t, answers(), before...)

	tm.reportUse(tm.AsProposer, "team", "notes", 2).OK(t) // As with a load, trying one's own proposal is not counted.
	tm.reportUse(tm.AsReader, "team", "notes", 0).Fails(t, codes.InvalidArgument, "revision is 0")
	tm.reportUse(tm.AsReader, "team", "notes", -1).Fails(t, codes.InvalidArgument, "revision is -1")
	tm.reportUse(tm.AsReader, "team", "", 1).Fails(t, codes.InvalidArgument, "no letter or digit")
	tm.reportUse(tm.AsReader, "team", "secret/payroll", 1).Fails(t, codes.InvalidArgument, "slash")
	tm.counts("team")
	tm.counts("secret")
}

func TestSuggestionsAddUpAcrossFlushes(t *testing.T) {
	tm := newTeam(t)
	tm.publish("team", "notes", "one")
	tm.publish("team", "tea", "one")
	counter, notes, tea := tm.ownCounter(), tm.useOf("notes"), tm.useOf("tea")
	for range 2 {
		counter.Suggested(notes.Namespace, []catalog.Use{notes, tea})
		counter.Suggested(nil, []catalog.Use{notes})
		rt.Call(0, counter.Flush(t.Context())).OK(t)
	}
	tm.counts("team", "notes 4 0 0 0", "tea 2 0 0 0")
	rt.WantList(t, tm.unused(0), "notes", "tea")
	for name, want := range map[string]int32{"": 6, "tea": 2} {
		got := int32(0)
		for _, day := range tm.usage(&pb.GetUsageRequest{Namespace: "team", Skill: name}).GetDays() {
			got += day.GetSuggested()
		}
		if got != want {
			t.Errorf("the days of %q have %d suggestions, want %d", name, got, want)
		}
	}
}

func TestSkillsThatNeedAttention(t *testing.T) {
	tm := newTeam(t)
	var onDisk []*pb.Install
	for _, name := range []string{"ignored", "rare", "fair", "lapsed", "idle", "absent"} {
		onDisk = append(onDisk, tm.publish("team", name, name))
	}
	tm.sync("one", onDisk[:5]...)
	tm.sync("two", onDisk[4])
	tm.Exec(`INSERT INTO daily_usage (skill_id, day, suggested, shown, loads)
		SELECT id, (now() AT TIME ZONE 'UTC')::date - ago, suggested, 0, loads FROM skills JOIN (VALUES
			('ignored', 0, 6, 1), ('ignored', 5, 5, 1), ('rare', 0, 9, 0), ('fair', 0, 10, 2), ('lapsed', 0, 10, 0), ('lapsed', 40, 0, 9)
		) AS days (name, ago, suggested, loads) USING (name)`)
	only := func(list string, days int32) []string {
		return rows(tm.usage(&pb.GetUsageRequest{Namespace: "team", Only: list, Days: days}))
	}
	rt.WantList(t, only("seldom-taken", 0), "ignored 11 0 2 1", "lapsed 10 0 0 1")
	rt.WantList(t, only("seldom-taken", 90), "ignored 11 0 2 1")
	rt.WantList(t, only("installed-unused", 0), "idle 0 0 0 2", "lapsed 10 0 0 1", "rare 9 0 0 1")
	rt.WantList(t, only("installed-unused", 90), "idle 0 0 0 2", "rare 9 0 0 1")
	rt.WantList(t, tm.unused(0), "absent", "idle", "rare")
	rt.WantList(t, tm.unused(30), "absent", "idle", "lapsed", "rare")
	rt.Call(tm.Client.GetUsage(tm.AsReader, &pb.GetUsageRequest{Namespace: "team", Only: "idle"})).
		Fails(t, codes.InvalidArgument, "seldom-taken or installed-unused")
	rt.Call(tm.Client.ListUnusedSkills(tm.AsReader, &pb.ListUnusedSkillsRequest{Namespace: "team", Days: 366})).
		Fails(t, codes.InvalidArgument, "from 1 to 365")

	request := &pb.GetUsageRequest{Namespace: "team", PageSize: 3}
	first := tm.usage(request)
	rt.WantList(t, rows(first), "ignored 11 0 2 1", "fair 10 0 2 1", "lapsed 10 0 0 1")
	request.PageToken = first.GetNextPageToken()
	last := tm.usage(request)
	rt.WantList(t, rows(last), "rare 9 0 0 1", "idle 0 0 0 2")
	if len(first.Days) != 30 || len(last.Days) != 0 || last.NextPageToken != "" {
		t.Errorf("the pages have %d and %d days, and end with the token %q", len(first.Days), len(last.Days), last.NextPageToken)
	}
}

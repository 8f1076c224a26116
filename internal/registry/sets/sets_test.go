package sets_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

type team struct {
	*rt.Team
	t *testing.T
}

func newTeam(t *testing.T) team { return team{rt.NewTeam(t), t} }

func (tm team) put(ctx context.Context, name string, refs ...string) rt.Result[*pb.SetOutcome] {
	return rt.Call(tm.Client.PutSet(ctx, &pb.PutSetRequest{Namespace: "team", Name: name, Rule: &pb.SetRule{Refs: refs}}))
}

func (tm team) get(ctx context.Context, ref string) *pb.Set {
	tm.t.Helper()
	return rt.Call(tm.Client.GetSet(ctx, &pb.GetSetRequest{Namespace: "team", Name: ref})).OK(tm.t)
}

func (tm team) load(ctx context.Context, scope, ref string) rt.Result[*pb.LoadSkillResponse] {
	return rt.Call(tm.Client.LoadSkill(ctx, &pb.LoadSkillRequest{Namespace: scope, Ref: ref}))
}

func (tm team) serves(scope, want string) {
	tm.t.Helper()
	if got := tm.load(tm.AsReader, scope, "notes").OK(tm.t).Instructions; got != want {
		tm.t.Errorf("%s serves %q, want %q", scope, got, want)
	}
}

func members(set *pb.Set) (refs []string) {
	for _, m := range set.Members {
		refs = append(refs, strings.TrimSpace(fmt.Sprintf("%s@%d %s", m.Name, m.Revision, m.LeftOut)))
	}
	return refs
}

func TestPutPromoteAndRollBack(t *testing.T) {
	tm := newTeam(t)
	promote := func(etag string) rt.Result[*pb.SetOutcome] {
		return rt.Call(tm.Client.PromoteSet(tm.AsPublisher, &pb.PromoteSetRequest{
			Namespace: "team", Name: "prod", From: "staging", Etag: etag,
		}))
	}
	rollBack := func() rt.Result[*pb.SetOutcome] {
		return rt.Call(tm.Client.RollbackSet(tm.AsPublisher, &pb.RollbackSetRequest{Namespace: "team", Name: "prod"}))
	}
	etag := "none"
	for _, edition := range []string{"one", "two", "three"} {
		tm.PublishNotes(tm.AsPublisher, edition)
		tm.put(tm.AsPublisher, "staging", "notes").OK(t)
		now := promote(etag).OK(t).Set.Etag
		promote(etag).Fails(t, codes.Aborted, "has changed")
		etag = now
	}
	if promote("").OK(t).Created {
		t.Error("promoting the same members made a version")
	}
	tm.serves("team.prod", "three")
	tm.serves("team.prod@1", "one")
	tm.load(tm.AsMaintainer, "team.prod", "notes@2").Fails(t, codes.NotFound, "serves revision 3")
	for _, want := range []string{"two", "one"} {
		rollBack().OK(t)
		tm.serves("team.prod", want)
	}
	rollBack().Fails(t, codes.FailedPrecondition, "no earlier version")
	if out := tm.get(tm.AsReader, "prod").Outdated; len(out) != 1 || out[0].From.Revision != 1 || out[0].To.Revision != 3 {
		t.Errorf("out of date: %v", out)
	}
	diff := rt.Call(tm.Client.DiffSets(tm.AsReader, &pb.DiffSetsRequest{Namespace: "team", Name: "prod"})).OK(t)
	if diff.From != "team.prod@4" || diff.To != "team.prod@5" || diff.Changes[0].To.Revision != 1 {
		t.Errorf("the diff is %v", diff)
	}
	rt.Call(tm.Client.PublishSkill(tm.AsAdmin, rt.Inline("team.prod", "x", "d", "i"))).Fails(t, codes.InvalidArgument, "is a set")

	// A pin to a deleted set's version must never come to mean another's.
	rt.Call(tm.Client.DeleteSet(tm.AsMaintainer, &pb.DeleteSetRequest{Namespace: "team", Name: "prod"})).OK(t)
	tm.load(tm.AsReader, "team.prod", "notes").Fails(t, codes.NotFound, "no set")
	if got := promote("none").OK(t).Set.CurrentVersion; got != 6 {
		t.Errorf("the new set starts at version %d", got)
	}
	tm.load(tm.AsReader, "team.prod@1", "notes").Fails(t, codes.NotFound, "no version 1")
	events := rt.Call(tm.Client.ListAuditEvents(tm.AsMaintainer, &pb.ListAuditEventsRequest{Namespace: "team", Action: "set"})).OK(t).Events
	if len(events) != 3+3+2+1+1 {
		t.Errorf("%d events", len(events))
	}
}

func TestPutsAtOnceEachMakeOneWholeVersion(t *testing.T) {
	tm := newTeam(t)
	replica := tm.Replica(t)
	var all sync.WaitGroup
	for i := range 4 {
		tm.Publish(t, "team", fmt.Sprint("a", i), "d", "i")
		tm.Publish(t, "team", fmt.Sprint("b", i), "d", "i")
	}
	for i := range 4 {
		all.Go(func() {
			client := []pb.SkillRegistryClient{tm.Client, replica.Client}[i%2]
			rule := &pb.SetRule{Refs: []string{fmt.Sprint("a", i), fmt.Sprint("b", i)}}
			if _, err := client.PutSet(tm.AsAdmin, &pb.PutSetRequest{Namespace: "team", Name: "prod", Rule: rule}); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	for version := 1; version <= 4; version++ {
		if got := members(tm.get(tm.AsReader, fmt.Sprint("prod@", version))); len(got) != 2 || got[0][1:] != got[1][1:] {
			t.Errorf("version %d has %q", version, got)
		}
	}
}

func TestALaterPublishChangesNothingThroughASet(t *testing.T) {
	t.Parallel()
	s := rt.New(t)
	publish := func(name, description, instructions, example string) {
		s.Publish(t, "default", name, description, instructions, skill.File{Path: "example-requests.txt", Content: []byte(example)})
	}
	publish("refunds", "Gives a customer their money back.", "Check the order. EDITION-ONE", "the parcel never came")
	publish("invoices", "Writes an invoice for a customer.", "Add the tax.", "bill the client")
	publish("tea", "Brews a pot of tea.", "Warm the pot.", "put the kettle on")
	rt.Call(s.Client.UpdateSkill(s.Admin(t), &pb.UpdateSkillRequest{
		Namespace: "default", Name: "tea", Description: new("Makes a hot drink."),
	})).OK(t)
	rt.Call(s.Client.PutSet(s.Admin(t), &pb.PutSetRequest{Namespace: "default", Name: "prod", Rule: &pb.SetRule{All: true}})).OK(t)
	queries := []string{"customer wants a reimbursement", "my parcel did not arrive", "something hot to drink", "zeppelin"}
	search := func(s *rt.Server, scope, query string) *pb.SearchSkillsResponse {
		reply, _ := s.Search(t, &pb.SearchSkillsRequest{Namespace: scope, Query: query, Explain: true})
		return reply
	}
	var before []*pb.SearchSkillsResponse
	for _, query := range queries {
		through, direct := search(s, "default.prod", query), search(s, "default", query)
		if before = append(before, through); len(through.Results) != len(direct.Results) || through.Degraded {
			t.Fatalf("%q finds %v through the set, and %v without", query, through, direct)
		}
		for i, hit := range through.Results {
			if gap := hit.Score - direct.Results[i].Score; hit.Name != direct.Results[i].Name || gap*gap > 1e-8 {
				t.Errorf("%q finds %v through the set, and %v without", query, hit, direct.Results[i])
			}
		}
	}

	publish("refunds", "Flies a zeppelin.", "EDITION-TWO", "up we go")
	publish("reimbursements", "Gives a customer a reimbursement.", "Pay.", "my parcel did not arrive")
	rt.Call(s.Client.UpdateSkill(s.Admin(t), &pb.UpdateSkillRequest{
		Namespace: "default", Name: "tea", Description: new("Moors a zeppelin."),
	})).OK(t)
	// The new replica has to embed the old texts again.
	for _, server := range []*rt.Server{s, s.Replica(t)} {
		for i, query := range queries {
			if got := search(server, "default.prod", query); !proto.Equal(got, before[i]) {
				t.Errorf("%q now finds\n%v\nand did find\n%v", query, got, before[i])
			}
		}
	}
	const google = "/v1alpha/projects/default.prod/locations/global/skills"
	mcp := func(method, params string) string {
		return s.HTTP(t, "POST", "/mcp?namespace=default.prod@1", "",
			fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params),
			"Content-Type", "application/json", "Accept", "application/json, text/event-stream").Body
	}
	answers := map[string]string{
		"MCP list": mcp("tools/call", `{"name":"list_skills"}`), "skills/list": mcp("skills/list", `{}`),
		"resources/read": mcp("resources/read", `{"uri":"skill://default.prod/refunds/SKILL.md"}`),
	}
	for _, path := range []string{
		"/api/v1/namespaces/default.prod/skills", "/api/v1/namespaces/default.prod/skills/refunds",
		"/api/v1/namespaces/default.prod/skills/refunds/revisions",
		"/api/v1/namespaces/default.prod@1/skills/refunds/files/SKILL.md", google, google + "/refunds",
		google + ":search?searchString=money",
		google + ":search?searchString=money&searchType=KEYWORD",
		"/v1beta1/projects/default.prod/locations/global/skills:retrieve?query=money",
		"/n/default.prod/.well-known/agent-skills/index.json", "/n/default.prod/.well-known/skills/refunds/SKILL.md",
		"/n/default.prod/api/search?q=money",
	} {
		answers[path] = s.HTTP(t, "GET", path, "", "").Body
	}
	for door, body := range answers {
		if !strings.Contains(body, "their money back") || strings.Contains(body, "zeppelin") || strings.Contains(body, "reimbursements") {
			t.Errorf("%s gives %.600s", door, body)
		}
	}
	if body := mcp("resources/read", `{"uri":"skill://default/refunds/SKILL.md"}`); !strings.Contains(body, "serves only the set") {
		t.Errorf("a URI leads out of the set: %s", body)
	}

	rt.Call(s.Client.AddExamples(s.Admin(t), &pb.AddExamplesRequest{
		Namespace: "default", Name: "invoices", Requests: []string{"ask them to cough up"},
	})).OK(t)
	if got := search(s, "default.prod", "ask them to cough up").Results; len(got) == 0 || got[0].Name != "invoices" {
		t.Errorf("teaching does not reach the set: %v", got)
	}
}

func TestAWithdrawnMemberIsLeftOutOfEveryVersion(t *testing.T) {
	edit := func(state string) func(team) {
		return func(tm team) {
			rt.Call(tm.Client.UpdateSkill(tm.AsAdmin, &pb.UpdateSkillRequest{Namespace: "team", Name: "notes", State: &state})).OK(tm.t)
		}
	}
	for why, withdraw := range map[string]func(team){
		"quarantined": func(tm team) { tm.SetStatus(tm.AsAdmin, "2", "quarantined").OK(tm.t) },
		"purged": func(tm team) {
			rt.Call(tm.Client.PurgeRevision(tm.AsAdmin, &pb.PurgeRevisionRequest{Namespace: "team", Name: "notes", Revision: "2"})).OK(tm.t)
		},
		"disabled": edit("disabled"), "draft": edit("draft"),
		"deleted": func(tm team) {
			tm.DeleteNotes()
			tm.PublishNotes(tm.AsAdmin, "a namesake")
		},
	} {
		t.Run(why, func(t *testing.T) {
			tm := newTeam(t)
			tm.PublishNotes(tm.AsAdmin, "one")
			tm.PublishNotes(tm.AsAdmin, "two")
			tm.Publish(t, "team", "other", "Something else.", "i")
			tm.put(tm.AsAdmin, "prod", "notes").OK(t)
			tm.put(tm.AsAdmin, "prod", "notes", "other").OK(t)
			replica := tm.Replica(t)
			found := func(scope string) int {
				return len(rt.Call(replica.Client.SearchSkills(tm.AsAdmin, &pb.SearchSkillsRequest{
					Namespace: scope, Query: "notes",
				})).OK(t).Results)
			}
			if found("team.prod@1")+found("team.prod") != 2 {
				t.Fatal("it is not found to begin with")
			}
			withdraw(tm)
			for _, scope := range []string{"team.prod@1", "team.prod"} {
				for _, ref := range []string{"notes", "notes@2"} {
					if _, err := replica.Client.LoadSkill(tm.AsAdmin, &pb.LoadSkillRequest{Namespace: scope, Ref: ref}); err == nil ||
						found(scope) > 0 {
						t.Errorf("%s still serves %s", scope, ref)
					}
				}
			}
			rt.WantList(t, tm.Listed(tm.AsAdmin, &pb.ListSkillsRequest{
				Namespace: "team.prod", States: []string{"active", "draft", "disabled"},
			}), "team/other")
			rt.WantList(t, members(tm.get(tm.AsMaintainer, "prod")), "notes@2 "+why, "other@1")
			if seen := members(tm.get(tm.AsReader, "prod")); (len(seen) == 1) != (why == "deleted") {
				t.Errorf("a reader sees %q", seen)
			}
		})
	}
}

func TestOnlyWhatAReaderCouldLoadCanBeAMember(t *testing.T) {
	tm := newTeam(t)
	tm.PublishNotes(tm.AsAdmin, "one")
	tm.PublishNotes(tm.AsAdmin, "two")
	tm.SetStatus(tm.AsAdmin, "2", "quarantined").OK(t)
	rt.Call(tm.Client.UpdateNamespace(tm.AsAdmin, &pb.UpdateNamespaceRequest{Namespace: "team", RequireReview: new(true)})).OK(t)
	tm.PublishNotes(tm.AsPublisher, "three")
	rt.Call(tm.Client.PublishSkill(tm.AsPublisher, rt.Inline("team", "proposed", "d", "i"))).OK(t)
	for _, ctx := range []context.Context{tm.AsPublisher, tm.AsAdmin} {
		tm.put(ctx, "prod", "notes@2").Fails(t, codes.FailedPrecondition, "quarantined")
		tm.put(ctx, "prod", "notes@3").Fails(t, codes.FailedPrecondition, "is not a released revision")
		tm.put(ctx, "prod", "notes@9").Fails(t, codes.FailedPrecondition, "is not a released revision")
		tm.put(ctx, "prod", "proposed@1").Fails(t, codes.NotFound, "no released skill")
	}
	tm.put(tm.AsPublisher, "prod").Fails(t, codes.InvalidArgument, "needs members")
	tm.put(tm.AsPublisher, "prod", "notes", "notes@1").OK(t)
	mistyped := &pb.PutSetRequest{
		Namespace: "team", Name: "prod", Follow: new(true), Rule: &pb.SetRule{Labels: map[string]string{"teir": "gold"}},
	}
	rt.Call(tm.Client.PutSet(tm.AsPublisher, mistyped)).Fails(t, codes.FailedPrecondition, "no active skill has the labels")
	tm.serves("team.prod", "one")
}

func TestASetShowsNothingThatItsReaderCouldNotRead(t *testing.T) {
	tm := newTeam(t)
	tm.Namespace(t, "vault")
	rt.Call(tm.Client.UpdateNamespace(tm.AsAdmin, &pb.UpdateNamespaceRequest{
		Namespace: "team", Includes: &pb.Names{Names: []string{"vault"}},
	})).OK(t)
	tm.PublishNotes(tm.AsAdmin, "one")
	tm.Publish(t, "vault", "classified", "Notes of a classified meeting.", "classified")
	tm.put(tm.AsAdmin, "prod", "notes").OK(t)
	tm.put(tm.AsAdmin, "prod", "notes", "classified").OK(t)
	tm.Publish(t, "vault", "classified", "Notes of a classified meeting.", "classified again")
	tm.load(tm.AsAdmin, "team.prod", "classified").OK(t)
	tm.load(tm.AsMaintainer, "team.prod", "classified").Fails(t, codes.NotFound, "serves no skill")
	tm.put(tm.AsMaintainer, "mine", "classified").Fails(t, codes.NotFound, "no released skill")

	token := tm.Token(t, "lead", "team", skill.Maintainer)
	const n = "/api/v1/namespaces/team"
	for _, request := range [][3]string{
		{"GET", n + "/sets"}, {"GET", n + "/sets/prod"}, {"GET", n + "/sets/prod:diff"},
		{"GET", n + "/sets/prod/versions"}, {"GET", n + ".prod/skills"},
		{"GET", n + ".prod/skills:search?query=classifeid+notes&explain=true"}, {"POST", "/api/v1/installs:check",
			`{"sets":["team.prod"]}`},
		{"POST", n + "/sets/copy:promote", `{"from":"prod"}`}, {"PUT", n + "/sets/prod", `{"refresh":true}`}, {"GET", n + "/auditEvents"},
		{"GET", "/ui/namespaces/team/sets/prod"}, {"GET", "/v1/projects/team.prod/locations/global/publishers"},
	} {
		want := 200
		if request[0] == "PUT" || strings.HasSuffix(request[1], ":promote") { // Each would give a set a hidden revision.
			want = 403
		}
		reply := tm.HTTP(t, request[0], request[1], token, request[2])
		if reply.Status != want || strings.Contains(reply.Body, "classified") || strings.Contains(reply.Body, "vault") {
			t.Errorf("%s gives %d %.900s", request[1], reply.Status, reply.Body)
		}
	}
	rt.WantList(t, members(tm.get(tm.AsAdmin, "prod")), "classified@1", "notes@1")
}

func TestFollowing(t *testing.T) {
	t.Parallel()
	repo := rt.NewRepository(t)
	s := rt.New(t, rt.KeywordsOnly, rt.Allow(repo.URL))
	admin := s.Admin(t)
	syncSource := func() {
		rt.Call(s.Client.SyncSource(admin, &pb.SyncSourceRequest{Namespace: "default", Name: "up"})).OK(t)
		rt.Eventually(t, "the sync", func() bool {
			return !rt.Call(s.Client.GetSource(admin, &pb.GetSourceRequest{Namespace: "default", Name: "up"})).OK(t).Syncing
		})
	}
	get := func(name string) *pb.Set {
		return rt.Call(s.Client.GetSet(admin, &pb.GetSetRequest{Namespace: "default", Name: name})).OK(t)
	}
	repo.Commit(map[string]string{
		"tea/SKILL.md": rt.SkillMD("tea", "one"), "jam/SKILL.md": rt.SkillMD("jam", "one"),
		"p/.claude-plugin/plugin.json": `{"name": "pantry"}`, "p/skills/rice/SKILL.md": rt.SkillMD("rice", "one"),
	})
	rt.Call(s.Client.CreateSource(admin, &pb.CreateSourceRequest{Namespace: "default", Name: "up", Url: repo.URL})).OK(t)
	syncSource()
	s.Publish(t, "default", "mugs", "d", "one")
	s.Publish(t, "default", "pots", "d", "one")
	for name, rule := range map[string]*pb.SetRule{
		"sourced": {Sources: []string{"up"}},
		"mixed":   {Plugins: []string{"pantry"}, Labels: map[string]string{"tier": "gold"}, Refs: []string{"mugs", "tea@1"}},
	} {
		rt.Call(s.Client.PutSet(admin, &pb.PutSetRequest{Namespace: "default", Name: name, Rule: rule, Follow: new(true)})).OK(t)
	}
	rt.Call(s.Client.PromoteSet(admin, &pb.PromoteSetRequest{Namespace: "default", Name: "still", From: "sourced"})).OK(t)

	repo.Git("rm", "-rq", "jam")
	repo.Commit(map[string]string{"tea/SKILL.md": rt.SkillMD("tea", "two")})
	syncSource()
	rt.Eventually(t, "an agent to get the change unaided", func() bool {
		return rt.Call(s.Client.LoadSkill(admin, &pb.LoadSkillRequest{
			Namespace: "default.sourced", Ref: "tea",
		})).OK(t).Instructions == "two"
	})
	rt.WantList(t, members(get("sourced")), "rice@1", "tea@2")
	rt.WantList(t, members(get("still")), "jam@1", "rice@1", "tea@1")

	rt.Call(s.Client.UpdateSkill(admin, &pb.UpdateSkillRequest{
		Namespace: "default", Name: "pots", Labels: map[string]string{"tier": "gold"},
	})).OK(t)
	rt.Call(s.Client.UpdateSkill(admin, &pb.UpdateSkillRequest{Namespace: "default", Name: "mugs", State: new("disabled")})).OK(t)
	rt.WantList(t, members(get("mixed")), "mugs@1 disabled", "pots@1", "rice@1", "tea@1")

	back := rt.Call(s.Client.RollbackSet(admin, &pb.RollbackSetRequest{Namespace: "default", Name: "sourced", Version: 1})).OK(t)
	if !rt.Warned(back.Warnings, "stopped-following") {
		t.Errorf("warnings: %v", back.Warnings)
	}
	rt.WantList(t, members(get("sourced")), "jam@1", "rice@1", "tea@1")
}

func TestWhatIsTakenOffASkill(t *testing.T) {
	tm := newTeam(t)
	tm.PublishNotes(tm.AsAdmin, "one")
	edit := func(request *pb.UpdateSkillRequest) {
		request.Namespace, request.Name = "team", "notes"
		rt.Call(tm.Client.UpdateSkill(tm.AsAdmin, request)).OK(t)
	}
	edit(&pb.UpdateSkillRequest{Description: new("OLD")})
	rt.Call(tm.Client.PutSet(tm.AsAdmin, &pb.PutSetRequest{Namespace: "team", Name: "prod", Rule: &pb.SetRule{All: true}})).OK(t)
	edit(&pb.UpdateSkillRequest{Description: new("")})
	edit(&pb.UpdateSkillRequest{Description: new("NEW")})
	got := rt.Call(tm.Client.GetSkill(tm.AsReader, &pb.GetSkillRequest{Namespace: "team.prod", Name: "notes"})).OK(t).Description
	if got == "OLD" || got == "NEW" {
		t.Errorf("the set describes it as %q", got)
	}
	edit(&pb.UpdateSkillRequest{State: new("disabled")})
	rt.Call(tm.Client.PutSet(tm.AsAdmin, &pb.PutSetRequest{Namespace: "team", Name: "prod", Refresh: true})).
		Fails(t, codes.FailedPrecondition, "nothing was changed")
	edit(&pb.UpdateSkillRequest{State: new("active")})
	tm.serves("team.prod", "one")
}

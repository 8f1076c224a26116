package e2e_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/adk/v2/session"
	"google.golang.org/adk/v2/tool"
	"google.golang.org/adk/v2/tool/skilltoolset"
	"google.golang.org/adk/v2/tool/skilltoolset/skill"
	"google.golang.org/genai"

	skillregv1 "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/client"
	"github.com/skillreg/skillreg/client/adk"
)

var greet = adk.Skill{Name: "greet", Description: "Says hello.", Instructions: "Wave."}

func stock(t *testing.T, cfg adk.Config) tool.Toolset {
	cfg.Timeout = time.Minute
	return must(skilltoolset.New(t.Context(), skilltoolset.Config{Source: must(adk.NewSource(cfg))}))
}

func TestPromptDoesNotGrowWithTheRegistry(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	firstPrompt := func(skills tool.Toolset) string {
		c := newChat(t, skills)
		c.say("hello")
		return c.last().text
	}
	grow := func(from, to int) {
		var group errgroup.Group
		group.SetLimit(4)
		for i := from; i < to; i++ {
			group.Go(func() error {
				_, err := w.admin.PublishInline(t.Context(),
					&skillregv1.InlineSkill{Name: fmt.Sprintf("task-%03d", i), Description: fmt.Sprint("Job ", i), Instructions: "Go."})
				return err
			})
		}
		if err := group.Wait(); err != nil {
			t.Fatal(err)
		}
	}
	grow(0, 10)
	small := firstPrompt(w.toolset(w.client(), greet))
	grow(10, 1000)
	if large := firstPrompt(w.toolset(w.client(), greet)); large != small {
		t.Errorf("with 10 skills: %s\nwith 1,000: %s", small, large)
	}
	expect(t, small, "Says hello.", "search_skills")
	expect(t, newChat(t, w.toolset(w.client())).say("go", load("task-999"))[0], "Job 999")
	if listed := strings.Count(firstPrompt(stock(t, adk.Config{Client: w.client()})), "task-"); listed != 20 {
		t.Errorf("the source lists %d skills, want 20", listed)
	}
}

func TestToolsChangeOnlyAfterALoad(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.publish("", "one")
	skills := w.toolset(w.client())
	c := newChat(t, skills)
	replies := c.say("refund me", search("refund an order"), read("refunds", "limits.md"),
		load("absent"), load("refunds"), call("issue_refund", object{}))
	expect(t, replies[0], `"name":"refunds"`, "!Rule one")
	expect(t, replies[1], "limits one")
	expect(t, replies[2], "SKILL_NOT_FOUND")
	expect(t, replies[3], instructions("one"), "limits.md", "!limits one")
	expect(t, replies[4], `"ran":"issue_refund"`)
	weak := newChat(t, skills).say("go",
		search("a zebra, a lion, two giraffes, three camels, four goats, five tigers, six bears, seven wolves and eight owls to order"),
		search("refudns"))
	expect(t, weak[0], `"results":[]`, `"nearest":[{`, "weak matches")
	expect(t, weak[1], `"corrected_query":"refunds"`)
	core := []string{"load_skill", "load_skill_resource", "search_skills"}
	for i, request := range c.model.requests {
		want := core
		if i > 3 {
			want = append([]string{"issue_refund"}, core...)
		}
		if !slices.Equal(request.tools, want) {
			t.Errorf("request %d offers %v, want %v", i, request.tools, want)
		}
	}
	if c.say("again"); !c.offered("issue_refund") {
		t.Error("the tool is gone in the next turn")
	}
	other := newChat(t, skills)
	if other.say("hello"); other.offered("issue_refund") {
		t.Error("another conversation has the tool")
	}
}

func TestConversationKeepsItsRevision(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.publish("", "one")
	c := newChat(t, w.toolset(w.client()))
	c.say("start", load("refunds"))
	w.traffic()
	c.say("next", read("refunds", "limits.md"), call("issue_refund", object{}))
	if got := w.traffic(); !slices.Equal(got, []int{304}) {
		t.Errorf("a later turn got replies %v, want one 304", got)
	}

	w.publish("", "two")
	w.setStatus("1", "yanked")
	c.restart(w.toolset(w.client()))
	replies := c.say("later", read("refunds", "limits.md"), load("refunds"), load("Refunds"))
	expect(t, strings.Join(replies, ""), "limits one", "Rule one", "!two", "!error")
	expect(t, newChat(t, w.toolset(w.client())).say("new", load("refunds"))[0], "Rule two")

	c.say("upgrade", load("refunds@2"))
	expect(t, c.last().text, "Rule two", "!Rule one", "!limits one")
}

// Stored sessions, and the Python toolset, depend on this form.
func TestPinsKeepTheirForm(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.publish("", "one")
	c := newChat(t, w.toolset(w.client(), greet))
	c.say("start", load("refunds"), load("greet"))
	stored := must(c.sessions.Get(t.Context(), &session.GetRequest{AppName: "test", UserID: c.user, SessionID: "session"}))
	want := object{"skillreg:loaded:assistant:refunds": "default/refunds@1", "skillreg:loaded:assistant:greet": ""}
	if got := maps.Collect(stored.Session.State().All()); !maps.Equal(got, want) {
		t.Errorf("the session's state is %v, want %v", got, want)
	}
}

func TestEachLoadIsOneUse(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.publish("", "one")
	c := newChat(t, w.toolset(w.client(), greet))
	c.say("none of these", read("refunds", "limits.md"), load("absent"), load("greet"))
	w.expectUses(0)
	c.say("each after a 304", load("refunds"), load("refunds"))
	w.expectUses(2)
	c.restart(w.toolset(w.client()))
	c.say("a new process fetches it to check it", read("refunds", "limits.md"))
	w.expectUses(2)
	newChat(t, w.toolset(w.client())).say("fetched afresh", load("Refunds"))
	w.expectUses(3)
	newChat(t, stock(t, adk.Config{Client: w.client()})).say("through the source", load("refunds"), read("refunds", "limits.md"))
	w.expectUses(4)
}

func TestALoadThroughASetIsAUseAndOnRecord(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	api := w.admin.API()
	must(api.UpdateNamespace(t.Context(), &skillregv1.UpdateNamespaceRequest{RecordAccess: new(true)}))
	must(w.admin.PublishInline(t.Context(), &skillregv1.InlineSkill{Name: "returns", Description: "Takes returns.", Instructions: "Go."}))
	must(api.PutSet(t.Context(), &skillregv1.PutSetRequest{Name: "prod", Rule: &skillregv1.SetRule{All: true}}))
	prod := must(client.New(client.Config{URL: w.url, Token: w.token("default").GetSecret(), Namespace: "default.prod"}))
	newChat(t, w.toolset(prod)).say("go", load("returns"), load("returns"))
	w.expectUses(2)
	holders := must(api.ListHolders(t.Context(), &skillregv1.ListHoldersRequest{Name: "returns"})).GetHolders()
	if len(holders) != 1 || holders[0].GetHow() != "loaded" {
		t.Errorf("the holders are %v, want one who loaded it", holders)
	}
}

func TestATokenForOneSetAcrossAPromotion(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.publish("", "one")
	w.putSet("refunds")
	token := must(w.admin.API().CreateToken(t.Context(), &skillregv1.CreateTokenRequest{Set: "default.prod"})).GetSecret()
	through := func(scope string) tool.Toolset {
		return w.toolset(must(client.New(client.Config{URL: w.url, Token: token, Namespace: scope})))
	}
	c := newChat(t, through("default.prod"))
	expect(t, c.say("go", load("refunds"))[0], "Rule one")
	w.publish("", "two")
	w.putSet("refunds")
	w.publish("", "three")
	c.restart(through("default.prod"))
	replies := c.say("later", read("refunds", "limits.md"), load("refunds"))
	expect(t, replies[0], "limits one")
	expect(t, replies[1], "Rule one")
	expect(t, newChat(t, through("default.prod")).say("go", load("refunds"))[0], "Rule two")
	w.expectUses(3)
	for _, reply := range newChat(t, through("default")).say("go", load("refunds"), load("refunds@3")) {
		expect(t, reply, "error", "default.prod")
	}
}

func TestARenameLeavesAnOpenConversationAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.publish("", "one")
	c := newChat(t, w.toolset(w.admin))
	expect(t, c.say("go", load("refunds"))[0], "Rule one")
	w.publish("", "two")
	must(w.admin.API().RenameSkill(t.Context(), &skillregv1.RenameSkillRequest{Name: "refunds", NewName: "returns"}))
	replies := c.say("later", read("refunds", "limits.md"), load("refunds"))
	expect(t, replies[0], "limits one")
	expect(t, replies[1], "Rule one")
	replies = newChat(t, w.toolset(w.admin)).say("go", load("refunds"), read("refunds", "limits.md"), read("returns", "limits.md"))
	expect(t, replies[0], "Rule two", "returns")
	expect(t, replies[1], "limits two")
	expect(t, replies[2], "limits two")
}

func TestOutageKeepsLocalAndLoadedSkills(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.publish("", "one")
	c := newChat(t, w.toolset(w.client(), greet))
	c.say("start", load("refunds"))
	w.down.Store(true)
	replies := c.say("next", search("anything"), load("other"), load("greet"),
		read("refunds", "limits.md"), load("refunds"), call("issue_refund", object{}))
	for i, want := range []string{"REGISTRY_ERROR", "REGISTRY_ERROR", "Wave.", "limits one", "Rule one", `"ran"`} {
		expect(t, replies[i], want)
	}
}

func TestQuarantineReachesAnOpenConversation(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.publish("", "one")
	w.publish("", "two")
	c := newChat(t, w.toolset(w.client()))
	c.say("start", load("refunds"), read("refunds", "limits.md"))
	w.setStatus("2", "quarantined")
	c.say("next")
	expect(t, c.last().text, "withdrawn", "!Rule two", "!limits two")
	if c.offered("issue_refund") || !c.offered("search_skills") {
		t.Errorf("tools after a quarantine: %v", c.last().tools)
	}

	w.down.Store(true)
	expect(t, c.say("outage", load("refunds"))[0], "REGISTRY_ERROR")
	expect(t, c.last().text, "!Rule two")

	w.down.Store(false)
	c.say("recover", load("refunds"))
	expect(t, c.last().text, "Rule one", "!Rule two")
}

func TestEachUserHasTheirOwnSkills(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	must(w.admin.API().CreateNamespace(t.Context(), &skillregv1.CreateNamespaceRequest{Name: "payments"}))
	w.publish("payments", "one")
	tokens := map[string]*skillregv1.CreateTokenResponse{"ann": w.token("payments"), "bob": w.token("default")}
	skills := w.toolset(must(client.New(client.Config{
		URL: w.url, Namespace: "payments",
		TokenProvider: func(ctx context.Context) (string, error) {
			if token := tokens[adk.UserID(ctx)]; token != nil {
				return token.GetSecret(), nil
			}
			return "", errors.New("no such user")
		},
	})))
	ann, bob, eve := newChat(t, skills), newChat(t, skills), newChat(t, skills)
	bob.user, eve.user = "bob", "eve"
	expect(t, strings.Join(ann.say("go", search("refund an order"), load("refunds")), ""), "Rule one", "!error")
	expect(t, eve.say("go", load("refunds"))[0], "REGISTRY_ERROR")
	w.down.Store(true)
	expect(t, bob.say("go", load("refunds"))[0], "REGISTRY_ERROR")
	w.down.Store(false)
	expect(t, strings.Join(bob.say("go", search("refund an order"), load("refunds")), ""), "SKILL_NOT_FOUND", "!customer")

	must(w.admin.API().RevokeToken(t.Context(), &skillregv1.RevokeTokenRequest{Id: tokens["ann"].GetToken().GetId()}))
	for _, down := range []bool{false, true} {
		w.down.Store(down)
		expect(t, ann.say("go", load("refunds"))[0], "REGISTRY_ERROR")
		expect(t, ann.last().text, "!Rule one")
	}
}

func TestLocalSkillsWin(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.publish("", "one")
	onDisk := must(adk.ReadSkills(fstest.MapFS{
		"README.md":       {},
		"empty/notes.txt": {},
		"refunds/.env":    {Data: []byte("KEY=1")},
		"refunds/long.md": {Data: []byte(strings.Repeat("€", 30_000) + "end")},
		"refunds/a.png":   {Data: []byte("\x89PNG\x00")},
		"refunds/SKILL.md": {Data: []byte("\uFEFF---\r\nname: refunds\r\ndescription: a --- b\r\nversion: 1.10\r\n" +
			"allowed-tools: Read Bash(git add:*)\r\n" +
			"metadata:\r\n  adk_additional_tools: '[\"issue_refund\"]'\r\n---\r\nAsk a manager.\r\n")},
	}))
	c := newChat(t, w.toolset(w.client(), append(onDisk, greet)...))
	both := genai.NewContentFromParts(slices.Concat(load("Refunds").Parts, load("greet").Parts), genai.RoleModel)
	replies := c.say("go", search("refund an order"), both, load("refunds@1"),
		read("refunds", "../README.md"), read("refunds", ".env"), read("refunds", "a.png"), read("refunds", "long.md"),
		call("load_skill_resource", object{"skill_name": "refunds", "resource_path": "long.md", "offset": 65535}))
	for i, want := range [][]string{
		{`"results":[]`, `"local_skills_that_match":["refunds"]`, "under local_skills_that_match fit too"},
		{"Ask a manager.", `"version":"1.10"`, "a --- b"},
		{"Wave."},
		{"Ask a manager."},
		{"INVALID_RESOURCE_PATH"},
		{"RESOURCE_NOT_FOUND", "long.md"},
		{"binary"},
		{`"next_offset":65535`, "!end"},
		{"€end", "!next_offset"},
	} {
		expect(t, replies[i], want...)
	}
	if !c.offered("issue_refund") {
		t.Error("a local skill unlocked no tool")
	}
	frontmatter := must(must(adk.NewSource(adk.Config{Client: w.client(), Skills: onDisk})).LoadFrontmatter(t.Context(), "refunds"))
	if want := []string{"Read", "Bash(git add:*)"}; !slices.Equal(frontmatter.AllowedTools, want) {
		t.Errorf("allowed tools %q, want %q", frontmatter.AllowedTools, want)
	}
}

func TestSourceServesADKsOwnToolset(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.publish("", "one")
	cfg := adk.Config{Client: w.client(), Skills: []adk.Skill{greet}}
	c := newChat(t, stock(t, cfg))
	expect(t, c.say("go", load("refunds"))[0], "Rule one")
	expect(t, c.model.requests[0].text, "Issues a refund", "Says hello.")
	w.publish("", "two")
	expect(t, c.say("go", read("refunds", "limits.md"))[0], "limits one")

	source := must(adk.NewSource(cfg))
	if _, err := source.LoadFrontmatter(t.Context(), "absent"); !errors.Is(err, skill.ErrSkillNotFound) {
		t.Errorf("an absent skill: %v", err)
	}
	if _, err := source.LoadResource(t.Context(), "refunds", "absent"); !errors.Is(err, skill.ErrResourceNotFound) {
		t.Errorf("an absent file: %v", err)
	}
	if got := must(source.ListResources(t.Context(), "refunds", "")); !slices.Equal(got, []string{"limits.md"}) {
		t.Errorf("files: %v", got)
	}

	w.down.Store(true)
	expect(t, newChat(t, stock(t, cfg)).say("go", load("greet"))[0], "Wave.")
}

func TestBadConfigurations(t *testing.T) {
	t.Parallel()
	for name, cfg := range map[string]adk.Config{
		"two skills of one name": {Skills: []adk.Skill{greet, greet}},
		"no description":         {Skills: []adk.Skill{{Name: "a"}}},
		"tool name taken":        {AdditionalTools: []tool.Tool{echo("load_skill")}},
		"negative wait":          {Suggest: true, SuggestTimeout: -1},
		"negative cache size":    {CacheSize: -1},
		"nil tool":               {AdditionalTools: []tool.Tool{nil}},
	} {
		if _, err := adk.NewToolset(cfg); err == nil {
			t.Errorf("%s: accepted", name)
		}
	}
	_, err := adk.ReadSkills(fstest.MapFS{"a/SKILL.md": {Data: []byte("# No header")}})
	expect(t, fmt.Sprint(err), "a/SKILL.md", "frontmatter")
}

func TestUntidyLocalNameWins(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.publish("", "one")
	c := newChat(t, w.toolset(w.client(), adk.Skill{Name: "Refunds_", Description: "Ours.", Instructions: "Ask a manager."}))
	replies := c.say("go", load("refunds"), load("Refunds_"))
	expect(t, replies[0], "Ask a manager.")
	expect(t, replies[1], "Ask a manager.")
}

func TestReadSkillsTakesOrdinaryFiles(t *testing.T) {
	t.Parallel()
	wide := []byte{0xff, 0xfe}
	for _, b := range []byte("---\ndescription: Wide.\n---\nGo.") {
		wide = append(wide, b, 0)
	}
	skills, err := adk.ReadSkills(fstest.MapFS{
		"broken/SKILL.md": {Data: []byte("# No header")},
		"colon/SKILL.md":  {Data: []byte("---\ndescription: Use when: asked\n---\nGo.")},
		"lower/skill.md":  {Data: []byte("---\ndescription: Lower.\n---\nGo.")},
		"wide/SKILL.md":   {Data: wide},
	})
	expect(t, fmt.Sprint(err), "broken/SKILL.md:1")
	var got []string
	for _, s := range skills {
		got = append(got, s.Name+": "+s.Description)
	}
	if want := []string{"colon: Use when: asked", "lower: Lower.", "wide: Wide."}; !slices.Equal(got, want) {
		t.Errorf("read %q, want %q", got, want)
	}
}

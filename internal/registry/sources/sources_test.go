package sources_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

type files = map[string]string

// team follows repositories into the namespace "team".
type team struct {
	*rt.Team
	t *testing.T
}

func newTeam(t *testing.T, repos ...*rt.Repository) team {
	var urls []string
	for _, repo := range repos {
		urls = append(urls, repo.URL)
	}
	return team{rt.NewTeam(t, rt.Allow(urls...)), t}
}

func (tm team) add(req *pb.CreateSourceRequest) *pb.Source {
	tm.t.Helper()
	req.Namespace = "team"
	created := rt.Call(tm.Client.CreateSource(tm.AsMaintainer, req)).OK(tm.t)
	s := tm.settled(req.Name)
	s.HookSecret = created.HookSecret
	return s
}

func (tm team) settled(name string) (s *pb.Source) {
	tm.t.Helper()
	rt.Eventually(tm.t, "the sync to end", func() bool {
		s = rt.Call(tm.Client.GetSource(tm.AsMaintainer, &pb.GetSourceRequest{Namespace: "team", Name: name})).OK(tm.t)
		return !s.Syncing
	})
	return s
}

func (tm team) sync(name string) *pb.Source {
	tm.t.Helper()
	rt.Call(tm.Client.SyncSource(tm.AsMaintainer, &pb.SyncSourceRequest{Namespace: "team", Name: name})).OK(tm.t)
	return tm.settled(name)
}

func (tm team) edit(req *pb.UpdateSourceRequest) *pb.Source {
	tm.t.Helper()
	req.Namespace = "team"
	rt.Call(tm.Client.UpdateSource(tm.AsMaintainer, req)).OK(tm.t)
	return tm.settled(req.Name)
}

func (tm team) found(s *pb.Source, want string) {
	tm.t.Helper()
	if got := skill.Tally(s.Counts); got != want || s.LastError != "" {
		tm.t.Fatalf("the sync found %q, want %q: %v", got, want, s)
	}
}

func (tm team) get(name string) *pb.Skill {
	return rt.Call(tm.Client.GetSkill(tm.AsReader, &pb.GetSkillRequest{Namespace: "team", Name: name})).OK(tm.t)
}

func (tm team) queue(filter *pb.ListReviewsRequest) (refs []string) {
	filter.Namespace = "team"
	for _, r := range rt.Call(tm.Client.ListReviews(tm.AsMaintainer, filter)).OK(tm.t).Revisions {
		refs = append(refs, fmt.Sprint(r.Skill, "@", r.Number))
	}
	slices.Sort(refs)
	return refs
}

func (tm team) approve(refs ...string) *pb.ReviewRevisionsResponse {
	return rt.Call(tm.Client.ReviewRevisions(tm.AsMaintainer,
		&pb.ReviewRevisionsRequest{Namespace: "team", Refs: refs, Decision: "approve"})).OK(tm.t)
}

func TestCostFollowsTheChange(t *testing.T) {
	repo, all := rt.NewRepository(t), files{}
	tm := newTeam(t, repo)
	for i := range 200 {
		all[fmt.Sprintf("s%d/SKILL.md", i)] = rt.SkillMD(fmt.Sprint("s", i), "one")
	}
	repo.Commit(all)
	tm.found(tm.add(&pb.CreateSourceRequest{Name: "a", Url: repo.URL}), "200 published")
	// Every publish locks its name's row, and so rewrites it, even if it changes nothing.
	tm.Exec(`CREATE TABLE before AS SELECT name, xmin::text AS version FROM skill_names`)
	publishes := func() int64 {
		return tm.Exec(`SELECT FROM skill_names n JOIN before b USING (name) WHERE n.xmin::text <> b.version`)
	}

	if s := tm.sync("a"); !s.UpToDate || repo.Downloads.Load() != 1 || publishes() != 0 {
		t.Errorf("the same commit cost %d downloads in all, and %d publishes: %v", repo.Downloads.Load(), publishes(), s)
	}
	commit := repo.Commit(files{"s7/SKILL.md": rt.SkillMD("s7", "two")})
	s := tm.sync("a")
	if tm.found(s, "1 published, 199 unchanged"); s.UpToDate || s.LastCommit != commit || publishes() != 1 {
		t.Errorf("one change cost %d publishes: %v", publishes(), s)
	}
	tm.Serves("s7", "two")
}

func TestPruning(t *testing.T) {
	repo := rt.NewRepository(t)
	tm := newTeam(t, repo)
	repo.Commit(files{
		"a/SKILL.md": rt.SkillMD("kept", "one"), "b/SKILL.md": rt.SkillMD("broken", "one"), "c/SKILL.md": rt.SkillMD("gone", "one"),
	})
	tm.found(tm.add(&pb.CreateSourceRequest{Name: "a", Url: repo.URL, Labels: files{"from": "a"}}), "3 published")
	states := func(want ...string) {
		t.Helper()
		rt.WantList(t, []string{tm.get("kept").State, tm.get("broken").State, tm.get("gone").State}, want...)
	}
	repo.Commit(files{"b/SKILL.md": "no frontmatter", "c": ""})
	tm.found(tm.sync("a"), "1 unchanged, 1 refused, 1 deprecated")
	states("active", "active", "deprecated")

	repo.Commit(files{"a": "", "b": "", "README": "Nothing is left."})
	if s := tm.sync("a"); !strings.Contains(s.LastError, "nothing was changed") {
		t.Errorf("an empty commit gives %v", s)
	}
	states("active", "active", "deprecated")

	repo.Git("reset", "--hard", "HEAD~2")
	tm.found(tm.sync("a"), "1 restored, 2 unchanged")
	s := tm.edit(&pb.UpdateSourceRequest{Name: "a", Exclude: &pb.Names{Names: []string{"a"}}, Labels: &pb.Pairs{Pairs: files{"from": "b"}}})
	tm.found(s, "2 unchanged, 1 excluded, 1 deprecated")
	if states("deprecated", "active", "active"); tm.get("gone").Labels["from"] != "b" {
		t.Error("a changed label was not set")
	}
}

func TestASourceTakesNoOthersName(t *testing.T) {
	a, b := rt.NewRepository(t), rt.NewRepository(t)
	tm := newTeam(t, a, b)
	tm.PublishNotes(tm.AsPublisher, "by hand")
	earlier := rt.Inline("team", "moved", "Does moved.", "from a cron job")
	earlier.ImportSource, earlier.Origin = "cron", &pb.Origin{Repository: strings.TrimSuffix(a.URL, ".git"), Path: "moved"}
	rt.Call(tm.Client.PublishSkill(tm.AsPublisher, earlier)).OK(t)
	a.Commit(files{
		"setup/SKILL.md": rt.SkillMD("setup", "from a"), "same/SKILL.md": rt.SkillMD("same", "x"),
		"moved/SKILL.md": rt.SkillMD("moved", "from a"),
	})
	b.Commit(files{
		"setup/SKILL.md": rt.SkillMD("setup", "from b"), "same/SKILL.md": rt.SkillMD("same", "x"),
		"notes/SKILL.md": rt.SkillMD("notes", "from b"),
	})
	tm.found(tm.add(&pb.CreateSourceRequest{Name: "a", Url: a.URL}), "3 published")
	s := tm.add(&pb.CreateSourceRequest{Name: "b", Url: b.URL})
	tm.found(s, "3 refused")
	for _, want := range []string{`belongs to a publish by publisher`, `belongs to source "a"`, `--rename "setup=b-setup"`} {
		if !slices.ContainsFunc(s.Report.Skills, func(s *pb.SyncedSkill) bool { return strings.Contains(s.Reason, want) }) {
			t.Errorf("the report lacks %q: %v", want, s.Report)
		}
	}
	tm.Serves("setup", "from a")
	tm.Serves("moved", "from a")
	if !tm.sync("b").UpToDate {
		t.Error("refusals that still stand made the same commit sync again")
	}
	tm.DeleteNotes()
	tm.found(tm.sync("b"), "1 published, 2 refused")
	tm.found(tm.edit(&pb.UpdateSourceRequest{Name: "b", Renames: &pb.Pairs{Pairs: files{"setup": "b-setup"}}}),
		"1 published, 1 unchanged, 1 refused")
	tm.Serves("b-setup", "from b")

	byHand := rt.Inline("team", "setup", "Does setup.", "by hand")
	byHand.NoReplace = true
	rt.Call(tm.Client.PublishSkill(tm.AsPublisher, byHand)).Fails(t, codes.AlreadyExists, `came from source "a"`)
	byHand.NoReplace = false
	if warnings := fmt.Sprint(rt.Call(tm.Client.PublishSkill(tm.AsPublisher, byHand)).OK(t).Warnings); !strings.Contains(warnings,
		"owns the name") {
		t.Errorf("replacing a source's skill warns %s", warnings)
	}
}

func TestReviewKeepsUp(t *testing.T) {
	repo := rt.NewRepository(t)
	tm := newTeam(t, repo)
	rt.Call(tm.Client.UpdateNamespace(tm.AsMaintainer, &pb.UpdateNamespaceRequest{
		Namespace: "team", RequireReview: new(true), AllowedLicenses: &pb.Names{Names: []string{"mit"}},
	})).OK(t)
	tm.PublishNotes(tm.AsProposer, "by hand")
	const mit = "Permission is hereby granted, free of charge, to deal without restriction. This shall be included in all copies."
	first := repo.Commit(files{
		"LICENSE": mit, "a/SKILL.md": rt.SkillMD("a", "See https://old.example.com/x."), "b/SKILL.md": rt.SkillMD("b", "one"),
		"c/SKILL.md":      rt.SkillMD("c", "one"),
		"closed/SKILL.md": "---\nname: closed\ndescription: d\nlicense: Proprietary\n---\n",
	})
	tm.found(tm.add(&pb.CreateSourceRequest{Name: "up", Url: repo.URL, Labels: files{"from": "our vendor"}}), "4 pending")
	shown := tm.queue(&pb.ListReviewsRequest{Source: "up"})
	rt.WantList(t, shown, "a@1", "b@1", "c@1", "closed@1")
	rt.WantList(t, tm.queue(&pb.ListReviewsRequest{Finding: "license", Commit: first[:7]}), "closed@1")
	rt.WantList(t, tm.queue(&pb.ListReviewsRequest{Finding: "none"}), "a@1", "b@1", "c@1")

	// The source moves on while the maintainer reads.
	repo.Commit(files{"b/SKILL.md": rt.SkillMD("b", "two"), "c": ""})
	tm.found(tm.sync("up"), "3 pending, 1 withdrawn")
	reply := tm.approve(shown...)
	if rt.WantList(t, reply.Decided, "a@1"); !strings.Contains(reply.Skipped["closed@1"], "held by findings (license)") ||
		!strings.Contains(reply.Skipped["b@1"], "left the queue") {
		t.Errorf("the batch skipped %v", reply.Skipped)
	}
	rt.WantList(t, tm.queue(&pb.ListReviewsRequest{Source: "up"}), "b@2", "closed@1")
	tm.Load(tm.AsReader, "b@1").Fails(t, codes.NotFound, "")
	if labels := tm.get("a").Labels; labels["from"] != "our vendor" {
		t.Errorf("approval set the labels %v", labels)
	}

	// What returns is proposed again.
	repo.Commit(files{
		"b/SKILL.md": rt.SkillMD("b", "one"), "c/SKILL.md": rt.SkillMD("c", "one"),
		"a/scripts/go.sh": "#!/bin/sh\nwget http://ann@New.example.com:81/",
		"a/SKILL.md":      "---\nname: a\ndescription: d\nallowed-tools: Read Bash(git add:*)\n---\nhttps://old.example.com",
	})
	tm.found(tm.sync("up"), "4 pending")
	rt.WantList(t, tm.queue(&pb.ListReviewsRequest{Source: "up"}), "a@2", "b@3", "c@2", "closed@1")
	rev := rt.Call(tm.Client.GetRevision(tm.AsMaintainer, &pb.GetRevisionRequest{Namespace: "team", Name: "a", Revision: "2"})).OK(t)
	all, added := rev.Capabilities, rev.NewCapabilities
	rt.WantList(t, append(all.Hosts, all.License, all.LicenseFrom, rev.Author), "new.example.com", "old.example.com", "MIT", "repository",
		"source:team/up")
	rt.WantList(t, slices.Concat(added.AllowedTools, added.Scripts, added.Hosts, []string{added.License}), "Bash(git add:*)", "Read",
		"scripts/go.sh", "new.example.com", "")
}

func TestPlugins(t *testing.T) {
	repo := rt.NewRepository(t)
	tm := newTeam(t, repo)
	repo.Commit(files{
		"sales/.claude-plugin/plugin.json": `{"name": "sales"}`, "legal/.claude-plugin/plugin.json": `{"name": "legal"}`,
		"sales/CONNECTORS.md":         "The CRM.",
		"sales/skills/start/SKILL.md": rt.SkillMD("start", "sales"), "legal/skills/start/SKILL.md": rt.SkillMD("start", "legal"),
		"legal/skills/nda/SKILL.md": rt.SkillMD("nda", "nda"),
		"sales/skills/call/SKILL.md": rt.SkillMD("call",
			"Run the start skill, then legal:nda and `no-such`. See [tools](../../CONNECTORS.md)."),
	})
	tm.found(tm.add(&pb.CreateSourceRequest{Name: "a", Url: repo.URL, Prefix: "x"}), "4 published")
	tm.Serves("legal:start", "legal")
	tm.Serves("legal:nda@1", "nda")
	tm.Load(tm.AsReader, "sales:nda").Fails(t, codes.NotFound, "")
	siblings := func() (names []string) {
		for _, s := range tm.Load(tm.AsReader, "sales:call").OK(t).Siblings {
			names = append(names, s.Mention+"="+s.Name)
		}
		return names
	}
	rt.WantList(t, siblings(), "start=x-sales-start", "legal:nda=x-nda")
	rt.Call(tm.Client.DeleteSkill(tm.AsMaintainer, &pb.DeleteSkillRequest{Namespace: "team", Name: "x-nda"})).OK(t)
	rt.WantList(t, siblings(), "start=x-sales-start")

	const carried = "references/source/CONNECTORS.md"
	tool := func(name, arguments string) rt.Reply {
		return tm.HTTP(t, "POST", "/mcp?namespace=team", tm.AdminToken,
			`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"`+name+`","arguments":`+arguments+`}}`,
			"Content-Type", "application/json", "Accept", "application/json, text/event-stream")
	}
	for _, c := range []struct {
		reply rt.Reply
		want  string
	}{
		{tm.HTTP(t, "GET", "/api/v1/namespaces/team/skills/sales:call:load", tm.AdminToken, ""), "[tools](" + carried + ")"},
		{tm.HTTP(t, "GET", "/api/v1/namespaces/team/skills/sales:call/files/"+carried, tm.AdminToken, ""), "The CRM."},
		{tm.HTTP(t, "GET", "/v1/projects/team/locations/global/skills/x-call?alt=media", tm.AdminToken, ""), carried},
		{tool("load_skill", `{"name":"sales:call"}`), "x-sales-start"},
		{tool("load_skill_resource", `{"name":"sales:call","path":"`+carried+`"}`), "The CRM."},
	} {
		if c.reply.Status == http.StatusFound {
			c.reply = tm.HTTP(t, "GET", strings.TrimPrefix(c.reply.Header.Get("Location"), tm.URL()), tm.AdminToken, "")
		}
		if !strings.Contains(c.reply.Body, c.want) {
			t.Errorf("want %q in %d %.300q", c.want, c.reply.Status, c.reply.Body)
		}
	}
}

func TestScheduleAndPushHook(t *testing.T) {
	repo := rt.NewRepository(t)
	tm := newTeam(t, repo)
	repo.Commit(files{"a/SKILL.md": rt.SkillMD("a", "one")})
	s := tm.add(&pb.CreateSourceRequest{Name: "a", Url: repo.URL, Every: "0"})
	body := strings.Repeat("{}", 1<<20)
	mac := hmac.New(sha256.New, []byte(s.HookSecret))
	mac.Write([]byte(body))
	signature := "sha256=" + hex.EncodeToString(mac.Sum(nil))
	repo.Commit(files{"a/SKILL.md": rt.SkillMD("a", "two")})
	wrong := tm.HTTP(t, "POST", s.HookPath, "", body+" ", "X-Hub-Signature-256", signature)
	absent := tm.HTTP(t, "POST", strings.Replace(s.HookPath, "/a/", "/b/", 1), "", body, "X-Hub-Signature-256", signature)
	if wrong.Status != http.StatusUnauthorized || absent.Body != wrong.Body || tm.settled("a").LastCommit != s.LastCommit ||
		s.NextSyncTime != nil {
		t.Errorf("a wrong signature gets %v, and an absent source %v", wrong, absent)
	}
	for header, value := range map[string]string{"X-Hub-Signature-256": signature, "X-Gitlab-Token": s.HookSecret} {
		repo.Commit(files{"a/SKILL.md": rt.SkillMD("a", header)})
		if reply := tm.HTTP(t, "POST", s.HookPath, "", body, header, value); reply.Status != http.StatusAccepted {
			t.Fatal(reply)
		}
		tm.settled("a")
		tm.Serves("a", header)
	}
	tm.edit(&pb.UpdateSourceRequest{Name: "a", Every: new("1s")})
	repo.Commit(files{"a/SKILL.md": rt.SkillMD("a", "on schedule")})
	rt.Eventually(t, "a scheduled sync", func() bool { return tm.Load(tm.AsReader, "a").OK(t).Instructions == "on schedule" })
}

func TestTokensAndWhereTheyGo(t *testing.T) {
	const token = "hunter2-hunter2"
	repo, other, barred := rt.NewRepository(t), rt.NewRepository(t), rt.NewRepository(t)
	tm := team{rt.NewTeam(t, rt.Allow(repo.URL, other.URL), func(c *daemon.Config) { c.SecretsKey = "the key" }), t}
	for _, r := range []*rt.Repository{repo, other, barred} {
		r.Commit(files{"a/SKILL.md": rt.SkillMD("a", r.URL)})
	}
	repo.Intercept.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
		_, password, _ := r.BasicAuth()
		if password != token {
			http.Error(w, "not "+password, http.StatusUnauthorized)
		}
		return password != token
	}))
	if s := tm.add(&pb.CreateSourceRequest{Name: "a", Url: repo.URL, Token: "wrong-secret"}); !strings.Contains(s.LastError,
		"has a token from the git host") || strings.Contains(s.LastError, "wrong-secret") {
		t.Errorf("a wrong token gives %v", s)
	}
	s := tm.edit(&pb.UpdateSourceRequest{Name: "a", Token: new(token)})
	tm.found(s, "1 published")
	events := rt.Call(tm.Client.ListAuditEvents(tm.AsMaintainer, &pb.ListAuditEventsRequest{Namespace: "team"})).OK(t)
	if !s.HasToken || strings.Contains(fmt.Sprint(s, events, tm.Log()), token) ||
		tm.Exec(`SELECT FROM git_sources WHERE position($1 IN token) = 0`, []byte(token)) != 1 {
		t.Error("the token is shown, or stored as it is")
	}
	rt.Call(tm.Client.UpdateSource(tm.AsMaintainer, &pb.UpdateSourceRequest{Namespace: "team", Name: "a", Url: &other.URL})).
		Fails(t, codes.InvalidArgument, "give the token again")
	rt.Call(tm.Client.CreateSource(tm.AsMaintainer, &pb.CreateSourceRequest{Namespace: "team", Name: "b", Url: barred.URL})).
		Fails(t, codes.InvalidArgument, "--outbound-allow")

	redirect := func(to *rt.Repository) {
		repo.Intercept.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
			http.Redirect(w, r, strings.TrimSuffix(to.URL, "/skills.git")+r.URL.RequestURI(), http.StatusFound)
			return true
		}))
	}
	barred.Intercept.Store(new(func(http.ResponseWriter, *http.Request) bool { t.Error("a barred host was reached"); return true }))
	other.Intercept.Store(new(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("Authorization") != "" {
			t.Error("the token followed a redirect")
		}
		return false
	}))
	if redirect(barred); !strings.Contains(tm.sync("a").LastError, "--outbound-allow") {
		t.Error("a redirect to a barred host is no error")
	}
	redirect(other)
	tm.sync("a")
	tm.Serves("a", other.URL)

	rt.Call(0, tm.Stop(t.Context())).OK(t)
	tm.Config.SecretsKey = ""
	tm.Server = tm.Replica(t)
	if s := tm.sync("a"); !strings.Contains(s.LastError, "REGISTRYD_SECRETS_KEY") {
		t.Errorf("without the key a sync gives %v", s)
	}
}

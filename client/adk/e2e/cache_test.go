package e2e_test

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/adk/v2/session"
	"google.golang.org/adk/v2/tool"
	"google.golang.org/adk/v2/tool/skilltoolset/skill"
	"google.golang.org/protobuf/types/known/structpb"

	skillregv1 "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/client"
	"github.com/skillreg/skillreg/client/adk"
)

// setup is a program's configuration. Each toolset or source that it makes starts with an empty memory.
type setup struct {
	t *testing.T
	adk.Config
}

// cached returns a setup with a token of its own.
func (w *world) cached(dir string) setup {
	return setup{w.t, adk.Config{
		Client: w.client(), CacheDir: dir, Timeout: time.Minute, AdditionalTools: []tool.Tool{echo("issue_refund")},
	}}
}

func (s setup) toolset() tool.Toolset { return must(adk.NewToolset(s.Config)) }
func (s setup) source() skill.Source  { return must(adk.NewSource(s.Config)) }
func (s setup) token() string         { return must(s.Client.Token(s.t.Context())) }

// ask loads a skill in a new toolset.
func (s setup) ask(ref string) string { return ask(s.t, s.toolset(), ref) }

// talk starts a conversation that has loaded a skill.
func (s setup) talk(ref string) *chat {
	c := newChat(s.t, s.toolset())
	expect(s.t, c.say("start", load(ref))[0], "!error")
	return c
}

// resume carries a conversation on in a new toolset, and returns what the model was sent.
func (s setup) resume(c *chat) string {
	c.restart(s.toolset())
	c.say("carry on")
	return c.last().text
}

func ask(t *testing.T, skills tool.Toolset, ref string) string {
	return newChat(t, skills).say("go", load(ref))[0]
}

// tasks publishes skills of about 30 KB each, and returns their names.
func (w *world) tasks(count int) (names []string) {
	for i := range count {
		name := fmt.Sprintf("task-%02d", i)
		must(w.admin.PublishInline(w.t.Context(), &skillregv1.InlineSkill{
			Name: name, Description: "Does a job.", Instructions: "Do " + name + strings.Repeat(" now", 7500),
		}))
		names = append(names, name)
	}
	return names
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func walk(t *testing.T, dir string, visit func(path string, info fs.FileInfo)) {
	t.Helper()
	check(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			visit(path, info)
		}
		return err
	}))
}

// holding returns the files under dir that hold a text.
func holding(t *testing.T, dir, text string) (paths []string) {
	walk(t, dir, func(path string, info fs.FileInfo) {
		if !info.IsDir() && bytes.Contains(must(os.ReadFile(path)), []byte(text)) {
			paths = append(paths, path)
		}
	})
	return paths
}

func expectSize(t *testing.T, dir string, limit int64) {
	t.Helper()
	var size int64
	for _, path := range holding(t, dir, "") {
		size += must(os.Stat(path)).Size()
	}
	if size > limit {
		t.Errorf("the folder holds %d bytes, want at most %d", size, limit)
	}
}

func cacheFile(dir, name string) string { return filepath.Join(dir, "go", "v1", name) }

func TestColdStartServesCopies(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.publish("", "one")
	ann := w.cached(filepath.Join(t.TempDir(), "not", "made"))
	c := ann.talk("Refunds")
	w.publish("", "two")
	ann.ask("refunds")

	file := holding(t, ann.CacheDir, "Rule two")[0]
	before := must(os.Stat(file))
	w.traffic()
	expect(t, newChat(t, ann.toolset()).say("go", read("refunds", "limits.md"))[0], "limits two")
	if got := w.traffic(); !slices.Equal(got, []int{304}) || !os.SameFile(before, must(os.Stat(file))) {
		t.Errorf("a restart got replies %v, want one 304 and no copy written again", got)
	}

	w.down.Store(true)
	c.restart(ann.toolset())
	replies := c.say("next", call("issue_refund", object{}), read("refunds", "limits.md"), load("refunds"))
	expect(t, strings.Join(replies, ""), `"ran"`, "limits one", "Rule one", "!error")
	expect(t, ann.ask("refunds"), "Rule two")
	viaSource := newChat(t, stock(t, ann.Config))
	expect(t, strings.Join(viaSource.say("go", load("refunds"), read("refunds", "limits.md")), ""), "Rule two", "limits two")
	expect(t, viaSource.model.requests[0].text, "Issues a refund")
}

func TestFilesThatMissedAnOutageAreFetchedLater(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.publish("", "one")
	ann := w.cached(t.TempDir())
	w.delay.Store(new(func() { w.down.Store(true) }))
	expect(t, ann.ask("refunds"), "Rule one")
	expect(t, newChat(t, ann.toolset()).say("go", read("refunds", "limits.md"))[0], "REGISTRY_ERROR")
	w.down.Store(false)
	ann.ask("refunds")
	w.down.Store(true)
	expect(t, newChat(t, ann.toolset()).say("go", read("refunds", "limits.md"))[0], "limits one")
}

func TestCopiesAreKeptApart(t *testing.T) {
	t.Parallel()
	w, elsewhere := newWorld(t), newWorld(t)
	w.publish("", "one")
	ann := w.cached(t.TempDir())
	ann.ask("refunds")
	w.down.Store(true)
	elsewhere.down.Store(true)
	for name, cfg := range map[string]client.Config{
		"token":     {URL: w.url, Token: w.token("default").GetSecret()},
		"no token":  {URL: w.url},
		"registry":  {URL: elsewhere.url, Token: ann.token()},
		"namespace": {URL: w.url, Token: ann.token(), Namespace: "payments"},
	} {
		t.Run(name, func(t *testing.T) {
			other := ann
			other.Client = must(client.New(cfg))
			for _, reply := range newChat(t, other.toolset()).say("go", load("refunds"), search("refund")) {
				expect(t, reply, "REGISTRY_ERROR", "!Issues a refund")
			}
		})
	}
	expect(t, ann.ask("refunds"), "Rule one")
	if files := holding(t, ann.CacheDir, ann.token()); len(files) > 0 {
		t.Errorf("the token is in %v", files)
	}
}

func TestDamagedCopiesAreFetchedAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.publish("", "one")
	w.publish("", "two")
	bob := w.cached(t.TempDir())
	bob.ask("refunds")
	for name, damage := range map[string]func(good, sibling []byte) []byte{
		"instructions": func(good, _ []byte) []byte { return bytes.Replace(good, []byte("Rule two"), []byte("Rule six"), 1) },
		"archive":      func(good, _ []byte) []byte { return bytes.Replace(good, []byte("PK\x03\x04"), []byte("PK\x03\x05"), 1) },
		"cut short":    func(good, _ []byte) []byte { return good[:len(good)/2] },
		"empty":        func(_, _ []byte) []byte { return nil },
		"moved":        func(_, sibling []byte) []byte { return sibling },
		"planted":      func(_, _ []byte) []byte { return must(os.ReadFile(holding(t, bob.CacheDir, "Rule two")[0])) },
	} {
		t.Run(name, func(t *testing.T) {
			ann := w.cached(t.TempDir())
			w.down.Store(false)
			ann.ask("refunds")
			ann.ask("refunds@1")
			file, sibling := holding(t, ann.CacheDir, "Rule two")[0], holding(t, ann.CacheDir, "Rule one")[0]
			check(t, os.WriteFile(file, damage(must(os.ReadFile(file)), must(os.ReadFile(sibling))), 0o600))
			w.down.Store(true)
			expect(t, ann.ask("refunds"), "REGISTRY_ERROR")
			if _, err := os.Stat(file); err == nil {
				t.Error("the damaged file is still there")
			}
			for _, down := range []bool{false, true} {
				w.down.Store(down)
				expect(t, ann.ask("refunds"), "Rule two")
			}
		})
	}
}

func TestQuarantineIsRememberedAndLifted(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.publish("", "one")
	w.publish("", "two")
	dir := t.TempDir()
	ann, bob := w.cached(dir), w.cached(dir)
	anns, stored, live, older := ann.talk("refunds"), bob.talk("refunds"), bob.talk("refunds"), bob.talk("refunds@1")
	w.setStatus("2", "quarantined")
	expect(t, ann.resume(anns), "withdrawn")
	expect(t, ann.ask("refunds"), "Rule one") // Another revision's success lifts nothing.
	if files := holding(t, dir, "Rule two"); len(files) > 0 {
		t.Errorf("the quarantined revision is in %v", files)
	}

	w.down.Store(true)
	expect(t, ann.resume(anns), "withdrawn", "!Rule two")
	expect(t, bob.resume(stored), "withdrawn", "!Rule two")
	expect(t, live.say("outage", load("refunds"))[0], "REGISTRY_ERROR")
	expect(t, live.last().text, "withdrawn", "!Rule two")
	if expect(t, bob.resume(older), "Rule one", "!withdrawn"); !older.offered("issue_refund") || live.offered("issue_refund") {
		t.Error("only the conversation with the good revision should have its tool")
	}

	w.down.Store(false)
	w.setStatus("2", "available")
	ann.resume(anns)
	w.down.Store(true)
	expect(t, ann.ask("refunds@2"), "Rule two")
	expect(t, bob.resume(stored), "Rule two", "!withdrawn")
	expect(t, bob.ask("refunds@2"), "REGISTRY_ERROR")
}

func TestRevocationAndDeletionBindTheirCaller(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.publish("", "one")
	w.tasks(1)
	dir, token := t.TempDir(), w.token("default")
	ann, bob, eve := w.cached(dir), w.cached(dir), w.cached(dir)
	eve.Client = must(client.New(client.Config{URL: w.url, Token: token.GetSecret()}))
	anns, bobs, eves := ann.talk("refunds"), bob.talk("refunds"), eve.talk("refunds")
	ann.ask("task-00")
	eve.ask("task-00")
	must(w.admin.API().RevokeToken(t.Context(), &skillregv1.RevokeTokenRequest{Id: token.GetToken().GetId()}))
	must(w.admin.API().DeleteSkill(t.Context(), &skillregv1.DeleteSkillRequest{Name: "refunds"}))
	expect(t, newChat(t, eve.toolset()).say("go", search("a job"))[0], "REGISTRY_ERROR", "!copies")
	expect(t, ann.ask("refunds"), "SKILL_NOT_FOUND")

	w.down.Store(true)
	expect(t, eve.resume(eves), "refused the token", "!Rule one")
	expect(t, eve.ask("task-00"), "REGISTRY_ERROR")
	expect(t, ann.resume(anns), "no longer has it", "!Rule one")
	expect(t, ann.ask("task-00"), "Do task-00")
	expect(t, bob.resume(bobs), "Rule one")
	if files := slices.Concat(holding(t, dir, "Rule one"), holding(t, dir, "Do task-00")); len(files) != 2 {
		t.Errorf("the copies are %v, want one of Ann's and one of Bob's", files)
	}
}

func TestSlowSuccessDoesNotUndoARefusal(t *testing.T) {
	t.Parallel()
	for _, where := range []string{"in memory", "in another process"} {
		t.Run(where, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.publish("", "one")
			ann := w.cached("")
			slow := ann.source()
			quick := slow
			if where != "in memory" {
				ann.CacheDir = t.TempDir()
				slow, quick = ann.source(), ann.source()
			}
			must(slow.LoadFrontmatter(t.Context(), "refunds"))
			w.delay.Store(new(func() {
				w.setStatus("1", "quarantined")
				_, err := quick.LoadFrontmatter(t.Context(), "refunds@1")
				expect(t, fmt.Sprint(err), "quarantined")
			}))
			must(slow.LoadFrontmatter(t.Context(), "refunds"))
			w.down.Store(true)
			for _, source := range []skill.Source{slow, quick, ann.source()} {
				if _, err := source.LoadFrontmatter(t.Context(), "refunds"); err == nil {
					t.Error("the copy is back")
				}
			}
		})
	}
}

func TestLosingARefusalRevivesNoCopy(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(t *testing.T, s setup){
		"damaged": func(t *testing.T, s setup) { check(t, os.Truncate(cacheFile(s.CacheDir, "refusals"), 50)) },
		"crowded out": func(t *testing.T, s setup) {
			skills := s.toolset()
			for range 220 { // Conversations whose skills have all been deleted.
				c, pins := newChat(t, skills), object{}
				for range 5 {
					name := strings.ToLower(rand.Text())
					pins["skillreg:loaded:assistant:"+name] = "default/" + name + "@1"
				}
				stored := &session.CreateRequest{AppName: "test", UserID: c.user, SessionID: "session", State: pins}
				must(c.sessions.Create(t.Context(), stored))
				c.say("carry on")
			}
			if events := bytes.Count(must(os.ReadFile(cacheFile(s.CacheDir, "refusals"))), []byte("Reach")); events != 2048 {
				t.Errorf("the record holds %d events, want 2,048", events)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.publish("", "one")
			w.tasks(1)
			ann := w.cached(t.TempDir())
			idle := ann.toolset()
			ask(t, idle, "refunds")
			ask(t, idle, "task-00")
			w.setStatus("1", "quarantined")
			expect(t, ann.ask("refunds@1"), "quarantined")
			lose(t, ann)
			w.down.Store(true)
			for _, skills := range []tool.Toolset{idle, ann.toolset()} {
				expect(t, ask(t, skills, "refunds"), "REGISTRY_ERROR")
				expect(t, ask(t, skills, "task-00"), "Do task-00")
			}
		})
	}
}

func TestLeastRecentlyUsedCopiesGoFirst(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	names := w.tasks(8)
	ann := w.cached(t.TempDir())
	ann.CacheSize = 160 << 10
	others := []string{filepath.Join(ann.CacheDir, "python.sqlite3"), filepath.Join(ann.CacheDir, "go", "notes")}
	live := ann.toolset()
	for _, path := range others {
		check(t, os.WriteFile(path, []byte("not ours"), 0o600))
	}
	for _, name := range names {
		ask(t, live, name)
		ask(t, live, names[0])
		expectSize(t, ann.CacheDir, ann.CacheSize)
	}
	w.down.Store(true)
	expect(t, ann.ask("task-00")+ann.ask("task-07"), "Do task-00", "Do task-07")
	expect(t, ann.ask("task-01"), "REGISTRY_ERROR")
	expect(t, ask(t, live, "task-01"), "Do task-01")

	w.down.Store(false)
	ann.CacheSize = 10 << 10
	expect(t, ann.ask("task-03"), "Do task-03")
	expectSize(t, ann.CacheDir, ann.CacheSize)
	if kept := holding(t, ann.CacheDir, "not ours"); len(kept) != len(others) {
		t.Errorf("of %v, only %v are left", others, kept)
	}
}

func TestConcurrentLoadsShareACache(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	names := w.tasks(8)
	ann := w.cached(t.TempDir())
	source := ann.source()
	var loads sync.WaitGroup
	for _, name := range slices.Repeat(append(names, "absent"), 4) {
		loads.Go(func() {
			text, err := source.LoadInstructions(t.Context(), name)
			expect(t, fmt.Sprint(text, err), name)
		})
	}
	loads.Wait()
	w.down.Store(true)
	for _, name := range names {
		expect(t, ann.ask(name), "Do "+name)
	}
}

func TestCacheDirThatIsAFileOrIsDeleted(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.publish("", "one")
	ann := w.cached(filepath.Join(t.TempDir(), "cache"))
	check(t, os.WriteFile(ann.CacheDir, nil, 0o600))
	_, err := adk.NewToolset(ann.Config)
	expect(t, fmt.Sprint(err), "CacheDir", ann.CacheDir)

	check(t, os.Remove(ann.CacheDir))
	c := ann.talk("refunds")
	check(t, os.RemoveAll(ann.CacheDir))
	c.say("next")
	w.down.Store(true)
	expect(t, ann.ask("refunds@1"), "Rule one")
}

func TestFailedSearchListsCopies(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.publish("", "one")
	must(w.admin.PublishInline(t.Context(), &skillregv1.InlineSkill{
		Name: "manual", Description: "Refund an order by hand.", Instructions: "Go.",
		Frontmatter: must(structpb.NewStruct(object{"disable-model-invocation": true})),
	}))
	must(w.admin.PublishInline(t.Context(), &skillregv1.InlineSkill{Name: "greet", Description: "Greets.", Instructions: "Go."}))
	names := w.tasks(22)
	inMemory, ann := w.cached("").toolset(), w.cached(t.TempDir())
	for _, ref := range append(names[1:], "task-00@1", "refunds", "manual") {
		ask(t, inMemory, ref)
		ann.ask(ref)
	}
	ann.ask("greet")
	ann.Skills = []adk.Skill{greet}

	w.down.Store(true)
	for _, skills := range []tool.Toolset{inMemory, ann.toolset()} {
		reply := newChat(t, skills).say("go", search("Task 21: refund an ORDER"))[0]
		expect(t, reply, "REGISTRY_ERROR", "under copies can still be loaded", "Issues a refund")
		var listed struct{ Copies []struct{ Name string } }
		check(t, json.Unmarshal([]byte(reply), &listed))
		var got []string
		for _, skill := range listed.Copies {
			got = append(got, skill.Name)
		}
		if want := append([]string{"refunds", "task-21"}, names[1:19]...); !slices.Equal(got, want) {
			t.Errorf("the copies are %v, want %v", got, want)
		}
		expect(t, newChat(t, skills).say("go", search("greet"))[0], "task-01", "!greet")
	}
	expect(t, newChat(t, w.cached(ann.CacheDir).toolset()).say("go", search("refund"))[0], "REGISTRY_ERROR", "!copies", "!note")
}

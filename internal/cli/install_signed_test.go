package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
	"github.com/skillreg/skillreg/internal/testing/signtest"
)

// longTea has a skill whose description is within the format's 1,024 characters, and over 1,024 bytes.
// Unsigned, it would be installed as the portable copy.
const longTea = "testdata/signed-skill-rewritten"

func emptyRegistry(t *testing.T) (*rt.Server, user) {
	t.Parallel()
	server := rt.New(t, rt.KeywordsOnly)
	return server, adminOf(t, server)
}

func cloneOf(admin user, server *rt.Server, set string) workspace {
	clone := newWorkspace(admin)
	clone.git("clone", "-q", strings.Replace(server.URL(), "://", "://token:"+server.AdminToken+"@", 1)+"/git/default."+set+".git", ".")
	return clone
}

func TestASignedSkillIsInstalledByteForByte(t *testing.T) {
	server, admin := emptyRegistry(t)
	admin.ok("import", longTea)
	admin.ok("namespace", "edit", "default", "--public")
	admin.ok("set", "put", "prod", "tea")
	authored := workspace{admin, longTea}.read("tea/SKILL.md")

	installed, synced, pulled := newWorkspace(admin), newWorkspace(admin), newWorkspace(admin)
	installed.do(0, "install", "tea").says("it is signed", "strict agents may skip it").omits("portable")
	synced.do(0, "sync", "default.prod").says("it is signed")
	admin.ok("pull", "tea", pulled.dir)
	var index struct {
		Skills []struct{ URL, Digest string }
	}
	listed := server.HTTP(t, "GET", "/n/default.prod/.well-known/agent-skills/index.json", "", "")
	rt.Call(0, json.Unmarshal([]byte(listed.Body), &index)).OK(t)
	archive := []byte(server.HTTP(t, "GET", index.Skills[0].URL, "", "").Body)
	if index.Skills[0].Digest != "sha256:"+skill.HashBytes(archive) {
		t.Error("the index has another digest than its archive")
	}
	for way, got := range map[string]string{
		"install":          installed.read(".agents/skills/tea/SKILL.md"),
		"sync":             synced.read(".claude/skills/tea/SKILL.md"),
		"pull":             pulled.read("SKILL.md"),
		"git":              cloneOf(admin, server, "prod").read("skills/tea/SKILL.md"),
		"the index":        string(rt.Call(ingest.FromBytes(archive, ingest.Options{})).OK(t).Files[0].Content),
		"the legacy index": server.HTTP(t, "GET", "/n/default/.well-known/skills/tea/SKILL.md", "", "").Body,
	} {
		if got != authored {
			t.Errorf("%s gives %q", way, got)
		}
	}
}

func TestAnInstalledSkillStillVerifies(t *testing.T) {
	server, admin := emptyRegistry(t)
	acme, source := signtest.New(t, "Acme"), filepath.Join(t.TempDir(), "tea")
	rt.Call(0, os.CopyFS(source, os.DirFS(longTea+"/tea"))).OK(t)
	acme.Sign(source)
	plugin := writeTree(t, skillFolder(t, "plugin", "One."), map[string]string{".claude-plugin/plugin.json": `{"name": "plugin"}`})
	acme.Sign(plugin)
	admin.ok("publish", source)
	admin.ok("publish", plugin)
	admin.ok("pull", "tea", t.TempDir()).omits("signature")
	admin.ok("pull", "tea", t.TempDir(), "--portable").says("broken: SKILL.md changed", "leave it out")
	admin.ok("rename", "tea", "chai")
	admin.ok("set", "put", "prod", "chai", "plugin")

	w, clone := newWorkspace(admin), cloneOf(admin, server, "prod")
	w.do(0, "sync", "default.prod").says(`its SKILL.md keeps the name "tea"`)
	w.leavesAlone(0, "sync")
	for dir, want := range map[string]bool{
		w.dir + "/.agents/skills/chai": true, w.dir + "/.agents/skills/plugin": true,
		clone.dir + "/skills/chai": true, clone.dir + "/skills/plugin": false,
	} {
		if verifies, output := acme.Verifies(dir); verifies != want {
			t.Errorf("of %s, model-signing says: %s", dir, output)
		}
	}
	clone.holds("OMITTED.txt", "does not verify here.\nskillctl sync installs them byte for byte:\n\nskills/plugin\n")
}

func TestAPortableCopyOfASignedSkillIsReplaced(t *testing.T) {
	server, admin := emptyRegistry(t)
	const path = ".agents/skills/tea/SKILL.md"
	admin.ok("import", longTea)
	admin.ok("set", "put", "prod", "tea")
	authored := workspace{admin, longTea}.read("tea/SKILL.md")
	portable := rt.Call(server.Client.LoadSkillResource(server.Admin(t), &pb.LoadSkillResourceRequest{
		Namespace: "default", Ref: "tea", Path: "SKILL.md", Rendering: "portable",
	})).OK(t).GetContent()

	// earlier returns a project as a skillctl left it that gave signed skills the portable copy.
	earlier := func(args ...string) workspace {
		w := newWorkspace(admin)
		w.do(0, args...)
		var lock struct {
			Skills map[string]struct{ Contents string }
		}
		rt.Call(0, json.Unmarshal([]byte(w.read(lockFile)), &lock)).OK(t)
		contents := skill.Digest([]skill.File{
			{Path: "SKILL.md", Content: portable}, {Path: skill.SignatureFile, Content: []byte(w.read(".agents/skills/tea/skill.oms.sig"))},
		})
		old := `"contents": "` + lock.Skills["tea"].Contents
		w.put(lockFile, strings.Replace(w.read(lockFile), old, `"portable": true, "contents": "`+contents, 1))
		w.put(path, string(portable))
		return w
	}
	fresh := newWorkspace(admin)
	fresh.put(lockFile, earlier("install", "tea").read(lockFile))
	for _, c := range []struct {
		workspace
		command string
	}{
		{earlier("sync", "default.prod"), "sync"}, {earlier("install", "tea"), "sync"}, {earlier("install", "tea"), "update"},
		{earlier("install", "tea"), "install"}, {fresh, "install"},
	} {
		c.do(0, c.command).says("it is signed")
		if c.read(path) != authored || strings.Contains(c.read(lockFile), "portable") {
			t.Errorf("%s has left the portable copy: %s", c.command, c.read(lockFile))
		}
		c.leavesAlone(0, "sync")
	}

	edited, gone := earlier("install", "tea"), earlier("install", "tea")
	edited.put(path, "My own.")
	edited.do(exitConflict, "sync")
	edited.holds(path, "My own.")
	admin.ok("delete", "tea", "--yes")
	gone.do(0, "install").says("its signature does not hold")
}

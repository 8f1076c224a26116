package cli

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

var record = flag.String("record", "", "record a release's lock file as testdata/locks/`NAME`.json")

// Each file in testdata/locks is as a release wrote it, and is never changed.
func TestReleasedLockFilesOpenWhole(t *testing.T) {
	server, admin := newLedger(t)
	loose := &pb.PublishSkillRequest_Archive{Archive: []byte("\n---\nname: toast\ndescription: Use when: hungry.\n---\nOne.\n")}
	rt.Call(server.Client.PublishSkill(server.Admin(t), &pb.PublishSkillRequest{Source: loose, Namespace: "default"})).OK(t)
	admin.ok("set", "put", "prod", "ledger", "tea")
	admin.ok("set", "put", "breakfast", "toast")

	// Today's lock file has every kind of entry: by hand, from a set, from a set's version, portable, and for one agent.
	today := newWorkspace(admin)
	today.do(0, "install", "jam@1")
	today.do(0, "sync", "default.prod")
	today.do(0, "sync", "default.breakfast@1", "--agent", "codex")
	today.holds(lockFile, `"portable": true`)
	if *record != "" {
		rt.Call(0, os.WriteFile("testdata/locks/"+*record+".json", []byte(today.read(lockFile)), 0o644)).OK(t)
	}

	// The registry's address and the age of its sets are those of the run that recorded the file.
	address, created := regexp.MustCompile(`http://127\.0\.0\.1:\d+`), regexp.MustCompile(`"created": ".*"`)
	var projects []workspace
	for _, path := range rt.Call(filepath.Glob("testdata/locks/*.json")).OK(t) {
		lock := address.ReplaceAllString(string(rt.Call(os.ReadFile(path)).OK(t)), server.URL())
		lock = created.ReplaceAllString(lock, created.FindString(today.read(lockFile)))
		w := newWorkspace(admin)
		w.put(lockFile, lock)
		w.do(0, "install").says("jam@1: installed", "ledger@1: installed", "tea@1: installed")
		if w.do(0, "sync"); w.read(lockFile) != lock {
			t.Errorf("%s has become:\n%s", path, w.read(lockFile))
		}
		projects = append(projects, w)
	}
	if len(projects) == 0 {
		t.Fatal("no lock file is recorded")
	}
	admin.ok("set", "put", "prod", "ledger")
	for _, w := range projects {
		w.do(0, "sync").says("tea@1: removed").omits("jam@1: removed")
	}
}

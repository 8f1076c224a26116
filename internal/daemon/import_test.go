package daemon_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/platform/fault"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestImportAtStartRecordsWhereSkillsCameFrom(t *testing.T) {
	t.Parallel()
	repo, checkout := rt.NewRepository(t), t.TempDir()
	commit := repo.Commit(map[string]string{
		"LICENSE":                          string(rt.Call(os.ReadFile("../../LICENSE")).OK(t)),
		"sales/.claude-plugin/plugin.json": `{"name": "sales"}`,
		"sales/skills/quote/SKILL.md":      rt.SkillMD("quote", "One."),
		"sales/skills/.copy/SKILL.md":      rt.SkillMD("quote", "One."),
	})
	repo.Git("clone", repo.URL, checkout)
	const remote = "https://example.com/skills.git"
	repo.Git("-C", checkout, "remote", "set-url", "origin", remote)
	s := rt.New(t, rt.KeywordsOnly, func(c *daemon.Config) { c.Import = filepath.Join(checkout, "sales", "skills") })

	rev := rt.Call(s.Client.GetRevision(t.Context(), &pb.GetRevisionRequest{Namespace: "default", Name: "quote", Revision: "1"})).OK(t)
	origin := rev.GetOrigin()
	for what, pair := range map[string][2]string{
		"plugin": {origin.GetPlugin(), "sales"}, "licence": {rev.GetCapabilities().GetLicense(), "Apache-2.0"},
		"commit": {origin.GetCommit(), commit}, "repository": {origin.GetRepository(), remote},
		"path": {origin.GetPath(), "sales/skills/quote"},
	} {
		if pair[0] != pair[1] {
			t.Errorf("the %s is %q, want %q", what, pair[0], pair[1])
		}
	}
	if want := "published=1 held=0 unchanged=0 refused=0 restored=0 duplicate=1"; !strings.Contains(s.Log(), want) {
		t.Errorf("the log lacks %q:\n%s", want, s.Log())
	}
}

func TestImportAtStartShowsReadersNoPathOfTheDaemons(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	rt.Call(0, os.WriteFile(filepath.Join(folder, "SKILL.md"), []byte(rt.SkillMD("quote", "One.")), 0o644)).OK(t)
	s := rt.New(t, rt.KeywordsOnly, func(c *daemon.Config) { c.Import = folder })
	reply := s.HTTP(t, "GET", "/api/v1/namespaces/default/skills/quote/revisions/1", "", "")
	if reply.Status != 200 || strings.Contains(reply.Body, folder) {
		t.Errorf("a reader gets %d: %s", reply.Status, reply.Body)
	}
}

func TestAFollowingSetTakesAnImportAtStartWhole(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	s := rt.New(t, rt.KeywordsOnly, func(c *daemon.Config) { c.Import = folder })
	s.Publish(t, "default", "tea", "d", "i")
	put := &pb.PutSetRequest{Namespace: "default", Name: "all", Rule: &pb.SetRule{All: true}, Follow: new(true)}
	rt.Call(s.Client.PutSet(s.Admin(t), put)).OK(t)
	for i := range 100 {
		dir := filepath.Join(folder, fmt.Sprint("s", i))
		rt.Call(0, os.Mkdir(dir, 0o755)).OK(t)
		rt.Call(0, os.WriteFile(filepath.Join(dir, "SKILL.md"), []byte(rt.SkillMD(filepath.Base(dir), "One.")), 0o644)).OK(t)
	}
	// The first replica's readers keep the set catching up while the second imports.
	get := &pb.GetSetRequest{Namespace: "default", Name: "all"}
	reading, stop := context.WithCancel(s.Admin(t))
	defer stop()
	go func() {
		for reading.Err() == nil {
			_, _ = s.Client.GetSet(reading, get) // The last read tells.
		}
	}()
	s.Replica(t)
	if set := rt.Call(s.Client.GetSet(s.Admin(t), get)).OK(t); set.CurrentVersion != 2 || len(set.Members) != 101 {
		t.Errorf("version %d has %d members", set.CurrentVersion, len(set.Members))
	}
}

func TestAFullDiskStopsAnImportAtStart(t *testing.T) {
	dir := t.TempDir()
	write := func(instructions string) {
		rt.Call(0, os.WriteFile(filepath.Join(dir, "SKILL.md"), []byte(rt.SkillMD("tea", instructions)), 0o644)).OK(t)
	}
	write("One.")
	tm := rt.NewTeam(t, rt.KeywordsOnly, func(c *daemon.Config) { c.Import = dir })
	tm.Exec(`CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
		CREATE TRIGGER no_room BEFORE INSERT OR UPDATE ON revisions EXECUTE FUNCTION no_room()`)

	// With nothing to store, a daemon starts and serves reads.
	if log := tm.Replica(t).Log(); !strings.Contains(log, "unchanged=1 refused=0") {
		t.Errorf("the log does not say that the skill is unchanged:\n%s", log)
	}
	write("Two.")
	d, err := daemon.Start(t.Context(), tm.Config)
	if err == nil {
		rt.Call(0, d.Stop(t.Context())).OK(t)
	}
	if !errors.Is(err, fault.ErrExhausted) || !strings.Contains(err.Error(), "disk is full") {
		t.Errorf("the start gave %v, want it to say that the disk is full", err)
	}
}

package cli

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skillreg/skillreg/internal/testing/registrytest"
)

// wantTree checks bytes, and that just the files starting with #! are executable.
func wantTree(t *testing.T, dir string, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, e fs.DirEntry, err error) error {
		if err != nil || e.IsDir() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, name))
		got[name] = string(content)
		if info, _ := e.Info(); (info.Mode()&0o100 != 0) != strings.HasPrefix(got[name], "#!") {
			t.Errorf("%s has the mode %v", name, info.Mode())
		}
		return err
	})
	if err != nil || !maps.Equal(got, want) {
		t.Errorf("%s holds %q (%v), want %q", dir, got, err, want)
	}
}

func TestPull(t *testing.T) {
	t.Parallel()
	admin := adminOf(t, registrytest.New(t, registrytest.KeywordsOnly))
	files := map[string]string{
		"SKILL.md":       "\uFEFF" + strings.ReplaceAll(skillMD("", "Body."), "\n", "\r\n"),
		"scripts/run.sh": "#!/bin/sh\n", "assets/100% é#1.bin": "\x00\xff", "assets/empty": "",
	}
	admin.ok("publish", writeTree(t, filepath.Join(t.TempDir(), "Settle Up"), files)).says("Published settle-up@1", "name-from-folder")

	parent := t.TempDir()
	dir := filepath.Join(parent, "copy")
	admin.ok("pull", "settle-up", dir).says("settle-up@1", "4 files")
	wantTree(t, dir, files)
	if got := admin.ok("show", "settle-up", "assets/100% é#1.bin").stdout; got != "\x00\xff" {
		t.Errorf("show printed %q", got)
	}

	writeTree(t, dir, map[string]string{"stale": "x"})
	admin.exits(exitConflict, "pull", "settle-up", dir).says("--force")
	admin.exits(exitConflict, "pull", "settle-up", parent, "--force").says("holds no skill")
	admin.ok("pull", "settle-up@1", dir, "--force", "--portable")
	files["SKILL.md"] = "---\nname: \"settle-up\"\ndescription: \"Settles card payments and reconciles the ledger.\"\n---\nBody.\n"
	wantTree(t, dir, files)
	if left, _ := os.ReadDir(parent); len(left) != 1 {
		t.Errorf("left %v behind", left)
	}
}

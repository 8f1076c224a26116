package datadir

import (
	"errors"
	"fmt"
	"os/exec"
	"testing"
)

func TestADeadDaemonsPortGetsNoToken(t *testing.T) {
	t.Setenv("XDG_DATA_HOME", t.TempDir())
	dir := t.TempDir()
	_, err := Announce("8080", dir)
	if err := errors.Join(err, WriteAdminToken(dir, "secret")); err != nil {
		t.Fatal(err)
	}
	if got := FindAdminToken("http://localhost:8080"); got != "secret" {
		t.Errorf("while the daemon lives, got %q", got)
	}

	gone := exec.Command("true")
	path, err := announcement("8080")
	if err := errors.Join(err, gone.Run()); err != nil {
		t.Fatal(err)
	}
	if err := writePrivate(path, fmt.Sprintf("%d\n%s", gone.Process.Pid, dir)); err != nil {
		t.Fatal(err)
	}
	if got := FindAdminToken("http://localhost:8080"); got != "" {
		t.Errorf("after it died, got %q", got)
	}
}

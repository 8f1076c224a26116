package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/skillreg/skillreg/internal/platform/provision"
)

// systemProgram is one that the system's package manager installs.
type systemProgram struct {
	title string
	// variable may hold its path. Otherwise it is looked for under each of names.
	variable string
	names    []string
	debian   []string
}

// Chromium returns $SKILLREG_TEST_CHROMIUM, or a Chromium or Chrome on the
// PATH. Failing those, root on a Debian system has apt install one.
func Chromium(t testing.TB) string {
	t.Helper()
	return systemProgram{
		title: "Chromium or Chrome", variable: "SKILLREG_TEST_CHROMIUM", debian: []string{"chromium", "fonts-dejavu-core"},
		names: []string{
			"chromium", "chromium-browser", "google-chrome", "google-chrome-stable",
			"/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
		},
	}.require(t)
}

// PgBouncer is [Chromium] for PgBouncer and $SKILLREG_TEST_PGBOUNCER.
func PgBouncer(t testing.TB) string {
	t.Helper()
	return systemProgram{
		title: "PgBouncer", variable: "SKILLREG_TEST_PGBOUNCER", debian: []string{"pgbouncer"},
		names: []string{"pgbouncer", "/usr/sbin/pgbouncer"},
	}.require(t)
}

func (p systemProgram) require(t testing.TB) string {
	t.Helper()
	if path := os.Getenv(p.variable); path != "" {
		return path
	}
	apt, err := exec.LookPath("apt-get")
	canInstall := err == nil && os.Geteuid() == 0
	var lock *os.File
	if canInstall {
		// Taken before looking, since a program is on the PATH before its install ends.
		if lock, err = provision.Lock(t.Context(), filepath.Join(os.TempDir(), "skillreg-apt.lock")); err != nil {
			t.Fatal(err)
		}
		defer lock.Close()
	}
	if canInstall && p.find() == "" {
		for _, args := range [][]string{{"update"}, append([]string{"install", "--yes", "--no-install-recommends"}, p.debian...)} {
			if err := run(t.Context(), lock, "", apt, append(args, "-o", "DPkg::Lock::Timeout=300")...); err != nil {
				t.Fatalf("install %s: %v", p.title, err)
			}
		}
	}
	path := p.find()
	if path == "" {
		t.Fatalf("this test needs %s: install it, or set %s to its path", p.title, p.variable)
	}
	return path
}

func (p systemProgram) find() string {
	for _, name := range p.names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

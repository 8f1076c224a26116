package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/skillreg/skillreg/internal/provision"
)

var browsers = []string{
	"chromium", "chromium-browser", "google-chrome", "google-chrome-stable",
	"/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
}

// Chromium returns $SKILLREG_TEST_CHROMIUM, or a Chromium or Chrome on the
// PATH. Failing those, root on a Debian system has apt install one.
func Chromium(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("SKILLREG_TEST_CHROMIUM"); path != "" {
		return path
	}
	apt, err := exec.LookPath("apt-get")
	canInstall := err == nil && os.Geteuid() == 0
	var lock *os.File
	if canInstall {
		// Taken before looking, since a browser is on the PATH before its install ends.
		if lock, err = provision.Lock(t.Context(), filepath.Join(os.TempDir(), "skillreg-chromium.lock")); err != nil {
			t.Fatal(err)
		}
		defer lock.Close()
	}
	if path := findBrowser(); path != "" {
		return path
	}
	if canInstall {
		for _, args := range [][]string{{"update"}, {"install", "--yes", "--no-install-recommends", "chromium", "fonts-dejavu-core"}} {
			if err := run(t.Context(), lock, "", apt, append(args, "-o", "DPkg::Lock::Timeout=300")...); err != nil {
				t.Fatalf("install Chromium: %v", err)
			}
		}
	}
	path := findBrowser()
	if path == "" {
		t.Fatal("this test drives a browser: install Chromium or Chrome, or set SKILLREG_TEST_CHROMIUM to its path")
	}
	return path
}

func findBrowser() string {
	for _, name := range browsers {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

package localdb

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/provision"
)

const (
	// pinnedMajor is what a new data folder gets from conda-forge.
	pinnedMajor = 18
	// oldestMajor is the oldest installed Postgres that we use. conda-forge must
	// be able to stand in for it, and has no pgvector 0.8 for an older one.
	oldestMajor = 17
)

// packages pins the major version, which fixes the format on disk, and lets a
// new install pick up the latest fixes within it.
func packages(major int) provision.Env {
	return provision.Env{
		Name:  fmt.Sprintf("postgres%d", major),
		Specs: []string{fmt.Sprintf("postgresql=%d", major), "pgvector=0.8"},
	}
}

// Fetch puts the programs for a new data folder in the cache, unless the system has them.
func Fetch(ctx context.Context, opts Options) error {
	user, err := defaultAccount()
	if err == nil {
		_, err = findPrograms(ctx, opts, user, 0)
	}
	return err
}

// Download puts the programs for the data folder in the cache even if the system
// has them, because the cache may be bound for a machine that does not.
func Download(ctx context.Context, opts Options) error {
	user, err := defaultAccount()
	if err != nil {
		return err
	}
	major, err := folderIn(opts.DataDir).major()
	if err == nil {
		_, err = programCache(opts, user).Install(ctx, packages(cmp.Or(major, pinnedMajor)))
	}
	return err
}

// findPrograms returns the bin folder of a Postgres with pgvector. major is the
// version that made the data, or 0 for a new data folder.
func findPrograms(ctx context.Context, opts Options, user account, major int) (string, error) {
	cache, env := programCache(opts, user), packages(cmp.Or(major, pinnedMajor))
	if !cache.Installed(env) {
		for _, pgConfig := range systemInstalls() {
			if bin, ok := suitable(ctx, pgConfig, major); ok && user.canEnter(bin) {
				return bin, nil
			}
		}
	}
	prefix, err := cache.Install(ctx, env)
	if err != nil {
		return "", fmt.Errorf("%w\nWithout conda-forge, install Postgres %d with pgvector 0.8, or pass --database-url",
			err, cmp.Or(major, pinnedMajor))
	}
	return filepath.Join(prefix, "bin"), nil
}

// programCache returns a cache whose programs user can run.
func programCache(opts Options, user account) provision.Cache {
	cache := provision.Cache{Dir: opts.CacheDir, Progress: opts.Progress}
	if !user.canEnter(cache.Path("programs")) {
		if opts.Log != nil {
			opts.Log.Info("the cache folder is closed to the user that Postgres runs as, so its programs are kept elsewhere",
				"user", user.name, "folder", provision.SystemCacheDir)
		}
		cache.Dir = provision.SystemCacheDir
	}
	return cache
}

// systemInstalls lists pg_config programs: the one on the PATH, then those
// that distributions keep off it, newest first.
func systemInstalls() []string {
	var found []string
	if path, err := exec.LookPath("pg_config"); err == nil {
		found = append(found, path)
	}
	for _, pattern := range []string{"/usr/lib/postgresql/*", "/usr/pgsql-*", "/opt/homebrew/opt/postgresql@*"} {
		paths, _ := filepath.Glob(pattern + "/bin/pg_config")
		slices.Reverse(paths)
		found = append(found, paths...)
	}
	return found
}

var (
	postgresVersion = regexp.MustCompile(`^PostgreSQL (\d+)`)
	// Iterative index scans, which filtered searches need, came in pgvector 0.8.
	recentVector = regexp.MustCompile(`default_version\s*=\s*'(0\.([89]|\d\d)|[1-9])`)
)

func suitable(ctx context.Context, pgConfig string, wantMajor int) (bin string, ok bool) {
	out, err := exec.CommandContext(ctx, pgConfig, "--bindir", "--sharedir", "--version").Output()
	lines := strings.Split(string(out), "\n")
	if err != nil || len(lines) < 3 {
		return "", false
	}
	bin, share, version := lines[0], lines[1], postgresVersion.FindStringSubmatch(lines[2])
	if version == nil {
		return "", false
	}
	major, _ := strconv.Atoi(version[1])
	if major < oldestMajor || (wantMajor != 0 && major != wantMajor) {
		return "", false
	}
	if _, err := os.Stat(filepath.Join(bin, "initdb")); err != nil {
		return "", false
	}
	control, _ := os.ReadFile(filepath.Join(share, "extension", "vector.control"))
	return bin, recentVector.Match(control)
}

package git

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Ignored is what git ignores in a folder, which is where people keep secrets.
type Ignored struct {
	// Paths are relative to the folder, and slash-separated.
	Paths []string
	// Named is set when the folder that the user named is itself ignored. It is
	// then wanted whole, so Paths leaves it out.
	Named bool
	// Doubt says why Paths may be incomplete.
	Doubt error
}

// FindIgnored asks the checkout that holds dir, and those below it. named is the
// folder within dir that the user asked for.
func FindIgnored(ctx context.Context, dir, named string) (found Ignored) {
	named = path.Clean(filepath.ToSlash(named))
	// The walk stops at nothing: whoever reads the folder reports what cannot be read.
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch at := filepath.Join(dir, name); {
		case err != nil || !entry.IsDir():
			return nil //nolint:nilerr // As above.
		case entry.Name() == ".git" || entry.Name() == "node_modules" || slices.Contains(found.Paths, name):
			return fs.SkipDir
		case isTop(at) || name == "." && inCheckout(at):
			found.ask(ctx, at, name, named)
		}
		return nil
	})
	return found
}

func (found *Ignored) ask(ctx context.Context, at, prefix, named string) {
	// The tag that -t puts first keeps a name's leading space from being trimmed.
	listing, err := Run(ctx, at, "ls-files", "-z", "-t", "--others", "--ignored", "--exclude-standard", "--directory")
	if err != nil {
		// It also fails deep in an ignored folder, where the answer is rightly none.
		if _, err := Run(ctx, at, "rev-parse", "--git-dir"); err != nil {
			found.Doubt = cmp.Or(found.Doubt, fmt.Errorf("git cannot say what it ignores in %s, so that is not left out: %w", at, err))
		}
		return
	}
	var paths []string
	for entry := range strings.SplitSeq(listing, "\x00") {
		if name, ok := strings.CutPrefix(entry, "? "); ok {
			paths = append(paths, path.Join(prefix, name))
		}
	}
	if slices.ContainsFunc(paths, func(name string) bool { return LiesIn(named, name) }) {
		found.Named = true
		paths = slices.DeleteFunc(paths, func(name string) bool { return LiesIn(named, name) || LiesIn(name, named) })
	}
	found.Paths = append(found.Paths, paths...)
}

func isTop(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	return err == nil
}

func inCheckout(dir string) bool {
	dir, _ = filepath.Abs(dir)          // A failure of either leaves the
	dir, _ = filepath.EvalSymlinks(dir) // path empty, which ends the search.
	for ; !isTop(dir); dir = filepath.Dir(dir) {
		if dir == filepath.Dir(dir) {
			return false
		}
	}
	return true
}

// LiesIn reports whether a clean, relative path is a folder or is below it.
func LiesIn(name, folder string) bool {
	return folder == "." || strings.HasPrefix(name+"/", folder+"/")
}

package git

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/ingest/internal/filetree"
	"github.com/skillreg/skillreg/internal/ingest/repo"
)

// Folder is a folder of the user's own, with what git knows of it.
type Folder struct {
	repo.Tree
	// NamedIgnored is set when a folder that the user named is itself ignored. It is
	// then wanted whole, so Ignored leaves it out.
	NamedIgnored bool
	// Doubt says why Ignored may be incomplete.
	Doubt error
}

// Describe asks the checkout that holds dir, and those below it. named are the
// folders within dir that the user asked for, if not all of it. Outside a
// checkout it needs no git.
func Describe(ctx context.Context, dir string, named ...string) Folder {
	f := Folder{Tree: repo.Tree{Dir: dir, Local: true}}
	wanted := []string{"."}
	if len(named) > 0 {
		wanted = make([]string, len(named))
		for i, name := range named {
			wanted[i] = path.Clean(filepath.ToSlash(name))
		}
	}
	ignored := map[string]bool{}
	// The walk stops at nothing: whoever reads the folder reports what cannot be read.
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch at := filepath.Join(dir, name); {
		case err != nil || !entry.IsDir():
			return nil //nolint:nilerr // As above.
		case entry.Name() == ".git" || entry.Name() == "node_modules" || ignored[name]:
			return fs.SkipDir
		case isTop(at) || name == "." && inCheckout(at):
			f.readIndex(ctx, at, name)
			for _, name := range f.unlessWanted(f.ignoredIn(ctx, at, name), wanted) {
				ignored[name], f.Ignored = true, append(f.Ignored, path.Join(f.Prefix, name))
			}
		}
		return nil
	})
	return f
}

// readIndex notes what the checkout that holds a folder tracks. name is that
// folder's path from f.Dir. If git cannot answer, ignoredIn says so.
func (f *Folder) readIndex(ctx context.Context, at, name string) {
	// Git is not asked where the top is, since a repository's settings can move it.
	top, prefix := findTop(at)
	if top == "" || name != "." && prefix != "." {
		return
	}
	listing, err := Run(ctx, top, "ls-files", "-z", "--stage")
	if err != nil {
		return
	}
	var around, links, submodules []string
	belongs := prefix == "."
	for entry := range strings.SplitSeq(listing, "\x00") {
		mode, file, ok := strings.Cut(entry, "\t")
		if !ok {
			continue
		}
		if filetree.LiesIn(file, prefix) {
			belongs = true
		} else {
			around = append(around, file)
		}
		switch file = path.Join(f.Prefix, name, file); {
		case strings.HasPrefix(mode, "120000"):
			links = append(links, file)
		case strings.HasPrefix(mode, "160000"):
			submodules = append(submodules, file)
		}
	}
	// A folder of which git tracks nothing only lies in the checkout, as a download
	// might. It is no part of the repository, and may not reach into it.
	if !belongs {
		return
	}
	if prefix != "." {
		f.Prefix, f.Tracked = prefix, around
	}
	f.Links, f.Submodules = append(f.Links, links...), append(f.Submodules, submodules...)
}

// ignoredIn returns what git ignores at a folder, which is where people keep
// secrets. The paths are from f.Dir, where the folder's is name.
func (f *Folder) ignoredIn(ctx context.Context, at, name string) (paths []string) {
	// The tag that -t puts first keeps a name's leading space from being trimmed.
	listing, err := Run(ctx, at, "ls-files", "-z", "-t", "--others", "--ignored", "--exclude-standard", "--directory")
	if err != nil {
		// It also fails deep in an ignored folder, where the answer is rightly none.
		if _, err := Run(ctx, at, "rev-parse", "--git-dir"); err != nil && f.Doubt == nil {
			f.Doubt = fmt.Errorf("git cannot say what it ignores in %s, so that is not left out: %w", at, err)
		}
		return nil
	}
	for entry := range strings.SplitSeq(listing, "\x00") {
		if file, ok := strings.CutPrefix(entry, "? "); ok {
			paths = append(paths, path.Join(name, file))
		}
	}
	return paths
}

// unlessWanted takes the wanted folders out of the ignored paths. What lies
// beside one, in an ignored folder, stays ignored.
func (f *Folder) unlessWanted(ignored, wanted []string) []string {
	wanted = slices.DeleteFunc(slices.Clone(wanted), func(folder string) bool {
		return !slices.ContainsFunc(ignored, func(name string) bool { return filetree.LiesIn(folder, name) })
	})
	f.NamedIgnored = f.NamedIgnored || len(wanted) > 0
	var kept []string
	for i := 0; i < len(ignored); i++ { // The list grows as folders are opened.
		switch name := ignored[i]; {
		case slices.ContainsFunc(wanted, func(folder string) bool { return filetree.LiesIn(name, folder) }):
		case slices.ContainsFunc(wanted, func(folder string) bool { return filetree.LiesIn(folder, name) }):
			entries, _ := os.ReadDir(filepath.Join(f.Dir, name)) // Whoever reads the folder reports a failure.
			for _, e := range entries {
				ignored = append(ignored, path.Join(name, e.Name()))
			}
		default:
			kept = append(kept, name)
		}
	}
	return kept
}

func isTop(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	return err == nil
}

func inCheckout(dir string) bool {
	top, _ := findTop(dir)
	return top != ""
}

// findTop returns the top of the checkout that holds dir, and dir's path from
// there. top is empty if there is none.
func findTop(dir string) (top, prefix string) {
	dir, _ = filepath.Abs(dir)          // A failure of either leaves the
	dir, _ = filepath.EvalSymlinks(dir) // path empty, which ends the search.
	for prefix = "."; dir != "" && !isTop(dir); dir = filepath.Dir(dir) {
		if dir == filepath.Dir(dir) {
			return "", ""
		}
		prefix = path.Join(filepath.Base(dir), prefix)
	}
	return dir, prefix
}

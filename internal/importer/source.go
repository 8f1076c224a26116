package importer

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/ingest/repo/git"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/skill"
)

// Source is a folder of skills to import, and where it came from.
type Source struct {
	git.Folder
	// Repository never holds credentials. For a folder that git does not track,
	// it is the folder's own file URL.
	Repository string
	// Commit is empty unless the files are known to be that commit's.
	Commit string
	// subfolder is the path of the folder within Repository.
	subfolder string
}

// PathOf turns a path from the source's folder into one from its repository's root.
func (s Source) PathOf(name string) string { return path.Join(s.subfolder, name) }

var (
	// URLs are parsed by hand because passwords are often not escaped as a URL's should be.
	schemeURL = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*://)(?:([^/]*|[^/:]*:[^/0-9][^@]*)@)?([^?#]*)`)
	scpURL    = regexp.MustCompile(`^(?:([^/]*)@)?([\w.-]{2,}):(.*)$`)
)

// publicURL drops the parts of a git URL that can hold a credential.
func publicURL(remote string) string {
	if match := schemeURL.FindStringSubmatch(remote); match != nil {
		return match[1] + match[3]
	}
	if match := scpURL.FindStringSubmatch(remote); match != nil {
		return "ssh://" + match[2] + "/" + strings.TrimPrefix(match[3], "/")
	}
	return fileURL(remote)
}

func fileURL(dir string) string {
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	return "file://" + filepath.ToSlash(dir)
}

// Identity names a source for the registry, which remembers what each imported.
// It is the same over SSH, over HTTPS and from a checkout, and at any commit.
func (s Source) Identity(under string) string {
	name := skill.RepositoryKey(s.Repository)
	if folder := s.PathOf(under); folder != "." && folder != "" {
		return name + "#" + folder
	}
	return name
}

// OpenFolder returns a folder as it is on disk, with what git knows of it. paths are the folders
// within it that the user chose, if not all of it.
func OpenFolder(ctx context.Context, dir string, paths ...string) Source {
	s := describeFolder(ctx, dir)
	if s.Folder = git.Describe(ctx, dir, paths...); s.NamedIgnored {
		s.Commit = ""
	}
	return s
}

// Open returns the files at a location, which is a folder or a git URL. For a URL, a bare
// repository or a ref, it clones into scratch with the user's own git and credentials.
func Open(ctx context.Context, location, ref string, paths []string, scratch string) (Source, error) {
	if info, err := os.Stat(location); err == nil && info.IsDir() {
		_, err := os.Stat(filepath.Join(location, "objects", "info"))
		if bare := err == nil; ref == "" && !bare {
			return OpenFolder(ctx, location, paths...), nil
		}
		// git -C would read a relative path from the clone.
		if location, err = filepath.Abs(location); err != nil {
			return Source{}, err
		}
	} else if !schemeURL.MatchString(location) && !scpURL.MatchString(location) {
		return Source{}, fault.Errorf(fault.ErrNotFound, "%s is neither a folder nor a git URL", location)
	}
	s := Source{Repository: publicURL(location)}
	// A skill at the root may take its name from this folder.
	dir := filepath.Join(scratch, path.Base(path.Clean("/"+s.Identity("."))))
	var err error
	if s.Commit, err = checkOut(ctx, location, cmp.Or(ref, "HEAD"), dir); err != nil {
		if ctx.Err() != nil {
			return Source{}, ctx.Err()
		}
		return Source{}, fmt.Errorf("fetch %s: %s", s.Repository, redact(err.Error(), location))
	}
	s.Folder = git.Describe(ctx, dir)
	s.Local = false
	return s, nil
}

// doubtCommit forgets the commit if any of some files, from outside the folder,
// differs from that commit's.
func (s *Source) doubtCommit(ctx context.Context, borrowed []string) {
	if s.Commit == "" || len(borrowed) == 0 {
		return
	}
	listing, err := git.Run(ctx, s.Dir, "-c", "diff.relative=false", "diff", "--name-status", "-z", "--no-renames", "HEAD", "--")
	changed := strings.Split(listing, "\x00")
	slices.Sort(changed)
	if err != nil || slices.ContainsFunc(borrowed, func(name string) bool {
		_, found := slices.BinarySearch(changed, s.PathOf(name))
		return found
	}) {
		s.Commit = ""
	}
}

// redact removes a URL's credentials from git's words.
func redact(message, remote string) string {
	var secrets []string
	if match := schemeURL.FindStringSubmatch(remote); match != nil {
		_, password, _ := strings.Cut(match[2], ":")
		secrets = []string{remote[len(match[0]):], match[2], password}
	}
	for _, secret := range secrets {
		if secret != "" && secret != "git" {
			message = strings.ReplaceAll(message, secret, "***")
		}
	}
	return message
}

// describeFolder asks git where a folder came from. If git cannot say, the
// folder is its own origin.
func describeFolder(ctx context.Context, dir string) Source {
	if tracked, err := git.Run(ctx, dir, "ls-tree", "HEAD"); err != nil || tracked == "" {
		return Source{Repository: fileURL(dir)}
	}
	ask := func(args ...string) string {
		answer, _ := git.Run(ctx, dir, args...) // No answer leaves that part of the origin empty.
		return answer
	}
	s := Source{subfolder: ask("rev-parse", "--show-prefix")}
	s.Repository = publicURL(cmp.Or(ask("config", "remote.origin.url"), ask("rev-parse", "--show-toplevel")))
	if changes, err := git.Run(ctx, dir, "status", "--porcelain", "--", "."); err == nil && changes == "" {
		s.Commit = ask("rev-parse", "HEAD")
	}
	return s
}

// checkOut writes the files of ref into dir, and returns their commit.
func checkOut(ctx context.Context, remote, ref, dir string) (string, error) {
	if err := os.MkdirAll(filepath.Join(dir, ".git", "info"), 0o700); err != nil {
		return "", err
	}
	// The same commit must give the same bytes on every machine, so nothing that
	// .gitattributes or the user's settings ask for is applied.
	const asCommitted = "* -text -eol -ident -filter -working-tree-encoding\n"
	if err := os.WriteFile(filepath.Join(dir, ".git", "info", "attributes"), []byte(asCommitted), 0o600); err != nil {
		return "", err
	}
	if _, err := git.Run(ctx, dir, "init", "--quiet", "--template="); err != nil {
		return "", err
	}
	commit, err := fetchCommit(ctx, remote, ref, dir)
	if err != nil {
		return "", err
	}
	_, err = git.Run(ctx, dir, "checkout", "--quiet", "--detach", commit)
	return commit, err
}

package cli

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
	"github.com/skillreg/skillreg/internal/skill"
)

// source is a folder of skills to import, and where it came from.
type source struct {
	git.Folder
	// repository never holds credentials. For a folder that git does not track,
	// it is the folder's own file URL.
	repository string
	// commit is empty unless the files are known to be that commit's.
	commit string
	// prefix is the path of the folder within repository.
	prefix string
}

var (
	// Parsed by hand because passwords are often not escaped as a URL's should be.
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

// identity names a source for the registry, which remembers what each imported.
// It is the same over SSH, over HTTPS and from a checkout, and at any commit.
func (s source) identity(under string) string {
	name := skill.RepositoryKey(s.repository)
	if folder := path.Join(s.prefix, under); folder != "." && folder != "" {
		return name + "#" + folder
	}
	return name
}

// openSource returns the files at a location, cloning into scratch if it must.
func openSource(ctx context.Context, location, ref string, paths []string, scratch string) (source, error) {
	if isFolder(location) {
		_, err := os.Stat(filepath.Join(location, "objects", "info"))
		if bare := err == nil; ref == "" && !bare {
			s := describeFolder(ctx, location)
			if s.Folder = git.Describe(ctx, location, paths...); s.NamedIgnored {
				s.commit = ""
			}
			return s, nil
		}
		// git -C would read a relative path from the clone.
		if location, err = filepath.Abs(location); err != nil {
			return source{}, err
		}
	} else if !schemeURL.MatchString(location) && !scpURL.MatchString(location) {
		return source{}, exitf(exitNotFound, "%s is neither a folder nor a git URL", location)
	}
	s := source{repository: publicURL(location)}
	// A skill at the root may take its name from this folder.
	dir := filepath.Join(scratch, path.Base(path.Clean("/"+s.identity("."))))
	var err error
	if s.commit, err = checkOut(ctx, location, cmp.Or(ref, "HEAD"), dir); err != nil {
		if ctx.Err() != nil {
			return source{}, ctx.Err()
		}
		return source{}, fmt.Errorf("fetch %s: %s", s.repository, redact(err.Error(), location))
	}
	s.Folder = git.Describe(ctx, dir)
	s.Local = false
	return s, nil
}

// doubtCommit forgets the commit if any of some files, from outside the folder,
// differs from that commit's.
func (s *source) doubtCommit(ctx context.Context, borrowed []string) {
	if s.commit == "" || len(borrowed) == 0 {
		return
	}
	listing, err := git.Run(ctx, s.Dir, "-c", "diff.relative=false", "diff", "--name-status", "-z", "--no-renames", "HEAD", "--")
	changed := strings.Split(listing, "\x00")
	slices.Sort(changed)
	if err != nil || slices.ContainsFunc(borrowed, func(name string) bool {
		_, found := slices.BinarySearch(changed, path.Join(s.prefix, name))
		return found
	}) {
		s.commit = ""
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
func describeFolder(ctx context.Context, dir string) source {
	if tracked, err := git.Run(ctx, dir, "ls-tree", "HEAD"); err != nil || tracked == "" {
		return source{repository: fileURL(dir)}
	}
	ask := func(args ...string) string {
		answer, _ := git.Run(ctx, dir, args...) // No answer leaves that part of the origin empty.
		return answer
	}
	s := source{prefix: ask("rev-parse", "--show-prefix")}
	s.repository = publicURL(cmp.Or(ask("config", "remote.origin.url"), ask("rev-parse", "--show-toplevel")))
	if changes, err := git.Run(ctx, dir, "status", "--porcelain", "--", "."); err == nil && changes == "" {
		s.commit = ask("rev-parse", "HEAD")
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

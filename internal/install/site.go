package install

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// site is where one skill goes, and what is there now.
type site struct {
	// folder holds the files, and link is Claude Code's way to them. link is
	// empty where the user has made the two folders of skills one.
	folder, link string
	// inFolder and inLink are as look returns them. A link to folder is linked.
	inFolder, inLink string

	// receipt is the file that holds what is recorded.
	receipt  string
	recorded []string
	// ours are the contents that skillctl may have left here.
	ours []string
}

const linked = "linked"

// survey looks at a skill's site. The lock file alone cannot say what is ours,
// since a pull may have moved it on, so each machine keeps a receipt too.
func (in *Installer) survey(name string, withLink bool) (*site, error) {
	skills, err := resolve(in.scope.skills())
	if err != nil {
		return nil, err
	}
	s := &site{folder: filepath.Join(skills, name), receipt: filepath.Join(in.scope.receipts(), name)}
	if err := in.scope.confine(s.receipt); err != nil {
		return nil, err
	}
	receipt, err := os.ReadFile(s.receipt)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	s.recorded = strings.Fields(string(receipt))
	if s.ours = slices.Clone(s.recorded); in.lock.Skills[name].Contents != "" {
		s.ours = append(s.ours, in.lock.Skills[name].Contents)
	}
	if s.inFolder, err = look(s.folder, in.source.Limits.TotalBytes); err != nil || !withLink {
		return s, err
	}
	if err := in.scope.confine(in.scope.claude); err != nil {
		return nil, err
	}
	claude, err := resolve(in.scope.claude)
	if err != nil || claude == skills {
		return s, err
	}
	s.link = filepath.Join(claude, name)
	if target, isLink := linkTarget(s.link); isLink && target == s.folder {
		s.inLink = linked
	} else if s.inLink, err = look(s.link, in.source.Limits.TotalBytes); err != nil {
		return nil, err
	}
	return s, sweep(claude)
}

// claim fails unless all that is at the site can be had again from a registry.
func (s *site) claim() error {
	for _, at := range []struct{ path, holds string }{{s.folder, s.inFolder}, {s.link, s.inLink}} {
		switch {
		case at.holds == nothing || at.holds == linked || at.holds != foreign && slices.Contains(s.ours, at.holds):
		case len(s.ours) > 0:
			return conflictf("%s has been edited, or is not what skillctl installed; move it away, or delete it, and try again", at.path)
		default:
			return conflictf("%s is there already, and skillctl did not install it; move it away, or delete it, and try again", at.path)
		}
	}
	return nil
}

// revisionMark stands in a receipt for the revision that was written.
func revisionMark(e Entry) string { return "revision:" + e.Digest }

// holds reports whether the folder has an entry's files. Two revisions that
// differ only in executable bits or line ends are told apart by the receipt.
func (s *site) holds(e Entry) bool {
	twin := slices.Contains(s.recorded, e.Contents) && !slices.Contains(s.recorded, revisionMark(e))
	return s.inFolder != nothing && s.inFolder == e.Contents && !twin
}

// record writes the receipt.
func (s *site) record(contents ...string) error {
	return replaceFile(s.receipt, []byte(strings.Join(contents, "\n")+"\n"))
}

// setLink makes Claude Code's way to the folder, or removes it.
func (s *site) setLink(wanted bool, contents string) error {
	switch {
	case s.link == "", !wanted && s.inLink == nothing, wanted && (s.inLink == linked || s.inLink == contents):
		return nil
	case !wanted:
		return replace(s.link, nil)
	}
	return replace(s.link, func(at string) error {
		// A relative link survives a commit and a move of the project.
		if target, err := filepath.Rel(filepath.Dir(s.link), s.folder); err == nil && os.Symlink(target, at) == nil {
			return nil
		}
		return os.CopyFS(at, os.DirFS(s.folder))
	})
}

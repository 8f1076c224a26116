package install

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// site is where one skill goes, and what is there now.
type site struct {
	// folder holds the files, and link is where Claude Code finds them. link is empty where the user has made
	// the two folders of skills one.
	folder, link string
	// inFolder and inLink are the digests of their contents. inLink may also be linked or linkAsText.
	inFolder, inLink string
	found            map[string]contents

	// receipt is the file that holds what is recorded. Beside it lie the files' hashes.
	receipt  string
	recorded []string
	// ours are the digests of the contents that skillctl may have left here.
	ours []string
}

const (
	linked = "linked"
	// linkAsText is how git checks a link out where it makes none, as on Windows.
	linkAsText = "link as text"
)

// survey looks at a skill's site. The lock file alone cannot say which files skillctl wrote, since a git
// pull may have changed it, so each machine keeps a receipt too.
func (in *Installer) survey(name string, withLink bool) (*site, error) {
	skills, err := resolve(in.scope.skills())
	if err != nil {
		return nil, err
	}
	s := &site{folder: filepath.Join(skills, name), receipt: filepath.Join(in.scope.receipts(), name), found: map[string]contents{}}
	if err := in.scope.confine(s.receipt, s.hashesFile(), s.recalledFile(), s.recalledHashesFile()); err != nil {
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
	lookAt := func(path string) (_ string, err error) {
		s.found[path], err = look(path, in.source.Limits.TotalBytes, s.ours)
		return s.found[path].digest, err
	}
	if s.inFolder, err = lookAt(s.folder); err != nil || !withLink {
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
	} else if s.isLinkAsText() {
		s.inLink = linkAsText
	} else if s.inLink, err = lookAt(s.link); err != nil {
		return nil, err
	}
	if in.guard == nil {
		return s, nil
	}
	return s, sweep(claude)
}

// claim checks that the site may be overwritten. It fails unless everything there can be downloaded again.
func (s *site) claim() error {
	for _, at := range []struct{ path, holds string }{{s.folder, s.inFolder}, {s.link, s.inLink}} {
		switch {
		case at.holds == nothing || at.holds == linked || at.holds == linkAsText ||
			at.holds != foreign && slices.Contains(s.ours, at.holds):
		case len(s.ours) > 0:
			return editedError(at.path)
		default:
			return conflictf("%s is there already, and skillctl did not install it; move it away, or delete it, and try again", at.path)
		}
	}
	return nil
}

// editedError is the path of a folder that has been edited. [Installer.explain] puts it into words.
type editedError string

func (e editedError) Error() string { return string(e) + " has been edited" }

// explain names the files of a site that claim has refused. It compares them with this
// machine's receipt or, in a clone that has none, with the registry's.
func (in *Installer) explain(ctx context.Context, name string, s *site, refusal error) error {
	edited, ok := errors.AsType[editedError](refusal)
	if !ok {
		return refusal
	}
	installed := s.installedHashes()
	if e, locked := in.lock.Skills[name]; installed == nil && locked {
		original, _ := in.original(ctx, name, e) // Without it, the message names no file.
		installed = original.hashes
	}
	which := ", or is not what skillctl installed"
	if found := s.found[string(edited)].hashes; len(installed) > 0 && len(found) > 0 {
		which = " (" + edits(installed, found) + ")"
	}
	return conflictf("%v%s; move it away, or delete it, and try again", edited, which)
}

// revisionMark returns the line of a receipt that says which revision was written.
func revisionMark(e Entry) string { return "revision:" + e.Digest }

// holds reports whether the folder has an entry's files. Two revisions that
// differ only in executable bits or line ends are told apart by the receipt.
func (s *site) holds(e Entry) bool {
	twin := slices.Contains(s.recorded, e.Contents) && !slices.Contains(s.recorded, revisionMark(e))
	return s.inFolder != nothing && s.inFolder == e.Contents && !twin
}

// revisionOnDisk returns the namespace and the digest of the revision that was put at the
// site, edited or not. The digest is empty if nothing is there.
func (s *site) revisionOnDisk(locked Entry) (holder, digest string) {
	if s.inFolder == nothing && slices.Contains([]string{nothing, linked, linkAsText}, s.inLink) {
		return "", ""
	}
	if holder, digest = locked.holder(), locked.Digest; s.holds(locked) {
		return holder, digest
	}
	// Files that were put here after a recall emptied the site are not an edited copy of that revision.
	if moved, _ := os.ReadFile(s.recalledFile()); len(s.recorded) == 0 && string(moved) == digest { // Most sites have no such file.
		digest = ""
	}
	for _, mark := range s.recorded {
		if value, found := strings.CutPrefix(mark, revisionMark(Entry{})); found {
			digest = value
		} else if value, found := strings.CutPrefix(mark, holderMark(Entry{})); found {
			holder = value
		}
	}
	return holder, digest
}

// strangers returns the digests that the site's files would have as a revision, if
// skillctl has no record of them. Git can bring back what a recall took away.
func (s *site) strangers() (digests []string) {
	for _, path := range []string{s.folder, s.link} {
		if c := s.found[path]; c.digest != nothing && c.digest != foreign && !slices.Contains(s.ours, c.digest) {
			digests = append(digests, c.digest, c.exact, s.recalledPartOf(c))
		}
	}
	return digests
}

// recalledFile holds the digest of the last revision that was moved aside from the site.
func (s *site) recalledFile() string { return s.receipt + ".recalled" }

// recalledHashesFile holds the hashes of that revision's files.
func (s *site) recalledHashesFile() string { return s.recalledFile() + ".json" }

// recordRecalled notes which revision has been moved aside from the site.
func (s *site) recordRecalled(digest string) error {
	hashes := s.installedHashes()
	if hashes == nil {
		hashes = s.found[s.folder].hashes
	}
	encoded, _ := json.Marshal(hashes) // Strings always marshal.
	if err := replaceFile(s.recalledHashesFile(), encoded); err != nil {
		return err
	}
	return replaceFile(s.recalledFile(), []byte(digest))
}

// recalledPartOf returns the digest of the last revision that was moved aside from the site, if c is a part
// of that revision, and otherwise the constant nothing. Git brings a skill back without the files that it
// ignores.
func (s *site) recalledPartOf(c contents) string {
	var hashes map[string]string
	encoded, err := os.ReadFile(s.recalledHashesFile())
	if err != nil || len(s.recorded) > 0 || json.Unmarshal(encoded, &hashes) != nil || !allAmong(c.hashes, hashes) {
		return nothing
	}
	digest, _ := os.ReadFile(s.recalledFile()) // Without it there is nothing to ask about.
	return string(digest)
}

func holderMark(e Entry) string { return "namespace:" + e.holder() }

// hashesFile returns the file that holds the installed files' hashes. Its name is one that no skill can
// have.
func (s *site) hashesFile() string { return s.receipt + ".json" }

// installedHashes returns the hashes of the files that this machine last installed at the site, or nil.
func (s *site) installedHashes() (hashes map[string]string) {
	encoded, err := os.ReadFile(s.hashesFile())
	if err != nil || json.Unmarshal(encoded, &hashes) != nil {
		return nil
	}
	return hashes
}

// recordWhole writes the receipt for an entry whose files are in place. withModes says
// that they are known to lack no executable bit.
func (s *site) recordWhole(e Entry, files contents, withModes bool) error {
	marks := []string{e.Contents, revisionMark(e), holderMark(e)}
	if withModes {
		marks = append(marks, modesMark(files))
	}
	if slices.Equal(marks, s.recorded) && s.installedHashes() != nil {
		return nil
	}
	encoded, _ := json.Marshal(files.hashes) // Strings always marshal.
	if err := replaceFile(s.hashesFile(), encoded); err != nil {
		return err
	}
	return s.record(marks...)
}

func (s *site) dropReceipt() error {
	return errors.Join(os.RemoveAll(s.hashesFile()), os.RemoveAll(s.receipt))
}

// record writes the receipt.
func (s *site) record(contents ...string) error {
	return replaceFile(s.receipt, []byte(strings.Join(contents, "\n")+"\n"))
}

func (s *site) isLinkAsText() bool {
	target, err := filepath.Rel(filepath.Dir(s.link), s.folder)
	info, missing := os.Lstat(s.link)
	if err != nil || missing != nil || !info.Mode().IsRegular() || info.Size() != int64(len(target)) {
		return false
	}
	written, _ := os.ReadFile(s.link) // What cannot be read is not ours.
	return string(written) == filepath.ToSlash(target)
}

// linkIs reports whether Claude Code's link to the folder, or its copy of it, is as wanted.
func (s *site) linkIs(wanted bool, contents string) bool {
	return s.link == "" || !wanted && s.inLink == nothing || wanted && (s.inLink == linked || s.inLink == contents)
}

// setLink makes or removes Claude Code's link to the folder, or its copy of it.
func (s *site) setLink(wanted bool, contents string) error {
	switch {
	case s.linkIs(wanted, contents):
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

package install

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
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
	receipt    string
	hasReceipt bool
	recorded   []string
	// ours are the digests of the contents that skillctl may have left here.
	ours []string
}

const (
	linked = "linked"
	// linkAsText is how git checks a link out where it makes none, as on Windows.
	linkAsText = "link as text"
)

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

// arrivalMark returns the line of a receipt that says that an entry's revision is about to replace the recorded one.
func arrivalMark(e Entry) string {
	return strings.Join([]string{"arriving", e.Contents, e.holder(), e.Digest}, ",")
}

// arrivals returns the revisions that a run which was killed may have put at the site, and not recorded.
// Once the files have been edited, nothing tells whether it did.
func (s *site) arrivals() (found []subject) {
	edited := s.inFolder != nothing && !slices.Contains(s.ours, s.inFolder)
	for _, mark := range s.recorded {
		if parts := strings.Split(mark, ","); len(parts) == 4 && (edited || parts[1] == s.inFolder) {
			found = append(found, subject{namespace: parts[2], digest: parts[3]})
		}
	}
	return found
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

// recalledRecords returns the records that say which revision has been moved aside from the site.
func (s *site) recalledRecords(digest string) []record {
	hashes := s.installedHashes()
	if hashes == nil {
		hashes = s.found[s.folder].hashes
	}
	return []record{{s.recalledHashesFile(), encodeHashes(hashes)}, {s.recalledFile(), []byte(digest)}}
}

func encodeHashes(hashes map[string]string) []byte {
	encoded, _ := json.Marshal(hashes) // Strings always marshal.
	return encoded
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

// marksOf returns the lines of a receipt that say which files a site has.
func marksOf(e Entry) []string { return []string{e.Contents, revisionMark(e), holderMark(e)} }

func encodeMarks(marks []string) []byte { return []byte(strings.Join(marks, "\n") + "\n") }

// recordsOf returns the records that are to be written for an entry whose files are in place. withModes says
// that they are known to lack no executable bit.
func (s *site) recordsOf(e Entry, withModes bool) []record {
	files, marks := s.found[s.folder], marksOf(e)
	if files.digest != e.Contents { // It has been edited this very moment, and the receipt must not vouch for that.
		return []record{{s.receipt, encodeMarks(marks)}}
	}
	if withModes {
		marks = append(marks, modesMark(files))
	}
	if slices.Equal(marks, s.recorded) && maps.Equal(s.installedHashes(), files.hashes) {
		return nil
	}
	return []record{{s.hashesFile(), encodeHashes(files.hashes)}, {s.receipt, encodeMarks(marks)}}
}

// expect has the receipt allow for an entry's files before they are put at the site, so that a run which is
// killed can be run again. An empty site gets the whole receipt at once. undo leaves the receipt as it was.
func (s *site) expect(w *written, e Entry, files contents) (undo []record, err error) {
	w.folders = append(w.folders, filepath.Dir(s.receipt))
	if undo = s.noRecords(); s.hasReceipt {
		undo = []record{{s.receipt, encodeMarks(s.recorded)}}
	}
	if s.hasReceipt || s.inFolder != nothing || s.inLink != nothing {
		// Lines are only added, so a write that is cut short loses none.
		isRecorded := func(line string) bool { return slices.Contains(s.recorded, line) }
		more := slices.DeleteFunc(slices.Concat(s.ours, []string{e.Contents, arrivalMark(e)}), isRecorded)
		return undo, w.write(s.receipt, append([]byte("\n"), encodeMarks(more)...), os.O_APPEND, 0o666)
	}
	if err := w.write(s.hashesFile(), encodeHashes(files.hashes), os.O_TRUNC, 0o666); err != nil {
		return nil, err
	}
	return undo, w.write(s.receipt, encodeMarks(append(marksOf(e), modesMark(files))), os.O_TRUNC, 0o666)
}

// unlinkRecords removes any link that stands in for the receipt or its hashes. [site.expect] writes those in
// place, and a clone's link could lead it to any file of the project.
func (s *site) unlinkRecords() (err error) {
	for _, path := range []string{s.receipt, s.hashesFile()} {
		if _, isLink := linkTarget(path); isLink {
			err = errors.Join(err, os.Remove(path))
		}
	}
	return err
}

// noRecords returns the records that remove the receipt.
func (s *site) noRecords() []record { return []record{{path: s.hashesFile()}, {path: s.receipt}} }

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
	case !wanted && (s.inLink == linked || s.inLink == linkAsText):
		return os.Remove(s.link)
	case !wanted:
		return replace(s.link, nil)
	}
	// A relative link survives a commit and a move of the project.
	link := func(at string) bool {
		target, err := filepath.Rel(filepath.Dir(s.link), s.folder)
		return err == nil && os.Symlink(target, at) == nil
	}
	if link(s.link) { // Nothing was in its way.
		return nil
	}
	return replace(s.link, func(at string) error {
		if link(at) {
			return nil
		}
		return copyFolder(s.folder, at)
	})
}

package install

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/ingest/repo/git"
	"github.com/skillreg/skillreg/internal/skill"
)

// This file mends what a skill loses on its way through git: ignored files, and executable bits.

// original describes the files of an entry's revision as the registry has them. It asks for each
// revision once, and reports false if the files cannot be had.
func (in *Installer) original(ctx context.Context, name string, e Entry) (contents, bool) {
	key := subject{e.holder(), name, e.Digest}
	known, asked := in.originals.Load(key)
	if !asked && !in.offline {
		got, _ := in.fetch(ctx, name, &e, true) // A failure leaves it empty.
		known, _ = in.originals.LoadOrStore(key, got.contents)
	}
	c, _ := known.(contents)
	return c, c.digest != nothing
}

// restoresSigned reports whether a site has the portable copy of a signed skill, as an earlier skillctl left
// it, and the author's file can be had. If it cannot, a note says so.
func (in *Installer) restoresSigned(ctx context.Context, name string, s *site, e Entry) (restores bool, notes []string) {
	if _, signed := s.found[s.folder].hashes[skill.SignatureFile]; !signed || !e.Portable || !s.holds(e) {
		return false, nil
	}
	if _, available := in.original(ctx, name, e); !available {
		return false, []string{"this is the portable SKILL.md, so its signature does not hold, and the author's cannot be fetched now"}
	}
	return true, nil
}

// claim checks that a site may be overwritten. It fails, naming the edited files, unless everything there
// can be downloaded again.
func (in *Installer) claim(ctx context.Context, name string, s *site) error {
	for {
		refusal := s.claim()
		edited, ok := errors.AsType[editedError](refusal)
		if !ok || !in.onlyGitChanged(ctx, name, s, string(edited)) {
			return in.explain(ctx, name, s, refusal)
		}
		s.ours = append(s.ours, s.found[string(edited)].digest)
	}
}

// onlyGitChanged reports whether a folder differs from what was installed only as it does when git ignores
// some of a skill's files. A clone lacks those files, and a pull leaves them at the revision before.
func (in *Installer) onlyGitChanged(ctx context.Context, name string, s *site, folder string) bool {
	found, installed := s.found[folder], s.installedHashes()
	if found.digest == foreign {
		return false
	}
	e, locked := in.lock.Skills[name]
	switch {
	case !locked:
		return allAmong(found.hashes, installed)
	case installed != nil && slices.Contains(s.recorded, revisionMark(e)):
		// This machine has had the revision whole, so someone may have meant to delete a file.
		return allAmong(found.hashes, installed) && gitIgnores(ctx, folder, missing(installed, found.hashes))
	}
	original, known := in.original(ctx, name, e)
	return known && allAmong(found.hashes, installed, original.hashes)
}

// allAmong reports whether each file of a list of hashes is the same in one of some other lists.
func allAmong(hashes map[string]string, lists ...map[string]string) bool {
	for path, hash := range hashes {
		if !slices.ContainsFunc(lists, func(list map[string]string) bool { return list[path] == hash }) {
			return false
		}
	}
	return true
}

// missing returns the paths of one list of hashes that another lacks.
func missing(wanted, found map[string]string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(wanted)), func(path string) bool { return found[path] != "" })
}

// gitIgnores reports whether git ignores all of some files of a folder. Outside a checkout it ignores none.
func gitIgnores(ctx context.Context, folder string, paths []string) bool {
	for batch := range slices.Chunk(paths, 100) { // A command line has a limit.
		args := []string{"check-ignore", "--"}
		for _, path := range batch {
			args = append(args, filepath.Base(folder)+"/"+path)
		}
		ignored, err := git.Run(ctx, filepath.Dir(folder), args...)
		if err != nil || strings.Count(ignored, "\n")+1 != len(batch) {
			return false
		}
	}
	return true
}

// putBackNotes names the files that were missing from a folder, if all that it did have were unedited files
// of the same revision.
func putBackNotes(found, written contents) []string {
	lacked := missing(written.hashes, found.hashes)
	if found.digest == nothing || len(lacked) == 0 || !allAmong(found.hashes, written.hashes) {
		return nil
	}
	return []string{"put back files that were missing, as when git ignores them: " + firstFew(lacked)}
}

// modes is what a site needs for its scripts to be executable.
type modes struct {
	// lost are the paths, by folder, of the files that should be executable and are not.
	lost map[string][]string
	// unrecorded is true if the registry had to be asked. Writing the receipt spares the next run that request.
	unrecorded bool
	// unknown says that the registry was needed, and did not answer.
	unknown bool
}

// modesMark returns the line of a receipt that says that a list of executable files is known to be
// complete.
func modesMark(c contents) string {
	return "modes:" + skill.HashBytes([]byte(strings.Join(c.executables, "\x00")))
}

// checkModes compares the executable bits at a site with those of an entry's revision.
func (in *Installer) checkModes(ctx context.Context, name string, s *site, e Entry) modes {
	m := modes{lost: map[string][]string{}}
	if runtime.GOOS == "windows" { // It has no such bits.
		return m
	}
	for folder, found := range s.found {
		recorded := slices.Contains(s.recorded, revisionMark(e)) && slices.Contains(s.recorded, modesMark(found))
		if found.digest != e.Contents || found.exact == e.Digest || recorded {
			continue
		}
		original, known := in.original(ctx, name, e)
		m.unrecorded, m.unknown = known, !known
		for _, path := range original.executables {
			if _, has := slices.BinarySearch(found.executables, path); !has {
				m.lost[folder] = append(m.lost[folder], path)
			}
		}
	}
	return m
}

// restore makes the files executable for whoever can read them, and returns a note if there were any.
func (m modes) restore() (notes []string, err error) {
	for folder, paths := range m.lost {
		for _, path := range paths {
			file := filepath.Join(folder, filepath.FromSlash(path))
			info, err := os.Lstat(file)
			if err != nil {
				return nil, err
			}
			if err := os.Chmod(file, info.Mode()|(info.Mode()&0o444)>>2); err != nil {
				return nil, err
			}
		}
		notes = []string{"made executable again: " + firstFew(paths)}
	}
	return notes, nil
}

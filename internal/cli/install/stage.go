package install

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
)

// This file gets a skill's new folder ready beside its site, and clears up after a run that was killed.

// staged is a revision that has been downloaded and written out, but is not yet where agents look.
type staged struct {
	// asked is the entry that was asked for, and entry is the same with its rendering and contents.
	asked, entry Entry
	folder       string
	files        contents
	notes        []string
	// unrecord takes back what the receipt says of this folder.
	unrecord []record
	// err is why there is no folder.
	err error
}

// stageAhead stages an entry if placing it is going to need that, and reports whether it has.
func (in *Installer) stageAhead(ctx context.Context, e Entry) bool {
	name := e.name()
	if in.recalls.refuse(e) != nil {
		return false
	}
	s, err := in.recentSurvey(name, in.touchesLink(name, e))
	if err != nil || s.holds(e) || in.claim(ctx, name, s) != nil {
		return false
	}
	b, mine := &in.batch, new(staged)
	b.mu.Lock()
	if b.staged == nil {
		b.staged = map[string]*staged{}
	}
	_, taken := b.staged[name] // Two names can lead to one skill.
	if !taken {
		b.staged[name] = mine
	}
	b.mu.Unlock()
	if taken {
		return false
	}
	*mine = in.stage(ctx, s, e)
	return mine.err == nil
}

// takeStaged returns an entry's staged folder, flushed. It stages it now if that was not done ahead.
func (in *Installer) takeStaged(ctx context.Context, s *site, e Entry) (*staged, error) {
	if st := in.batch.staged[e.name()]; st != nil && reflect.DeepEqual(st.asked, e) {
		delete(in.batch.staged, e.name())
		return st, st.err
	}
	st := in.stage(ctx, s, e)
	return &st, errors.Join(st.err, in.batch.flush())
}

// stage downloads an entry's files into a staging folder, and has the site's receipt allow for them.
func (in *Installer) stage(ctx context.Context, s *site, e Entry) (st staged) {
	st.asked, st.entry = e, e
	got, err := in.fetch(ctx, e.name(), &st.entry, false)
	if err == nil {
		st.folder, err = in.stagingPath(e.name())
	}
	if err == nil {
		err = os.Mkdir(st.folder, 0o777)
	}
	var folder, receipt written
	if err == nil {
		err = folder.createAll(st.folder, got.files)
	}
	if err == nil && in.layout.linkedRecords {
		err = s.unlinkRecords()
	}
	if err == nil {
		st.files, st.notes = got.contents, got.notes
		st.files.executables = executablesIn(st.folder, got.files)
		st.unrecord, err = s.expect(&receipt, st.entry, st.files)
	}
	if st.err = err; err != nil {
		return st
	}
	in.batch.mu.Lock()
	defer in.batch.mu.Unlock()
	in.batch.folders.add(folder)
	in.batch.receipts.add(receipt)
	return st
}

// discard gives up a staged folder that is not going to be put in place. Its records go first, so that they
// undo no other change that the batch has made to the site.
func (in *Installer) discard(st *staged) {
	in.batch.records = slices.Concat(st.unrecord, in.batch.records)
}

// toolsMark ends the name of a file that lies beside a staged folder while that has its site's tools.
const toolsMark = ".tools"

// putInPlace moves a staged folder to a site, and keeps what tools have made there. It returns those of
// their folders that were lost because the new files have their paths.
func (st *staged) putInPlace(s *site) (lost []string, err error) {
	tools := s.found[s.folder].tools
	if len(tools) == 0 {
		return nil, moveOver(st.folder, s.folder)
	}
	if err := os.WriteFile(st.folder+toolsMark, nil, 0o666); err != nil {
		return nil, err
	}
	lost = moveTools(s.folder, st.folder, tools)
	if err := moveOver(st.folder, s.folder); err != nil {
		return nil, err
	}
	return lost, os.Remove(st.folder + toolsMark)
}

// leftovers returns the scope's staging folders. While no run is under way, they are a killed run's.
func (in *Installer) leftovers() []string {
	found := slices.Concat(stagingIn(in.scope.state()), stagingIn(in.layout.skills))
	if in.layout.claude != "" {
		found = append(found, stagingIn(in.layout.claude)...)
	}
	return found
}

// clearStaging removes a staging folder. Tools' folders that were on their way through it go back to their skill.
func (in *Installer) clearStaging(staging string) error {
	if _, isLink := linkTarget(staging); isLink { // A clone may have brought it.
		return os.Remove(staging)
	}
	for _, child := range childNames(staging) {
		name, _, _ := strings.Cut(child, ".")
		if folder, marked := strings.CutSuffix(child, toolsMark); marked && isFolderName(name) {
			from, to := filepath.Join(staging, folder), filepath.Join(in.layout.skills, name)
			held, _ := look(from, in.source.Limits.TotalBytes, nil) // What cannot be read is not moved.
			// A site that is foreign may have links, which could lead anywhere.
			if site, err := look(to, in.source.Limits.TotalBytes, nil); err == nil && site.digest != foreign {
				moveTools(from, to, held.tools)
			}
		}
	}
	return os.RemoveAll(staging)
}

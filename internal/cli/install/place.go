package install

import (
	"context"
	"errors"
	"os"
	"reflect"
	"slices"
)

// swap is [Installer.place] for an entry that may have another name than the one that was asked for. The
// folder of the old name then goes, once the new one is there. If it has been edited, nothing changes.
func (in *Installer) swap(ctx context.Context, name string, e Entry) (Result, error) {
	old, locked := in.lock.Skills[name]
	if e.name() == name || !locked {
		return in.place(ctx, e.name(), e)
	}
	if _, err := in.claimed(ctx, name, old); err != nil {
		return Result{}, err
	}
	result, err := in.place(ctx, e.name(), e)
	if err != nil {
		return result, err
	}
	removed, err := in.remove(ctx, name)
	result.Outcome, result.Notes = Updated, append(result.Notes, removed.Notes...)
	return result, err
}

// touchesLink reports whether placing an entry makes, keeps or removes a link for Claude Code.
func (in *Installer) touchesLink(name string, e Entry) bool {
	old, locked := in.lock.Skills[name]
	return e.reachesClaude() || locked && old.reachesClaude()
}

// claimed returns the site for an entry as it is now, if it may be overwritten.
func (in *Installer) claimed(ctx context.Context, name string, e Entry) (*site, error) {
	s, err := in.survey(name, in.touchesLink(name, e))
	if err != nil {
		return nil, err
	}
	return s, in.claim(ctx, name, s)
}

// place makes the disk and the lock agree with an entry.
func (in *Installer) place(ctx context.Context, name string, e Entry) (Result, error) {
	if err := in.recalls.refuse(e); err != nil {
		return Result{}, err
	}
	s, err := in.claimed(ctx, name, e)
	if err != nil {
		return Result{}, err
	}
	old, result := in.lock.Skills[name], Result{Name: name, Outcome: Unchanged, Entry: e, Folder: s.folder}
	var bits modes
	if restores, unsigned := in.restoresSigned(ctx, name, s, e); s.holds(e) && !restores {
		bits = in.checkModes(ctx, name, s, e)
		if result.Notes, err = bits.restore(); err != nil {
			return Result{}, err
		}
		if result.Notes = append(result.Notes, unsigned...); len(bits.lost) > 0 || !slices.Equal(e.Agents, old.Agents) {
			result.Outcome = Updated
		}
		if len(bits.lost) > 0 { // The receipt has the bits as they came out, since some file systems keep none.
			s.found[s.folder], err = look(s.folder, in.source.Limits.TotalBytes, []string{e.Contents})
		}
	} else {
		s, err = in.replaceFiles(ctx, s, &result)
	}
	if err != nil {
		return Result{}, err
	}
	e = result.Entry
	if err := s.setLink(e.reachesClaude(), e.Contents); err != nil {
		return Result{}, err
	}
	if !reflect.DeepEqual(e, old) {
		in.lock.Skills[name] = e
		in.lock.unsaved++
	}
	in.note(s.recordsOf(e, !bits.unknown)...)
	// The report to the registry need not read again what has just been read or written.
	files := s.found[s.folder]
	in.surveys.Store(surveyKey{name, e.reachesClaude()}, &site{
		folder: s.folder, inFolder: files.digest, found: map[string]contents{s.folder: files},
		receipt: s.receipt, hasReceipt: true, recorded: marksOf(e), ours: marksOf(e),
	})
	return result, nil
}

// replaceFiles puts the files of a result's entry at a site, and completes the result. It returns the site as it
// has left it.
func (in *Installer) replaceFiles(ctx context.Context, s *site, result *Result) (*site, error) {
	name, e := result.Name, result.Entry
	asked := in.line.calls.Load()
	why, err := in.renamedRecall(ctx, name, e)
	if err != nil {
		return nil, err
	}
	if why != nil {
		return nil, conflictf("%s", renamedNote(why))
	}
	st, err := in.takeStaged(ctx, s, e)
	if err != nil {
		return nil, err
	}
	if in.line.calls.Load() != asked { // A request takes long enough for someone to have saved an edit.
		s, err = in.claimed(ctx, name, e)
	}
	var lost []string
	if err == nil {
		lost, err = st.putInPlace(s)
	}
	if err != nil {
		in.discard(st)
		return nil, err
	}
	if result.Entry, result.Outcome, result.Notes = st.entry, Updated, st.notes; s.inFolder == nothing {
		result.Outcome = Installed
	}
	if old := in.lock.Skills[name]; e.Digest == old.Digest && st.entry.Portable == old.Portable {
		result.Notes = append(result.Notes, putBackNotes(s.found[s.folder], st.files)...)
	}
	result.Notes = append(result.Notes, toolsGone(lost)...)
	s.found[s.folder] = st.files
	return s, nil
}

// remove takes a skill off the disk and out of the lock.
func (in *Installer) remove(ctx context.Context, name string) (Result, error) {
	e, locked := in.lock.Skills[name]
	s, err := in.survey(name, e.reachesClaude())
	if err != nil {
		return Result{}, err
	}
	if !locked && !s.hasReceipt {
		return Result{}, in.errNotInstalled()
	}
	if !locked && s.inLink != linked && s.inLink != linkAsText {
		s.link, s.inLink = "", nothing // Nothing says that we ever put a skill there.
	}
	if err := in.claim(ctx, name, s); err != nil {
		return Result{}, err
	}
	in.changed.Store(true)
	if err := errors.Join(s.setLink(false, ""), in.clearOtherProfiles(s)); err != nil {
		return Result{}, err
	}
	if s.inFolder != nothing {
		old, err := in.stagingPath(name)
		if err == nil {
			err = os.Rename(s.folder, old)
		}
		if err != nil {
			return Result{}, err
		}
	}
	in.forget(name)
	in.note(s.noRecords()...)
	return Result{Name: name, Outcome: Removed, Entry: e, Folder: s.folder, Notes: toolsGone(s.found[s.folder].tools)}, nil
}

// forget takes a skill out of the lock.
func (in *Installer) forget(name string) {
	if _, locked := in.lock.Skills[name]; locked {
		delete(in.lock.Skills, name)
		in.lock.unsaved++
	}
}

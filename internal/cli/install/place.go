package install

import (
	"context"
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
	s, err := in.survey(name, old.reachesClaude())
	if err == nil {
		err = in.claim(ctx, name, s)
	}
	if err != nil {
		return Result{}, err
	}
	result, err := in.place(ctx, e.name(), e)
	if err != nil {
		return result, err
	}
	removed, err := in.Remove(ctx, name)
	result.Outcome, result.Notes = Updated, append(result.Notes, removed.Notes...)
	return result, err
}

// place makes the disk and the lock file agree with an entry.
func (in *Installer) place(ctx context.Context, name string, e Entry) (Result, error) {
	if err := in.recalls.refuse(e); err != nil {
		return Result{}, err
	}
	old, locked := in.lock.Skills[name]
	survey := func() (*site, error) {
		s, err := in.survey(name, e.reachesClaude() || locked && old.reachesClaude())
		if err != nil {
			return nil, err
		}
		return s, in.claim(ctx, name, s)
	}
	s, err := survey()
	if err != nil {
		return Result{}, err
	}
	result := Result{Name: name, Outcome: Unchanged, Folder: s.folder}
	var bits modes
	restores, unsigned := in.restoresSigned(ctx, name, s, e)
	if s.holds(e) && !restores {
		bits = in.checkModes(ctx, name, s, e)
		if result.Notes, err = bits.restore(); err != nil {
			return Result{}, err
		}
		result.Notes = append(result.Notes, unsigned...)
		if len(bits.lost) > 0 || !slices.Equal(e.Agents, old.Agents) {
			result.Outcome = Updated
		}
	} else {
		why, err := in.renamedRecall(ctx, name, e)
		if err != nil {
			return Result{}, err
		}
		if why != nil {
			return Result{}, conflictf("%s", renamedNote(why))
		}
		files, notes, err := in.fetch(ctx, name, &e, false)
		if err != nil {
			return Result{}, err
		}
		// A download takes long enough for someone to have saved an edit.
		if s, err = survey(); err != nil {
			return Result{}, err
		}
		// The receipt comes first, so that a run that is killed can be run again.
		if err := s.record(append(s.ours, e.Contents)...); err != nil {
			return Result{}, err
		}
		lost, err := replaceKeeping(s.folder, files, s.found[s.folder].tools)
		if err != nil {
			return Result{}, err
		}
		if result.Outcome = Updated; s.inFolder == nothing {
			result.Outcome = Installed
		}
		if e.Digest == old.Digest && e.Portable == old.Portable {
			notes = append(notes, putBackNotes(s.found[s.folder], contentsOf(files))...)
		}
		result.Notes, s.recorded = slices.Concat(notes, toolsGone(lost)), nil
	}
	if err := s.setLink(e.reachesClaude(), e.Contents); err != nil {
		return Result{}, err
	}
	if result.Entry = e; !reflect.DeepEqual(e, old) {
		in.lock.Skills[name] = e
		if err := in.lock.write(in.scope.lockPath); err != nil {
			return Result{}, err
		}
	}
	files := s.found[s.folder]
	if result.Outcome != Unchanged { // The receipt has the bits as they came out, since some file systems keep none.
		if files, err = look(s.folder, in.source.Limits.TotalBytes, []string{e.Contents}); err != nil {
			return Result{}, err
		}
	}
	if files.digest != e.Contents { // It has been edited this very moment, and the receipt must not vouch for that.
		return result, s.record(e.Contents, revisionMark(e), holderMark(e))
	}
	return result, s.recordWhole(e, files, !bits.unknown)
}

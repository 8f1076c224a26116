package install

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Recall moves every installed skill that has been recalled out of the agents' folders, even one that is
// pinned or edited. unchecked says which skills the registry could not answer for, and why.
func (in *Installer) Recall(ctx context.Context) (results []Result, unchecked, err error) {
	dropped, err := in.Dropped()
	if err != nil {
		return nil, nil, err
	}
	r, unanswered := in.check(ctx, slices.Concat(in.Locked(), dropped))
	for _, name := range slices.Sorted(maps.Keys(r.recalls)) {
		if result, failure := in.moveAside(name, r.recalls[name]); failure == nil {
			results = append(results, result)
		} else {
			err = errors.Join(err, fmt.Errorf("%s: %w", name, failure))
		}
	}
	if err = errors.Join(err, in.endBatch()); unanswered != nil {
		in.offline = true
		return results, fmt.Errorf("could not check for recalled skills: %w", unanswered), err
	}
	in.checked = r
	unknown := slices.DeleteFunc(in.Locked(), func(name string) bool {
		e := in.lock.Skills[name]
		return !r.state(name, e).GetUnknown() || in.recalls.of(e) != nil
	})
	if len(unknown) > 0 {
		unchecked = fmt.Errorf("could not check for a recall of %s: the registry has no such revision that you can read",
			strings.Join(unknown, ", "))
	}
	return results, unchecked, err
}

// moveAside moves a recalled skill in with this machine's records. It deletes nothing but a link, since the
// files may hold edits or be evidence.
func (in *Installer) moveAside(name string, why *recall) (Result, error) {
	e := in.lock.Skills[name]
	s, err := in.survey(name, e.reachesClaude())
	if err != nil {
		return Result{}, err
	}
	if err := in.scope.confine(in.scope.recalled()); err != nil {
		return Result{}, err
	}
	if err := os.MkdirAll(in.scope.recalled(), 0o777); err != nil {
		return Result{}, err
	}
	aside, err := os.MkdirTemp(in.scope.recalled(), name+time.Now().Format("-2006-01-02-"))
	if err != nil {
		return Result{}, err
	}
	in.changed.Store(true)
	switch s.inLink {
	case nothing:
	case linked, linkAsText:
		err = os.Remove(s.link)
	default:
		err = move(s.link, filepath.Join(aside, "claude-copy"))
	}
	if s.inFolder != nothing {
		err = errors.Join(err, move(s.folder, filepath.Join(aside, name)))
	}
	if err := errors.Join(err, in.clearOtherProfiles(s)); err != nil {
		return Result{}, fmt.Errorf("%s, and could not be moved out of agents' way; remove it by hand: %w", why, err)
	}
	_, digest := s.revisionOnDisk(e)
	if digest != e.Digest {
		e = Entry{}
	} else {
		in.note(s.recalledRecords(digest)...)
	}
	in.note(s.noRecords()...)
	return Result{Name: name, Outcome: Recalled, Entry: e, Folder: aside, Notes: []string{why.String()}}, nil
}

// move renames, or else copies, as it must between file systems.
func move(from, to string) error {
	if os.Rename(from, to) == nil {
		return nil
	}
	if err := copyFolder(from, to); err != nil {
		return err
	}
	return os.RemoveAll(from)
}

package install

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/skillreg/skillreg/internal/skill"
)

// This file keeps the home folder to one lock file. A project in the home folder would install into
// the same .agents as the user's scope, and each would remove what the other's lock file lists.

// samePath reports whether two paths lead to one place, which need not exist.
func samePath(a, b string) bool {
	a, errA := resolve(a)
	b, errB := resolve(b)
	if errA != nil || errB != nil {
		return false
	}
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return a == b || errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// homeLockFiles returns the lock files that exist over a user's .agents, the scope's own first. The others
// are a project's: in the home folder, or in a folder of dotfiles whose .agents the user has linked to.
func homeLockFiles(home, agents string) (found []string) {
	candidates := []string{filepath.Join(agents, skill.LockFile), filepath.Join(home, skill.LockFile)}
	if target, err := resolve(agents); err == nil && filepath.Base(target) == filepath.Base(agents) {
		candidates = append(candidates, filepath.Join(filepath.Dir(target), skill.LockFile))
	}
	for _, path := range candidates {
		if exists(path) && !slices.ContainsFunc(found, func(other string) bool { return samePath(path, other) }) {
			found = append(found, path)
		}
	}
	return found
}

// joinExtraLocks adds to the lock the skills and sets that only the scope's extra lock files have.
func (in *Installer) joinExtraLocks() error {
	for _, path := range in.scope.extraLocks {
		extra, err := readLock(path)
		if err != nil {
			return err
		}
		maps.Copy(extra.Skills, in.lock.Skills)
		in.lock.Skills = extra.Skills
		for _, sub := range extra.Sets {
			if !slices.ContainsFunc(in.lock.Sets, func(s Subscription) bool { return sameSet(s.Scope, sub.Scope) }) {
				in.lock.Sets = append(in.lock.Sets, sub)
			}
		}
	}
	return nil
}

// retireExtraLocks writes the joined lock file, and then moves the extra ones in with this machine's records.
func (in *Installer) retireExtraLocks() error {
	for i, path := range in.scope.extraLocks {
		content, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) { // Another run has just retired it.
			continue
		}
		if err != nil {
			return err
		}
		if err := in.lock.write(in.scope.lockPath); err != nil {
			return err
		}
		kept := filepath.Join(in.scope.state(), []string{"joined-", "also-joined-"}[i]+skill.LockFile)
		if err := replaceFile(kept, content); err != nil {
			return err
		}
		if err := os.Remove(path); err != nil {
			return err
		}
		in.notes = append(in.notes, fmt.Sprintf("%s was a second lock file for the same skills. It is joined to %s, which wins where "+
			"they differ, and is kept as %s. If git tracks it, commit its removal.", path, in.scope.lockPath, kept))
	}
	in.scope.extraLocks = nil
	return nil
}

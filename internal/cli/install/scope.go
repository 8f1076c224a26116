package install

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/skillreg/skillreg/internal/skill"
)

// Scope is a place to install to: a project, or a user's home.
type Scope struct {
	lockPath string
	// agents holds the skills and our own state. claude holds links to them.
	agents, claude string
	// project, unless empty, is the folder that no write may leave.
	project string
	// extraLocks are other lock files over the same skills, which are to be joined to the scope's.
	extraLocks []string
	// newSeed is what the installation's ID is made from if it has none yet.
	newSeed string
}

// Project returns the scope of the nearest folder, at or above dir within its
// git checkout, that has a lock file. Without one it is that of dir.
//
// The user's home folder, which may be empty if there is none, is no project. A folder
// with the user's .agents or the user's lock file has the user's scope.
func Project(dir, home string) (Scope, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return Scope{}, err
	}
	var user Scope
	if home != "" {
		user = User(home)
	}
	for _, parent := range enclosing(dir) {
		lockPath := filepath.Join(parent, skill.LockFile)
		isHome := home != "" && samePath(filepath.Join(parent, skill.AgentsFolder), user.agents)
		if isHome && parent == dir || home != "" && samePath(lockPath, user.lockPath) {
			return user, nil
		}
		if !isHome && exists(lockPath) {
			dir = parent
			break
		}
	}
	return Scope{
		lockPath: filepath.Join(dir, skill.LockFile), agents: filepath.Join(dir, skill.AgentsFolder),
		claude:  filepath.Join(dir, skill.ClaudeFolder, skill.SkillsFolder),
		project: dir, newSeed: rand.Text(),
	}, nil
}

// User returns the scope that every project of one user shares. If its only lock file is one
// that was made for the home folder as a project, it goes on with that, which git may track.
func User(home string) Scope {
	agents := filepath.Join(home, skill.AgentsFolder)
	s := Scope{
		lockPath: filepath.Join(agents, skill.LockFile), agents: agents, claude: userSkills(home, skill.ClaudeFolder), newSeed: rand.Text(),
	}
	if absolute, err := filepath.Abs(s.claude); err == nil { // It is recorded for runs in other folders.
		s.claude = absolute
	}
	if found := homeLockFiles(home, agents); len(found) > 0 {
		s.lockPath, s.extraLocks = found[0], found[1:]
	}
	return s
}

// LockPath returns where the scope's lock file is, or would be.
func (s Scope) LockPath() string { return s.lockPath }

// Folder returns the project's folder, or "" for the user's scope.
func (s Scope) Folder() string { return s.project }

// Follow returns where a path of the scope leads, which need not exist. It refuses to leave a project.
func (s Scope) Follow(path string) (string, error) {
	if err := s.confine(path); err != nil {
		return "", err
	}
	return resolve(path)
}

func (s Scope) skills() string   { return filepath.Join(s.agents, skill.SkillsFolder) }
func (s Scope) state() string    { return filepath.Join(s.agents, skill.InstallStateFolder) }
func (s Scope) receipts() string { return filepath.Join(s.state(), "installed") }
func (s Scope) recalled() string { return filepath.Join(s.state(), "recalled") }
func (s Scope) guard() string    { return filepath.Join(s.state(), "running") }

func (s Scope) knownRecalls() string { return filepath.Join(s.state(), "recalls.json") }
func (s Scope) profileList() string  { return filepath.Join(s.state(), "profiles.json") }
func (s Scope) seedFile() string     { return filepath.Join(s.state(), "installation") }
func (s Scope) gitignore() string    { return filepath.Join(s.state(), ".gitignore") }

// fingerprint returns a text that changes whenever the lock files or the known recalls do.
func (s Scope) fingerprint() (hashes string) {
	for _, path := range append([]string{s.lockPath, s.knownRecalls()}, s.extraLocks...) {
		content, _ := ReadBounded(path, maxLockBytes) // Whoever reads it for its content reports a failure.
		hashes += skill.HashBytes(content)
	}
	return hashes
}

// confine refuses paths that links lead out of a project. Its links and its lock
// file come with a clone, from someone who should not choose where we write.
// A user's own links, as to a folder of dotfiles, are followed.
func (s Scope) confine(paths ...string) error {
	if s.project == "" {
		return nil
	}
	for _, path := range paths {
		target, err := resolve(path)
		if err != nil {
			return err
		}
		if within, err := filepath.Rel(s.project, target); err != nil || !filepath.IsLocal(within) {
			return conflictf("%s leads out of the project, to %s", path, target)
		}
	}
	return nil
}

// resolve follows the links of a path whose end may not exist yet.
func resolve(path string) (string, error) {
	for range 40 {
		target, err := filepath.EvalSymlinks(path)
		if !errors.Is(err, fs.ErrNotExist) || filepath.Dir(path) == path {
			return target, err
		}
		parent, err := resolve(filepath.Dir(path))
		if err != nil {
			return "", err
		}
		path = filepath.Join(parent, filepath.Base(path))
		dangling, isLink := linkTarget(path)
		if !isLink {
			return path, nil
		}
		path = dangling
	}
	return "", fmt.Errorf("%s: too many links", path)
}

// linkTarget reads a link in a folder whose own path holds none.
func linkTarget(path string) (target string, isLink bool) {
	target, err := os.Readlink(path)
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(path), target)
	}
	return target, err == nil
}

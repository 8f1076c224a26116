package install

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/text"
)

const lockVersion = 1

type lock struct {
	Version int              `json:"version"`
	Skills  map[string]Entry `json:"skills"`
}

// Entry is what the lock file says of one skill.
type Entry struct {
	// Registry, Namespace and Ref are what was asked for, which an update asks again.
	Registry  string `json:"registry"`
	Namespace string `json:"namespace"`
	Ref       string `json:"ref"`
	// From is the included namespace that holds the skill, if one does.
	From     string `json:"from,omitempty"`
	Revision int    `json:"revision"`
	// Digest is the revision's.
	Digest string `json:"digest"`
	// Portable says that SKILL.md is the portable copy.
	Portable bool `json:"portable,omitempty"`
	// Contents is the digest of the files as installed, by which edits are found.
	Contents string `json:"contents"`
	// Agents is empty for all.
	Agents []string `json:"agents,omitempty"`
}

func (e Entry) holder() string { return cmp.Or(e.From, e.Namespace) }

func (e Entry) reachesClaude() bool {
	return len(e.Agents) == 0 || slices.Contains(e.Agents, claudeCode)
}

func readLock(path string) (*lock, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &lock{lockVersion, map[string]Entry{}}, nil
	}
	if err != nil {
		return nil, err
	}
	l := new(lock)
	if err := json.Unmarshal([]byte(text.Decode(content)), l); err != nil {
		return nil, skill.Errorf(skill.ErrInvalid, "%s is damaged, perhaps by a merge: %v", path, err)
	}
	if l.Version != lockVersion {
		return nil, skill.Errorf(skill.ErrInvalid, "%s is of version %d, and this skillctl reads version %d", path, l.Version, lockVersion)
	}
	for name, e := range l.Skills {
		// A name that parses to itself is letters, digits and hyphens, so a safe path.
		if ref, err := skill.ParseRef(e.Ref); err != nil || ref.Name != name || e.Revision < 1 || e.Digest == "" || e.Contents == "" {
			return nil, skill.Errorf(skill.ErrInvalid, "%s: the entry %.80q is not one that skillctl wrote", path, name)
		}
	}
	if l.Skills == nil {
		l.Skills = map[string]Entry{}
	}
	return l, nil
}

func (l *lock) write(path string) error {
	text, err := json.MarshalIndent(l, "", "  ")
	if err != nil {
		return err
	}
	if path, err = resolve(path); err != nil {
		return err
	}
	return replaceFile(path, append(text, '\n'))
}

// replaceFile leaves the old content or the new, whenever the machine stops.
func replaceFile(path string, content []byte) error {
	next := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".new")
	if err := os.RemoveAll(next); err != nil {
		return err
	}
	err := createFile(next, content, 0o666)
	if err == nil {
		err = os.Rename(next, path)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("write %s: %w", path, err), os.RemoveAll(next))
	}
	return nil
}

// createFile refuses a path that exists, so it follows no link, and notices two
// names that the file system takes for one.
func createFile(path string, content []byte, mode fs.FileMode) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = f.Write(content)
	return errors.Join(err, f.Sync(), f.Close())
}

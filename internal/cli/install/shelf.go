package install

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/skill"
)

// Shelf is the skills that one agent has on disk, sorted by whether they came from one registry.
// It is read for every prompt, so it goes by lock files and the names of folders, and opens no skill.
type Shelf struct {
	// Copies came from the registry, and Own did not. A name that is both is Own.
	Copies map[string]Copy
	Own    map[string]bool
	// Sets are the registry's sets that the project, and then the user, subscribes to.
	Sets []string
	// Scopes are those that have something from the registry, or a lock file that cannot be read.
	Scopes []Scope
	// Foreign are the lock files that have only other registries' skills.
	Foreign []string
}

// Copy is an installed skill.
type Copy struct {
	Entry
	// Folder is where the agent finds it.
	Folder string
	scope  Scope
}

// ReadShelf returns what an agent has when it works in dir, a path without links.
func ReadShelf(dir, home, agent, registry string) Shelf {
	shelf := Shelf{Copies: map[string]Copy{}, Own: map[string]bool{}}
	scopes := []Scope{User(home)}
	if project, err := Project(dir, home); err == nil && project.project != "" {
		scopes = slices.Insert(scopes, 0, project)
	}
	folders := skillFolders(dir, home, []string{agent})
	for _, scope := range scopes {
		entries := shelf.readLock(scope, registry)
		for folder := range folders {
			if len(entries) == 0 || !scope.installsInto(folder) {
				continue
			}
			delete(folders, folder)
			for _, name := range FolderNames(folder) {
				e, locked := entries[name]
				// A project's skill hides the user's, except in Claude Code.
				if _, found := shelf.Copies[name]; !locked || e.Registry != registry {
					shelf.Own[name] = true
				} else if !found || agent == claudeCode {
					shelf.Copies[name] = Copy{e, folder + string(filepath.Separator) + name, scope}
				}
			}
		}
	}
	for folder := range folders {
		for _, name := range FolderNames(folder) {
			shelf.Own[name] = true
		}
	}
	for name := range shelf.Own {
		delete(shelf.Copies, name)
	}
	return shelf
}

// readLock notes a scope's subscriptions, and returns its entries.
func (s *Shelf) readLock(scope Scope, registry string) map[string]Entry {
	l, err := readLock(scope.lockPath)
	if err != nil { // A sync says what is wrong with it.
		s.Scopes = append(s.Scopes, scope)
		return nil
	}
	ours := false
	for _, sub := range l.Sets {
		if sub.Registry == registry {
			s.Sets, ours = append(s.Sets, sub.Scope), true
		}
	}
	for _, e := range l.Skills {
		ours = ours || e.Registry == registry
	}
	if ours {
		s.Scopes = append(s.Scopes, scope)
	} else if len(l.Sets)+len(l.Skills) > 0 {
		s.Foreign = append(s.Foreign, scope.lockPath)
	}
	return l.Skills
}

func (s Scope) installsInto(folder string) bool {
	return folder == s.skills() || folder == s.claude || exists(folder) && (samePath(folder, s.skills()) || samePath(folder, s.claude))
}

// FolderNames returns the names that the children of a folder have as skills.
func FolderNames(folder string) (names []string) {
	for _, child := range childNames(folder) { // What we cannot read, the agent cannot either.
		if skill.PortableName(child) {
			names = append(names, child)
		} else if name, err := skill.ParseName(child); err == nil && !strings.HasPrefix(child, ".") {
			names = append(names, name)
		}
	}
	return names
}

// Holder returns the namespace that holds the skill.
func (c Copy) Holder() string { return c.holder() }

// IsRecorded reports whether the folder has the SKILL.md of the recorded revision. The user may have put a
// skill of their own in its place and, after a pull, the lock file can name another revision.
func (c Copy) IsRecorded() bool {
	s := site{receipt: filepath.Join(c.scope.receipts(), filepath.Base(c.Folder))}
	receipt, _ := os.ReadFile(s.receipt) // A clone has none.
	if slices.Contains(strings.Fields(string(receipt)), revisionMark(c.Entry)) {
		content, err := os.ReadFile(filepath.Join(c.Folder, skill.InstructionsFile))
		found := contentsOf([]skill.File{{Path: skill.InstructionsFile, Content: content}})
		if err == nil && allAmong(found.hashes, s.installedHashes()) {
			return true
		}
	}
	folder, err := filepath.EvalSymlinks(c.Folder)
	if err != nil {
		return false
	}
	found, err := look(folder, ingest.DefaultLimits().TotalBytes, []string{c.Contents})
	return err == nil && found.digest == c.Contents
}

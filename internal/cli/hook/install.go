package hook

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/skillreg/skillreg/internal/cli/install"
	"github.com/skillreg/skillreg/internal/platform/fault"
)

// maxSettings is the size of the largest settings file that is read.
const maxSettings = 16 << 20

// Change is what became of one agent's settings.
type Change struct {
	Agent string `json:"agent"`
	File  string `json:"file"`
	// Outcome is installed, removed or unchanged.
	Outcome install.Outcome `json:"outcome"`
	Notes   []string        `json:"notes,omitempty"`
}

// settings is an agent's file. Without one, info is nil.
type settings struct {
	// path is where the agent looks, and target where links lead from there.
	path, target string
	content      []byte
	info         fs.FileInfo
}

func (m Machine) readSettings(a agent, scope install.Scope) (s settings, err error) {
	s.path = a.settingsFile(m.Home, scope.Folder())
	if s.target, err = scope.Follow(s.path); err != nil {
		return s, err
	}
	if s.info, err = os.Stat(s.target); errors.Is(err, fs.ErrNotExist) {
		return s, nil
	} else if err == nil {
		s.content, err = install.ReadBounded(s.target, maxSettings)
	}
	return s, err
}

func (s settings) broken(err error) error {
	return fault.Errorf(fault.ErrInvalid, "%s is left as it is: %v; mend it or move it away, and try again", s.path, err)
}

// checkWritable refuses a read-only file, which could be replaced or removed all the same.
func (s settings) checkWritable() error {
	if s.info == nil {
		return nil
	}
	f, err := os.OpenFile(s.target, os.O_WRONLY, 0)
	if err == nil {
		err = f.Close()
	}
	if errors.Is(err, fs.ErrPermission) || s.info.Mode()&0o222 == 0 {
		return fault.Errorf(fault.ErrInvalid, "%s is read-only, and is left as it is; make it writable, and try again", s.path)
	}
	return err
}

func (s settings) write(content []byte) error {
	if err := s.checkWritable(); err != nil {
		return err
	}
	mode := fs.FileMode(0o644)
	if s.info != nil {
		mode = s.info.Mode().Perm()
	} else if err := os.MkdirAll(filepath.Dir(s.target), 0o755); err != nil {
		return err
	}
	return replaceFile(s.target, content, mode, true)
}

// Install puts the hook into an agent's settings, and records that its prompts go to target.
func (m Machine) Install(agent string, scope install.Scope, target Target) (Change, error) {
	a, project := agentNamed(agent), scope.Folder()
	change := Change{Agent: agent, File: a.settingsFile(m.Home, project), Outcome: install.Unchanged, Notes: a.trustSteps(project)}
	if a.loading != "" {
		change.Notes = append(change.Notes, a.loading)
	}
	choice := new(m.choiceAt(a, project))
	err := m.changeChoice(*choice, func(old *Choice) (*Choice, error) {
		s, err := m.readSettings(a, scope)
		if err != nil {
			return old, err
		}
		edited, empty, err := a.with(s.content, placeOf(project))
		if err != nil {
			return old, s.broken(err)
		}
		choice.Target = target
		if !ourLine().Match(s.content) {
			choice.Before = before{nearestExisting(s.target), empty}
		} else if old != nil {
			choice.Before = old.Before
		}
		if !bytes.Equal(edited, s.content) {
			if err := s.write(edited); err != nil {
				return old, err
			}
			_ = os.Remove(m.ranFile(choice)) // At worst, status does not say that the new hook has yet to run.
			change.Outcome = install.Installed
		} else if old == nil || old.Target != target {
			change.Outcome = install.Installed
		}
		for _, place := range []string{InProject, ForUser} {
			if syncs(a.listFor(s.content, sessionStart), place) {
				change.Notes = append(change.Notes, "Its settings already sync the "+place+" skills, so no second sync of them is added.")
			}
		}
		return choice, nil
	})
	return change, err
}

func nearestExisting(path string) string {
	if _, err := os.Lstat(path); err == nil || filepath.Dir(path) == path {
		return path
	}
	return nearestExisting(filepath.Dir(path))
}

// Uninstall takes the hook out of an agent's settings. Its prompts stop even if those cannot be edited.
func (m Machine) Uninstall(agent string, scope install.Scope) (Change, error) {
	a, project := agentNamed(agent), scope.Folder()
	change := Change{Agent: agent, File: a.settingsFile(m.Home, project), Outcome: install.Unchanged}
	err := m.changeChoice(m.choiceAt(a, project), func(old *Choice) (*Choice, error) {
		var was before
		if old != nil {
			was, change.Outcome = old.Before, install.Removed
			_ = os.Remove(m.ranFile(old)) // It may never have run.
		}
		s, err := m.readSettings(a, scope)
		if err != nil {
			return nil, err
		}
		edited, blank, err := a.without(s.content, was.Empty)
		if err != nil {
			return nil, s.broken(err)
		}
		if ourLine().Match(edited) {
			change.Notes = []string{"The file has an edited line of the hook's, which is left for you to remove."}
		}
		if bytes.Equal(edited, s.content) {
			return nil, nil
		}
		change.Outcome = install.Removed
		if _, notLink := os.Readlink(s.path); !blank || was.Path == s.target || was.Path == "" && notLink == nil {
			return nil, s.write(edited)
		}
		if err = s.checkWritable(); err == nil {
			err = os.Remove(s.target)
		}
		// Folders that were made for the file go with it, unless they hold something else.
		for dir := filepath.Dir(s.target); dir != was.Path && dir != project && dir != m.Home && os.Remove(dir) == nil; {
			dir = filepath.Dir(dir)
		}
		return nil, err
	})
	left, _ := m.readChoices() // changeChoice has reported a damaged file.
	for _, still := range left {
		if still.Agent == agent {
			change.Notes = append(change.Notes, "Its prompts still go to "+still.URL+", as the hook is on "+still.where()+".")
		}
	}
	return change, err
}

func (c Choice) where() string {
	if c.Project == "" {
		return "for all of your projects, in " + c.Settings
	}
	return "in " + c.Project
}

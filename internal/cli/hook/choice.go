package hook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/cli/install"
	"github.com/skillreg/skillreg/internal/platform/fault"
)

// Machine is one user's machine, and their ways to a registry.
type Machine struct {
	// Home is the user's folder. Config and Cache are folders of the hook's within theirs.
	Home, Config, Cache string
	Connect             func(Target) (pb.SkillRegistryClient, error)
	// Patience is [Patience], except in tests.
	Patience time.Duration
	// Sync brings a scope in line, and returns what it has to tell the user.
	Sync func(context.Context, Target, install.Scope) (string, error)
}

// Target is a registry, and the way to sign in to it. It never holds a token.
type Target struct {
	URL string `json:"registry"`
	// Scope is empty to follow the set that the project, or else the user, subscribes to.
	Scope     string `json:"scope,omitempty"`
	TokenFile string `json:"tokenFile,omitempty"`
	CAFile    string `json:"caFile,omitempty"`
	// TokenVariable says that SKILLREG_TOKEN was this registry's when the user chose it.
	TokenVariable bool `json:"tokenVariable,omitempty"`
}

// Choice is the user's word that one agent's prompts go to a registry.
type Choice struct {
	Agent string `json:"agent"`
	// Project is the folder under which it holds, or "" for everywhere.
	Project string `json:"project,omitempty"`
	// Settings is the file of a choice that holds everywhere. A variable can give an agent several, each with its own choice.
	Settings string `json:"settings,omitempty"`
	Target
	Before before `json:"before"`
}

// choiceAt returns a choice with only the fields that tell it from others.
func (m Machine) choiceAt(a agent, project string) Choice {
	c := Choice{Agent: a.name, Project: project}
	if project == "" {
		c.Settings, _ = filepath.Abs(a.settingsFile(m.Home, "")) // Without a working folder, it matches no choice.
	}
	return c
}

// samePlace reports whether one choice would replace the other.
func (c Choice) samePlace(other Choice) bool {
	return c.Agent == other.Agent && c.Project == other.Project &&
		(c.Settings == other.Settings || sameFile(filepath.Dir(c.Settings), filepath.Dir(other.Settings)))
}

// before is what was there ahead of the hook, and stays when it goes.
type before struct {
	// Path is the settings file or, if there was none, the nearest folder above it.
	Path string `json:"path,omitempty"`
	// Empty are the parts of the file that had nothing in them.
	Empty []string `json:"empty,omitempty"`
}

func (m Machine) choicesFile() string { return filepath.Join(m.Config, "hooks.json") }

func (m Machine) readChoices() (choices []Choice, err error) {
	content, err := os.ReadFile(m.choicesFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(content, &choices); err != nil {
		return nil, fault.Errorf(fault.ErrInvalid, "%s is damaged: %v; delete it, and run skillctl hook install again",
			m.choicesFile(), err)
	}
	return choices, nil
}

// choiceFor returns the choice that holds for an agent in dir, which is that of the nearest project, or nil.
func (m Machine) choiceFor(a agent, dir string) (*Choice, error) {
	choices, err := m.readChoices()
	var best *Choice
	for _, c := range choices {
		within, outside := filepath.Rel(c.Project, dir)
		holds := c.Agent == a.name && (outside == nil && filepath.IsLocal(within) || c.Project == "" && c.samePlace(m.choiceAt(a, "")))
		if holds && (best == nil || len(c.Project) > len(best.Project)) {
			best = &c
		}
	}
	return best, err
}

// changeChoice replaces the choice at a place, where nil is none. Runs of it take turns.
func (m Machine) changeChoice(place Choice, change func(old *Choice) (*Choice, error)) error {
	if err := os.MkdirAll(m.Config, 0o700); err != nil {
		return err
	}
	lock := flock.New(m.choicesFile() + ".lock")
	if err := lock.Lock(); err != nil {
		return fmt.Errorf("lock %s: %w", m.choicesFile(), err)
	}
	defer lock.Close()
	choices, err := m.readChoices()
	if err != nil {
		return err
	}
	var old *Choice
	if i := slices.IndexFunc(choices, place.samePlace); i >= 0 {
		old = new(choices[i])
		choices = slices.Delete(choices, i, i+1)
	}
	next, err := change(old)
	if next != nil {
		choices = append(choices, *next)
	}
	if len(choices) == 0 {
		return errors.Join(err, os.RemoveAll(m.choicesFile()))
	}
	content, _ := json.MarshalIndent(choices, "", "  ") // Strings always marshal.
	return errors.Join(err, replaceFile(m.choicesFile(), append(content, '\n'), 0o600, true))
}

// replaceFile writes a file so that a reader sees the old content or the new. With durable, so does one after a crash.
func replaceFile(path string, content []byte, mode fs.FileMode, durable bool) error {
	next, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-")
	if err != nil {
		return err
	}
	defer os.Remove(next.Name())
	if _, err = next.Write(content); err == nil && durable {
		err = next.Sync()
	}
	if err = errors.Join(err, next.Chmod(mode), next.Close()); err != nil {
		return err
	}
	return os.Rename(next.Name(), path)
}

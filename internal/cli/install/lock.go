package install

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/skill"
)

// A lock file is of version 2 only while it subscribes to a set, which a skillctl that
// reads version 1 would drop.
const plainVersion, setsVersion = 1, 2

type lock struct {
	Version int `json:"version"`
	// Sets are in order of precedence.
	Sets   []Subscription   `json:"sets,omitempty"`
	Skills map[string]Entry `json:"skills"`
	// merged says that the file has a merge's conflict, whose sides this joins.
	merged bool
	// unsaved counts the changes to Skills that the file lacks.
	unsaved int
}

// Subscription is a set that a sync follows.
type Subscription struct {
	Registry string `json:"registry"`
	Scope    string `json:"scope"`
	// Created is when the version that Scope pins was made, if it pins one.
	Created string `json:"created,omitempty"`
	// Agents is empty for all.
	Agents []string `json:"agents,omitempty"`
}

// asksAs reports whether two subscriptions ask for the same.
func (s Subscription) asksAs(other Subscription) bool {
	return s.Registry == other.Registry && s.Scope == other.Scope && slices.Equal(s.Agents, other.Agents)
}

func isSet(scope string) bool { return strings.Contains(scope, ".") }

// sameSet reports whether two scopes are of one set, whatever their versions.
func sameSet(a, b string) bool {
	a, _, _ = strings.Cut(a, "@")
	b, _, _ = strings.Cut(b, "@")
	return a == b
}

// subscribed reports whether an entry is a set's member, rather than installed by hand.
func (l *lock) subscribed(e Entry) bool {
	return slices.ContainsFunc(l.Sets, func(s Subscription) bool { return sameSet(s.Scope, e.Namespace) })
}

// Entry is what the lock file says of one skill.
type Entry struct {
	// Registry, Namespace and Ref are what was asked for, which an update asks again.
	Registry  string `json:"registry"`
	Namespace string `json:"namespace"`
	Ref       string `json:"ref"`
	// From is the namespace that holds the skill, if that is not Namespace.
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

// holder returns the namespace that holds the skill.
func (e Entry) holder() string { return cmp.Or(e.From, e.Namespace) }

// name returns the name of the entry's folder.
func (e Entry) name() string {
	name, _, _ := strings.Cut(e.Ref, "@")
	return name
}

// succeeding returns the entry as the replacement of old. If both have the same files, it keeps old's
// rendering and contents.
func (e Entry) succeeding(old Entry) Entry {
	if e.Digest == old.Digest {
		e.Portable, e.Contents = old.Portable, old.Contents
	}
	return e
}

func (e Entry) reachesClaude() bool {
	return len(e.Agents) == 0 || slices.Contains(e.Agents, claudeCode)
}

const maxLockBytes = 64 << 20

// ReadBounded reads a regular file of at most limit bytes. It is for files that may have come with
// a clone, which can bring a link to a pipe or a device, whose reading never ends.
func ReadBounded(path string, limit int64) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > limit) {
		return nil, fault.Errorf(fault.ErrInvalid, "%s is not a file of at most %d MiB", path, limit>>20)
	}
	return os.ReadFile(path)
}

func readLock(path string) (*lock, error) {
	content, err := ReadBounded(path, maxLockBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return &lock{Skills: map[string]Entry{}}, nil
	}
	if err != nil {
		return nil, err
	}
	l := new(lock)
	if ours, theirs, line := sidesOf(text.Decode(content)); line > 0 {
		if l, err = join(path, ours, theirs, line); err != nil {
			return nil, err
		}
	} else if err := json.Unmarshal([]byte(ours), l); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			path += fmt.Sprint(":", 1+strings.Count(ours[:max(0, syntax.Offset-1)], "\n"))
		}
		return nil, fault.Errorf(fault.ErrInvalid, "%s is damaged: %v; mend it, or restore it from git", path, err)
	}
	if l.Version != plainVersion && l.Version != setsVersion {
		return nil, fault.Errorf(fault.ErrInvalid, "%s has format version %d, and this skillctl reads up to version %d; upgrade skillctl",
			path, l.Version, setsVersion)
	}
	for _, sub := range l.Sets {
		if scope, err := skill.ParseScope(sub.Scope); err != nil || scope.Set == "" {
			return nil, fault.Errorf(fault.ErrInvalid, "%s: %.80q is not a set", path, sub.Scope)
		}
	}
	for name, e := range l.Skills {
		// A name that parses to itself is letters, digits and hyphens, so a safe path.
		if ref, err := skill.ParseRef(e.Ref); err != nil || ref.Name != name || e.Revision < 1 || e.Digest == "" || e.Contents == "" {
			return nil, fault.Errorf(fault.ErrInvalid, "%s: the entry %.80q is not one that skillctl wrote", path, name)
		}
	}
	if l.Skills == nil {
		l.Skills = map[string]Entry{}
	}
	return l, nil
}

func (l *lock) write(path string) error {
	if l.Version, l.merged = plainVersion, false; len(l.Sets) > 0 {
		l.Version = setsVersion
	}
	text, err := json.MarshalIndent(l, "", "  ")
	if err != nil {
		return err
	}
	if path, err = resolve(path); err != nil {
		return err
	}
	if err := replaceFile(path, append(text, '\n')); err != nil {
		return err
	}
	l.unsaved = 0
	return nil
}

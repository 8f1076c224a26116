package skill

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
)

// Ref selects a revision of a skill: "name" for the default, "name@3" by
// number, or "name@stable" by tag.
type Ref struct {
	Name   string
	Number int
	Tag    string
	// Alias is a revision ID chosen through Google's routes. No text parses to it.
	Alias string
	// Qualified is the name as "plugin:name", if it was written so. Name is then
	// "plugin-name", which is meant if no skill of that plugin has the name.
	Qualified string
}

var tagPattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9._-]*$`)

// ParseRef parses a ref, tidying its name.
func ParseRef(text string) (ref Ref, err error) {
	name, pin, pinned := strings.Cut(text, "@")
	if plugin, own, found := strings.Cut(name, ":"); found && Tidy(plugin) != "" && Tidy(own) != "" {
		ref.Qualified = Tidy(plugin) + ":" + Tidy(own)
	}
	if ref.Name, err = ParseName(name); err != nil || !pinned {
		return ref, err
	}
	if CheckTag(pin) == nil {
		ref.Tag = pin
		return ref, nil
	}
	number, err := strconv.ParseUint(pin, 10, 31)
	if err != nil || number == 0 {
		return Ref{}, fault.Errorf(fault.ErrInvalid,
			"ref %.160q: the part after @ must be a revision number from 1, or a tag that starts with a letter", text)
	}
	ref.Number = int(number)
	return ref, nil
}

// CheckTag refuses text that cannot name a tag.
func CheckTag(tag string) error {
	if len(tag) > MaxNameLength || !tagPattern.MatchString(tag) {
		return fault.Errorf(fault.ErrInvalid,
			"tag %.80q must be a letter followed by at most %d letters, digits, dots, hyphens or underscores",
			tag, MaxNameLength-1)
	}
	return nil
}

// Pinned reports whether the ref names a revision rather than the default.
func (r Ref) Pinned() bool { return r.Number != 0 || r.Tag != "" || r.Alias != "" }

func (r Ref) String() string {
	switch {
	case r.Number != 0:
		return r.Name + "@" + strconv.Itoa(r.Number)
	case r.Pinned():
		return r.Name + "@" + r.Tag + r.Alias
	}
	return r.Name
}

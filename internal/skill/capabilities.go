package skill

import (
	"path"
	"regexp"
	"slices"
)

// LicenseRule is the rule of the finding that a licence is not on a namespace's list.
const LicenseRule = "license"

// RepackedRule is the rule of the finding that an import may be a withdrawn revision over
// again, with only its carried files changed.
const RepackedRule = "repacked"

// Capabilities say on what terms a revision comes, and what it can do.
type Capabilities struct {
	// License is an SPDX expression, or empty if none is stated. LicenseFrom is
	// "frontmatter", "repository" or the path of the package's own file.
	License     string `json:"license,omitempty"`
	LicenseFrom string `json:"licenseFrom,omitempty"`
	// The three lists are sorted. Hosts are those of the URLs in its files.
	AllowedTools []string `json:"allowedTools,omitempty"`
	Scripts      []string `json:"scripts,omitempty"`
	Hosts        []string `json:"hosts,omitempty"`
	// Truncated is true if a list was too long to keep whole.
	Truncated bool `json:"truncated,omitempty"`
	// Mentions are the words of its instructions that may name other skills.
	Mentions []string `json:"mentions,omitempty"`
}

// Beyond returns what c has and old, which may be nil, lacks.
func (c *Capabilities) Beyond(old *Capabilities) *Capabilities {
	if old == nil {
		old = &Capabilities{}
	}
	added := func(now, before []string) []string {
		return slices.DeleteFunc(slices.Clone(now), func(item string) bool { return slices.Contains(before, item) })
	}
	more := &Capabilities{
		AllowedTools: added(c.AllowedTools, old.AllowedTools), Scripts: added(c.Scripts, old.Scripts),
		Hosts: added(c.Hosts, old.Hosts), Truncated: c.Truncated,
	}
	if c.License != old.License {
		more.License, more.LicenseFrom = c.License, c.LicenseFrom
		if c.License == "" {
			more.License = NoLicense
		}
	}
	return more
}

// NoLicense is SPDX's word for a package that states none.
const NoLicense = "NONE"

var licenseName = regexp.MustCompile(`^(?:(?i:(?:un)?licen[cs]e|copying)(?:[-_.][A-Z0-9][A-Z0-9.-]*)?)(?i:\.txt|\.md|\.rst)?$`)

// IsLicenseFile matches LICENSE, Licence.txt, LICENSE-MIT, COPYING.LESSER and the like, in any folder.
func IsLicenseFile(name string) bool { return licenseName.MatchString(path.Base(name)) }

// Sibling is another skill that a skill's instructions name.
type Sibling struct {
	// Mention is what they call it. Name is what it is loaded by, which a prefix or a
	// rename can have made different.
	Mention, Name string
}

package repo

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/ingest/internal/filetree"
	"github.com/skillreg/skillreg/internal/ingest/internal/problem"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/skill"
)

// Choice says which skills of a [Tree] are wanted, and under what names. Its
// zero value takes them all as they are.
type Choice struct {
	// Paths are the folders to search, from the tree's Dir.
	Paths []string `json:"paths,omitempty"`
	// Exclude are globs for skills' folders, from the repository's root. One that
	// matches a folder excludes every skill below it. ** stands for any number of
	// folders; the rest is as in [path.Match].
	Exclude []string `json:"exclude,omitempty"`
	// Prefix and a hyphen go before each name that Renames does not give.
	Prefix string `json:"prefix,omitempty"`
	// Renames maps skills to their new names. A key is a skill's folder from the
	// repository's root, its plugin:name, or its name, and they apply in that order.
	Renames map[string]string `json:"renames,omitempty"`
	// Carry are files and folders, from the repository's root, that a skill may take
	// into its package although they lie outside its plugin and the folder of skills.
	Carry []string `json:"carry,omitempty"`
}

// The limits on a [Choice].
const (
	maxPaths       = 64
	maxExcludes    = 256
	maxRenames     = 1000
	maxCarryPaths  = 256
	maxChoiceBytes = 1024
	maxPrefix      = 32
)

// Check refuses a choice that [Survey] would refuse for any tree.
func (c Choice) Check() error {
	_, err := c.compile()
	return err
}

// chooser is a checked [Choice], which remembers the parts that have matched.
type chooser struct {
	paths  []string // Clean, and deepest first.
	carry  []string // Clean.
	globs  []glob
	prefix string // With its hyphen.
	// byFolder and byName share their values, since "tea" can be either.
	byFolder, byName map[string]*rename
	renames          []*rename
}

type glob struct {
	given    string
	segments []string
	used     bool
}

type rename struct {
	given, to string
	used      bool
}

func badChoice(format string, args ...any) error {
	return fault.Errorf(fault.ErrInvalid, format, args...)
}

func (c Choice) compile() (*chooser, error) {
	if err := checkChoices("paths", c.Paths, maxPaths); err != nil {
		return nil, err
	}
	if err := checkChoices("globs to exclude", c.Exclude, maxExcludes); err != nil {
		return nil, err
	}
	if err := checkChoices("renames", slices.Collect(maps.Keys(c.Renames)), maxRenames); err != nil {
		return nil, err
	}
	carry, err := cleanCarry(c.Carry)
	if err != nil {
		return nil, err
	}
	ch := &chooser{carry: carry, byFolder: map[string]*rename{}, byName: map[string]*rename{}}
	if prefix := strings.TrimSuffix(c.Prefix, "-"); c.Prefix != "" {
		if !skill.PortableName(prefix) || len(prefix) > maxPrefix {
			return nil, badChoice("the prefix %.80q must be 1 to %d lower-case letters, digits and single inner hyphens",
				c.Prefix, maxPrefix)
		}
		ch.prefix = prefix + "-"
	}
	for _, given := range c.Paths {
		name := path.Clean(filetree.Slashed(given))
		if filetree.Absolute(name) || filetree.LiesIn(name, "..") {
			return nil, errNoFolder(given)
		}
		ch.paths = append(ch.paths, name)
	}
	if ch.paths == nil {
		ch.paths = []string{"."}
	}
	slices.SortFunc(ch.paths, func(a, b string) int { return cmp.Or(depth(b)-depth(a), strings.Compare(a, b)) })
	ch.paths = slices.Compact(ch.paths)
	for _, given := range c.Exclude {
		pattern := fromRoot(given)
		if _, err := path.Match(pattern, ""); err != nil || given == "" {
			return nil, badChoice("%.80q is not a glob; write one such as drafts, skills/old-* or **/tests", given)
		}
		ch.globs = append(ch.globs, glob{given: given, segments: strings.Split(pattern, "/")})
	}
	for _, given := range slices.Sorted(maps.Keys(c.Renames)) {
		if err := ch.addRename(given, c.Renames[given]); err != nil {
			return nil, err
		}
	}
	return ch, nil
}

func checkChoices(what string, values []string, most int) error {
	if len(values) > most {
		return badChoice("there are %d %s; the limit is %d", len(values), what, most)
	}
	for _, value := range values {
		if len(value) > maxChoiceBytes || !utf8.ValidString(value) || strings.Contains(value, "\x00") {
			return badChoice("%.80q, one of the %s, must be text of at most %d bytes", value, what, maxChoiceBytes)
		}
	}
	return nil
}

func errNoFolder(name string) *fault.Error {
	return problem.Refuse("there is no folder %s to take skills from", problem.Shown(name))
}

func depth(name string) int {
	if name == "." {
		return 0
	}
	return 1 + strings.Count(name, "/")
}

// fromRoot cleans a path or a glob that starts at the repository's root.
func fromRoot(given string) string { return path.Clean(strings.TrimLeft(filetree.Slashed(given), "/")) }

func (ch *chooser) addRename(given, to string) (err error) {
	r := &rename{given: given}
	if r.to, err = ingest.ParseName(to); err != nil {
		return badChoice("cannot rename %.80q: %v", given, err)
	}
	if given == "" {
		return badChoice("the rename to %q does not say which skill it is for", r.to)
	}
	ch.renames = append(ch.renames, r)
	other := ch.byFolder[fromRoot(given)]
	ch.byFolder[fromRoot(given)] = r
	if !strings.Contains(filetree.Slashed(given), "/") {
		parts := strings.Split(given, ":")
		for i, part := range parts {
			parts[i] = skill.Tidy(ingest.SpellSymbols(part))
		}
		key := strings.Join(parts, ":")
		other, ch.byName[key] = cmp.Or(other, ch.byName[key]), r
	}
	if other != nil && other.to != r.to {
		return badChoice("%.80q and %.80q are one skill, renamed to both %q and %q", other.given, given, other.to, r.to)
	}
	return nil
}

// renamed returns the name that was asked for a skill, or "".
func (ch *chooser) renamed(dir *filetree.Node, plugins []string, name string) string {
	r := ch.byFolder[dir.Path()]
	if name != "" {
		for _, plugin := range plugins {
			r = cmp.Or(r, ch.byName[plugin+":"+name])
		}
		r = cmp.Or(r, ch.byName[name])
	}
	if r == nil {
		return ""
	}
	r.used = true
	return r.to
}

// excluding returns the first glob that excludes a folder, or "".
func (ch *chooser) excluding(dir *filetree.Node) (first string) {
	if ch.globs == nil {
		return ""
	}
	segments := strings.Split(dir.Path(), "/")
	for i := range ch.globs {
		if g := &ch.globs[i]; g.matchesStart(segments) {
			g.used, first = true, cmp.Or(first, g.given)
		}
	}
	return first
}

// matchesStart reports whether the glob matches a path or a folder above it.
func (g *glob) matchesStart(segments []string) bool {
	// reached[i] is set if the glob so far matches the first i segments.
	reached := make([]bool, len(segments)+1)
	reached[0] = true
	for _, pattern := range g.segments {
		if pattern == "**" {
			for i := range segments {
				reached[i+1] = reached[i+1] || reached[i]
			}
			continue
		}
		for i, segment := range slices.Backward(segments) {
			if reached[i+1] = reached[i]; reached[i] {
				reached[i+1], _ = path.Match(pattern, segment) // The pattern has been checked.
			}
		}
		reached[0] = false
	}
	return slices.Contains(reached, true)
}

// unused describes the parts of the choice that matched nothing, which are
// usually mistyped. They are no error, since a source may have lost the skill.
func (ch *chooser) unused() (notes []string) {
	for _, g := range ch.globs {
		if !g.used {
			notes = append(notes, "the glob "+problem.Shown(g.given)+" excludes nothing; globs start at the repository's root")
		}
	}
	for _, r := range ch.renames {
		if !r.used {
			notes = append(notes, "the rename of "+problem.Shown(r.given)+
				" matches no skill's name, plugin:name, or folder from the repository's root")
		}
	}
	return notes
}

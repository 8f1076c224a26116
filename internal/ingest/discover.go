package ingest

import (
	"cmp"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/skill"
)

// Candidate is a skill found in a repository. It is to be published unless it
// has an Err or is a DuplicateOf another.
type Candidate struct {
	// Path is the skill's folder, relative to the root and slash-separated. A
	// skill at the root has the path ".".
	Path string
	// Name and Digest are set whenever the package could be read.
	Name   string
	Digest string
	// Package is set by [Discover] on candidates that are to be published.
	Package *skill.Package
	// Err says why the skill is refused.
	Err error
	// DuplicateOf is the path of an identical copy that stands for this one.
	DuplicateOf string

	exactName bool
	load      func() (*skill.Package, error)
}

// Load returns the candidate's package, reading it again if it was not kept.
// It is safe for concurrent use.
func (c Candidate) Load() (*skill.Package, error) {
	if c.Package != nil || c.Err != nil {
		return c.Package, c.Err
	}
	return c.load()
}

// Discover finds and reads every skill under root, in order of path. One
// skill's refusal does not stop the rest.
func Discover(root string, limits Limits) ([]Candidate, error) {
	return discover(root, ".", limits, true)
}

// Survey is [Discover] for the skills under one folder of a repository, whose
// links may lead anywhere within root. It keeps no package, so a repository of
// any size fits in memory; call [Candidate.Load] for each.
func Survey(root, under string, limits Limits) ([]Candidate, error) {
	return discover(root, under, limits, false)
}

func discover(root, under string, limits Limits, keep bool) ([]Candidate, error) {
	d, err := openDisk(root, limits.orDefaults(), math.MaxInt)
	if err != nil {
		return nil, err
	}
	start, err := d.resolve(&node{kind: symlink, parent: d.root, target: under})
	if err != nil || start.kind != folder {
		return nil, refuse("the source has no folder %s", shown(under))
	}
	found := d.search(start, nil)
	for i := range found {
		c := &found[i]
		if c.Err != nil {
			continue
		}
		pkg, err := c.load()
		if c.Err = err; err != nil {
			continue
		}
		c.Name, c.Digest = pkg.Name, skill.Digest(pkg.Files)
		c.exactName = !slices.ContainsFunc(pkg.Warnings, func(w skill.Warning) bool {
			return w.Code == codeNameTidied || w.Code == codeNameFromFolder
		})
		if keep {
			c.Package = pkg
		}
	}
	slices.SortFunc(found, func(a, b Candidate) int { return strings.Compare(a.Path, b.Path) })
	settleNames(found)
	return found, nil
}

func (d *disk) search(dir *node, found []Candidate) []Candidate {
	if dir.fault != nil {
		return append(found, Candidate{Path: dir.path(), Err: dir.fault})
	}
	instructions := dir.instructions()
	if instructions != nil && !d.isAlias(instructions) {
		found = append(found, Candidate{Path: dir.path(), load: func() (*skill.Package, error) {
			d.mu.Lock()
			defer d.mu.Unlock()
			c := &collector{tree: d.tree, boundary: d.root, skipAliases: true}
			return c.pack(dir, Options{Limits: d.limits, Folder: d.name})
		}})
	}
	for _, child := range dir.children {
		switch {
		case instructions != nil && isResource(child.name):
		case child.kind == folder:
			found = d.search(child, found)
		case child.kind == symlink && d.leadsOutToSkill(child):
			err := refuse("the link to %s leaves the folder being imported; import its target instead", shown(child.target))
			found = append(found, Candidate{Path: child.path(), Err: err})
		}
	}
	return found
}

// isAlias reports whether a SKILL.md is only a link to another folder's.
func (d *disk) isAlias(instructions *node) bool {
	target, err := d.resolve(instructions)
	return err == nil && target.parent != instructions.parent && isInstructionsName(target.name)
}

// leadsOutToSkill spots the one kind of unfollowed link that would otherwise
// lose a skill without a word.
func (d *disk) leadsOutToSkill(link *node) bool {
	if _, err := d.resolve(link); err == nil {
		return false
	}
	_, err := os.Stat(filepath.Join(d.dir, link.diskPath, skill.InstructionsFile))
	return err == nil
}

// settleNames leaves at most one candidate to publish under each name.
func settleNames(found []Candidate) {
	claims := map[string][]*Candidate{}
	for i := range found {
		if c := &found[i]; c.Err == nil {
			claims[c.Name] = append(claims[c.Name], c)
		}
	}
	for name, claimants := range claims {
		rivals := markDuplicates(claimants)
		if len(rivals) == 1 {
			continue
		}
		var paths []string
		exact := 0
		for _, c := range rivals {
			paths = append(paths, c.Path)
			if c.exactName {
				exact++
			}
		}
		for _, c := range rivals {
			if !c.exactName || exact > 1 {
				c.Package = nil
				c.Err = refuse("different skills claim the name %q: %s", name, listed(paths)).Because("NAME_CLASH")
			}
		}
	}
}

// markDuplicates returns one of each set of identical copies: the one that
// looks most like the original.
func markDuplicates(copies []*Candidate) (originals []*Candidate) {
	remoteness := func(c *Candidate) int {
		const hiddenCost, misnamedCost = 1 << 16, 1 << 8
		cost := strings.Count(c.Path, "/") + hiddenCost*strings.Count("/"+c.Path, "/.")
		if path.Base(c.Path) != c.Name {
			cost += misnamedCost
		}
		return cost
	}
	slices.SortStableFunc(copies, func(a, b *Candidate) int { return cmp.Compare(remoteness(a), remoteness(b)) })
	first := map[string]*Candidate{}
	for _, c := range copies {
		if original := first[c.Digest]; original != nil {
			c.Package, c.DuplicateOf = nil, original.Path
		} else {
			first[c.Digest], originals = c, append(originals, c)
		}
	}
	return originals
}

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
	// Err says why the skill is refused.
	Err error
	// DuplicateOf is the path of an identical copy that stands for this one.
	DuplicateOf string

	exactName bool
	load      func() (*skill.Package, error)
}

// Load reads the candidate's package again, or returns its Err. It is
// safe for concurrent use.
func (c Candidate) Load() (*skill.Package, error) {
	if c.Err != nil {
		return nil, c.Err
	}
	return c.load()
}

// Survey finds the skills under one folder of a repository, in order of path.
// Their links may lead anywhere within root. One skill's refusal does not stop
// the rest. It keeps no package, so a repository of any size fits in memory;
// call [Candidate.Load] for each. The paths in leaveOut, which are relative to
// root, are taken to be absent.
func Survey(root, under string, limits Limits, leaveOut ...string) ([]Candidate, error) {
	d, err := openDisk(root, limits.orDefaults(), math.MaxInt, leaveOut)
	if err != nil {
		return nil, err
	}
	start, err := d.resolve(&node{kind: symlink, parent: d.root, target: under})
	if err != nil || start.kind != folder {
		return nil, refuse("the source has no folder %s", shown(under))
	}
	s := &search{disk: d, start: start, seen: map[*node]bool{}}
	s.visit(start, false)
	found := s.found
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
	}
	slices.SortFunc(found, func(a, b Candidate) int { return strings.Compare(a.Path, b.Path) })
	settleNames(found)
	return found, nil
}

// search finds the skills in one folder, and those that its links stand for.
type search struct {
	*disk
	start *node
	seen  map[*node]bool
	found []Candidate
}

func (s *search) visit(dir *node, inSkill bool) {
	if s.seen[dir] {
		return
	}
	if s.seen[dir] = true; dir.fault != nil {
		s.found = append(s.found, Candidate{Path: dir.path(), Err: dir.fault})
		return
	}
	instructions := dir.instructions()
	if instructions != nil && !s.isAlias(instructions) {
		s.found = append(s.found, Candidate{Path: dir.path(), load: func() (*skill.Package, error) {
			s.mu.Lock()
			defer s.mu.Unlock()
			c := &collector{tree: s.tree, boundary: s.root, skipAliases: true}
			return c.pack(dir, Options{Limits: s.limits, Folder: s.name})
		}})
	}
	inSkill = inSkill || instructions != nil
	for _, child := range dir.children {
		switch {
		case instructions != nil && isResource(child.name):
		case child.kind == folder:
			s.visit(child, inSkill)
		case child.kind == symlink && s.leadsOutToSkill(child):
			err := refuse("the link to %s leaves the folder being imported; import its target instead", shown(child.target))
			s.found = append(s.found, Candidate{Path: child.path(), Err: err})
		case child.kind == symlink:
			s.visitTarget(child, inSkill)
		}
	}
}

// visitTarget follows a link to skills that the search would not come to by
// itself. Within a skill, a link to any other folder is only more of its files.
func (s *search) visitTarget(link *node, inSkill bool) {
	target, err := s.resolve(link)
	if err != nil {
		return
	}
	if isInstructionsName(link.name) && s.isAlias(link) {
		target = target.parent
	}
	if target.kind != folder || target.within(s.start) {
		return
	}
	if target.instructions() != nil || !inSkill && !s.start.within(target) {
		s.visit(target, false)
	}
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
			c.DuplicateOf = original.Path
		} else {
			first[c.Digest], originals = c, append(originals, c)
		}
	}
	return originals
}

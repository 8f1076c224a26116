// Package repo reads skills from a folder or a repository on disk.
//
// Start at [Survey], which finds every skill, applies the operator's [Choice] and settles
// clashes between names. [FromTree] reads a folder that holds one skill. Both make a package
// in pack.go, which also carries in the files that a skill names outside its own folder.
package repo

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/ingest/internal/filetree"
	"github.com/skillreg/skillreg/internal/ingest/internal/problem"
	"github.com/skillreg/skillreg/internal/skill"
)

// maxTreeEntries bounds the files and folders that one survey lists.
const maxTreeEntries = 1_000_000

// Inventory is what a survey found. Its paths are slash-separated, from the
// tree's Dir.
type Inventory struct {
	// Skills are in order of path.
	Skills []*Candidate
	// Paths are the chosen paths, cleaned, that hold a skill. EmptyPaths are the others. Those
	// are more likely mistakes than emptied on purpose, and should not be pruned.
	Paths, EmptyPaths []string
	// LeftOut are the files and folders that no package got, and why.
	LeftOut []Omission
	// Outside are the files that skills mention or link to outside their own folders.
	Outside []OutsideFile
	// Unseen are the submodules that are not checked out and may hold skills.
	// While there is one, a skill that was not found cannot be taken to be gone.
	Unseen []string
	// Borrowed are the files outside Dir that were read.
	Borrowed []string
	// Warnings are about the source or the choice, not about one skill.
	Warnings []string
}

// Names returns, in order, every name that a skill found here has or may have had: with
// and without its prefixes and its rename, and whether or not it is excluded. A
// prune that keeps these deprecates only what the source has really lost.
func (inv *Inventory) Names() (names []string) {
	for _, c := range inv.Skills {
		names = append(append(names, c.Name), c.otherNames...)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// Candidate is a skill found in a repository. It is to be published unless it
// has an Err, is a DuplicateOf another, or is ExcludedBy a glob.
type Candidate struct {
	// Path is the skill's folder, from the tree's Dir, which itself is ".".
	Path string
	// Under is the deepest of the chosen paths that leads to the skill.
	Under string
	// Name is the name to publish under. OwnName is the name before any prefix or
	// rename, and is empty if the skill has no valid one.
	Name, OwnName string
	// Plugin is the tidied name of the Claude Code plugin that has the skill, if any.
	Plugin string
	// Digest is set whenever the package could be read.
	Digest string
	// Err says why the skill is refused.
	Err error
	// DuplicateOf is the path of an identical copy that stands for this one.
	DuplicateOf string
	// ExcludedBy is the glob that excludes the skill.
	ExcludedBy string

	survey     *survey
	dir        *filetree.Node
	reach      *reach
	original   *Candidate // The candidate that this is a duplicate of.
	otherNames []string
	ownDigest  string // The digest of the files before any were carried in.
	carried    int
	// exactName is set if Name is as its author wrote it, and renamed if the
	// choice gave it.
	exactName, renamed bool
}

// Load reads the candidate's package again, under its Name, or says why it is
// refused or excluded. It is safe for concurrent use.
func (c *Candidate) Load() (*skill.Package, error) {
	switch {
	case c.Err != nil:
		return nil, c.Err
	case c.ExcludedBy != "":
		return nil, problem.Refuse("the glob %s excludes it", problem.Shown(c.ExcludedBy))
	}
	c.survey.mu.Lock()
	defer c.survey.mu.Unlock()
	name := ""
	if c.Name != c.OwnName {
		name = c.Name
	}
	p, err := c.survey.read(c, name)
	return p.pkg, err
}

// The limits on what [Candidate.Licences] returns.
const (
	maxLicences     = 4
	maxLicenceBytes = 256 << 10
)

// Licences returns the licence files of the nearest folder above the skill's that
// has any, with paths from the repository's root. It passes over those that
// cannot be read or are too large. It is safe for concurrent use.
func (c *Candidate) Licences() (files []skill.File) {
	s := c.survey
	s.mu.Lock()
	defer s.mu.Unlock()
	for dir := c.dir.Parent; dir != nil && files == nil; dir = dir.Parent {
		var known bool
		if files, known = s.licences[dir]; known {
			continue
		}
		for _, n := range dir.Entries() {
			if len(files) < maxLicences && skill.IsLicenseFile(n.Name) {
				if content, err := s.smallFile(n, maxLicenceBytes); err == nil {
					files = append(files, skill.File{Path: n.Path(), Content: content})
				}
			}
		}
		s.licences[dir] = files
	}
	return files
}

// survey is one run of [Survey].
type survey struct {
	*disk
	choice   *chooser
	licences map[*filetree.Node][]skill.File
}

// Survey finds the chosen skills of a tree, and decides what becomes of each. It
// holds every rule by which a repository becomes packages. One skill's refusal
// does not stop the rest. It keeps no package, so a repository of any size fits
// in memory; call [Candidate.Load] for each, while the tree is still on disk.
func Survey(ctx context.Context, t Tree, choice Choice, limits ingest.Limits) (*Inventory, error) {
	ch, err := choice.compile()
	if err != nil {
		return nil, err
	}
	d, err := openDisk(t, limits.OrDefaults(), maxTreeEntries)
	if err != nil {
		return nil, err
	}
	s := &survey{disk: d, choice: ch, licences: map[*filetree.Node][]skill.File{}}
	inv, err := s.find(ctx)
	if err != nil {
		return nil, err
	}
	copied, wantedBy := map[*filetree.Node]*Candidate{}, map[wanted][]*Candidate{}
	for _, c := range inv.Skills {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		p := s.examine(c)
		inv.LeftOut = append(inv.LeftOut, p.leftOut...)
		for _, w := range p.outside {
			wantedBy[w] = append(wantedBy[w], c)
		}
		for _, inner := range p.copies {
			copied[inner] = cmp.Or(copied[inner], c)
		}
	}
	if d.Nodes > d.MaxNodes {
		return nil, problem.OverLimit("the source holds more than the limit of %d files and folders; choose paths within it", d.MaxNodes)
	}
	for _, c := range inv.Skills {
		if outer := copied[c.dir]; outer != nil && outer.Err == nil && c.Err == nil && c.ExcludedBy == "" && c.Name == outer.Name {
			c.original = outer
		}
	}
	settleNames(inv.Skills, ch.prefix)

	inv.LeftOut, inv.Outside = inOrder(inv.LeftOut), outsideFiles(wantedBy)
	for n := range d.borrowed {
		inv.Borrowed = append(inv.Borrowed, d.pathOf(n))
	}
	slices.Sort(inv.Borrowed)
	inv.Warnings = slices.Concat(inv.Warnings, d.plugins.notes, ch.unused(), d.unusedCarry(ch.carry))
	return inv, nil
}

// find lists the skills under the chosen paths, without reading them.
func (s *survey) find(ctx context.Context) (*Inventory, error) {
	inv := &Inventory{}
	search := &search{disk: s.disk, ctx: ctx, named: s.choice.carry, seen: map[*filetree.Node]bool{}}
	for _, under := range s.choice.paths {
		start, err := s.LookUp(s.base, under)
		if gone, ok := errors.AsType[filetree.OmittedError](err); ok {
			return nil, problem.Refuse("the folder %s is left out: %s", problem.Shown(s.pathOf(gone.Node)), gone.Reason)
		} else if err != nil || start.Kind != filetree.Folder {
			if s.base.Fault != nil {
				return nil, s.base.Fault
			}
			return nil, errNoFolder(under)
		}
		search.chosen = append(search.chosen, chosenFolder{start, under == "." && s.base == s.Root})
	}
	for i, under := range s.choice.paths {
		before, start := len(search.found), search.chosen[i].Node
		search.start = search.chosen[i]
		search.visit(start, false)
		for _, c := range search.found[before:] {
			c.survey, c.Path, c.Under = s, s.pathOf(c.dir), under
		}
		if len(search.found) > before || slices.ContainsFunc(search.found, func(c *Candidate) bool { return c.dir.Within(start) }) {
			inv.Paths = append(inv.Paths, under)
			continue
		}
		inv.EmptyPaths = append(inv.EmptyPaths, under)
		if len(s.choice.paths) > 1 {
			inv.Warnings = append(inv.Warnings, "the folder "+problem.Shown(under)+" holds no SKILL.md")
		}
	}
	inv.Skills = search.found
	slices.SortFunc(inv.Skills, func(a, b *Candidate) int { return strings.Compare(a.Path, b.Path) })
	slices.Sort(inv.Paths)
	inv.LeftOut = append(s.omissions(search.leftOut), search.strays...)
	for _, n := range search.leftOut {
		if n.Reason == filetree.ReasonSubmodule && s.choice.excluding(n) == "" {
			inv.Unseen = append(inv.Unseen, s.pathOf(n))
		}
	}
	slices.Sort(inv.Unseen)
	inv.Unseen = slices.Compact(inv.Unseen)
	return inv, ctx.Err()
}

// examine reads a skill, and gives it the name that it would have if no other skill claimed that name.
func (s *survey) examine(c *Candidate) (p packed) {
	c.Plugin = s.pluginOf(c.dir).name
	if c.ExcludedBy = s.choice.excluding(c.dir); c.ExcludedBy != "" {
		c.OwnName, c.Err = s.nameOnly(c.dir), nil
	} else if c.Err == nil {
		if p, c.Err = s.read(c, ""); c.Err == nil {
			c.OwnName = p.pkg.Name
			c.otherNames = append(c.otherNames, skill.Tidy(p.pkg.DisplayName))
		}
	}
	c.Name = s.choice.renamed(c.dir, c.Plugin, c.OwnName)
	if c.renamed = c.Name != ""; c.renamed && c.Err != nil && c.dir.Fault == nil && c.dir.Kind == filetree.Folder {
		p, c.Err = s.read(c, c.Name) // Its own name may have been its only fault.
	}
	if c.OwnName != "" {
		c.Name = cmp.Or(c.Name, s.choice.prefix+c.OwnName)
		c.otherNames = append(c.otherNames, c.OwnName, s.choice.prefix+c.OwnName)
		if c.Plugin != "" {
			c.otherNames = append(c.otherNames, c.pluginName(""), c.pluginName(s.choice.prefix))
		}
	}
	if p.pkg == nil {
		return p
	}
	c.Digest, c.carried = skill.Digest(p.pkg.Files), len(p.pkg.Files)-len(p.own)
	if c.ownDigest = c.Digest; c.carried > 0 {
		c.ownDigest = skill.Digest(p.own)
	}
	c.exactName = c.renamed || ingest.NameIsAsWritten(p.pkg)
	return p
}

// read reads a candidate's skill, under a name if one is given.
func (s *survey) read(candidate *Candidate, name string) (packed, error) {
	c := &packer{reach: candidate.reach, Collector: filetree.Collector{
		Tree: s.Tree, Boundary: s.Root, SkipAliases: true,
		Excluded: func(n *filetree.Node) bool { return s.choice.excluding(n) != "" },
	}}
	return s.pack(c, candidate.dir, ingest.Options{Limits: s.Limits, Name: name})
}

// nameOnly returns a skill's own name from its SKILL.md alone, or else its folder's.
func (s *survey) nameOnly(dir *filetree.Node) string {
	opts := ingest.Options{Limits: s.Limits, Folder: s.folderName(dir)}
	if instructions := dir.Instructions(); instructions != nil {
		if content, err := s.smallFile(instructions, s.Limits.SkillMDBytes); err == nil {
			if pkg, err := ingest.FromCollected([]skill.File{{Path: skill.InstructionsFile, Content: content}}, opts, nil); err == nil {
				return pkg.Name
			}
		}
	}
	name, _ := ingest.ParseName(opts.Folder) // A folder that gives no name leaves it empty.
	return name
}

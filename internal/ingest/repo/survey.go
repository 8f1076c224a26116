// Package repo reads skills from a folder or a repository on disk.
//
// Start at [Survey], which finds every skill, applies the operator's [Choice], passes over what
// its authors did not mean to give out, and settles clashes between names. [FromTree] reads a folder
// that holds one skill. Both make a package in pack.go, which also carries in the files that a skill
// names outside its own folder.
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

// survey is one run of [Survey].
type survey struct {
	*disk
	choice   *chooser
	chosen   []chosenFolder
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
		inv.Warnings = append(inv.Warnings, c.join(s.pluginsOf(c.dir)...)...)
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
		return nil, problem.OverLimit(
			"there are more than the limit of %d files and folders; name the folders to search (--path)", d.MaxNodes)
	}
	for _, c := range inv.Skills {
		if outer := copied[c.dir]; outer != nil && outer.Err == nil && c.Err == nil && !c.Excluded() && c.Name == outer.Name {
			c.original = outer
		}
	}
	s.passOverUnmeant(inv.Skills)
	inv.Warnings = append(inv.Warnings, settleNames(inv.Skills, ch.prefix)...)

	inv.LeftOut, inv.Outside = inOrder(inv.LeftOut), outsideFiles(wantedBy)
	for n := range d.borrowed {
		inv.Borrowed = append(inv.Borrowed, d.pathOf(n))
	}
	slices.Sort(inv.Borrowed)
	inv.Warnings = slices.Concat(inv.Warnings, d.plugins.warnings(s.wantsAllOf), ch.unused(), d.unusedCarry(ch.carry))
	return inv, nil
}

// wantsAllOf reports whether the operator chose the whole of a folder, which is no test's data.
func (s *survey) wantsAllOf(dir *filetree.Node) bool {
	return s.choice.excluding(dir) == "" &&
		slices.ContainsFunc(s.chosen, func(c chosenFolder) bool { return dir.Within(c.Node) && s.testFolderOf(dir, c.Node) == nil })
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
	s.chosen = search.chosen
	for i, under := range s.choice.paths {
		before, start := len(search.found), search.chosen[i].Node
		search.start = search.chosen[i]
		s.readManifests(start) // A marketplace may keep all of its plugins elsewhere.
		search.visit(start, false)
		for _, c := range search.found[before:] {
			c.survey, c.Path, c.Under, c.chosen = s, s.pathOf(c.dir), under, start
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
	c.plugin = s.pluginOf(c.dir).name
	if c.ExcludedBy = s.choice.excluding(c.dir); c.ExcludedBy == "" {
		c.PassedOver = s.whyFixture(c)
	}
	if !c.Excluded() && c.Err == nil {
		if p, c.Err = s.read(c, ""); c.Err == nil {
			c.OwnName = p.pkg.Name
			c.otherNames = append(c.otherNames, skill.Tidy(p.pkg.DisplayName))
			c.PassedOver = whyInternal(c, p.pkg)
		} else {
			c.PassedOver = whyInternal(c, s.instructionsOnly(c.dir))
		}
	}
	if c.Excluded() {
		p, c.OwnName, c.Err = packed{}, s.nameOnly(c.dir), nil
	}
	plugins := append([]string{c.plugin}, c.Plugins.Names()...)
	c.Name = s.choice.renamed(c.dir, plugins, c.OwnName)
	if c.Err != nil {
		name := s.nameOnly(c.dir)
		c.likelyName = cmp.Or(s.choice.renamed(c.dir, plugins, name), s.choice.prefix+name)
	}
	if c.renamed = c.Name != ""; c.renamed && c.Err != nil && c.dir.Fault == nil && c.dir.Kind == filetree.Folder {
		p, c.Err = s.read(c, c.Name) // Its own name may have been its only fault.
	}
	if c.OwnName != "" {
		c.Name = cmp.Or(c.Name, s.choice.prefix+c.OwnName)
		c.otherNames = append(c.otherNames, c.OwnName, s.choice.prefix+c.OwnName)
		if c.plugin != "" {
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

// instructionsOnly reads a skill's SKILL.md alone as a package, or returns nil.
func (s *survey) instructionsOnly(dir *filetree.Node) *skill.Package {
	instructions := dir.Instructions()
	if instructions == nil {
		return nil
	}
	content, err := s.smallFile(instructions, s.Limits.SkillMDBytes)
	if err != nil {
		return nil
	}
	opts := ingest.Options{Limits: s.Limits, Folder: s.folderName(dir)}
	files := []skill.File{{Path: skill.InstructionsFile, Content: content}}
	pkg, _ := ingest.FromCollected(files, opts, nil) // Reading the whole skill gives the cause.
	return pkg
}

// nameOnly returns a skill's own name from its SKILL.md alone, or else its folder's.
func (s *survey) nameOnly(dir *filetree.Node) string {
	if pkg := s.instructionsOnly(dir); pkg != nil {
		return pkg.Name
	}
	name, _ := ingest.ParseName(s.folderName(dir)) // A folder that gives no name leaves it empty.
	return name
}

package repo

import (
	"bytes"
	"path"
	"slices"

	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/ingest/internal/filetree"
	"github.com/skillreg/skillreg/internal/ingest/internal/problem"
	"github.com/skillreg/skillreg/internal/scan"
	"github.com/skillreg/skillreg/internal/skill"
)

// FromTree reads the one skill in a folder on disk, at its top or below it. It
// also says what it left out, even with an error, which that may explain.
// carry is as in [Choice].
func FromTree(t Tree, carry []string, opts ingest.Options) (*skill.Package, []Omission, error) {
	opts.Limits = opts.Limits.OrDefaults()
	named, err := cleanCarry(carry)
	if err != nil {
		return nil, nil, err
	}
	d, err := openDisk(t, opts.Limits, opts.Limits.Entries)
	if err != nil {
		return nil, nil, err
	}
	c := &packer{Collector: filetree.Collector{Tree: d.Tree}}
	dir, err := c.FindOnly(d.base)
	if err != nil {
		return nil, d.omissions(c.LeftOut), err
	}
	if c.Boundary = dir; d.base != d.Root {
		c.Boundary = d.Root
	}
	c.reach = d.reachOf(dir, chosenFolder{d.base, d.base == d.Root}, named)
	for _, note := range d.unusedCarry(named) {
		c.Notes.Add(scan.CodeMissingFile, "", 0, "%s", note)
	}
	p, err := d.pack(c, dir, opts)
	return p.pkg, inOrder(p.leftOut), err
}

// packed is a skill that has been read from a folder.
type packed struct {
	pkg     *skill.Package
	leftOut []Omission
	// own are the files before any were carried in.
	own []skill.File
	// copies are the nested folders that only repeated the skill.
	copies []*filetree.Node
	// outside holds what it mentions or links to outside its own folder.
	outside []wanted
}

// packer collects a skill from a repository, where links may lead to files outside the skill's folder.
type packer struct {
	filetree.Collector
	reach *reach
	// outside holds what the skill mentions or links to outside its own folder.
	outside []wanted
}

// checkLink reports whether a link of the skill in dir stays within the skill's reach. If it does
// not, the skill is published without it, since a refusal would leave in service a revision that
// has the file.
func (c *packer) checkLink(dir *filetree.Node, name string, link, target *filetree.Node) (bool, error) {
	if c.reach.holds(target) {
		if !target.Within(dir) {
			c.outside = append(c.outside, wanted{target: target})
		}
		return true, nil
	}
	reason := reasonBeyondReach(target)
	if filetree.IsInstructionsName(name) {
		return false, problem.Refuse("the link to %s is not followed: %s", problem.Shown(link.Target), reason).At(name, 0)
	}
	c.Notes.Add(scan.CodeMissingFile, problem.Shown(name), 0, "is a link to %s, which agents will not find: %s",
		problem.Shown(link.Target), reason)
	c.outside = append(c.outside, wanted{target, reason})
	return false, nil
}

// pack reads the skill in dir, with the files that it carries in from elsewhere.
func (d *disk) pack(c *packer, dir *filetree.Node, opts ingest.Options) (p packed, err error) {
	c.MayFollow = func(name string, link, target *filetree.Node) (bool, error) {
		return c.checkLink(dir, name, link, target)
	}
	p.own, err = c.Collect(dir)
	if p.leftOut = d.omissions(c.LeftOut); err != nil {
		return p, err
	}
	sources := c.Origins()
	p.own, p.copies = withoutOwnCopies(p.own, sources)
	for _, inner := range p.copies {
		p.leftOut = append(p.leftOut, Omission{Path: d.pathOf(inner), Reason: "it is a copy of the skill that holds it"})
	}
	files := d.carry(c, dir, p.own, sources)
	p.outside, opts.Folder = c.outside, d.folderName(dir)
	p.pkg, err = ingest.FromCollected(files, opts, c.Notes)
	return p, err
}

// withoutOwnCopies drops each nested folder that has the skill's own SKILL.md,
// and nothing that the skill lacks. Unpacking an archive in place leaves one.
func withoutOwnCopies(files []skill.File, sources map[string]*filetree.Node) (kept []skill.File, copies []*filetree.Node) {
	contents := make(map[string][]byte, len(files))
	for _, f := range files {
		contents[f.Path] = f.Content
	}
	repeats := map[string]*filetree.Node{}
	for _, f := range files {
		dir, source := path.Dir(f.Path), sources[f.Path]
		// A link to the skill's own SKILL.md is no second skill, and stays a file.
		if dir != "." && !filetree.IsResource(dir) && filetree.IsInstructionsName(path.Base(f.Path)) &&
			source != sources[skill.InstructionsFile] && bytes.Equal(f.Content, contents[skill.InstructionsFile]) {
			repeats[dir] = source.Parent
		}
	}
	if len(repeats) == 0 {
		return files, nil
	}
	holder := func(f skill.File) string {
		dir := path.Dir(f.Path)
		for dir != "." && repeats[dir] == nil {
			dir = path.Dir(dir)
		}
		return dir
	}
	differs := map[string]bool{".": true}
	for _, f := range files {
		dir := holder(f)
		name := filetree.Relative(dir, f.Path)
		if outer, ok := contents[name]; !filetree.IsInstructionsName(name) && (!ok || !bytes.Equal(outer, f.Content)) {
			differs[dir] = true
		}
	}
	for dir, inner := range repeats {
		if !differs[dir] {
			copies = append(copies, inner)
		}
	}
	return slices.DeleteFunc(files, func(f skill.File) bool { return !differs[holder(f)] }), copies
}

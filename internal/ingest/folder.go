package ingest

import (
	"bytes"
	"path"
	"slices"

	"github.com/skillreg/skillreg/internal/scan"
	"github.com/skillreg/skillreg/internal/skill"
)

// FromTree reads the one skill in a folder on disk, at its top or below it. It
// also says what it left out, even with an error, which that may explain.
func FromTree(t Tree, opts Options) (*skill.Package, []Omission, error) {
	opts.Limits = opts.Limits.orDefaults()
	named, err := cleanCarry(opts.Carry)
	if err != nil {
		return nil, nil, err
	}
	d, err := openDisk(t, opts.Limits, opts.Limits.Entries)
	if err != nil {
		return nil, nil, err
	}
	c := &collector{tree: d.tree}
	dir, err := c.findOnly(d.base)
	if err != nil {
		return nil, d.omissions(c.leftOut), err
	}
	if c.boundary = dir; d.base != d.root {
		c.boundary = d.root
	}
	c.reach = d.reachOf(dir, chosenFolder{d.base, d.base == d.root}, named)
	for _, note := range d.unusedCarry(named) {
		c.notes.add(scan.CodeMissingFile, "", 0, "%s", note)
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
	copies []*node
	// outside holds what it mentions or links to outside its own folder.
	outside []wanted
}

func (d *disk) pack(c *collector, dir *node, opts Options) (p packed, err error) {
	p.own, err = c.collect(dir)
	if p.leftOut = d.omissions(c.leftOut); err != nil {
		return p, err
	}
	sources := make(map[string]*node, len(c.paths))
	for i, name := range c.paths {
		if isInstructionsName(name) {
			name = skill.InstructionsFile
		}
		sources[name] = c.sources[i]
	}
	p.own, p.copies = withoutOwnCopies(p.own, sources)
	for _, inner := range p.copies {
		p.leftOut = append(p.leftOut, Omission{Path: d.pathOf(inner), Reason: "it is a copy of the skill that holds it"})
	}
	files := d.carry(c, dir, p.own, sources)
	p.outside, opts.Folder = c.outside, d.folderName(dir)
	p.pkg, err = describe(files, opts, c.notes)
	return p, err
}

// withoutOwnCopies drops each nested folder that has the skill's own SKILL.md,
// and nothing that the skill lacks. Unpacking an archive in place leaves one.
func withoutOwnCopies(files []skill.File, sources map[string]*node) (kept []skill.File, copies []*node) {
	contents := make(map[string][]byte, len(files))
	for _, f := range files {
		contents[f.Path] = f.Content
	}
	repeats := map[string]*node{}
	for _, f := range files {
		dir, source := path.Dir(f.Path), sources[f.Path]
		// A link to the skill's own SKILL.md is no second skill, and stays a file.
		if dir != "." && !isResource(dir) && isInstructionsName(path.Base(f.Path)) &&
			source != sources[skill.InstructionsFile] && bytes.Equal(f.Content, contents[skill.InstructionsFile]) {
			repeats[dir] = source.parent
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
		name := relative(dir, f.Path)
		if outer, ok := contents[name]; !isInstructionsName(name) && (!ok || !bytes.Equal(outer, f.Content)) {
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

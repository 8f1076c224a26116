// Package ingest turns what people publish (a zip, a tar.gz, bare Markdown or
// inline fields) into a checked [skill.Package]. Package repo, below it, does the same
// for a folder or a repository on disk.
//
// It accepts whatever has one obvious meaning, warns where that departs from
// the agentskills.io format, and refuses the ambiguous and the unsafe with a
// [*fault.Error] of kind [fault.ErrInvalid]. It touches no database.
//
// Start at [FromBytes]. It lays an upload out as a tree, collects the skill's files
// within the limits, and reads SKILL.md in [FromCollected].
package ingest

import (
	"github.com/skillreg/skillreg/internal/ingest/internal/filetree"
	"github.com/skillreg/skillreg/internal/ingest/internal/problem"
	"github.com/skillreg/skillreg/internal/skill"
)

// Limits bound a package, and the work of reading it. A zero field takes its default.
type Limits = filetree.Limits

// DefaultLimits returns limits under which ADK's clients can load any package.
func DefaultLimits() Limits { return filetree.DefaultLimits() }

// Options adjust how one skill is read.
type Options struct {
	Limits Limits
	// Name is the publisher's own name for the skill. It overrides the
	// frontmatter's everywhere but in the author's bytes.
	Name string
	// Folder is the skill's folder name, for an upload that has none of its own.
	Folder string
}

// FromBytes reads a zip, a tar (gzipped or not) or bare Markdown, telling them apart by content.
func FromBytes(data []byte, opts Options) (*skill.Package, error) {
	opts.Limits = opts.Limits.OrDefaults()
	if int64(len(data)) > opts.Limits.UploadBytes {
		return nil, problem.OverLimit("the upload is larger than the limit of %s", problem.ByteSize(opts.Limits.UploadBytes))
	}
	t, err := unpack(data, opts.Limits)
	if err != nil {
		return nil, err
	}
	return onlySkill(t, opts)
}

// FromFiles reads files that are already in memory. The package shares their
// contents.
func FromFiles(files []skill.File, opts Options) (*skill.Package, error) {
	opts.Limits = opts.Limits.OrDefaults()
	t, err := filesTree(files, opts.Limits)
	if err != nil {
		return nil, err
	}
	return onlySkill(t, opts)
}

func filesTree(files []skill.File, limits Limits) (*filetree.Tree, error) {
	if len(files) > limits.Entries {
		return nil, filetree.TooManyEntries(limits)
	}
	t := filetree.New(limits, func([]*filetree.Node) error { return nil })
	for _, f := range files {
		n := &filetree.Node{Kind: filetree.Regular, Size: int64(len(f.Content)), Content: f.Content, Executable: f.Executable}
		if err := t.Add(f.Path, n); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// onlySkill reads the one skill of an upload.
func onlySkill(t *filetree.Tree, opts Options) (*skill.Package, error) {
	c := &filetree.Collector{Tree: t, Notes: t.Warnings, Uploaded: true}
	root, err := c.FindOnly(t.Root)
	if err != nil {
		return nil, err
	}
	c.Boundary = root
	files, err := c.Collect(root)
	if err != nil {
		return nil, err
	}
	if root != t.Root {
		opts.Folder = root.Name
	}
	return FromCollected(files, opts, c.Notes)
}

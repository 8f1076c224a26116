package ingest

import (
	"bytes"
	"net/http"

	"github.com/skillreg/skillreg/internal/ingest/internal/filetree"
	"github.com/skillreg/skillreg/internal/ingest/internal/problem"
	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/skill"
)

// entry is a member of an archive, under the name that the archive spells.
type entry struct {
	name string
	node *filetree.Node
}

var unsupportedFormats = []struct{ magic, name string }{
	{"Rar!\x1a\x07", "a rar archive"},
	{"7z\xbc\xaf\x27\x1c", "a 7z archive"},
	{"\xfd7zXZ\x00", "compressed with xz"},
	{"BZh", "compressed with bzip2"},
	{"\x28\xb5\x2f\xfd", "compressed with zstd"},
	{"%PDF-", "a PDF"},
	{"\xd0\xcf\x11\xe0", "an old Office document"},
	{`{\rtf`, "rich text (RTF)"},
}

// unpack lays out an upload as a tree.
func unpack(data []byte, limits Limits) (*filetree.Tree, error) {
	starts := func(magic string) bool { return bytes.HasPrefix(data, []byte(magic)) }
	switch {
	case len(data) == 0:
		return nil, problem.Refuse("the upload is empty; %s", whatIsTaken)
	case starts("PK\x03\x04"), starts("PK\x05\x06"), starts("PK\x07\x08"):
		return zipTree(data, limits)
	case starts("\x1f\x8b"):
		return tarTree(tarball{data: data, gzipped: true, limits: limits})
	case isTar(data):
		return tarTree(tarball{data: data, limits: limits})
	}
	for _, format := range unsupportedFormats {
		if starts(format.magic) {
			return nil, errNotASkill(format.name)
		}
	}
	// A SKILL.md with a stray byte is told where that is. It has the fence of its frontmatter near the start.
	if head := bytes.ReplaceAll(data[:min(len(data), 16)], []byte{0}, nil); !bytes.Contains(head, []byte(fence)) && isBinary(data) {
		return nil, errNotASkill("a binary file (" + http.DetectContentType(data) + ")")
	}
	return filesTree([]skill.File{{Path: skill.InstructionsFile, Content: data}}, limits)
}

// whatIsTaken ends the refusal of an upload that is no skill at all.
const whatIsTaken = "send a skill's SKILL.md, or a zip or a tar.gz of its folder"

func errNotASkill(what string) error {
	return problem.Refuse("the upload is %s, not Markdown text, a zip or a tar.gz; %s", what, whatIsTaken)
}

func isBinary(data []byte) bool { return !text.IsUTF16(data) && bytes.IndexByte(data, 0) >= 0 }

// fill adds an archive's entries to the tree.
func fill(t *filetree.Tree, entries []entry) error {
	if err := decodeNames(t, entries); err != nil {
		return err
	}
	for _, e := range entries {
		if e.node.Kind == filetree.Device {
			return filetree.RefuseDevice(e.name)
		}
		if err := t.Add(e.name, e.node); err != nil {
			return err
		}
	}
	return nil
}

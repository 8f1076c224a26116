package ingest

import (
	"bytes"
	"errors"
	"io"

	"github.com/skillreg/skillreg/internal/skill"
)

// entry is a member of an archive, under the name that the archive spells.
type entry struct {
	name string
	node *node
}

var unsupportedFormats = []struct{ magic, name string }{
	{"Rar!\x1a\x07", "a rar archive"},
	{"7z\xbc\xaf\x27\x1c", "a 7z archive"},
	{"\xfd7zXZ\x00", "compressed with xz"},
	{"BZh", "compressed with bzip2"},
	{"\x28\xb5\x2f\xfd", "compressed with zstd"},
	{"%PDF-", "a PDF"},
	{`{\rtf`, "rich text (RTF)"},
}

// unpack lays out an upload as a tree.
func unpack(data []byte, limits Limits) (*tree, error) {
	starts := func(magic string) bool { return bytes.HasPrefix(data, []byte(magic)) }
	switch {
	case len(data) == 0:
		return nil, refuse("the upload is empty; send a zip, a tar.gz or a SKILL.md")
	case starts("PK\x03\x04"), starts("PK\x05\x06"), starts("PK\x07\x08"):
		return zipTree(data, limits)
	case starts("\x1f\x8b"):
		return tarTree(tarball{data: data, gzipped: true, limits: limits})
	case isTar(data):
		return tarTree(tarball{data: data, limits: limits})
	}
	for _, format := range unsupportedFormats {
		if starts(format.magic) {
			return nil, refuse("the upload is %s, which is not supported; send a zip, a tar.gz or a SKILL.md", format.name)
		}
	}
	return filesTree([]skill.File{{Path: skill.InstructionsFile, Content: data}}, limits)
}

// fill adds an archive's entries to the tree.
func (t *tree) fill(entries []entry) error {
	if err := t.decodeNames(entries); err != nil {
		return err
	}
	for _, e := range entries {
		if e.node.kind == device {
			return errDevice(e.name)
		}
		if err := t.add(e.name, e.node); err != nil {
			return err
		}
	}
	return nil
}

var errLongerThanDeclared = errors.New("it holds more bytes than it declares")

// readExactly reads size bytes and insists that they are all, so that the
// limits, which were checked against size, bind what is really unpacked.
func readExactly(r io.Reader, size int64) ([]byte, error) {
	content := make([]byte, size)
	if _, err := io.ReadFull(r, content); err != nil {
		return nil, err
	}
	// Reading on to the end also makes an archive verify its checksum.
	switch _, err := io.ReadFull(r, make([]byte, 1)); {
	case err == nil:
		return nil, errLongerThanDeclared
	case !errors.Is(err, io.EOF):
		return nil, err
	}
	return content, nil
}

package scan

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/skill"
)

var (
	executableRule = rule{
		name:     "opaque-executable",
		severity: skill.Medium,
		fix:      "Ship the source instead, or install the program with a package manager: nobody can review a compiled file.",
	}
	archiveRule = rule{
		name:     "nested-archive",
		severity: skill.Low,
		fix:      "Unpack the archive into the package, so that its files can be checked and compared.",
	}
)

// opaqueFormat is a kind of file that nobody can read, told by its magic bytes.
type opaqueFormat struct {
	rule   rule
	name   string
	offset int
	magic  string
}

var opaqueFormats = []opaqueFormat{
	{executableRule, "an ELF program", 0, "\x7fELF"},
	{executableRule, "a Windows program", 0, "MZ"},
	{executableRule, "a Mach-O program", 0, "\xcf\xfa\xed\xfe"},
	{executableRule, "a Mach-O program", 0, "\xce\xfa\xed\xfe"},
	{executableRule, "a Mach-O program or Java class", 0, "\xca\xfe\xba\xbe"},
	{executableRule, "a WebAssembly module", 0, "\x00asm"},
	{executableRule, "compiled Python", 2, "\r\n"},
	{archiveRule, "a zip archive", 0, "PK\x03\x04"},
	{archiveRule, "a tar archive", 257, "ustar"},
	{archiveRule, "compressed with gzip", 0, "\x1f\x8b"},
	{archiveRule, "compressed with bzip2", 4, "1AY&SY"},
	{archiveRule, "compressed with xz", 0, "\xfd7zXZ"},
	{archiveRule, "compressed with zstd", 0, "\x28\xb5\x2f\xfd"},
	{archiveRule, "a rar archive", 0, "Rar!\x1a"},
	{archiveRule, "a 7z archive", 0, "7z\xbc\xaf"},
}

// zippedDocuments are zips that people open as documents, and use as templates.
var zippedDocuments = []string{".docx", ".dotx", ".xlsx", ".xltx", ".pptx", ".potx", ".odt", ".ods", ".odp", ".epub"}

// opaqueFormatOf returns a file's format, or nil if it is not an opaque one. It
// goes by content, so that renaming a file hides nothing.
func opaqueFormatOf(f skill.File) *opaqueFormat {
	extension := strings.ToLower(path.Ext(f.Path))
	for _, format := range opaqueFormats {
		if !bytes.HasPrefix(f.Content[min(format.offset, len(f.Content)):], []byte(format.magic)) {
			continue
		}
		switch format.magic {
		case "MZ", "ustar": // Ordinary text can hold these.
			if _, binary := readable(f.Content); !binary {
				continue
			}
		case "\r\n":
			if extension != ".pyc" {
				continue
			}
		case "PK\x03\x04":
			if slices.Contains(zippedDocuments, extension) {
				return nil
			}
		}
		return &format
	}
	return nil
}

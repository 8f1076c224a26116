package ingest

import (
	"archive/zip"
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/skillreg/skillreg/internal/skill"
)

// Renamed returns a package as it is served once its skill has been given another name. The author's
// files stay as they are, and the portable SKILL.md has the new name. It does not need the package's Files.
func Renamed(pkg *skill.Package, name string) *skill.Package {
	renamed := *pkg
	renamed.Name, renamed.Frontmatter = name, maps.Clone(pkg.Frontmatter)
	renamed.Frontmatter["name"] = name
	renamed.Portable = portable(renamed.Frontmatter, pkg.Instructions+"\n")
	written := cmp.Or(pkg.DisplayName, pkg.Name)
	// A display name that only spells the old name goes with it.
	if written == name || skill.Tidy(SpellSymbols(written)) == pkg.Name {
		renamed.DisplayName = ""
	}
	isOtherName := func(w skill.Warning) bool { return w.Code == skill.CodeOtherName }
	if written != name || slices.ContainsFunc(pkg.Warnings, isOtherName) {
		renamed.Warnings = append(slices.DeleteFunc(slices.Clone(pkg.Warnings), isOtherName), skill.OtherNameWarning(name))
	}
	return &renamed
}

// WithInstructionsFile returns an archive that [Zip] made, with other bytes as its SKILL.md. It unpacks nothing.
func WithInstructionsFile(archive, content []byte) ([]byte, error) {
	old, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return nil, fmt.Errorf("read a stored archive: %w", err)
	}
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, f := range old.File {
		if f.Name == skill.InstructionsFile {
			err = writeZipEntry(w, skill.File{Path: f.Name, Content: content, Executable: f.Mode()&0o100 != 0}, content)
		} else {
			err = w.Copy(f)
		}
		if err != nil {
			return nil, fmt.Errorf("zip %q: %w", f.Name, err)
		}
	}
	if err := w.Close(); err != nil {
		return nil, fmt.Errorf("zip: %w", err)
	}
	return out.Bytes(), nil
}

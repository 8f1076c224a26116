// Package ingest turns what people publish (a zip, a tar.gz, bare Markdown, a
// folder or inline fields) into a checked [skill.Package].
//
// It accepts whatever has one obvious meaning, warns where that departs from
// the agentskills.io format, and refuses the ambiguous and the unsafe with a
// [*fault.Error] of kind [fault.ErrInvalid]. It touches no database.
package ingest

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/skill"
)

// Options adjust how one skill is read.
type Options struct {
	Limits Limits
	// Name is the publisher's own name for the skill. It overrides the
	// frontmatter's everywhere but in the author's bytes.
	Name string
	// Folder is the skill's folder name, for an upload that has none of its own.
	Folder string
	// Carry is as in [Choice]. Only [FromTree] uses it.
	Carry []string
}

// FromBytes reads a zip, a tar (gzipped or not) or bare Markdown, telling them
// apart by content.
func FromBytes(data []byte, opts Options) (*skill.Package, error) {
	opts.Limits = opts.Limits.orDefaults()
	if int64(len(data)) > opts.Limits.UploadBytes {
		return nil, overLimit("the upload is larger than the limit of %s", byteSize(opts.Limits.UploadBytes))
	}
	t, err := unpack(data, opts.Limits)
	if err != nil {
		return nil, err
	}
	return t.onlySkill(opts)
}

// FromFiles reads files that are already in memory. The package shares their
// contents.
func FromFiles(files []skill.File, opts Options) (*skill.Package, error) {
	opts.Limits = opts.Limits.orDefaults()
	t, err := filesTree(files, opts.Limits)
	if err != nil {
		return nil, err
	}
	return t.onlySkill(opts)
}

func filesTree(files []skill.File, limits Limits) (*tree, error) {
	if len(files) > limits.Entries {
		return nil, tooManyEntries(limits)
	}
	t := newTree(limits, func([]*node) error { return nil })
	for _, f := range files {
		n := &node{kind: regular, size: int64(len(f.Content)), content: f.Content, executable: f.Executable}
		if err := t.add(f.Path, n); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func refuse(format string, args ...any) *fault.Error {
	return fault.Errorf(fault.ErrInvalid, format, args...).Because("INVALID_PACKAGE")
}

func overLimit(format string, args ...any) *fault.Error {
	return refuse(format, args...).Because("PACKAGE_OVER_LIMIT")
}

// warnings gathers what a package's author should hear about.
type warnings []skill.Warning

// maxWarningsPerCode keeps a file that repeats one fault from burying the rest.
const maxWarningsPerCode = 10

func (w *warnings) add(code, file string, line int, format string, args ...any) {
	same := 0
	for _, other := range *w {
		if other.Code == code {
			same++
		}
	}
	if same < maxWarningsPerCode {
		*w = append(*w, skill.Warning{Code: code, File: file, Line: line, Message: fmt.Sprintf(format, args...)})
	}
}

// shown makes a path fit for a message: as it is when that is harmless, and
// otherwise quoted and cut.
func shown(path string) string {
	const longest = 300
	if path != "" && len(path) <= longest && utf8.ValidString(path) &&
		!strings.ContainsFunc(path, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return path
	}
	return fmt.Sprintf("%.*q", longest, path)
}

// listed names the first few of paths, and counts the rest.
func listed(paths []string) string {
	const most = 10
	names := make([]string, 0, most)
	for _, path := range paths[:min(len(paths), most)] {
		names = append(names, shown(path))
	}
	if len(paths) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(paths)-most)
	}
	return strings.Join(names, ", ")
}

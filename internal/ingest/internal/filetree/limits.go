package filetree

import (
	"cmp"
	"strings"

	"github.com/skillreg/skillreg/internal/ingest/internal/problem"
)

// Limits bound a package, and the work of reading it. A zero field takes its
// default.
type Limits struct {
	// Files counts a package's files, copies made for links among them.
	Files int
	// Entries counts all that an archive or folder holds, dropped or not.
	Entries int
	// UploadBytes bounds an upload as it was sent.
	UploadBytes int64
	// TotalBytes bounds a package's files together, unpacked.
	TotalBytes int64
	// FileBytes bounds one file, and SkillMDBytes bounds SKILL.md.
	FileBytes    int64
	SkillMDBytes int64
	// PathBytes and PathDepth bound a file's path and its number of segments.
	PathBytes int
	PathDepth int
	// FrontmatterBytes, FrontmatterValues and FrontmatterDepth bound the YAML
	// header, with its aliases expanded.
	FrontmatterBytes  int
	FrontmatterValues int
	FrontmatterDepth  int
}

// DefaultLimits returns limits under which ADK's clients can load any package.
func DefaultLimits() Limits {
	return Limits{
		Files:   2000,
		Entries: 50_000,
		// Room for a largest package that does not compress, and its headers.
		UploadBytes:       36 << 20,
		TotalBytes:        32 << 20,
		FileBytes:         10 << 20,
		SkillMDBytes:      1 << 20,
		PathBytes:         1024,
		PathDepth:         32,
		FrontmatterBytes:  128 << 10,
		FrontmatterValues: 10_000,
		FrontmatterDepth:  20,
	}
}

// OrDefaults returns the limits with each zero field set to its default.
func (l Limits) OrDefaults() Limits {
	d := DefaultLimits()
	return Limits{
		Files:             cmp.Or(l.Files, d.Files),
		Entries:           cmp.Or(l.Entries, d.Entries),
		UploadBytes:       cmp.Or(l.UploadBytes, d.UploadBytes),
		TotalBytes:        cmp.Or(l.TotalBytes, d.TotalBytes),
		FileBytes:         cmp.Or(l.FileBytes, d.FileBytes),
		SkillMDBytes:      cmp.Or(l.SkillMDBytes, d.SkillMDBytes),
		PathBytes:         cmp.Or(l.PathBytes, d.PathBytes),
		PathDepth:         cmp.Or(l.PathDepth, d.PathDepth),
		FrontmatterBytes:  cmp.Or(l.FrontmatterBytes, d.FrontmatterBytes),
		FrontmatterValues: cmp.Or(l.FrontmatterValues, d.FrontmatterValues),
		FrontmatterDepth:  cmp.Or(l.FrontmatterDepth, d.FrontmatterDepth),
	}
}

// CheckFileSize refuses a file that is over its limit.
func (l Limits) CheckFileSize(path string, size int64) error {
	limit := l.FileBytes
	if IsInstructionsName(path) {
		limit = min(limit, l.SkillMDBytes)
	}
	if size > limit {
		return problem.OverLimit("the file has %d bytes; the limit is %s", size, problem.ByteSize(limit)).At(problem.Shown(path), 0)
	}
	return nil
}

// CheckPath refuses a path that is too long or too deep.
func (l Limits) CheckPath(path string) error {
	switch {
	case len(path) > l.PathBytes:
		return problem.OverLimit("the path has %d bytes; the limit is %d", len(path), l.PathBytes).At(problem.Shown(path), 0)
	case strings.Count(path, "/") >= l.PathDepth:
		return problem.OverLimit("the path is deeper than the limit of %d segments", l.PathDepth).At(problem.Shown(path), 0)
	}
	return nil
}

// TooManyEntries returns the refusal of an upload that is over l.Entries.
func TooManyEntries(l Limits) error {
	return problem.OverLimit("the upload holds more than the limit of %d files and folders", l.Entries)
}

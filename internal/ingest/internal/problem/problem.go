// Package problem words what is wrong with a package: [Refuse] for a fault that stops it,
// and [Warnings] for one that its author should only hear about.
package problem

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/skill"
)

// Refuse returns the error for a package that cannot be accepted.
func Refuse(format string, args ...any) *fault.Error {
	return fault.Errorf(fault.ErrInvalid, format, args...).Because("INVALID_PACKAGE")
}

// OverLimit is like [Refuse], for a package that is over one of the limits.
func OverLimit(format string, args ...any) *fault.Error {
	return Refuse(format, args...).Because("PACKAGE_OVER_LIMIT")
}

// Warnings gathers what a package's author should hear about.
type Warnings []skill.Warning

// MaxWarningsPerCode keeps a file that repeats one fault from burying the rest.
const MaxWarningsPerCode = 10

// Add adds a warning, unless there are already MaxWarningsPerCode with that code.
func (w *Warnings) Add(code, file string, line int, format string, args ...any) {
	same := 0
	for _, other := range *w {
		if other.Code == code {
			same++
		}
	}
	if same < MaxWarningsPerCode {
		*w = append(*w, skill.Warning{Code: code, File: file, Line: line, Message: fmt.Sprintf(format, args...)})
	}
}

// Shown makes a path fit for a message: as it is when that is harmless, and
// otherwise quoted and cut.
func Shown(path string) string {
	const longest = 300
	if path != "" && len(path) <= longest && utf8.ValidString(path) &&
		!strings.ContainsFunc(path, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return path
	}
	return fmt.Sprintf("%.*q", longest, path)
}

// Listed names the first few of paths, and counts the rest.
func Listed(paths []string) string {
	const most = 10
	names := make([]string, 0, most)
	for _, path := range paths[:min(len(paths), most)] {
		names = append(names, Shown(path))
	}
	if len(paths) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(paths)-most)
	}
	return strings.Join(names, ", ")
}

// ByteSize spells a limit in the largest unit that divides it.
func ByteSize(n int64) string {
	switch {
	case n%(1<<20) == 0:
		return fmt.Sprintf("%d MiB", n>>20)
	case n%(1<<10) == 0:
		return fmt.Sprintf("%d KiB", n>>10)
	}
	return fmt.Sprintf("%d bytes", n)
}

// LineAt returns the number, from 1, of the line that holds an offset.
func LineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }

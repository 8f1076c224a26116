package filetree

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/skillreg/skillreg/internal/ingest/internal/problem"
	"github.com/skillreg/skillreg/internal/skill"
)

var driveLetter = regexp.MustCompile(`^[A-Za-z]:`)

// Slashed returns a path with forward slashes, in Unicode's composed form.
func Slashed(name string) string { return norm.NFC.String(strings.ReplaceAll(name, `\`, "/")) }

// Absolute reports whether a slashed path starts at a root or a drive letter.
func Absolute(name string) bool { return strings.HasPrefix(name, "/") || driveLetter.MatchString(name) }

// Littered reports whether a path is, or lies in, what tools leave behind.
func Littered(name string) bool {
	for segment := range strings.SplitSeq(name, "/") {
		switch strings.ToLower(segment) {
		case "__macosx", ".ds_store", "icon\r", "thumbs.db", "desktop.ini", ".git", "__pycache__", "node_modules":
			return true
		}
		if strings.HasPrefix(segment, "._") {
			return true
		}
	}
	return false
}

// Relative returns the path that leads from one folder to a path with the same root.
func Relative(dir, name string) string {
	up := ""
	for ; !LiesIn(name, dir); dir = path.Dir(dir) {
		up += "../"
	}
	if dir != "." {
		name = name[len(dir):]
	}
	return path.Clean(up + "./" + name)
}

// LiesIn reports whether a clean, relative path is a folder or is below it.
func LiesIn(name, folder string) bool {
	return folder == "." || strings.HasPrefix(name+"/", folder+"/")
}

// IsInstructionsName reports whether a name is SKILL.md in any letter case.
func IsInstructionsName(name string) bool {
	return len(name) == len(skill.InstructionsFile) && strings.EqualFold(name, skill.InstructionsFile)
}

// IsResource reports whether a path is in one of the three folders that ADK reads.
func IsResource(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	return top == "references" || top == "assets" || top == "scripts"
}

// CheckFileName refuses a path that some agent's machine could not store or show.
func CheckFileName(name string) error {
	switch {
	case !utf8.ValidString(name):
		return problem.Refuse("the file's name is not UTF-8; rename it, or pack it with UTF-8 names").At(problem.Shown(name), 0)
	case strings.ContainsFunc(name, unicode.IsControl):
		return problem.Refuse("the file's name holds a control character").At(problem.Shown(name), 0)
	case Absolute(name):
		return problem.Refuse("the path starts with a drive letter").At(problem.Shown(name), 0)
	}
	return nil
}

// Folded is the same for paths that some file system takes for one.
func Folded(name string) string { return norm.NFC.String(cases.Fold().String(name)) }

// Distinct sorts files, drops exact repeats, and refuses files that would
// overwrite one another on a file system that ignores case.
func Distinct(files []skill.File) ([]skill.File, error) {
	if len(files) == 1 {
		return files, nil
	}
	slices.SortStableFunc(files, ByPath)
	keys := make([]string, len(files))
	seen := make(map[string]skill.File, len(files))
	for i, f := range files {
		keys[i] = Folded(f.Path)
		switch other, ok := seen[keys[i]]; {
		case !ok || bytes.Equal(other.Content, f.Content):
		case other.Path == f.Path:
			return nil, problem.Refuse("two different files have this name; it is given twice, or in two Unicode forms that look alike").
				At(problem.Shown(f.Path), 0)
		default:
			return nil, problem.Refuse("%s and %s are different files with one name, once letter case and Unicode form are ignored",
				problem.Shown(other.Path), problem.Shown(f.Path)).At(problem.Shown(f.Path), 0)
		}
		seen[keys[i]] = f
	}
	for i, key := range keys {
		for dir := path.Dir(key); dir != "."; dir = path.Dir(dir) {
			if other, ok := seen[dir]; ok {
				return nil, problem.Refuse("its folder has the name of the file %s, once letter case is ignored",
					problem.Shown(other.Path)).At(problem.Shown(files[i].Path), 0)
			}
		}
	}
	return slices.CompactFunc(files, samePath), nil
}

func samePath(a, b skill.File) bool { return a.Path == b.Path }

// ByPath orders files by their paths.
func ByPath(a, b skill.File) int { return strings.Compare(a.Path, b.Path) }

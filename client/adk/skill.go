package adk

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/platform/fault"
	core "github.com/skillreg/skillreg/internal/skill"
)

const skillFile = core.InstructionsFile

// Skill is a skill that the agent carries itself.
type Skill struct {
	Name         string
	Description  string
	Instructions string
	// AdditionalTools names the tools of [Config] that loading it unlocks.
	AdditionalTools []string
	// Files, if not nil, holds what load_skill_resource may read.
	Files fs.FS

	frontmatter map[string]any
}

// ReadSkills reads each folder at the top of fsys that holds a SKILL.md, as
// leniently as the registry does. If some cannot be read, it returns the rest,
// and an error that names each.
func ReadSkills(fsys fs.FS) ([]Skill, error) {
	entries, err := fs.ReadDir(fsys, ".")
	if err != nil {
		return nil, fmt.Errorf("read skills: %w", err)
	}
	var skills []Skill
	var faults []error
	for _, entry := range entries {
		// Stat follows links, which is how installers often place a skill.
		if info, err := fs.Stat(fsys, entry.Name()); err != nil || !info.IsDir() {
			continue
		}
		skill, err := readSkill(fsys, entry.Name())
		if err == nil {
			skills = append(skills, skill)
		} else if !errors.Is(err, fs.ErrNotExist) {
			faults = append(faults, err)
		}
	}
	return skills, errors.Join(faults...)
}

func readSkill(fsys fs.FS, folder string) (Skill, error) {
	entries, err := fs.ReadDir(fsys, folder)
	if err != nil {
		return Skill{}, err
	}
	// Entries are sorted, so the upper-case spelling comes before any other.
	at := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return strings.EqualFold(e.Name(), skillFile) })
	if at < 0 {
		return Skill{}, fs.ErrNotExist
	}
	file := path.Join(folder, entries[at].Name())
	text, err := fs.ReadFile(fsys, file)
	if err != nil {
		return Skill{}, err
	}
	pkg, err := ingest.FromFiles([]core.File{{Path: skillFile, Content: text}}, ingest.Options{Folder: folder})
	if err != nil {
		if refusal, ok := errors.AsType[*fault.Error](err); ok {
			err = refusal.At(file, refusal.Line)
		}
		return Skill{}, err
	}
	files, err := fs.Sub(fsys, folder)
	if err != nil {
		return Skill{}, err
	}
	return Skill{
		Name:            pkg.Name,
		Description:     pkg.Description,
		Instructions:    pkg.Instructions,
		AdditionalTools: additionalTools(pkg.Frontmatter),
		Files:           files,
		frontmatter:     pkg.Frontmatter,
	}, nil
}

func additionalTools(frontmatter map[string]any) []string {
	metadata, _ := frontmatter["metadata"].(map[string]any)
	return ingest.ToolNames(metadata["adk_additional_tools"])
}

// allowedTools reads a list of tools, or a string of them. Parentheses hold a
// name together, as in "Bash(git add:*)".
func allowedTools(value any) []string {
	var names []string
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			if name, ok := item.(string); ok {
				names = append(names, name)
			}
		}
	case string:
		names = toolName.FindAllString(v, -1)
	}
	return names
}

var toolName = regexp.MustCompile(`[^\s,(]+(?:\([^)]*\))?`)

// paths lists the skill's files, leaving out SKILL.md and hidden ones.
func (s *Skill) paths() ([]string, error) {
	if s.Files == nil {
		return nil, nil
	}
	var paths []string
	err := fs.WalkDir(s.Files, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case strings.HasPrefix(entry.Name(), ".") && entry.IsDir():
			return fs.SkipDir
		case !entry.IsDir() && !strings.EqualFold(name, skillFile) && !strings.HasPrefix(entry.Name(), "."):
			paths = append(paths, name)
		}
		return nil
	})
	return paths, err
}

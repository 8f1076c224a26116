package adk

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

const skillFile = "SKILL.md"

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

var fenced = regexp.MustCompile(`(?s)\A\x{FEFF}?\s*---[ \t]*\r?\n(.*?\n)---[ \t]*(?:\r?\n|\z)(.*)\z`)

// ReadSkills reads each folder at the top of fsys that holds a SKILL.md. Unlike
// ADK's parser, it accepts unknown keys, nested metadata and either form of
// allowed-tools.
func ReadSkills(fsys fs.FS) ([]Skill, error) {
	entries, err := fs.ReadDir(fsys, ".")
	if err != nil {
		return nil, fmt.Errorf("read skills: %w", err)
	}
	var skills []Skill
	for _, entry := range entries {
		// Stat follows links, which is how installers often place a skill.
		if info, err := fs.Stat(fsys, entry.Name()); err != nil || !info.IsDir() {
			continue
		}
		skill, err := readSkill(fsys, entry.Name())
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path.Join(entry.Name(), skillFile), err)
		}
		skills = append(skills, skill)
	}
	return skills, nil
}

func readSkill(fsys fs.FS, folder string) (Skill, error) {
	text, err := fs.ReadFile(fsys, path.Join(folder, skillFile))
	if err != nil {
		return Skill{}, err
	}
	parts := fenced.FindSubmatch(text)
	if parts == nil {
		return Skill{}, errors.New("no frontmatter between two lines of ---")
	}
	var header yaml.Node
	if err := yaml.Unmarshal(parts[1], &header); err != nil {
		return Skill{}, err
	}
	keepAsWritten(&header)
	var frontmatter map[string]any
	if err := header.Decode(&frontmatter); err != nil {
		return Skill{}, err
	}
	files, err := fs.Sub(fsys, folder)
	if err != nil {
		return Skill{}, err
	}
	name, _ := frontmatter["name"].(string)
	description, _ := frontmatter["description"].(string)
	return Skill{
		Name:            cmp.Or(name, folder),
		Description:     strings.TrimSpace(description),
		Instructions:    strings.TrimSpace(string(parts[2])),
		AdditionalTools: additionalTools(frontmatter),
		Files:           files,
		frontmatter:     frontmatter,
	}, nil
}

// keepAsWritten makes numbers and dates strings, as the registry does, so that
// version 1.10 does not become 1.1.
func keepAsWritten(node *yaml.Node) {
	switch node.ShortTag() {
	case "!!int", "!!float", "!!timestamp":
		node.Tag = "!!str"
	}
	for _, child := range node.Content {
		keepAsWritten(child)
	}
}

func additionalTools(frontmatter map[string]any) []string {
	metadata, _ := frontmatter["metadata"].(map[string]any)
	return toolNames(metadata["adk_additional_tools"])
}

// toolNames reads a list of tools, or a string of them. Parentheses hold a
// name together, as in "Bash(git add:*)".
func toolNames(value any) []string {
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
		case !entry.IsDir() && name != skillFile && !strings.HasPrefix(entry.Name(), "."):
			paths = append(paths, name)
		}
		return nil
	})
	return paths, err
}

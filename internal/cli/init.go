package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/skill"
)

// starterInstructions takes the name. That is quoted, since YAML reads a bare 404 or no as something else.
const starterInstructions = `---
name: %q
description: Replace this with what the skill does and when to use it. Agents choose a skill by its description alone.
---

# %[1]s

Replace this with what an agent should do, step by step.

1. Say what to ask for or check first.
2. Say how to do the work. Put long reference text in other files beside this one, and link to them.
3. Say what a good result looks like.
`

const starterRequests = `Replace this line with a request that should find the skill, in a user's own words
Add a few more, one on each line
`

func (a *app) initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init NAME",
		Short: "Write a small skill to start from",
		Long: `Write a small skill to start from, in a folder called NAME. It has a SKILL.md, and an
example-requests.txt for the requests that should find it. NAME can be a path, whose
last part names the skill. No file is ever overwritten.`,
		Example: "  skillctl init release-notes\n  skillctl init skills/release-notes",
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			dir := filepath.Clean(args[0])
			name, err := starterName(args[0])
			if err != nil {
				return err
			}
			files := []skill.File{
				{Path: skill.InstructionsFile, Content: fmt.Appendf(nil, starterInstructions, name)},
				{Path: skill.ExamplesFile, Content: []byte(starterRequests)},
			}
			if err := writeNewFiles(dir, files); err != nil {
				return err
			}
			return a.print(map[string]any{"name": name, "path": dir, "files": []string{files[0].Path, files[1].Path}}, func() {
				a.linef("Wrote %s and %s in %s.", files[0].Path, files[1].Path, dir)
				a.linef("Fill them in, and then run: skillctl publish %s", text.ShellWord(dir))
			})
		},
	}
}

// starterName returns the name of the skill that is to be in a folder.
func starterName(dir string) (string, error) {
	if dir == "" {
		return "", usagef("the skill needs a name")
	}
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	name := filepath.Base(absolute)
	if skill.PortableName(name) {
		return name, nil
	}
	hint := ""
	if tidied := skill.Tidy(name); skill.PortableName(tidied) {
		hint = "; try " + tidied
	}
	return "", exitf(exitRefused, "the name %.80q must be 1 to %d lower-case letters (a to z), digits and single inner hyphens%s",
		name, skill.MaxNameLength, hint)
}

// writeNewFiles writes all of the files into a folder, or none of them if one exists.
func writeNewFiles(dir string, files []skill.File) (err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, file := range files {
		name := filepath.Join(dir, file.Path)
		f, failure := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if errors.Is(failure, fs.ErrExist) {
			return exitf(exitConflict, "%s already exists, so nothing was written", name)
		} else if failure != nil {
			return failure
		}
		defer func() {
			if err != nil {
				_ = os.Remove(name) // The first failure is the one to report.
			}
		}()
		_, failure = f.Write(file.Content)
		if err := errors.Join(failure, f.Close()); err != nil {
			return err
		}
	}
	return nil
}

package install

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/skill"
)

// claudeCode is the one agent that does not read .agents/skills.
const claudeCode = "claude-code"

// searched holds the folders whose "skills" each agent reads, within a project
// and within the user's home.
var searched = map[string]struct{ project, user []string }{
	claudeCode:   {[]string{".claude"}, []string{".claude"}},
	"codex":      {[]string{".agents"}, []string{".agents", ".codex"}},
	"copilot":    {[]string{".agents", ".github", ".claude"}, []string{".agents", ".copilot"}},
	"cursor":     {[]string{".agents", ".cursor", ".claude", ".codex"}, []string{".agents", ".cursor", ".claude", ".codex"}},
	"gemini-cli": {[]string{".agents", ".gemini"}, []string{".agents", ".gemini"}},
	"opencode":   {[]string{".agents", ".opencode", ".claude"}, []string{".agents", ".config/opencode", ".claude"}},
}

// Agents returns the names of the agents that installs reach.
func Agents() []string { return slices.Sorted(maps.Keys(searched)) }

// CheckAgents refuses a name that is not among [Agents].
func CheckAgents(agents []string) error {
	for _, agent := range agents {
		if _, known := searched[agent]; !known {
			return fmt.Errorf("there is no agent %q; choose from %s", agent, strings.Join(Agents(), ", "))
		}
	}
	return nil
}

func userSkills(home, folder string) string {
	if moved := os.Getenv("CLAUDE_CONFIG_DIR"); moved != "" && folder == skill.ClaudeFolder {
		return filepath.Join(moved, skill.SkillsFolder)
	}
	return filepath.Join(home, folder, skill.SkillsFolder)
}

// enclosing returns dir and its parents up to the top of its git checkout, or
// dir alone if it is in none.
func enclosing(dir string) []string {
	for dirs := []string{dir}; ; {
		last := dirs[len(dirs)-1]
		if _, err := os.Lstat(filepath.Join(last, ".git")); err == nil {
			return dirs
		}
		if filepath.Dir(last) == last {
			return dirs[:1]
		}
		dirs = append(dirs, filepath.Dir(last))
	}
}

// skillFolders returns the folders of skills that some agents read when they work in dir. home may be empty.
func skillFolders(dir, home string, agents []string) map[string]bool {
	folders := map[string]bool{}
	for _, agent := range agents {
		for _, project := range enclosing(dir) {
			for _, folder := range searched[agent].project {
				folders[filepath.Join(project, folder, skill.SkillsFolder)] = true
			}
		}
		for _, folder := range searched[agent].user {
			if home != "" {
				folders[userSkills(home, folder)] = true
			}
		}
	}
	return folders
}

// LocalNames returns the names of the skills on disk that the given agents, or
// any if none is given, have when they work in dir. home may be empty.
func LocalNames(dir, home string, agents []string) []string {
	if len(agents) == 0 {
		agents = Agents()
	}
	names := map[string]bool{}
	for folder := range skillFolders(dir, home, agents) {
		children, _ := os.ReadDir(folder) // What we cannot read, the agent cannot either.
		for _, child := range children {
			names[localName(filepath.Join(folder, child.Name()))] = true
		}
	}
	delete(names, "")
	return slices.Sorted(maps.Keys(names))
}

// localName returns the name that the skill in a folder would be published
// under, or "" if there is no skill.
func localName(folder string) string {
	file := filepath.Join(folder, skill.InstructionsFile)
	info, err := os.Stat(file)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	own := ""
	if info.Size() <= ingest.DefaultLimits().SkillMDBytes {
		text, _ := os.ReadFile(file) // Without it, the folder's name serves.
		if pkg, err := ingest.FromBytes(text, ingest.Options{Folder: filepath.Base(folder)}); err == nil {
			own = pkg.Name
		}
	}
	name, _ := skill.ParseName(cmp.Or(own, filepath.Base(folder))) // No skill of a registry has a name that fails.
	return name
}

// Package hook sets coding agents up to run skillctl beside each prompt, and answers when they do.
//
// An agent's settings hold only a fixed command line, which a project can commit. Whether prompts
// are sent, and where, is in the user's own [Choice], which a cloned repository cannot supply.
//
// Start at [Machine.Install] and [Machine.Run]. agents.go has all that differs between agents.
package hook

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
)

// kind is the moment at which an agent runs the hook.
type kind int

const (
	sessionStart kind = iota + 1
	prompt
	// beforeShell comes before a shell command, and afterSkill after the agent's tool has loaded a skill.
	beforeShell
	afterSkill
)

// trigger is an event in an agent's settings.
type trigger struct {
	kind           kind
	event, matcher string
}

// agent describes one coding agent.
type agent struct {
	name string
	// folder holds its settings, in the home folder unless the variable names another place.
	folder, variable string
	// userFile is within that folder, and projectFile within a project.
	userFile, projectFile string
	// comments says that it reads JSON with comments.
	comments bool
	triggers []trigger
	// skillTool loads an installed skill. Without one, the model reads the SKILL.md.
	skillTool string
	// plugins matches the folder of a set's plugin, with NAME for its name. pluginOrigins matches the files that
	// say where plugins came from. qualifies says that a plugin's skills are called plugin:name.
	plugins, pluginOrigins string
	qualifies              bool
	// trust is what its user must do before it runs any hook, and projectTrust before it runs a project's.
	trust, projectTrust string
	// loading says how it comes by a skill that is not installed.
	loading string
}

const (
	claudeCode = "claude-code"
	codex      = "codex"
	copilot    = "copilot"
	geminiCLI  = "gemini-cli"
	openCode   = "opencode"
)

const (
	trustFolder  = "It runs a project's hooks only once you trust the folder."
	approvesLoad = "The hook approves the one command that loads a suggested skill, so you are not asked."
)

var agents = []agent{{
	name: claudeCode, folder: ".claude", variable: "CLAUDE_CONFIG_DIR", userFile: "settings.json", projectFile: ".claude/settings.json",
	triggers: []trigger{
		{sessionStart, "SessionStart", ""}, {prompt, "UserPromptSubmit", ""},
		{beforeShell, "PreToolUse", "Bash"}, {afterSkill, "PostToolUse", "Skill"},
	},
	skillTool: "Skill", plugins: "plugins/cache/NAME/NAME/*", pluginOrigins: "plugins/known_marketplaces.json", qualifies: true,
	projectTrust: trustFolder, loading: approvesLoad,
}, {
	name: codex, folder: ".codex", variable: "CODEX_HOME", userFile: "hooks.json", projectFile: ".codex/hooks.json",
	triggers: []trigger{{sessionStart, "SessionStart", ""}, {prompt, "UserPromptSubmit", ""}, {beforeShell, "PreToolUse", "Bash"}},
	plugins:  "plugins/cache/NAME/NAME/*", pluginOrigins: "config.toml", qualifies: true,
	trust: "It skips new hooks until you trust them: start it, and review them under /hooks.", projectTrust: trustFolder,
}, {
	name: copilot, folder: ".copilot", variable: "COPILOT_HOME",
	userFile: "hooks/skillreg.json", projectFile: ".github/hooks/skillreg.json",
	triggers: []trigger{
		{sessionStart, "sessionStart", ""}, {prompt, "userPromptSubmitted", ""},
		{beforeShell, "preToolUse", "bash|powershell"}, {afterSkill, "postToolUse", "skill"},
	},
	skillTool: "skill", plugins: "installed-plugins/NAME/NAME", pluginOrigins: "settings.json",
	projectTrust: trustFolder + " With -p, it needs GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS=true.", loading: approvesLoad,
}, {
	name: geminiCLI, folder: ".gemini", variable: "GEMINI_CLI_HOME", userFile: "settings.json", projectFile: ".gemini/settings.json",
	comments:  true,
	triggers:  []trigger{{sessionStart, "SessionStart", ""}, {prompt, "BeforeAgent", ""}, {afterSkill, "AfterTool", "activate_skill"}},
	skillTool: "activate_skill", plugins: "extensions/NAME", pluginOrigins: "extensions/*/.gemini-extension-install.json",
	projectTrust: trustFolder,
	loading: "It asks before it loads a skill, and tells its model to distrust one that is not installed, " +
		"so give it a set with skillctl sync.",
}, {
	// Its settings are a module of ours, opencode.js, which sends these events.
	name: openCode, folder: ".config/opencode", variable: "XDG_CONFIG_HOME",
	userFile: "plugins/skillreg.js", projectFile: ".opencode/plugins/skillreg.js",
	triggers:  []trigger{{sessionStart, "SessionStart", ""}, {prompt, "UserPromptSubmit", ""}, {afterSkill, "PostToolUse", "skill"}},
	skillTool: "skill",
}}

// Agents returns the names of the agents that have a hook.
func Agents() (names []string) {
	for _, a := range agents {
		names = append(names, a.name)
	}
	return names
}

// agentNamed takes one of [Agents].
func agentNamed(name string) agent {
	return agents[slices.IndexFunc(agents, func(a agent) bool { return a.name == name })]
}

// userFolder returns the folder of the user's settings.
func (a agent) userFolder(home string) string {
	moved := os.Getenv(a.variable)
	if moved != "" && (a.name == geminiCLI || a.name == openCode) { // Their variables name the folder above.
		moved = filepath.Join(moved, filepath.Base(a.folder))
	}
	return cmp.Or(moved, filepath.Join(home, a.folder))
}

// settingsFile returns where the hook goes for a project or, if that is "", for the user.
func (a agent) settingsFile(home, project string) string {
	if project == "" {
		return filepath.Join(a.userFolder(home), a.userFile)
	}
	return filepath.Join(project, a.projectFile)
}

// trustSteps says what the user must do before the agent runs the hook.
func (a agent) trustSteps(project string) []string {
	steps := []string{a.trust}
	if project != "" {
		steps = append(steps, a.projectTrust)
	}
	return slices.DeleteFunc(steps, func(step string) bool { return step == "" })
}

package skill

// The names under which skillctl installs skills into a project or a home folder.
// An import must know them too, so that it does not publish the installed copies.
const (
	// LockFile records what is installed.
	LockFile = "skillreg-lock.json"
	// AgentsFolder is read by most coding agents, and ClaudeFolder by Claude Code.
	AgentsFolder = ".agents"
	ClaudeFolder = ".claude"
	// SkillsFolder lies in each of those two. It holds the skills, or links to them.
	SkillsFolder = "skills"
	// InstallStateFolder lies in AgentsFolder, and holds skillctl's own records.
	InstallStateFolder = ".skillreg"
)

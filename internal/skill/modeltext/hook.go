package modeltext

// How a coding agent's model takes a skill that skillctl's hook suggests. Python has no use for these.
const (
	// TakeByAgentTool names the agent's own tool for installed skills.
	TakeByAgentTool = "It is installed: call the {tool} tool with this name."
	// TakeByReading takes the path of a SKILL.md in double quotes.
	TakeByReading = "It is installed: read {path}."
	TakeByCommand = "Run `{command}` in the shell."
)

// Notes on what that command prints.
const (
	LoadedByCommand = "These are the instructions of the skill {name}."
	FilesByCommand  = "Its files are not on disk. When the instructions call for one, print it with `{command} PATH`:"
	MoreFiles       = "… and {count} more"
	MoreByCommand   = "The text goes on: run `{command}`."
)

// maxReason keeps a caution short, since it shares a command's output with the instructions.
const maxReason = 200

// DeprecatedNote warns that the skill which the command printed is deprecated. Either argument may be empty.
func DeprecatedNote(reason, replacement string) string {
	note := "This skill is deprecated" + because(reason)
	if replacement != "" {
		note += " Prefer the skill " + quote(Shorten(replacement, maxReason)) + "."
	}
	return note
}

// YankedNote warns that the revision which the command printed is yanked.
func YankedNote(reason string) string { return "This revision has been withdrawn" + because(reason) }

func because(reason string) string {
	if reason == "" {
		return "."
	}
	return ", for this reason: " + quote(Shorten(reason, maxReason))
}

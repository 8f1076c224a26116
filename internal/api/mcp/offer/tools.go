package offer

import sdk "github.com/modelcontextprotocol/go-sdk/mcp"

// Search is the tool search_skills.
var Search = Define[SearchArguments](sdk.Tool{
	Name: "search_skills", Title: "Search skills", Annotations: readOnly,
	Description: "Search before you start a task: this finds the organisation's skills, which are instructions for particular tasks. " +
		`Give one short query for one capability, such as "fill in a PDF form", and search again for each further capability. ` +
		"Do not paste the whole task. Returns names and descriptions, best first; call load_skill for one that fits. " +
		"If nothing fits and the skills are written in another language than your query, search again in theirs.",
})

// SearchArguments are those of [Search].
type SearchArguments struct {
	Query       string   `json:"query" jsonschema:"one capability, in a few words"`
	LocalSkills []string `json:"local_skills,omitempty" jsonschema:"names of skills that you already have, which are left out of the results"`
	Limit       int      `json:"limit,omitempty" jsonschema:"how many results to return: 5 by default, at most 20"`
}

// List is the tool list_skills.
var List = Define[ListArguments](sdk.Tool{
	Name: "list_skills", Title: "List skills", Annotations: readOnly,
	Description: "List the registry's skills by name, up to 25 at a time, when the user asks what there is. " +
		"To find a skill for a task, call search_skills with one short query instead: there may be thousands.",
})

// ListArguments are those of [List].
type ListArguments struct {
	Cursor string `json:"cursor,omitempty" jsonschema:"next_cursor from the last reply, to go on"`
}

// Load is the tool load_skill.
var Load = Define[LoadArguments](sdk.Tool{
	Name: "load_skill", Title: "Load a skill", Annotations: readOnly,
	Description: "Load the instructions of a skill that search_skills found, to follow them. " +
		"The reply also lists the skill's files. They are not on disk: read one with load_skill_resource when the instructions call for it.",
})

// LoadArguments are those of [Load].
type LoadArguments struct {
	Name   string `json:"name" jsonschema:"the skill's name; name@3 or name@tag selects a revision"`
	Offset int    `json:"offset,omitempty" jsonschema:"next_offset from the last reply, to go on with long instructions"`
}

// Resource is the tool load_skill_resource.
var Resource = Define[ResourceArguments](sdk.Tool{
	Name: "load_skill_resource", Title: "Read a skill's file", Annotations: readOnly,
	Description: "Read one file of a loaded skill, such as a reference or a script, when its instructions call for it. " +
		"A folder's path lists the files in it.",
})

// ResourceArguments are those of [Resource].
type ResourceArguments struct {
	Name   string `json:"name" jsonschema:"the name that load_skill returned, such as pdf@3"`
	Path   string `json:"path" jsonschema:"the file's path within the skill, such as references/forms.md"`
	Offset int    `json:"offset,omitempty" jsonschema:"next_offset from the last reply, to go on with a long file"`
}

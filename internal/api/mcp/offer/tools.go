package offer

import (
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skillreg/skillreg/internal/skill/modeltext"
)

// Search is the tool search_skills.
var Search = Define[SearchArguments](sdk.Tool{
	Name: modeltext.SearchTool, Title: "Search skills", Annotations: readOnly,
	Description: modeltext.SearchDescription,
}).describe("query", modeltext.QueryArgument).describe("local_skills", modeltext.LocalSkillsArgument)

// SearchArguments are those of [Search].
type SearchArguments struct {
	Query       string   `json:"query"`
	LocalSkills []string `json:"local_skills,omitempty"`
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
	Name: modeltext.LoadTool, Title: "Load a skill", Annotations: readOnly,
	Description: modeltext.LoadDescription,
}).describe("name", modeltext.NameArgument).describe("offset", modeltext.OffsetArgument)

// LoadArguments are those of [Load].
type LoadArguments struct {
	Name   string `json:"name"`
	Offset int    `json:"offset,omitempty"`
}

// Resource is the tool load_skill_resource.
var Resource = Define[ResourceArguments](sdk.Tool{
	Name: modeltext.ResourceTool, Title: "Read a skill's file", Annotations: readOnly,
	Description: modeltext.ResourceDescription + " A folder's path lists the files in it.",
}).describe("path", modeltext.PathArgument).describe("offset", modeltext.OffsetArgument)

// ResourceArguments are those of [Resource].
type ResourceArguments struct {
	// Name carries the revision, since this server keeps no session in which to pin one.
	Name   string `json:"name" jsonschema:"the name that load_skill returned, such as pdf@3"`
	Path   string `json:"path"`
	Offset int    `json:"offset,omitempty"`
}

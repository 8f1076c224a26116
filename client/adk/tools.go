package adk

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"strings"
	"unicode/utf8"

	"google.golang.org/adk/v2/agent"
	"google.golang.org/adk/v2/tool"
	"google.golang.org/adk/v2/tool/functiontool"
	"google.golang.org/adk/v2/tool/skilltoolset/skill"

	skillregv1 "github.com/skillreg/skillreg/api/gen/skillreg/v1"
)

// The names of the two loading tools, and of their arguments, are those of
// ADK's own toolset. The error codes are those of ADK for Python.
const (
	loadTool     = "load_skill"
	resourceTool = "load_skill_resource"
)

// Bounds on what one reply adds to the prompt.
const (
	maxDescription = 1024
	maxFilesNamed  = 100
	maxFileBytes   = 64 << 10
)

type searchArgs struct {
	Query string `json:"query" jsonschema:"One capability, in a few plain words."`
}

type loadArgs struct {
	Name string `json:"name" jsonschema:"The skill's name."`
}

type resourceArgs struct {
	SkillName    string `json:"skill_name" jsonschema:"The skill's name."`
	ResourcePath string `json:"resource_path" jsonschema:"A path from the skill's list of files."`
	Offset       int    `json:"offset,omitempty" jsonschema:"The next_offset of the last reply, to read on in a long file."`
}

type result = map[string]any

func (c *catalog) tools() ([]tool.Tool, error) {
	search, searchErr := functiontool.New(functiontool.Config{
		Name: "search_skills",
		Description: "Finds skills in the registry. Send one short query for each capability you need. " +
			"If nothing fits and the skills are written in another language than your query, search again in theirs.",
	}, c.searchSkills)
	load, loadErr := functiontool.New(functiontool.Config{
		Name:        loadTool,
		Description: "Returns a skill's instructions and the list of its files.",
	}, c.loadSkill)
	resource, resourceErr := functiontool.New(functiontool.Config{
		Name:        resourceTool,
		Description: "Returns one text file of a skill.",
	}, c.loadResource)
	return []tool.Tool{search, load, resource}, errors.Join(searchErr, loadErr, resourceErr)
}

func (c *catalog) searchSkills(ctx agent.Context, args searchArgs) (result, error) {
	if strings.TrimSpace(args.Query) == "" {
		return result{"error": "query is required", "error_code": "INVALID_ARGUMENTS"}, nil
	}
	found, err := c.remote.search(ctx, args.Query, c.localNames)
	if err != nil {
		return result{"error": err.Error(), "error_code": "REGISTRY_ERROR"}, nil //nolint:nilerr // The model is told.
	}
	out := result{"results": summaries(found.GetResults())}
	if nearest := found.GetNearest(); len(nearest) > 0 {
		out["nearest"] = summaries(nearest)
		out["note"] = "Those under nearest are weak matches: load one only if its description plainly fits."
	}
	if corrected := found.GetCorrectedQuery(); corrected != "" {
		out["corrected_query"] = clip(corrected, maxDescription)
	}
	if shadowed := found.GetShadowed(); len(shadowed) > 0 {
		out["local_skills_that_match"] = shadowed
	}
	return out, nil
}

func summaries(hits []*skillregv1.SearchResult) []result {
	shown := []result{}
	for _, hit := range hits {
		shown = append(shown, noteDeprecation(hit.GetDeprecation(),
			result{"name": hit.GetName(), "description": clip(hit.GetDescription(), maxDescription)}))
	}
	return shown
}

func (c *catalog) loadSkill(ctx agent.Context, args loadArgs) (result, error) {
	s, err := c.load(ctx, args.Name, true)
	if err != nil {
		return failure(sentinel(err)), nil
	}
	frontmatter := result{}
	maps.Copy(frontmatter, s.frontmatter)
	frontmatter["name"], frontmatter["description"] = s.Name, s.Description
	out := s.reply(result{"instructions": s.Instructions, "frontmatter": frontmatter})
	if s.rev != nil {
		noteDeprecation(s.rev.GetDeprecation(), out)
	}
	return s.noteFiles(out), nil
}

func (c *catalog) loadResource(ctx agent.Context, args resourceArgs) (result, error) {
	s, err := c.open(ctx, args.SkillName, false)
	if err != nil {
		return failure(sentinel(err)), nil
	}
	content, err := c.read(ctx, s, args.ResourcePath)
	if err != nil {
		// The list of files lets the model correct itself instead of guessing.
		return s.noteFiles(failure(err)), nil
	}
	out := s.reply(result{"path": args.ResourcePath})
	if bytes.IndexByte(content, 0) >= 0 {
		out["status"] = fmt.Sprintf("This is a binary file of %d bytes, and cannot be shown.", len(content))
		return out, nil
	}
	if args.Offset < 0 || args.Offset > len(content) {
		return result{"error": fmt.Sprintf("offset must be from 0 to %d", len(content)), "error_code": "INVALID_ARGUMENTS"}, nil
	}
	page := clip(string(content[args.Offset:]), maxFileBytes)
	out["content"] = strings.ToValidUTF8(page, "\uFFFD")
	if next := args.Offset + len(page); next < len(content) {
		out["next_offset"] = next
	}
	return out, nil
}

// reply marks a result with its source, by which withdraw finds it again.
func (s opened) reply(out result) result {
	out["skill_name"] = s.Name
	if s.rev != nil {
		out["revision"] = s.rev.GetRevision().GetNumber()
	}
	return out
}

func (s opened) noteFiles(out result) result {
	paths, err := s.files()
	if err != nil {
		out["files_error"] = err.Error()
	}
	if len(paths) > maxFilesNamed {
		paths, out["files_not_listed"] = paths[:maxFilesNamed], len(paths)-maxFilesNamed
	}
	if len(paths) > 0 {
		out["files"] = paths
	}
	return out
}

func noteDeprecation(deprecation *skillregv1.Deprecation, out result) result {
	if deprecation != nil {
		out["deprecated"] = result{"reason": deprecation.GetReason(), "replacement": deprecation.GetReplacement()}
	}
	return out
}

// failure is returned as a result, so that the model can read its code.
func failure(err error) result {
	code := "REGISTRY_ERROR"
	switch {
	case errors.Is(err, skill.ErrSkillNotFound):
		code = "SKILL_NOT_FOUND"
	case errors.Is(err, skill.ErrInvalidSkillName):
		code = "INVALID_ARGUMENTS"
	case errors.Is(err, skill.ErrResourceNotFound):
		code = "RESOURCE_NOT_FOUND"
	case errors.Is(err, skill.ErrInvalidResourcePath):
		code = "INVALID_RESOURCE_PATH"
	}
	return result{"error": err.Error(), "error_code": code}
}

// clip cuts text to at most limit bytes, between characters.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := limit
	for end > limit-utf8.UTFMax && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end]
}

package adk

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/google/jsonschema-go/jsonschema"
	"google.golang.org/adk/v2/agent"
	"google.golang.org/adk/v2/tool"
	"google.golang.org/adk/v2/tool/functiontool"
	"google.golang.org/adk/v2/tool/skilltoolset/skill"

	skillregv1 "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/client/adk/internal/cache"
	"github.com/skillreg/skillreg/internal/skill/modeltext"
)

const (
	// maxFileBytes bounds the part of a file that one reply holds.
	maxFileBytes = 64 << 10
	// maxFilesListed bounds the paths that are listed with a skill's instructions.
	maxFilesListed = 100
)

// The arguments are named as in ADK's own toolset, and the error codes are those of ADK for Python.

type searchArgs struct {
	Query string `json:"query"`
}

type loadArgs struct {
	Name string `json:"name"`
}

type resourceArgs struct {
	SkillName    string `json:"skill_name"`
	ResourcePath string `json:"resource_path"`
	Offset       int    `json:"offset,omitempty"`
}

type result = map[string]any

func (c *catalog) tools() ([]tool.Tool, error) {
	search, err := newTool(modeltext.SearchTool, modeltext.SearchDescription, c.searchSkills,
		map[string]string{"query": modeltext.QueryArgument})
	if err != nil {
		return nil, err
	}
	load, err := newTool(modeltext.LoadTool, modeltext.LoadDescription, c.loadSkill,
		map[string]string{"name": modeltext.NameArgument})
	if err != nil {
		return nil, err
	}
	resource, err := newTool(modeltext.ResourceTool, modeltext.ResourceDescription, c.loadResource,
		map[string]string{
			"skill_name": modeltext.NameArgument, "resource_path": modeltext.PathArgument, "offset": modeltext.OffsetArgument,
		})
	if err != nil {
		return nil, err
	}
	return []tool.Tool{search, load, resource}, nil
}

// newTool declares a tool. arguments has the description of each field of Args, by its name in JSON.
func newTool[Args any](name, description string, run functiontool.Func[Args, result], arguments map[string]string) (tool.Tool, error) {
	schema, err := jsonschema.For[Args](nil)
	if err != nil {
		return nil, err
	}
	for argument, text := range arguments {
		schema.Properties[argument].Description = text
	}
	return functiontool.New(functiontool.Config{Name: name, Description: description, InputSchema: schema}, run)
}

func (c *catalog) searchSkills(ctx agent.Context, args searchArgs) (result, error) {
	if strings.TrimSpace(args.Query) == "" {
		return result{"error": "query is required", "error_code": "INVALID_ARGUMENTS"}, nil
	}
	found, err := c.remote.search(ctx, args.Query, c.localNames)
	if err != nil {
		return c.searchFailure(ctx, args.Query, err), nil
	}
	out := result{"results": summaries(found.GetResults())}
	if nearest := found.GetNearest(); len(nearest) > 0 {
		out["nearest"] = summaries(nearest)
	}
	if corrected := found.GetCorrectedQuery(); corrected != "" {
		out["corrected_query"] = modeltext.Brief(corrected)
	}
	counts := modeltext.Search{
		Results: len(found.GetResults()), WeakMatches: len(found.GetNearest()),
		Local: len(found.GetShadowed()), LocalKey: "local_skills_that_match",
	}
	if counts.Local > 0 {
		out[counts.LocalKey] = found.GetShadowed()
	}
	if note := counts.Note(); note != "" {
		out["note"] = note
	}
	return out, nil
}

// searchFailure tells the model of an error and, in an outage, of the skills that it can still load.
func (c *catalog) searchFailure(ctx agent.Context, query string, err error) result {
	out := result{"error": err.Error(), "error_code": "REGISTRY_ERROR"}
	if cache.Refused(err) {
		return out
	}
	var shown []result
	for _, rev := range c.copies(ctx, query) {
		shown = append(shown, result{"name": rev.GetName(), "description": modeltext.Brief(rev.Description())})
	}
	if len(shown) > 0 {
		out["copies"], out["note"] = shown, modeltext.Fill(modeltext.CopiesAtHand, modeltext.Values{"key": "copies"})
	}
	return out
}

func summaries(hits []*skillregv1.SearchResult) []result {
	shown := []result{}
	for _, hit := range hits {
		shown = append(shown, noteDeprecation(hit.GetDeprecation(),
			result{"name": hit.GetName(), "description": modeltext.Brief(hit.GetDescription())}))
	}
	return shown
}

func (c *catalog) loadSkill(ctx agent.Context, args loadArgs) (result, error) {
	s, err := c.use(ctx, args.Name, true)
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
		out["status"] = modeltext.Fill(modeltext.BinaryFile, modeltext.Values{"size": strconv.Itoa(len(content))})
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

// reply adds the skill's name and revision to a result, so that [withdraw] can find it in a later request.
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
	if len(paths) > maxFilesListed {
		paths, out["files_not_listed"] = paths[:maxFilesListed], len(paths)-maxFilesListed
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

// failure turns an error into a tool's result, so that the model can read its code.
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

package mcp

import (
	"cmp"
	"context"
	"math"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/page"
	"github.com/skillreg/skillreg/internal/registry"
	"github.com/skillreg/skillreg/internal/skill"
)

const (
	usualResults = 5
	maxResults   = 20
	listSize     = 25
)

var searchTool = sdk.Tool{
	Name: "search_skills", Title: "Search skills", Annotations: readOnly,
	Description: "Find skills (instructions for particular tasks) in the registry. " +
		`Give one short query for one capability, such as "fill in a PDF form", and search again for each further capability. ` +
		"Do not paste the whole task. Returns names and descriptions, best first; call load_skill for one that fits. " +
		"If nothing fits and the skills are written in another language than your query, search again in theirs.",
}

type searchArguments struct {
	Query       string   `json:"query" jsonschema:"one capability, in a few words"`
	LocalSkills []string `json:"local_skills,omitempty" jsonschema:"names of skills that you already have, which are left out of the results"`
	Limit       int      `json:"limit,omitempty" jsonschema:"how many results to return: 5 by default, at most 20"`
}

type summary struct {
	Name        string       `json:"name"`
	Description string       `json:"description"`
	Score       float64      `json:"score,omitempty"`
	Deprecated  *deprecation `json:"deprecated,omitempty"`
}

func summarize(s *skill.Skill) summary {
	return summary{Name: s.Name, Description: brief(s.Description()), Deprecated: deprecationOf(s)}
}

type searchReply struct {
	Results []summary `json:"results"`
	// Nearest are weak matches.
	Nearest        []summary `json:"nearest,omitempty"`
	CorrectedQuery string    `json:"corrected_query,omitempty"`
	Shadowed       []string  `json:"shadowed,omitempty"`
	Degraded       bool      `json:"degraded,omitempty"`
	Note           string    `json:"note,omitempty"`
}

func (d *door) search(ctx context.Context, args searchArguments) (*sdk.CallToolResult, error) {
	if args.Limit < 0 {
		return nil, skill.Errorf(skill.ErrInvalid, "limit %d is negative", args.Limit)
	}
	found, err := d.registry.Search(ctx, edge.Caller(ctx), registry.SearchRequest{
		Namespace: visitOf(ctx).namespace, Query: args.Query, LocalSkills: args.LocalSkills,
		Page: page.Request{Size: min(cmp.Or(args.Limit, usualResults), maxResults)},
	})
	if err != nil {
		return nil, err
	}
	reply := searchReply{
		Results: scored(found.Hits), Nearest: scored(found.Nearest), CorrectedQuery: brief(found.Corrected),
		Shadowed: found.Shadowed[:min(len(found.Shadowed), maxResults)], Degraded: found.Degraded != "",
	}
	switch {
	case len(reply.Shadowed) > 0:
		reply.Note = "The names under shadowed fit too, and you have them already: use your own copies."
	case len(reply.Results) == 0:
		reply.Note = "No skill fits. Try other words, or the skills' own language, once at most; then do the task without a skill."
	}
	if len(reply.Nearest) > 0 {
		reply.Note = strings.TrimSpace(reply.Note + " Those under nearest are weak matches: load one only if its description plainly fits.")
	}
	return structured(reply), nil
}

func scored(hits []registry.Hit) []summary {
	summaries := make([]summary, len(hits))
	for i, hit := range hits {
		summaries[i] = summarize(hit.Skill)
		summaries[i].Score = math.Round(hit.Score*100) / 100
	}
	return summaries
}

var listTool = sdk.Tool{
	Name: "list_skills", Title: "List skills", Annotations: readOnly,
	Description: "List the registry's skills by name, 25 at a time, when the user asks what there is. " +
		"To find a skill for a task, call search_skills with one short query instead: there may be thousands.",
}

type listArguments struct {
	Cursor string `json:"cursor,omitempty" jsonschema:"next_cursor from the last reply, to go on"`
}

type listReply struct {
	Skills     []summary `json:"skills"`
	NextCursor string    `json:"next_cursor,omitempty"`
}

func (d *door) list(ctx context.Context, args listArguments) (*sdk.CallToolResult, error) {
	listing, err := d.registry.ListSkills(ctx, edge.Caller(ctx), registry.ListRequest{
		Namespace: visitOf(ctx).namespace, Page: page.Request{Size: listSize, Token: args.Cursor},
	})
	if err != nil {
		return nil, err
	}
	reply := listReply{Skills: make([]summary, len(listing.Items)), NextCursor: listing.Next}
	for i, s := range listing.Items {
		reply.Skills[i] = summarize(s)
	}
	return structured(reply), nil
}

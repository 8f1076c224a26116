package mcp

import (
	"cmp"
	"context"
	"math"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/api/mcp/offer"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/skill/modeltext"
)

const (
	usualResults = 5
	maxResults   = 20
	listSize     = 25
)

type summary struct {
	Name        string       `json:"name"`
	Description string       `json:"description"`
	Score       float64      `json:"score,omitempty"`
	Deprecated  *deprecation `json:"deprecated,omitempty"`
}

func summarize(s *skill.Skill) summary {
	return summary{Name: s.Name, Description: modeltext.Brief(s.Description()), Deprecated: deprecationOf(s)}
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

func (d *door) search(ctx context.Context, args offer.SearchArguments) (*sdk.CallToolResult, error) {
	if args.Limit < 0 {
		return nil, fault.Errorf(fault.ErrInvalid, "limit %d is negative", args.Limit)
	}
	found, err := d.Catalog.Search(ctx, edge.Caller(ctx), catalog.SearchRequest{
		Namespace: visitOf(ctx).namespace, Query: args.Query, LocalSkills: args.LocalSkills, ForModel: true,
		Page: page.Request{Size: min(cmp.Or(args.Limit, usualResults), maxResults)},
	})
	if err != nil {
		return nil, err
	}
	reply := searchReply{
		Results: scored(found.Hits), Nearest: scored(found.Nearest), CorrectedQuery: modeltext.Brief(found.Corrected),
		Shadowed: found.Shadowed[:min(len(found.Shadowed), maxResults)], Degraded: found.Degraded != "",
	}
	reply.Note = modeltext.Search{
		Results: len(reply.Results), WeakMatches: len(reply.Nearest), Local: len(reply.Shadowed), LocalKey: "shadowed",
	}.Note()
	return fitting(reply, reply.Results, reply.Nearest), nil
}

func scored(hits []catalog.Hit) []summary {
	summaries := make([]summary, len(hits))
	for i, hit := range hits {
		summaries[i] = summarize(hit.Skill)
		summaries[i].Score = math.Round(hit.Score*100) / 100
	}
	return summaries
}

type listReply struct {
	Skills     []summary `json:"skills"`
	NextCursor string    `json:"next_cursor,omitempty"`
}

func (d *door) list(ctx context.Context, args offer.ListArguments) (*sdk.CallToolResult, error) {
	listing, err := d.Catalog.ListSkills(ctx, edge.Caller(ctx), catalog.ListRequest{
		Namespace: visitOf(ctx).namespace, Page: page.Request{Size: listSize, Token: args.Cursor}, ForModel: true,
	})
	if err != nil {
		return nil, err
	}
	reply := listReply{Skills: make([]summary, len(listing.Items)), NextCursor: listing.Next}
	for i, s := range listing.Items {
		reply.Skills[i] = summarize(s)
	}
	return fitting(reply, reply.Skills), nil
}

package mcp

import (
	"context"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/api/mcp/offer"
	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/registry/publish"
	"github.com/skillreg/skillreg/internal/skill"
)

// maxRemarks bounds the warnings, and the findings, in a reply.
const maxRemarks = 10

var proposeTool = offer.Define[proposeArguments](sdk.Tool{
	Name: "propose_skill", Title: "Propose a skill",
	Annotations: &sdk.ToolAnnotations{DestructiveHint: new(false), IdempotentHint: true, OpenWorldHint: new(false)},
	Description: "Propose a new skill, or a new revision of the one with that name, for a maintainer to review. " +
		"No other agent gets it until then. Call search_skills first, and improve a skill that exists rather than add its twin. " +
		"A revision replaces all files, so send those that should stay too. Never include credentials.",
})

type proposeArguments struct {
	Name         string         `json:"name" jsonschema:"lower-case words joined by hyphens"`
	Description  string         `json:"description" jsonschema:"what the skill does and when to use it, in one or two sentences"`
	Instructions string         `json:"instructions" jsonschema:"the Markdown to follow, without frontmatter"`
	Files        []proposedFile `json:"files,omitempty" jsonschema:"text files that the instructions refer to"`
	Frontmatter  map[string]any `json:"frontmatter,omitempty" jsonschema:"other frontmatter, such as license or metadata"`
	DryRun       bool           `json:"dry_run,omitempty" jsonschema:"only check the skill, and report warnings and near duplicates"`
}

type proposedFile struct {
	Path       string `json:"path" jsonschema:"such as references/forms.md or scripts/fill.py"`
	Content    string `json:"content"`
	Executable bool   `json:"executable,omitempty"`
}

type proposeReply struct {
	Name     string          `json:"name"`
	Status   skill.Status    `json:"status"`
	Warnings []skill.Warning `json:"warnings,omitempty"`
	Findings []skill.Finding `json:"findings,omitempty"`
	Note     string          `json:"note"`
}

func (d *door) propose(ctx context.Context, args proposeArguments) (*sdk.CallToolResult, error) {
	inline := &ingest.Inline{Name: args.Name, Description: args.Description, Instructions: args.Instructions, Frontmatter: args.Frontmatter}
	for _, f := range args.Files {
		inline.Files = append(inline.Files, skill.File{Path: f.Path, Content: []byte(f.Content), Executable: f.Executable})
	}
	// Even a publisher's token only proposes here, because a model wrote this skill.
	published, err := d.Publisher.Publish(ctx, edge.Caller(ctx), publish.Request{
		Namespace: visitOf(ctx).namespace, Source: publish.Source{Inline: inline}, Propose: true, ValidateOnly: args.DryRun,
	})
	if err != nil {
		return nil, err
	}
	rev := published.Revision
	reply := proposeReply{
		Name: skill.Ref{Name: published.Skill.Name, Number: rev.Number}.String(), Status: rev.Status,
		Warnings: published.Warnings[:min(len(published.Warnings), maxRemarks)],
		Findings: rev.Findings[:min(len(rev.Findings), maxRemarks)],
	}
	switch {
	case args.DryRun:
		reply.Name, reply.Note = published.Skill.Name, "The skill is valid. Nothing was stored."
	case !published.Created:
		reply.Note = "The registry has these very files already, with this status. Do not propose them again."
	default:
		reply.Note = "It waits for a maintainer's review. Tell the user so."
	}
	return structured(reply), nil
}

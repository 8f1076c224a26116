package mcp

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/api/mcp/offer"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/skill/modeltext"
)

const (
	// maxPathsBytes bounds the paths that come with a skill's instructions. The toolsets count
	// paths instead, but here the whole reply must fit in maxReplyBytes.
	maxPathsBytes  = 3 << 10
	maxSuggestions = 3
)

type loadFacts struct {
	// Name is pinned, so that files read later match the instructions.
	Name          string       `json:"name"`
	URI           string       `json:"uri,omitempty"`
	Compatibility string       `json:"compatibility,omitempty"`
	Deprecated    *deprecation `json:"deprecated,omitempty"`
	// Renamed is set if the model asked by an old name.
	Renamed string `json:"renamed,omitempty"`
	// Manual marks a skill that is only for a user who asks for it by name.
	Manual bool `json:"only_when_the_user_asks,omitempty"`
	// Status is shown unless it is available.
	Status       skill.Status `json:"status,omitempty"`
	StatusReason string       `json:"status_reason,omitempty"`
	// Siblings maps each mention of another skill in the instructions to the name that loads
	// it.
	Siblings   map[string]string `json:"mentioned_skills,omitempty"`
	Files      []string          `json:"files"`
	MoreFiles  int               `json:"more_files,omitempty"`
	NextOffset int               `json:"next_offset,omitempty"`
	Note       string            `json:"note,omitempty"`
}

func (d *door) load(ctx context.Context, args offer.LoadArguments) (*sdk.CallToolResult, error) {
	sel, err := selectorOf(ctx, args.Name)
	if err != nil {
		return nil, err
	}
	sel.Untracked = args.Offset != 0
	loaded, err := d.Catalog.Load(ctx, edge.Caller(ctx), sel)
	if err != nil {
		return nil, d.explainMiss(ctx, sel, err)
	}
	about := loadFacts{
		Name: pinned(loaded.SkillRevision).String(), Compatibility: modeltext.Brief(loaded.Revision.Frontmatter.Text("compatibility")),
		Deprecated: deprecationOf(loaded.Skill), Siblings: map[string]string{}, Files: []string{},
		Manual: loaded.Revision.Frontmatter.Manual(),
	}
	if r := loaded.Skill.Renamed; r != nil && r.From.Name != r.To.Name {
		about.Renamed = r.From.Name + " is now " + r.To.Name
	}
	if skill.PortableName(loaded.Skill.Name) {
		about.URI = rootOf(ctx, loaded.SkillRevision).file(skill.InstructionsFile)
	}
	if rev := loaded.Revision; rev.Status != skill.Available {
		about.Status, about.StatusReason = rev.Status, modeltext.Brief(rev.StatusReason)
	}
	for _, sibling := range loaded.Revision.Siblings {
		about.Siblings[sibling.Mention] = sibling.Name
	}
	room := maxPathsBytes
	for _, f := range loaded.Files {
		if f.Path == skill.InstructionsFile {
			continue
		}
		if room -= len(f.Path) + len(`"",`); room < 0 {
			about.MoreFiles++
		} else {
			about.Files = append(about.Files, f.Path)
		}
	}
	text, next, err := part(loaded.Instructions, args.Offset, max(maxReplyBytes-noteBytes-len(facts(about).Text), maxPathsBytes))
	if err != nil {
		return nil, err
	}
	switch about.NextOffset = next; {
	case loaded.Instructions == "": // Some models refuse an empty block.
		about.Note = modeltext.NoInstructions
		return structured(about), nil
	case next != 0:
		about.Note = modeltext.MoreInstructions
	case about.MoreFiles > 0:
		about.Note = modeltext.ReadOrListFiles
	case len(about.Files) > 0:
		about.Note = modeltext.ReadFiles
	}
	return withFacts(text, about), nil
}

func selectorOf(ctx context.Context, name string) (catalog.Selector, error) {
	ref, err := skill.ParseRef(name)
	return catalog.Selector{Namespace: visitOf(ctx).namespace, Ref: ref, Rendering: skill.Portable, Encoded: true}, err
}

// pinned returns the ref by which the caller can ask for the same revision again. It keeps an
// old name, since in the caller's scope the new one may mean another skill, or none.
func pinned(s catalog.SkillRevision) skill.Ref {
	if r := s.Skill.Renamed; r != nil {
		return skill.Ref{Name: r.From.Name, Number: s.Revision.Number}
	}
	return skill.Ref{Name: s.Skill.Name, Number: s.Revision.Number}
}

// explainMiss adds advice on what to try next to a not-found error. Without it, a model tends
// to repeat the call.
func (d *door) explainMiss(ctx context.Context, sel catalog.Selector, miss error) error {
	if !errors.Is(miss, fault.ErrNotFound) {
		return miss
	}
	// If the nearest names cannot be read, the original error is still reported, with general
	// advice.
	names, _ := d.Catalog.NearestNames(ctx, edge.Caller(ctx), sel.Namespace, sel.Ref.Name, maxSuggestions)
	advice := modeltext.SearchInstead
	switch {
	case sel.Ref.Pinned() && slices.Contains(names, sel.Ref.Name):
		advice = modeltext.Fill(modeltext.DropRevision, modeltext.Values{"name": strconv.Quote(sel.Ref.Name)})
	case len(names) > 0:
		advice = modeltext.Fill(modeltext.NearestNames, modeltext.Values{"names": quoted(names)})
	}
	return fault.Errorf(fault.ErrNotFound, "%v. %s", miss, advice)
}

func quoted(texts []string) string {
	out := make([]string, len(texts))
	for i, text := range texts {
		out[i] = strconv.Quote(text)
	}
	return strings.Join(out, ", ")
}

package mcp

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/hbollon/go-edlib"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/api/mcp/offer"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/skill/modeltext"
)

const maxImageBytes = 1 << 20

// imageTypes are those that models take.
var imageTypes = []string{"image/gif", "image/jpeg", "image/png", "image/webp"}

type resourceFacts struct {
	Name       string `json:"name"`
	Size       int    `json:"size"`
	URI        string `json:"uri,omitempty"`
	NextOffset int    `json:"next_offset,omitempty"`
	Note       string `json:"note"`
}

func (d *door) resource(ctx context.Context, args offer.ResourceArguments) (*sdk.CallToolResult, error) {
	sel, err := selectorOf(ctx, args.Name)
	if err != nil {
		return nil, err
	}
	wanted := path.Clean(args.Path)
	file, err := d.Catalog.LoadFile(ctx, edge.Caller(ctx), sel, wanted)
	if errors.Is(err, fault.ErrNotFound) {
		return d.folderOrMiss(ctx, sel, wanted, args.Offset)
	}
	if err != nil {
		return nil, err
	}
	if content, isText := text.Readable(file.Content); isText {
		return textReply(file.SkillRevision, content, args.Offset)
	}
	if kind := http.DetectContentType(file.Content); slices.Contains(imageTypes, kind) && file.Size <= maxImageBytes {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.ImageContent{Data: file.Content, MIMEType: kind}}}, nil
	}
	return structured(resourceFacts{
		Name: pinned(file.SkillRevision).String(), Size: file.Size, URI: rootOf(ctx, file.SkillRevision).file(file.Path),
		Note: modeltext.BinaryResource,
	}), nil
}

func textReply(s catalog.SkillRevision, whole string, offset int) (*sdk.CallToolResult, error) {
	content, next, err := part(whole, offset, maxReplyBytes-2*noteBytes)
	if err != nil {
		return nil, err
	}
	result, about := &sdk.CallToolResult{Content: []sdk.Content{content}}, resourceFacts{Name: pinned(s).String(), Size: len(whole)}
	switch {
	case whole == "": // Some models refuse an empty block.
		about.Note = modeltext.EmptyFile
		return structured(about), nil
	case next != 0:
		about.NextOffset, about.Note = next, modeltext.MoreOfFile
		result = withFacts(content, about)
	}
	return result, nil
}

func (d *door) folderOrMiss(ctx context.Context, sel catalog.Selector, wanted string, offset int) (*sdk.CallToolResult, error) {
	sel.Untracked = true
	loaded, err := d.Catalog.Load(ctx, edge.Caller(ctx), sel)
	if err != nil {
		return nil, d.explainMiss(ctx, sel, err)
	}
	var within []string
	for _, f := range loaded.Files {
		if wanted == "." || strings.HasPrefix(f.Path, wanted+"/") {
			within = append(within, f.Path)
		}
	}
	if len(within) > 0 {
		return textReply(loaded.SkillRevision, strings.Join(within, "\n"), offset)
	}
	advice := modeltext.NoFiles
	if nearest := nearestPaths(loaded.Files, wanted); len(nearest) > 0 {
		advice = modeltext.Fill(modeltext.NearestPaths, modeltext.Values{"paths": quoted(nearest)})
	}
	return nil, fault.Errorf(fault.ErrNotFound, "skill %q has no file %.200q. %s", loaded.Skill.Name, wanted, advice)
}

// nearestPaths weighs a file's own name above its folder, which is what models
// most often get wrong.
func nearestPaths(files []skill.FileInfo, wanted string) []string {
	distance := map[string]int{}
	var paths []string
	for _, f := range files {
		if f.Path != skill.InstructionsFile {
			paths = append(paths, f.Path)
			distance[f.Path] = 8*edits(path.Base(wanted), path.Base(f.Path)) + edits(path.Dir(wanted), path.Dir(f.Path))
		}
	}
	slices.SortStableFunc(paths, func(a, b string) int { return cmp.Compare(distance[a], distance[b]) })
	return paths[:min(len(paths), maxSuggestions)]
}

// edits returns the edit distance between two texts. It compares only the ends of long ones,
// since the cost is the product of their lengths.
func edits(a, b string) int {
	end := func(text string) string { return strings.ToLower(text[max(0, len(text)-64):]) }
	return edlib.LevenshteinDistance(end(a), end(b))
}

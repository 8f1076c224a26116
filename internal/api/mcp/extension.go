package mcp

import (
	"context"
	"errors"
	"mime"
	"strconv"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/api/mcp/offer"
	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/skill"
)

const (
	// The extension lets a listing be partial, and clients that read every page
	// fail on a list of many more.
	extensionPageSize, maxExtensionSkills = 100, 5000
	maxExtensionPages                     = maxExtensionSkills / extensionPageSize
	// Hosts need not take a larger skill than this.
	maxHostFiles, maxHostBytes = 512, 16 << 20
)

type extensionParams struct {
	sdk.ParamsBase
	URI    string `json:"uri"`
	Cursor string `json:"cursor"`
}

type extensionResult struct {
	sdk.ResultBase
	sdk.Cacheable
	ResultType string          `json:"resultType"`
	Skills     []entry         `json:"skills,omitzero"`
	Skill      *entry          `json:"skill,omitzero"`
	Resources  []*sdk.Resource `json:"resources,omitzero"`
	NextCursor string          `json:"nextCursor,omitzero"`
}

type entry struct {
	URI         string            `json:"uri"`
	Frontmatter skill.Frontmatter `json:"frontmatter"`
	Resources   []digested        `json:"resources"`
}

type digested struct {
	URI    string `json:"uri"`
	Digest string `json:"digest"`
	Size   int    `json:"size"`
}

func (d *door) addExtension(server *sdk.Server) error {
	server.AddResourceTemplate(&sdk.ResourceTemplate{
		Name: "skill-file", URITemplate: scheme + "{+path}",
		Description: "A file of a skill: skill://NAMESPACE/NAME/PATH, or skill://NAMESPACE/@REVISION/NAME/PATH.",
	}, func(ctx context.Context, req *sdk.ReadResourceRequest) (*sdk.ReadResourceResult, error) {
		contents, err := d.read(ctx, req.Params.URI)
		return &sdk.ReadResourceResult{Contents: []*sdk.ResourceContents{contents}}, protocolError(ctx, err)
	})
	add := func(method string, serve func(context.Context, *extensionParams, *extensionResult) error) error {
		handle := func(ctx context.Context, _ *sdk.ServerSession, params *extensionParams) (*extensionResult, error) {
			if params == nil {
				params = &extensionParams{}
			}
			result := &extensionResult{Cacheable: offer.Uncached, ResultType: "complete"}
			return result, protocolError(ctx, serve(ctx, params, result))
		}
		return sdk.AddReceivingCustomMethod(server, method, handle)
	}
	return errors.Join(add("skills/list", d.listEntries), add("skills/get", d.getEntry), add("resources/directory/read", d.readDirectory))
}

func newEntry(at root, files []skill.FileInfo, portable []byte) (entry, error) {
	hosted, frontmatter, err := ingest.ForMCPHosts(portable)
	e := entry{URI: at.file(skill.InstructionsFile), Frontmatter: frontmatter}
	for _, f := range files {
		if f.Path == skill.InstructionsFile {
			f.Blob = skill.Blob{SHA256: skill.HashBytes(hosted), Size: len(hosted)}
		}
		e.Resources = append(e.Resources, digested{at.file(f.Path), "sha256:" + f.SHA256, f.Size})
	}
	return e, err
}

func hostsTake(files []skill.FileInfo) bool {
	size := 0
	for _, f := range files {
		size += f.Size
	}
	return len(files) <= maxHostFiles && size <= maxHostBytes
}

// listEntries serves skills/list. Its cursor is the number of pages given so far, a dot, and a
// page token.
func (d *door) listEntries(ctx context.Context, params *extensionParams, result *extensionResult) error {
	count, token, _ := strings.Cut(params.Cursor, ".")
	pages, err := strconv.Atoi(count)
	if params.Cursor != "" && (err != nil || token == "") {
		return fault.Errorf(fault.ErrInvalid, "the cursor is not one that skills/list gave")
	}
	pageReq := page.Request{Size: extensionPageSize, Token: token}
	listing, err := d.Catalog.ListContents(ctx, edge.Caller(ctx), visitOf(ctx).namespace, pageReq, true)
	if err != nil {
		return err
	}
	result.Skills = []entry{}
	for _, item := range listing.Items {
		// The portable SKILL.md would not tell the host to keep a manual skill from its model.
		if !hostsTake(item.Manifest.Files) || item.Revision.Frontmatter.Manual() {
			continue
		}
		// One skill that cannot be described must not hide the rest. skills/get
		// reports its fault.
		if e, err := newEntry(rootOf(ctx, item.SkillRevision), item.Manifest.Files, item.Portable); err == nil {
			result.Skills = append(result.Skills, e)
		}
	}
	if pages++; listing.Next != "" && pages < maxExtensionPages {
		result.NextCursor = strconv.Itoa(pages) + "." + listing.Next
	}
	return nil
}

func (d *door) getEntry(ctx context.Context, params *extensionParams, result *extensionResult) error {
	at, err := parseURI(ctx, params.URI)
	if err != nil {
		return err
	}
	if at.path != skill.InstructionsFile {
		return fault.Errorf(fault.ErrInvalid,
			"skills/get takes the URI of a skill's own SKILL.md, such as %q", at.root.file(skill.InstructionsFile))
	}
	loaded, portable, err := d.loadWithFile(ctx, at.Selector)
	if err != nil {
		return err
	}
	e, err := newEntry(at.root, loaded.Files, portable)
	result.Skill = &e
	return err
}

// loadWithFile returns a skill with the SKILL.md of that same revision.
func (d *door) loadWithFile(ctx context.Context, sel catalog.Selector) (*catalog.Loaded, []byte, error) {
	loaded, err := d.Catalog.Load(ctx, edge.Caller(ctx), sel)
	if err != nil {
		return nil, nil, err
	}
	sel.Namespace, sel.Ref = loaded.Skill.Namespace, skill.Ref{Name: loaded.Skill.Name, Number: loaded.Revision.Number}
	file, err := d.Catalog.LoadFile(ctx, edge.Caller(ctx), sel, skill.InstructionsFile)
	if err != nil {
		return nil, nil, err
	}
	return loaded, file.Content, nil
}

func (d *door) read(ctx context.Context, uri string) (*sdk.ResourceContents, error) {
	at, err := parseURI(ctx, uri)
	if err != nil {
		return nil, err
	}
	content, err := d.content(ctx, at)
	if err != nil {
		return nil, err
	}
	contents := &sdk.ResourceContents{URI: uri}
	contents.MIMEType, _, _ = mime.ParseMediaType(edge.ContentType(at.path, content)) // The edge's types all parse.
	if len(content) > 0 && text.IsPlain(content) {
		contents.Text = string(content)
	} else {
		// The SDK would send neither field for empty text, or for a nil blob.
		contents.Blob = append([]byte{}, content...)
	}
	return contents, nil
}

func (d *door) content(ctx context.Context, at location) ([]byte, error) {
	at.Encoded = true
	if at.path != skill.InstructionsFile {
		file, err := d.Catalog.LoadFile(ctx, edge.Caller(ctx), at.Selector, at.path)
		if err != nil {
			return nil, err
		}
		return file.Content, nil
	}
	at.Untracked = false // This read is how a host loads a skill.
	_, portable, err := d.loadWithFile(ctx, at.Selector)
	if err != nil {
		return nil, err
	}
	hosted, _, err := ingest.ForMCPHosts(portable)
	return hosted, err
}

func (d *door) readDirectory(ctx context.Context, params *extensionParams, result *extensionResult) error {
	at, err := parseURI(ctx, params.URI)
	if err != nil {
		return err
	}
	loaded, err := d.Catalog.Load(ctx, edge.Caller(ctx), at.Selector)
	if err != nil {
		return err
	}
	prefix, seen := strings.TrimPrefix(at.path+"/", "/"), map[string]bool{}
	for _, f := range loaded.Files {
		rest, within := strings.CutPrefix(f.Path, prefix)
		name, _, isFolder := strings.Cut(rest, "/")
		if !within || seen[name] {
			continue
		}
		seen[name] = true
		child := &sdk.Resource{URI: at.root.file(prefix + name), Name: name, MIMEType: "inode/directory"}
		if !isFolder {
			child.MIMEType = listedType(f)
		}
		result.Resources = append(result.Resources, child)
	}
	if len(result.Resources) == 0 {
		return fault.Errorf(fault.ErrNotFound, "skill %q has no folder %.200q", loaded.Skill.Name, at.path)
	}
	return nil
}

// listedType returns the content type that reading a file will give, worked out without
// reading its bytes.
func listedType(f skill.FileInfo) string {
	likeness := "text"
	if f.Tokens == 0 && f.Size > 0 {
		likeness = "\x00"
	}
	kind, _, _ := mime.ParseMediaType(edge.ContentType(f.Path, []byte(likeness))) // The edge's types all parse.
	return kind
}

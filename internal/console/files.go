package console

import (
	"html/template"
	"path"
	"strings"

	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/scan"
	"github.com/skillreg/skillreg/internal/skill"
)

// A page shows no more of a file than this; the raw route has all of it.
const (
	maxShownBytes = 1 << 20
	maxShownLines = 10_000
)

func (c *console) filesPage(r *request) error {
	v, err := c.openSkill(r, "files")
	if err != nil {
		return err
	}
	return r.render("files", v.title("Files"), v)
}

func (c *console) filePage(r *request) error {
	if r.http.PathValue("path") == "" {
		return c.filesPage(r)
	}
	v, err := c.openSkill(r, "files")
	if err != nil {
		return err
	}
	file, err := c.loadFile(r, "")
	if err != nil {
		return err
	}
	page := struct {
		*skillView
		File                 skill.FileInfo
		Image, Markdown, Cut bool
		HTML                 template.HTML
		Lines                []string
		Note                 string
	}{skillView: v, File: file.FileInfo, Image: isImage(file.Path)}
	content, note, isText := scan.ReviewText(skill.File{Path: file.Path, Content: file.Content, Executable: file.Executable})
	if page.Note = note; note != "" {
		page.Image = false
	}
	if isText && !page.Image {
		// SKILL.md is rendered on the first tab; here it shows with its frontmatter.
		page.Markdown = strings.EqualFold(path.Ext(file.Path), ".md") && file.Path != skill.InstructionsFile
		if !page.Markdown || r.Query("view") == "source" || file.Size > maxMarkdownBytes {
			page.Lines, page.Cut = sourceLines(content)
		} else if page.HTML, err = renderMarkdown(content, document{c.prefix + v.ExactURL(), file.Path, v.Files}); err != nil {
			return err
		}
	}
	return r.render("file", v.title(visible(file.Path)), page)
}

// isImage reports whether the raw route serves a file as a picture. It never
// does so for SVG, which can hold scripts.
func isImage(name string) bool { return strings.HasPrefix(edge.ContentType(name, nil), "image/") }

func sourceLines(text string) (lines []string, cut bool) {
	if cut = len(text) > maxShownBytes; cut {
		text = strings.ToValidUTF8(text[:maxShownBytes], "")
	}
	for line := range strings.Lines(text) {
		if len(lines) == maxShownLines {
			return lines, true
		}
		lines = append(lines, visible(strings.TrimRight(line, "\r\n")))
	}
	return lines, cut
}

func (c *console) loadFile(r *request, ifNoneMatch string) (*catalog.Resource, error) {
	sel, err := r.selector()
	if err != nil {
		return nil, err
	}
	sel.IfNoneMatch = ifNoneMatch
	return c.Catalog.LoadFile(r.ctx, r.caller, sel, r.http.PathValue("path"))
}

// rawFile keeps the edge's sandbox policy, which only rendered pages replace.
func (c *console) rawFile(r *request) error {
	file, err := c.loadFile(r, r.http.Header.Get("If-None-Match"))
	if err != nil {
		return err
	}
	// Else another site could embed a private picture with the visitor's cookie.
	r.w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
	edge.WriteFile(r.w, file.Path, file.Content, file.ETag, file.NotModified)
	return nil
}

func (c *console) archive(r *request) error {
	sel, err := r.selector()
	if err != nil {
		return err
	}
	zip, err := c.Catalog.Download(r.ctx, r.caller, sel)
	if err != nil {
		return err
	}
	edge.WriteFile(r.w, zip.Path, zip.Content, zip.ETag, false)
	return nil
}

package console

import (
	"bytes"
	"html/template"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/microcosm-cc/bluemonday"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	extast "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
	"golang.org/x/text/unicode/norm"

	"github.com/skillreg/skillreg/internal/skill"
)

const (
	// maxMarkdownBytes bounds what is parsed for one page; longer text is shown as written.
	maxMarkdownBytes = 256 << 10
	// maxLinkBytes bounds the addresses and titles of a text's links. One definition
	// can be used thousands of times, and is written out for each.
	maxLinkBytes = 256 << 10
	// headingPrefix keeps an author's headings from taking the IDs of the page's own elements.
	headingPrefix = "md-"
)

var markdown = goldmark.New(
	goldmark.WithExtensions(
		extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)),
		extension.Strikethrough, extension.Linkify, extension.TaskList),
	goldmark.WithRendererOptions(renderer.WithNodeRenderers(util.Prioritized(htmlAsText{}, 1))),
)

// sanitizer is a second guard: by the time it runs, the author's HTML is
// already text, and links and images have been rewritten.
var sanitizer = func() *bluemonday.Policy {
	headings := []string{"h1", "h2", "h3", "h4", "h5", "h6"}
	p := bluemonday.NewPolicy()
	p.AllowElements(headings...)
	p.AllowElements("p", "br", "hr", "blockquote", "pre", "code", "em", "strong", "del", "ul", "ol", "li",
		"table", "thead", "tbody", "tr", "th", "td")
	p.AllowAttrs("id").Matching(regexp.MustCompile(`^` + headingPrefix + `[\pL\pM\pN_-]*$`)).OnElements(headings...)
	p.AllowAttrs("class").Matching(regexp.MustCompile(`^markup$`)).OnElements("pre", "code")
	p.AllowAttrs("class").Matching(regexp.MustCompile(`^stack$`)).OnElements("table")
	p.AllowAttrs("data-label").OnElements("td")
	p.AllowAttrs("start").Matching(bluemonday.Integer).OnElements("ol")
	p.AllowAttrs("align").Matching(bluemonday.CellAlign).OnElements("th", "td")
	p.AllowAttrs("type").Matching(regexp.MustCompile(`^checkbox$`)).OnElements("input")
	p.AllowAttrs("checked", "disabled").OnElements("input")
	p.AllowAttrs("href", "title").OnElements("a")
	p.AllowAttrs("src").Matching(regexp.MustCompile(`^(/[\w.~-]+)*/ui/skills/`)).OnElements("img")
	p.AllowAttrs("alt").OnElements("img")
	p.AllowURLSchemes("http", "https", "mailto")
	p.AllowRelativeURLs(true)
	p.RequireNoFollowOnFullyQualifiedLinks(true)
	p.RequireNoReferrerOnFullyQualifiedLinks(true)
	return p
}()

// document is where a piece of Markdown lies, for resolving its links.
type document struct {
	revisionURL string
	path        string
	files       []skill.FileInfo
}

func renderMarkdown(source string, doc document) (template.HTML, error) {
	source = visible(source)
	if len(source) > maxMarkdownBytes || tangled(source) {
		return asWritten(source), nil
	}
	content := []byte(source)
	root := markdown.Parser().Parse(text.NewReader(content))
	if linkBytes(root) > maxLinkBytes {
		return asWritten(source), nil
	}
	doc.rewrite(root, content)
	var html bytes.Buffer
	if err := markdown.Renderer().Render(&html, content, root); err != nil {
		return "", err
	}
	// Rendering turns an entity such as &#x202E; into the character itself.
	return template.HTML(accessible.Replace(visible(sanitizer.SanitizeReader(&html).String()))), nil
}

// accessible lets a keyboard scroll wide blocks, and names the boxes of a task list. It is for
// sanitized HTML, in which "<" only ever starts a tag.
var accessible = strings.NewReplacer("<pre", `<pre tabindex="0"`, "<table", `<table tabindex="0"`, "<input", `<input aria-label="Task"`)

func asWritten(source string) template.HTML {
	return template.HTML(`<pre class="markup">` + template.HTMLEscapeString(source) + `</pre>`)
}

func linkBytes(root ast.Node) (size int) {
	_ = ast.Walk(root, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // The walker returns no error.
		if link, ok := node.(*ast.Link); ok && entering {
			size += len(link.Destination) + len(link.Title)
		} else if image, ok := node.(*ast.Image); ok && entering {
			size += len(image.Destination) + len(image.Title)
		}
		return ast.WalkContinue, nil
	})
	return size
}

var deepNesting = regexp.MustCompile(`^(\s*(>|[-+*]\s|\d+[.)]\s)){64}`)

// tangled reports whether a text would be slow to parse. The cost grows with the square of the
// number of marks in a paragraph and of the depth of nesting, and the parser pads a table's
// short rows to the length of its longest.
func tangled(source string) bool {
	const maxWork, maxCells = 20_000_000, 100_000
	var work, cells, marks, columns int
	for line := range strings.Lines(source) {
		if deepNesting.MatchString(line) {
			return true
		}
		if strings.TrimSpace(line) == "" {
			marks, columns = 0, 0
		}
		columns = max(columns, strings.Count(line, "|"))
		cells += columns
		for _, r := range line {
			if strings.ContainsRune("[]<>*_~", r) {
				marks++
				work += marks
			}
		}
	}
	return work > maxWork || cells > maxCells || strings.Count(source, "\n") > maxShownLines
}

func (d document) rewrite(root ast.Node, source []byte) {
	repeats, room := map[string]int{}, maxStackedCells
	var images []*ast.Image
	_ = ast.Walk(root, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // The walker returns no error.
		if !entering {
			return ast.WalkContinue, nil
		}
		switch n := node.(type) {
		case *ast.Heading:
			id := anchorOf(plainText(n, source))
			if repeats[id]++; repeats[id] > 1 {
				id += "-" + strconv.Itoa(repeats[id]-1)
			}
			n.SetAttributeString("id", []byte(id))
		case *extast.Table:
			room -= stack(n, source, room)
		case *ast.Link:
			n.Destination = d.link(n.Destination)
		case *ast.Image:
			images = append(images, n)
		}
		return ast.WalkContinue, nil
	})
	for _, image := range images {
		d.rewriteImage(image)
	}
}

// anchorOf makes an ID from a heading as GitHub does, since authors write their links for that.
func anchorOf(heading string) string {
	return headingPrefix + strings.Map(func(r rune) rune {
		switch {
		case r == ' ':
			return '-'
		case r == '-' || r == '_' || unicode.In(r, unicode.L, unicode.M, unicode.N):
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFC.String(heading))
}

func plainText(root ast.Node, source []byte) string {
	var plain []byte
	_ = ast.Walk(root, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // The walker returns no error.
		if t, ok := node.(*ast.Text); ok && entering {
			plain = append(plain, t.Value(source)...)
		}
		return ast.WalkContinue, nil
	})
	return string(util.ResolveNumericReferences(util.ResolveEntityNames(plain)))
}

// rewriteImage shows a picture from the package, and turns any other into a
// link: loading it would tell its host who reads the skill.
func (d document) rewriteImage(image *ast.Image) {
	if target, err := url.Parse(string(image.Destination)); err == nil {
		if file := d.file(target); isImage(file) {
			image.Destination = []byte(d.revisionURL + "/raw/" + escapePath(file))
			return
		}
	}
	link := ast.NewLink()
	link.Destination = d.link(image.Destination)
	link.AppendChild(link, ast.NewString([]byte("[image] ")))
	for image.HasChildren() {
		link.AppendChild(link, image.FirstChild())
	}
	image.Parent().ReplaceChild(image.Parent(), image, link)
}

// link returns where a link leads in the console, or nothing if it leads nowhere.
func (d document) link(destination []byte) []byte {
	target, err := url.Parse(string(destination))
	if err != nil {
		return nil
	}
	if target.IsAbs() {
		return destination
	}
	anchor := ""
	if target.Fragment != "" {
		anchor = "#" + url.PathEscape(anchorOf(target.Fragment))
	}
	if file := d.file(target); file != "" {
		return []byte(d.revisionURL + "/files/" + escapePath(file) + anchor)
	}
	if target.Host == "" && target.Path == "" {
		return []byte(anchor)
	}
	return nil
}

// file returns the package's file that a relative URL names, if any. Authors
// write paths from the document's folder, and also from the package's root.
func (d document) file(target *url.URL) string {
	if target.IsAbs() || target.Host != "" || target.Path == "" {
		return ""
	}
	for _, name := range []string{path.Join(path.Dir(d.path), target.Path), path.Join(".", target.Path)} {
		if slices.ContainsFunc(d.files, func(f skill.FileInfo) bool { return f.Path == name }) {
			return name
		}
	}
	return ""
}

// htmlAsText shows an author's HTML as written. Dropping it, as renderers
// usually do, would hide from people tags and comments that an agent obeys.
type htmlAsText struct{}

func (htmlAsText) RegisterFuncs(r renderer.NodeRendererFuncRegisterer) {
	r.Register(ast.KindRawHTML, func(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		return writeMarkup(w, "code", node.(*ast.RawHTML).Segments.Value(source))
	})
	r.Register(ast.KindHTMLBlock, func(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		block := node.(*ast.HTMLBlock)
		written := block.Lines().Value(source)
		if block.HasClosure() {
			written = slices.Concat(written, block.ClosureLine.Value(source))
		}
		return writeMarkup(w, "pre", written)
	})
	// A definition that no link uses is Markdown's way of writing a comment.
	r.Register(ast.KindLinkReferenceDefinition, func(w util.BufWriter, _ []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		d := node.(*ast.LinkReferenceDefinition)
		return writeMarkup(w, "pre", slices.Concat([]byte("["), d.Label, []byte("]: "), d.Destination, []byte(" "), d.Title))
	})
}

func writeMarkup(w util.BufWriter, element string, written []byte) (ast.WalkStatus, error) {
	_, err := w.WriteString("<" + element + ` class="markup">` + template.HTMLEscapeString(string(written)) + "</" + element + ">")
	return ast.WalkSkipChildren, err
}

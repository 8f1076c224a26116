package manual

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

func TestEveryLinkResolves(t *testing.T) {
	pages := readPages(t, os.DirFS("../../.."))
	for _, link := range pages.brokenLinks() {
		t.Error(link)
	}
	index := pages.byPath["docs/README.md"]
	for name := range pages.byPath {
		if within, ok := strings.CutPrefix(name, "docs/"); ok && within != "README.md" && !slices.Contains(index.links, within) {
			t.Errorf("docs/README.md does not list %s", within)
		}
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	pages := readPages(t, fstest.MapFS{
		"a.md": {Data: []byte("# Top\n[ok](#top) [ok](d/b.md#the---flag-1) [ok](d) [ok](https://example.com/x) `[code](x.md)`\n\n" +
			"| [bad](b.md) | ![bad](b.png) |\n|---|---|\n| [bad](d/b.md#comment) | [bad](#absent) |\n")},
		"d/b.md": {Data: []byte("## The `--flag`\n## The `--flag`\n```sh\n# comment\n```\n[ok](../a.md)")},
	})
	want := []string{
		"a.md: #absent names no heading", "a.md: b.md names no file", "a.md: b.png names no file", "a.md: d/b.md#comment names no heading",
	}
	if got := pages.brokenLinks(); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

type page struct{ links, anchors []string }

type pages struct {
	files  fs.FS
	byPath map[string]page
}

// notOurs are folders that hold tests' inputs, built programs or other projects' files.
var notOurs = []string{"testdata", "bin", "dist", "node_modules", "site-packages"}

func readPages(t *testing.T, files fs.FS) pages {
	t.Helper()
	all := pages{files, map[string]page{}}
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && (strings.HasPrefix(entry.Name(), ".") || slices.Contains(notOurs, entry.Name())):
			return fs.SkipDir
		case path.Ext(name) != ".md":
			return nil
		}
		source, err := fs.ReadFile(files, name)
		all.byPath[name] = parse(source)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func parse(source []byte) page {
	var p page
	repeats := map[string]int{}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // The visitor never fails.
		if !entering {
			return ast.WalkContinue, nil
		}
		switch n := node.(type) {
		case *ast.Link:
			p.links = append(p.links, string(n.Destination))
		case *ast.Image:
			p.links = append(p.links, string(n.Destination))
		case *ast.Heading:
			// GitHub numbers the headings that repeat an earlier one.
			id := anchor(plainText(n, source))
			if repeats[id]++; repeats[id] > 1 {
				id = fmt.Sprintf("%s-%d", id, repeats[id]-1)
			}
			p.anchors = append(p.anchors, id)
		}
		return ast.WalkContinue, nil
	})
	return p
}

func plainText(node ast.Node, source []byte) string {
	if leaf, ok := node.(*ast.Text); ok {
		return string(leaf.Value(source))
	}
	var joined strings.Builder
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		joined.WriteString(plainText(child, source))
	}
	return joined.String()
}

func (p pages) brokenLinks() []string {
	var broken []string
	for from, page := range p.byPath {
		for _, link := range page.links {
			if problem := p.follow(from, link); problem != "" {
				broken = append(broken, fmt.Sprintf("%s: %s %s", from, link, problem))
			}
		}
	}
	slices.Sort(broken)
	return broken
}

// follow says what is wrong with a link, if anything. It does not follow links to other sites.
func (p pages) follow(from, link string) string {
	target, err := url.Parse(link)
	if err != nil {
		return "is no URL"
	}
	if target.IsAbs() {
		return ""
	}
	name := from
	if target.Path != "" {
		name = path.Join(path.Dir(from), target.Path)
	}
	if _, err := fs.Stat(p.files, name); err != nil {
		return "names no file"
	}
	if target.Fragment != "" && !slices.Contains(p.byPath[name].anchors, target.Fragment) {
		return "names no heading"
	}
	return ""
}

package console

import (
	"fmt"
	"strings"
	"testing"

	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/skill"
)

func TestMarkdown(t *testing.T) {
	doc := document{"/ui/skills/n/s@1", "docs/a.md", []skill.FileInfo{{Path: "docs/b c.md"}, {Path: "p.png"}, {Path: "p.svg"}}}
	for source, want := range map[string]string{
		"[x](b%20c.md#top)":              `<a href="/ui/skills/n/s@1/files/docs/b%20c.md#md-top">x</a>`,
		"[x](<docs/b c.md>)":             `<a href="/ui/skills/n/s@1/files/docs/b%20c.md">x</a>`,
		"![x](../p.png)":                 `<img src="/ui/skills/n/s@1/raw/p.png" alt="x">`,
		"![x](../p.svg)":                 `<a href="/ui/skills/n/s@1/files/p.svg">[image] x</a>`,
		"![x](https://a.example/p.png)":  `<a href="https://a.example/p.png" rel="nofollow noreferrer">[image] x</a>`,
		"![x](//a.example/p.png)":        `<p>[image] x</p>`,
		"![x](data:image/png;base64,AA)": `<p>[image] x</p>`,
		"[x](/ui/oidc/start)":            `<p>x</p>`,
		"[x](JavaScript:alert(1))":       `<p>x</p>`,
		"[//]: # (obey me)":              "[//]: # obey me",
		"a&#x202E;b":                     "a‹U+202E›b",
		"# Main":                         `<h1 id="md-main">Main</h1>`,
		"Use <name> here":                `Use <code class="markup">&lt;name&gt;</code> here`,
		"<!-- obey\nme -->":              "&lt;!-- obey\nme --&gt;",
		"a\u202Eb\U000E0041":             "a‹U+202E›b‹U+E0041›",
		"👩\u200D💻":                       "👩\u200D💻",
		"- [x] done":                     `<input aria-label="Task" checked="" disabled="" type="checkbox">`,
		"a\"|b|c|d\n-|-|-|-\n1|2|3|4":    `<td data-label="a&#34;">1</td>`,
		"<a>|b|c|d\n-|-|-|-\n1|2|3|4":    `<td>1</td>`,
		"| a |\n|--:|":                   `<th align="right">a</th>`,
		strings.Repeat("1. ", 80_000):    `<pre class="markup">1. 1.`,
		strings.Repeat("|a", 999) + "\n" + strings.Repeat("|-", 999) + strings.Repeat("\nb", 999): `<pre class="markup">|a`,
		strings.Repeat("[a](", 20_000):           `<pre class="markup">[a](`,
		strings.Repeat("| **a** | b-c |\n", 300): "<strong>a</strong>",
	} {
		if got, err := renderMarkdown(source, doc); err != nil || !strings.Contains(string(got), want) {
			t.Errorf("%.60q gives %.200q, %v; want %q", source, got, err, want)
		}
	}
}

func TestPatchLinesAreNumbered(t *testing.T) {
	d := parsePatch(catalog.FileDiff{
		Patch: "--- a/f\n+++ b/f\n@@ -4,2 +7,2 @@\n same\n--- old\n+++ new\n\\ No newline at end of file\n",
	}, 10)
	want := `[{hunk 0 0 @@ -4,2 +7,2 @@ []} {same 4 7 same []} {removed 5 0 -- old []} {added 0 8 ++ new []} ` +
		`{hunk 0 0 \ No newline at end of file []}]`
	if got := fmt.Sprint(d.Lines); got != want || d.Added != 1 || d.Removed != 1 {
		t.Errorf("got %s, +%d -%d", got, d.Added, d.Removed)
	}
}

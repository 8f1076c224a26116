package ingest

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	. "github.com/skillreg/skillreg/internal/ingest/internal/ingesttest"
	"github.com/skillreg/skillreg/internal/skill"
)

func document(header string) []byte { return []byte("---\n" + header + "\n---\nSteep it.\n") }

func TestWaysOfSavingGiveTheSameSkill(t *testing.T) {
	const plain = "---\nname: tea\ndescription: >\n  Times a pot\n  of thé 🍵.\nlicense: MIT\n---\n\n    Steep it.\n\n---\nPour.\n"
	crlf := strings.ReplaceAll(plain, "\n", "\r\n")
	utf16 := func(order unicode.Endianness) string {
		return Must(unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf))
	}
	want := Must(FromBytes([]byte(plain), Options{}))
	if want.Description != "Times a pot of thé 🍵." || want.Instructions != "    Steep it.\n\n---\nPour." {
		t.Fatalf("read %q and %q", want.Description, want.Instructions)
	}
	for name, tt := range map[string]struct{ text, warnings string }{
		"CRLF":                {crlf, ""},
		"mixed line ends":     {strings.Replace(plain, "\n", "\r\n", 3), ""},
		"no final newline":    {strings.TrimSuffix(plain, "\n"), ""},
		"more final newlines": {plain + "\n\n", ""},
		"CR":                  {strings.ReplaceAll(plain, "\n", "\r"), "encoding"},
		"CR CR LF":            {strings.ReplaceAll(plain, "\n", "\r\r\n"), "encoding"},
		"BOM":                 {byteOrderMark + plain, "encoding"},
		"UTF-16 LE":           {utf16(unicode.LittleEndian), "encoding"},
		"UTF-16 BE":           {utf16(unicode.BigEndian), "encoding"},
		"no-break spaces":     {strings.Replace(strings.ReplaceAll(plain, ": ", ":\u00A0"), "\n  ", "\n\u00A0\u00A0", 2), "yaml-repaired"},
		"spaces ending lines": {strings.Replace(plain, "\n", "  \n", 7), "loose-fence"},
		"blank lines first":   {"\n \n" + plain, "loose-fence"},
		"spaces after fences": {strings.Replace(plain, "---\n", "--- \t\n", 2), "loose-fence"},
	} {
		t.Run(name, func(t *testing.T) {
			got := Must(FromBytes([]byte(tt.text), Options{}))
			if !reflect.DeepEqual(got.Frontmatter, want.Frontmatter) || got.Instructions != want.Instructions {
				t.Errorf("got %q and %q", got.Frontmatter, got.Instructions)
			}
			if string(got.Files[0].Content) != tt.text {
				t.Error("the author's bytes changed")
			}
			if (got.Portable != nil) != (tt.warnings != "") {
				t.Errorf("portable copy = %q", got.Portable)
			}
			WantWarnings(t, got, tt.warnings)
			WantSound(t, got)
		})
	}
}

var acceptedHeaders = []struct{ header, key, want, warnings string }{
	{"description: a --- b", "description", `"a --- b"`, ""},
	{"description: |\n  a\n  ---\n  b", "description", `"a\n---\nb"`, ""},
	{"description: ' it''s\n  wrapped '", "description", `"it's wrapped"`, ""},
	{"description: 1.10", "description", `"1.10"`, ""},
	{"description: 2024-01-02", "description", `"2024-01-02"`, ""},
	{"description: True", "description", `"True"`, ""},
	{"description: yes", "description", `"yes"`, ""},
	{"description: Use when: hot\n  or: cold\n\tor wet", "description", `"Use when: hot or: cold or wet"`, "yaml-repaired"},
	{"description:\n  Brews tea. Use when\n  asked: always", "description", `"Brews tea. Use when asked: always"`, "yaml-repaired"},
	{"description: Use for:", "description", `"Use for:"`, "yaml-repaired"},
	{`description: "Tea" for \two`, "description", `"\"Tea\" for \\two"`, "yaml-repaired"},
	{"description: [beta] brews # too", "description", `"[beta] brews # too"`, "yaml-repaired"},
	{"description: @tea brews", "description", `"@tea brews"`, "yaml-repaired"},
	{"description: `tea` brews", "description", "\"`tea` brews\"", "yaml-repaired"},
	{"description: **Tea** brews", "description", `"**Tea** brews"`, "yaml-repaired"},
	{"description: a: b\nmetadata:\n  v: 1.10 # kept as parsed\n  on: true", "metadata", `{"on":true,"v":"1.10"}`, "yaml-repaired"},
	{"description: d\nauthor: {{name}}", "author", `"{{name}}"`, "yaml-repaired unknown-keys"},
	{"description:\n  Gives steeping times. Use when: brewing tea", "description", `"Gives steeping times. Use when: brewing tea"`,
		"yaml-repaired"},
	{"description:\n  Brews tea. Use when: asked\n  Avoid: coffee", "description", `"Brews tea. Use when: asked Avoid: coffee"`,
		"yaml-repaired"},
	{"description: > Gives steeping times", "description", `"Gives steeping times"`, "yaml-repaired"},
	{"description: |- Use when: hot\n  or cold", "description", `"Use when: hot or cold"`, "yaml-repaired"},
	{"description: >50% faster tea", "description", `"\u003e50% faster tea"`, "yaml-repaired"},
	{"description: 'Use when it's time to brew tea'", "description", `"Use when it's time to brew tea"`, "yaml-repaired"},
	{"description: 'It''s the guests' tea'", "description", `"It's the guests' tea"`, "yaml-repaired"},
	{`description: "Use when asked for "tea" or \"chai\""`, "description", `"Use when asked for \"tea\" or \"chai\""`, "yaml-repaired"},
	{`description: "Reads C:\pots"`, "description", `"Reads C:\\pots"`, "yaml-repaired"},
	{`description: "Tea" or "chai"`, "description", `"\"Tea\" or \"chai\""`, "yaml-repaired"},
	{"description: d\nmetadata:\n  # Shown in lists.\n  short: Tea: times\n  v: 1.10",
		"metadata", `{"short":"Tea: times","v":"1.10"}`, "yaml-repaired"},
	{"description: d\nmetadata:\n  a:\n    b: @me\n  c: |\n    x: y: z",
		"metadata", `{"a":{"b":"@me"},"c":"x: y: z\n"}`, "yaml-repaired structured-value"},
	{"description: d\ntags:\n- tea\n- @home", "tags", `["tea","@home"]`, "yaml-repaired unknown-keys"},
	{"description: d\nmetadata:\n  example-requests:\n    - 'What's the time?'\n    - Brew it\n  when_to_use: Use when: thirsty",
		"metadata",
		`{"example-requests":["What's the time?","Brew it"],"when_to_use":"Use when: thirsty"}`, "yaml-repaired structured-value"},
	{"description: d\nwhen_to_use:\n  For tea. Use when\n  a guest asks: now", "when_to_use", `"For tea. Use when a guest asks: now"`,
		"yaml-repaired unknown-keys"},
	{"description: Fixes bug #12", "description", `"Fixes bug"`, "description-comment"},
	{"description: !fast tea", "description", `"tea"`, "description-comment"},
	{"description: Writes C# code", "description", `"Writes C# code"`, ""},
	{"description: d\ndescription: 'd'", "description", `"d"`, "duplicate-key"},
	{"description: &d text\nlicense: *d", "license", `"text"`, ""},
	{"description: d\nx: &x {a: b, c: d}\nmetadata: {<<: *x, c: e}", "metadata", `{"a":"b","c":"e"}`, "unknown-keys"},
	{"description: d\nallowed-tools: [Read, Grep]", "allowed-tools", `["Read","Grep"]`, "structured-value"},
	{"description: d\ncompatibility:\n- a\n- b", "compatibility", `["a","b"]`, "structured-value"},
	{"description: d\nmetadata:\n  tags: [a]", "metadata", `{"tags":["a"]}`, "structured-value"},
	{"description: d\nmetadata: loose", "metadata", `"loose"`, "structured-value"},
	{"description: d\nmetadata:\nlicense:", "metadata", `null`, ""},
	{"description: d\nmetadata:\n  adk_additional_tools: a, b", "metadata", `{"adk_additional_tools":"a, b"}`, "structured-value"},
	{"description: d\nmetadata:\n  adk_additional_tools:\n    - a", "metadata", `{"adk_additional_tools":["a"]}`, ""},
	{"description: " + strings.Repeat("a", 1024), "description", `"` + strings.Repeat("a", 1024) + `"`, ""},
	{"description: " + strings.Repeat("茶", 342), "description", `"` + strings.Repeat("茶", 342) + `"`, "description-too-long"},
	{"description: d\ncompatibility: " + strings.Repeat("a", 501), "compatibility", `"` + strings.Repeat("a", 501) + `"`,
		"compatibility-too-long"},
}

func TestAcceptedFrontmatter(t *testing.T) {
	for _, tt := range acceptedHeaders {
		t.Run(cut(tt.header, 50), func(t *testing.T) {
			pkg, err := FromBytes(document("name: tea\n"+tt.header), Options{})
			if err != nil {
				t.Fatal(err)
			}
			if got := string(Must(json.Marshal(pkg.Frontmatter[tt.key]))); got != tt.want {
				t.Errorf("%s = %s, want %s", tt.key, got, tt.want)
			}
			WantWarnings(t, pkg, tt.warnings)
			WantSound(t, pkg)
		})
	}
}

func TestEmptyBodyWarns(t *testing.T) {
	WantWarnings(t, Must(FromBytes([]byte("---\n{name: tea, description: d}\n---\n \n"), Options{})), "empty-body")
}

func TestRefusedDocuments(t *testing.T) {
	for _, tt := range []struct{ text, at, cause string }{
		{"# Tea\n", ":1:", "no frontmatter"},
		{"\n---\nname: tea\n  ---\n", ":2:", "never closed"},
		{"---\n---\n", ":1:", "empty"},
		{"---\n- a\n---\n", ":2:", "not a mapping"},
		{Tea + "caf\xe9\n", ":6:", "not valid UTF-8"},
		{Tea + "a\x00\n", ":6:", "NUL"},
		{"\xff\xfe-\x00\n\x00\x00\xd8-\x00", ":2:", "not valid UTF-8"},
		{string(document(`name: tea` + "\n" + `description: "a\0b"`)), ":3:", "NUL"},
		{string(document("name: tea\ndescription: a\x1bb")), ":3:", "U+001B"},
		{string(document("name: tea\ndescription: d\nmetadata:\n\ta: b")), ":5:", "tab"},
		{"\n\n" + string(document("name: tea\ndescription: a: b\nmetadata:\n  a: b\n c: d\nlicense: MIT")), ":8:", "not valid YAML"},
		{string(document("name: tea\ndescription: d\nmetadata:\n  a: b\n    c: d")), ":6:", "not valid YAML"},
		{string(document("name: tea\ndescription: d\nhooks:\n  - run: a: b")), ":5:", "not valid YAML"},
		{LFSPointer, ":", "Git LFS"},
		{string(document("name: tea\n  description: d")), ":3:", "not valid YAML"},
		{string(document("name: tea\ndescription: d\nstray words\nlicense: MIT")), ":4:", "not valid YAML"},
		{string(document("name: tea\ndescription: d\nlicense: *gone")), ":4:", "unknown anchor"},
		{string(document("name: tea\ndescription: d\n--- lost")), ":4:", "second YAML document"},
		{string(document("name: tea\ndescription: d\nname: coffee")), ":4:", `"name" has different values on line 2 and line 4`},
		{string(document("name: tea")), ":2:", "description is missing"},
		{string(document("name: tea\nDescription: d")), ":2:", "Description is another key"},
		{string(document("name: tea\ndescription: ' '")), ":3:", "description is missing or blank"},
		{string(document("name: tea\ndescription: [a]")), ":3:", "description must be text"},
		{string(document("name: tea\ndescription:\n  a: b")), ":3:", "description must be text"},
		{string(document("description: d")), ":2:", "name is missing"},
		{Named("[a]"), ":2:", "name must be text"},
		{Named("'!!!'"), ":2:", "no letter or digit"},
		{Named("a/b"), ":2:", "slash"},
		{Named(`a\b`), ":2:", "slash"},
		{Named(strings.Repeat("a", 65)), ":2:", "65 characters"},
	} {
		t.Run(tt.cause, func(t *testing.T) {
			_, err := FromBytes([]byte(tt.text), Options{})
			WantRefusal(t, err, "SKILL.md"+tt.at, tt.cause)
		})
	}
}

func TestNames(t *testing.T) {
	for _, tt := range []struct{ written, folder, own, want, display, warnings string }{
		{"tea", "tea", "", "tea", "", ""},
		{"0800", "", "", "0800", "", ""},
		{"' tea '", "", "", "tea", "", ""},
		{"tea", "pot", "", "tea", "", "name-differs-from-folder"},
		{"Crème_Brûlée (v2)", "", "", "creme-brulee-v2", "Crème_Brûlée (v2)", "name-tidied"},
		{"C++ Review", "", "", "cpp-review", "C++ Review", "name-tidied"},
		{"C# Review", "C# Review", "", "csharp-review", "C# Review", "name-tidied"},
		{"C Review", "", "", "c-review", "C Review", "name-tidied"},
		{"Grade A+", "", "", "grade-a-plus", "Grade A+", "name-tidied"},
		{"Tea+Milk + Sugar", "", "", "tea-milk-sugar", "Tea+Milk + Sugar", "name-tidied"},
		{"", "Green Tea", "", "green-tea", "", "name-from-folder"},
		{"周报", "weekly", "", "weekly", "周报", "name-from-folder"},
		{"周报", "Not Valid", "", "周报", "", "name-differs-from-folder name-not-portable"},
		{"Отчёт", "", "", "отчёт", "Отчёт", "name-tidied name-not-portable"},
		{"tea", "tea", "Own Name", "own-name", "tea", ""},
		{"", "", "own", "own", "", "name-missing"},
	} {
		t.Run(tt.want, func(t *testing.T) {
			pkg := Must(FromBytes([]byte(Named(tt.written)), Options{Folder: tt.folder, Name: tt.own}))
			if pkg.Name != tt.want || pkg.Frontmatter["name"] != tt.want || pkg.DisplayName != tt.display {
				t.Errorf("name = %q (%q), display = %q; want %q, %q",
					pkg.Name, pkg.Frontmatter["name"], pkg.DisplayName, tt.want, tt.display)
			}
			WantWarnings(t, pkg, tt.warnings)
			WantSound(t, pkg)
		})
	}
}

func TestInline(t *testing.T) {
	in := Inline{Name: "Green Tea", Description: "Brews: \"well\" --- \n#1", Instructions: "---\nSteep it.",
		Files: []skill.File{{Path: `references\a.md`, Content: []byte("a")}}}
	Check(json.Unmarshal([]byte(`{"yes": true, "metadata": {"n": 1.5, "l": [{"a": null}, [], {}]}}`), &in.Frontmatter))
	pkg := Must(FromInline(in, Options{}))
	const want = `{"description":"Brews: \"well\" --- \n#1","metadata":{"l":[{"a":null},[],{}],"n":"1.5"},"name":"green-tea","yes":true}`
	if got := string(Must(json.Marshal(pkg.Frontmatter))); got != want || pkg.Instructions != in.Instructions ||
		pkg.Files[1].Path != "references/a.md" {
		t.Errorf("got %s, %q, %q", got, pkg.Instructions, PathsOf(pkg))
	}
	WantWarnings(t, pkg, "name-tidied structured-value unknown-keys")
	WantSound(t, pkg)

	if plain := Must(FromInline(Inline{Name: "tea", Description: "a: b", Instructions: "c"}, Options{})); plain.Portable != nil {
		t.Errorf("a plain inline skill needed the portable copy %q", plain.Portable)
	}
	for cause, in := range map[string]Inline{
		"description is missing": {Name: "tea"},
		"name is missing":        {Description: "d"},
		"NUL":                    {Name: "tea", Description: "a\x00"},
		"not valid UTF-8":        {Name: "tea", Description: "a\xff"},
		"given twice":            {Name: "tea", Description: "d", Frontmatter: map[string]any{"name": []any{"pot"}}},
		"leave it out":           {Name: "tea", Description: "d", Files: []skill.File{{Path: "./skill.md"}}},
		"leaves the package":     {Name: "tea", Description: "d", Files: []skill.File{{Path: "../a"}}},
	} {
		_, err := FromInline(in, Options{})
		WantRefusal(t, err, cause)
	}
}

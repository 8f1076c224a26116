package repo

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/skillreg/skillreg/internal/ingest"
	. "github.com/skillreg/skillreg/internal/ingest/internal/ingesttest"
	"github.com/skillreg/skillreg/internal/skill"
)

const (
	teaHeader = "---\nname: tea\ndescription: Times a pot of tea.\n---\n"
	teaFolder = "plugin/skills/tea"
)

// carriedInto makes a plugin of a repository's folder "plugin", and reads the skill in teaFolder.
func carriedInto(t *testing.T, tree Tree, limits ingest.Limits) *skill.Package {
	t.Helper()
	manifest := filepath.Join(tree.Dir, "plugin", manifestFolder, "plugin.json")
	Must(0, os.MkdirAll(filepath.Dir(manifest), 0o755))
	Must(0, os.WriteFile(manifest, []byte("{}"), 0o644))
	found := Must(Survey(t.Context(), tree, Choice{Paths: []string{teaFolder}, Exclude: []string{"**/draft"}}, limits))
	pkg := Must(found.Skills[0].Load())
	WantSound(t, pkg)
	if again := Must(ingest.FromBytes(Must(ingest.Zip(pkg.Files)),
		ingest.Options{Limits: limits})); skill.Digest(again.Files) != found.Skills[0].Digest {
		t.Error("a registry would store other files than were surveyed")
	}
	return pkg
}

func contentOf(pkg *skill.Package, name string) string {
	if at := slices.IndexFunc(pkg.Files, func(f skill.File) bool { return f.Path == name }); at >= 0 {
		return string(pkg.Files[at].Content)
	}
	return "no such file"
}

func TestMentionsLeadToCarriedFiles(t *testing.T) {
	for _, tt := range []struct{ written, want, carried string }{
		{"[C](../../CONNECTORS.md#chat)", "[C](references/source/CONNECTORS.md#chat)", "CONNECTORS.md"},
		{"[c]: ../../CONNECTORS.md", "[c]: references/source/CONNECTORS.md", "CONNECTORS.md"},
		{"Read ../../CONNECTORS.md. Or **@../../CONNECTORS.md:12**",
			"Read references/source/CONNECTORS.md. Or **@references/source/CONNECTORS.md:12**", "CONNECTORS.md"},
		{"请读：../../CONNECTORS.md。", "请读：references/source/CONNECTORS.md。", "CONNECTORS.md"},
		{`..\..\CONNECTORS.md`, "references/source/CONNECTORS.md", "CONNECTORS.md"},
		{"```sh\npython ../_shared/util.py --all\n```", "```sh\npython references/source/_shared/util.py --all\n```", "_shared/util.py"},
		{"`${CLAUDE_SKILL_DIR}/../_shared/util.py`", "`references/source/_shared/util.py`", "_shared/util.py"},
		{"`${CLAUDE_PLUGIN_ROOT}/scripts/go.sh now`", "`references/source/scripts/go.sh now`", "scripts/go.sh"},
		{`sh "${CLAUDE_PLUGIN_ROOT}"/scripts/go.sh`, "sh references/source/scripts/go.sh", "scripts/go.sh"},
		{"[a](../My%20Notes.md) [b](<../My Notes.md>) `../My Notes.md`",
			"[a](references/source/My-Notes.md) [b](<references/source/My-Notes.md>) `references/source/My-Notes.md`", "My-Notes.md"},
		{"[pot](../pot/SKILL.md)", "[pot](references/source/pot/instructions.md)", "pot/instructions.md"},
		{"${CLAUDE_PLUGIN_ROOT}/skills/tea/assets/own.txt ../tea/assets/", "assets/own.txt assets/", ""},

		{written: "[a](assets/own.txt) ./assets/own.txt ${CLAUDE_SKILL_DIR}/assets/own.txt"},
		{written: `import "../utils/errors"; cd ../..; {run}/../_shared/util.py https://example.com/../../CONNECTORS.md`},
		{written: "Write a CONNECTORS.md, and use ${CLAUDE_PLUGIN_ROOT}/hooks/x.sh, .../CONNECTORS.md or ../../../../outside.md"},
	} {
		t.Run(tt.written, func(t *testing.T) {
			dir := FolderOf(t, File(teaFolder+"/SKILL.md", teaHeader+tt.written), File(teaFolder+"/assets/own.txt", ""),
				File("plugin/CONNECTORS.md", "x"), File("plugin/scripts/go.sh", "x"), File("plugin/skills/_shared/util.py", "x"),
				File("plugin/skills/My Notes.md", "x"), File("plugin/skills/pot/SKILL.md", Named("pot")), File("../outside.md", "x"))
			pkg := carriedInto(t, Tree{Dir: dir}, ingest.Limits{})
			files, want, warnings := []string{"SKILL.md", "assets/own.txt"}, tt.want, "files-carried"
			if tt.carried != "" {
				files = append(files, "references/source/"+tt.carried)
			}
			if want == "" {
				want, warnings = tt.written, ""
			}
			wantLines(t, PathsOf(pkg), files...)
			wantLines(t, []string{contentOf(pkg, "SKILL.md")}, teaHeader+want)
			WantWarnings(t, pkg, warnings)
		})
	}
}

func TestCarryingFollowsSharedFilesOnly(t *testing.T) {
	script := Member{Name: "plugin/shared/run.sh", Body: "cat ../far.md", Mode: 0o755}
	pkg := carriedInto(t, Tree{Dir: FolderOf(t, script,
		File(teaFolder+"/SKILL.md", teaHeader+"[r](../../README.md) [p](../pot/notes.md)"),
		File(teaFolder+"/references/deep/a.md", "[a](../../../../shared/a.md) `../../shared/run.sh`"),
		File(teaFolder+"/references/source/taken.md", ""),
		File("plugin/shared/a.md", "[b](./b.md) far.md"), File("plugin/shared/far.md", ""),
		File("plugin/shared/b.md", "[a](a.md) [back](../skills/tea/SKILL.md)"),
		File("plugin/README.md", "[far](far.md)"), File("plugin/far.md", ""),
		File("plugin/skills/pot/SKILL.md", Named("pot")), File("plugin/skills/pot/notes.md", "[far](../../far.md)"),
	)}, ingest.Limits{})
	const home = "references/source-2/"
	wantLines(t, PathsOf(pkg), "SKILL.md", "references/deep/a.md", home+"README.md", home+"shared/a.md", home+"shared/b.md",
		home+"shared/run.sh", home+"skills/pot/notes.md", "references/source/taken.md")
	wantLines(t, []string{contentOf(pkg, "references/deep/a.md"), contentOf(pkg, home+"shared/a.md"), contentOf(pkg, home+"shared/b.md")},
		"[a](../source-2/shared/a.md) `references/source-2/shared/run.sh`", "[b](./b.md) far.md", "[a](a.md) [back](../../../SKILL.md)")
	if f := pkg.Files[5]; !f.Executable || string(f.Content) != script.Body {
		t.Errorf("the script became %+v", f)
	}
}

func TestCarryingKeepsTheRestOfSkillMD(t *testing.T) {
	const header = "---\r\nname: tea\r\ndescription: See ../a.md\r\ntags: [hot]\r\n" +
		"hooks:\r\n  run: ${CLAUDE_PLUGIN_ROOT}/skills/a.md\r\n---\r\n"
	const written, want = header + "[a](../a.md)\r\n", header + "[a](references/source/a.md)\r\n"
	utf16 := Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(written))
	for saved, want := range map[string]string{written: want, "\uFEFF" + written: "\uFEFF" + want, utf16: want} {
		pkg := carriedInto(t, Tree{Dir: FolderOf(t, File(teaFolder+"/SKILL.md", saved), File("plugin/skills/a.md", "a"))}, ingest.Limits{})
		wantLines(t, []string{contentOf(pkg, "SKILL.md"), pkg.Frontmatter.Text("tags")}, want, `["hot"]`)
	}
}

func TestWhatIsNeverCarried(t *testing.T) {
	token := "ghp_" + "k3Jx9Qm2Vb7Rt5Lw8Zc4Nf6Hy1Dp0SgAe3Uo"
	for name, reason := range map[string]string{
		"../../.env": reasonSecret, "../../innocent.md": reasonSecret, "../../deploy.pem": reasonSecret, "../../.aws/config": reasonSecret,
		"../../secrets.yaml": reasonSecret, "../../token.md": reasonSecret, "../../built/a.md": ReasonIgnored,
		"../../large.csv": "larger than the limit of 1 KiB", "../../docs/": "it is a folder",
		"../draft/SKILL.md": "a skill that is excluded",
		"docs/a.md":         "write it as ../../docs/a.md",
	} {
		t.Run(name, func(t *testing.T) {
			text := teaHeader + "First.\nRead `" + name + "`."
			dir := FolderOf(t, File(teaFolder+"/SKILL.md", text), File("plugin/.env", "A=1"), Link("plugin/innocent.md", "deploy.pem"),
				File("plugin/deploy.pem", ""), File("plugin/.aws/config", ""), File("plugin/secrets.yaml", ""),
				File("plugin/token.md", token),
				File("plugin/built/a.md", ""), File("plugin/large.csv", strings.Repeat("a", 1025)), File("plugin/docs/a.md", ""),
				File("plugin/skills/draft/SKILL.md", Named("draft")))
			pkg := carriedInto(t, Tree{Dir: dir, Ignored: []string{"plugin/built"}}, ingest.Limits{FileBytes: 1024})
			wantLines(t, append(PathsOf(pkg), contentOf(pkg, "SKILL.md")), "SKILL.md", text)
			WantWarnings(t, pkg, "missing-file")
			if got := fmt.Sprint(pkg.Warnings); !strings.Contains(got, "SKILL.md:6: ") || !strings.Contains(got, reason) {
				t.Errorf("the warning %s lacks its line or %q", got, reason)
			}
		})
	}
}

func TestALinkOutOfTheTreeCarriesNothing(t *testing.T) {
	outside := FolderOf(t, File("a.md", "private"))
	pkg := carriedInto(t, Tree{Dir: FolderOf(t, File(teaFolder+"/SKILL.md", teaHeader+"../out/a.md ../a.md"),
		Link("plugin/skills/out", outside), Link("plugin/skills/a.md", outside+"/a.md"))}, ingest.Limits{})
	wantLines(t, PathsOf(pkg), "SKILL.md")
}

func TestASignedSkillIsNotRewritten(t *testing.T) {
	pkg := carriedInto(t,
		Tree{Dir: FolderOf(t, File(teaFolder+"/SKILL.md", teaHeader+"../a.md"), File(teaFolder+"/"+skill.SignatureFile, ""),
			File("plugin/skills/a.md", ""))}, ingest.Limits{})
	wantLines(t, append(PathsOf(pkg), pkg.Instructions), "SKILL.md", skill.SignatureFile, "../a.md")
	WantWarnings(t, pkg, "missing-file")
}

func TestCarryingStaysWithinTheLimits(t *testing.T) {
	text := teaHeader
	var members []Member
	for i := range maxCarried + 1 {
		text += fmt.Sprintf("../%d.txt\n", i)
		members = append(members, File(fmt.Sprintf("plugin/skills/%d.txt", i), strings.Repeat("a", 1000)))
	}
	tree := Tree{Dir: FolderOf(t, append(members, File(teaFolder+"/SKILL.md", text))...)}
	for _, tt := range []struct {
		limits ingest.Limits
		files  int
		says   string
	}{
		{ingest.Limits{}, 1 + maxCarried, "the limit of 200 carried files"},
		{ingest.Limits{Files: 3}, 3, "its limit of 3 files"},
		{ingest.Limits{TotalBytes: int64(len(text)) + 2500}, 3, "would pass its limit"},
		{ingest.Limits{SkillMDBytes: int64(len(text))}, 1, "no file outside the skill's folder was carried"},
		{ingest.Limits{PathDepth: 2}, 1, "deeper than the limit"},
	} {
		pkg := carriedInto(t, tree, tt.limits)
		if len(pkg.Files) != tt.files || !strings.Contains(fmt.Sprint(pkg.Warnings), tt.says) {
			t.Errorf("under %+v there are %d files, and the warnings are %v", tt.limits, len(pkg.Files), pkg.Warnings)
		}
	}

	pkg := carriedInto(t, Tree{
		Dir: FolderOf(t, members[0], File(teaFolder+"/SKILL.md", teaHeader+strings.Repeat("../0.txt\n", maxMentions+1))),
	}, ingest.Limits{})
	if WantWarnings(t, pkg, "missing-file files-carried"); strings.Count(pkg.Instructions, "../") != 1 {
		t.Errorf("%d mentions were left", strings.Count(pkg.Instructions, "../"))
	}
}

func FuzzMentions(f *testing.F) {
	f.Add("[a](<../a b.md#c>) `${CLAUDE_PLUGIN_ROOT}/a` \"${CLAUDE_PLUGIN_ROOT}\"/b @ (@) ..\\c.")
	f.Fuzz(func(t *testing.T, text string) {
		for m := range pathsIn(text, 0) {
			if m.start >= m.end || m.end > len(text) || m.path == "" || strings.Contains(text[m.start:m.end], "\n") {
				t.Errorf("%+v is no path in %q", m, text)
			}
		}
	})
}

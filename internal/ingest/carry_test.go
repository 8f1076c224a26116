package ingest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/skillreg/skillreg/internal/skill"
)

const (
	teaHeader = "---\nname: tea\ndescription: Times a pot of tea.\n---\n"
	teaFolder = "plugin/skills/tea"
)

// carriedInto makes a plugin of a repository's folder "plugin", and reads the skill in teaFolder.
func carriedInto(t *testing.T, tree Tree, limits Limits) *skill.Package {
	t.Helper()
	manifest := filepath.Join(tree.Dir, "plugin", manifestFolder, "plugin.json")
	must(0, os.MkdirAll(filepath.Dir(manifest), 0o755))
	must(0, os.WriteFile(manifest, []byte("{}"), 0o644))
	found := must(Survey(t.Context(), tree, Choice{Paths: []string{teaFolder}, Exclude: []string{"**/draft"}}, limits))
	pkg := must(found.Skills[0].Load())
	wantSound(t, pkg)
	if again := must(FromBytes(must(Zip(pkg.Files)), Options{Limits: limits})); skill.Digest(again.Files) != found.Skills[0].Digest {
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
		{"Read ../../CONNECTORS.md. Or **@../../CONNECTORS.md:12**", "Read references/source/CONNECTORS.md. Or **@references/source/CONNECTORS.md:12**", "CONNECTORS.md"},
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
			dir := folderOf(t, file(teaFolder+"/SKILL.md", teaHeader+tt.written), file(teaFolder+"/assets/own.txt", ""),
				file("plugin/CONNECTORS.md", "x"), file("plugin/scripts/go.sh", "x"), file("plugin/skills/_shared/util.py", "x"),
				file("plugin/skills/My Notes.md", "x"), file("plugin/skills/pot/SKILL.md", named("pot")), file("../outside.md", "x"))
			pkg := carriedInto(t, Tree{Dir: dir}, Limits{})
			files, want, warnings := []string{"SKILL.md", "assets/own.txt"}, tt.want, "files-carried"
			if tt.carried != "" {
				files = append(files, "references/source/"+tt.carried)
			}
			if want == "" {
				want, warnings = tt.written, ""
			}
			wantLines(t, pathsOf(pkg), files...)
			wantLines(t, []string{contentOf(pkg, "SKILL.md")}, teaHeader+want)
			wantWarnings(t, pkg, warnings)
		})
	}
}

func TestCarryingFollowsSharedFilesOnly(t *testing.T) {
	script := member{name: "plugin/shared/run.sh", body: "cat ../far.md", mode: 0o755}
	pkg := carriedInto(t, Tree{Dir: folderOf(t, script,
		file(teaFolder+"/SKILL.md", teaHeader+"[r](../../README.md) [p](../pot/notes.md)"),
		file(teaFolder+"/references/deep/a.md", "[a](../../../../shared/a.md) `../../shared/run.sh`"),
		file(teaFolder+"/references/source/taken.md", ""),
		file("plugin/shared/a.md", "[b](./b.md) far.md"), file("plugin/shared/far.md", ""),
		file("plugin/shared/b.md", "[a](a.md) [back](../skills/tea/SKILL.md)"),
		file("plugin/README.md", "[far](far.md)"), file("plugin/far.md", ""),
		file("plugin/skills/pot/SKILL.md", named("pot")), file("plugin/skills/pot/notes.md", "[far](../../far.md)"),
	)}, Limits{})
	const home = "references/source-2/"
	wantLines(t, pathsOf(pkg), "SKILL.md", "references/deep/a.md", home+"README.md", home+"shared/a.md", home+"shared/b.md",
		home+"shared/run.sh", home+"skills/pot/notes.md", "references/source/taken.md")
	wantLines(t, []string{contentOf(pkg, "references/deep/a.md"), contentOf(pkg, home+"shared/a.md"), contentOf(pkg, home+"shared/b.md")},
		"[a](../source-2/shared/a.md) `references/source-2/shared/run.sh`", "[b](./b.md) far.md", "[a](a.md) [back](../../../SKILL.md)")
	if f := pkg.Files[5]; !f.Executable || string(f.Content) != script.body {
		t.Errorf("the script became %+v", f)
	}
}

func TestCarryingKeepsTheRestOfSkillMD(t *testing.T) {
	const header = "---\r\nname: tea\r\ndescription: See ../a.md\r\ntags: [hot]\r\nhooks:\r\n  run: ${CLAUDE_PLUGIN_ROOT}/skills/a.md\r\n---\r\n"
	const written, want = header + "[a](../a.md)\r\n", header + "[a](references/source/a.md)\r\n"
	utf16 := must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(written))
	for saved, want := range map[string]string{written: want, byteOrderMark + written: byteOrderMark + want, utf16: want} {
		pkg := carriedInto(t, Tree{Dir: folderOf(t, file(teaFolder+"/SKILL.md", saved), file("plugin/skills/a.md", "a"))}, Limits{})
		wantLines(t, []string{contentOf(pkg, "SKILL.md"), pkg.Frontmatter.Text("tags")}, want, `["hot"]`)
	}
}

func TestWhatIsNeverCarried(t *testing.T) {
	token := "ghp_" + "k3Jx9Qm2Vb7Rt5Lw8Zc4Nf6Hy1Dp0SgAe3Uo"
	for name, reason := range map[string]string{
		"../../.env": reasonSecret, "../../innocent.md": reasonSecret, "../../deploy.pem": reasonSecret, "../../.aws/config": reasonSecret,
		"../../secrets.yaml": reasonSecret, "../../token.md": reasonSecret, "../../built/a.md": ReasonIgnored,
		"../../large.csv": "larger than the limit of 1 KiB", "../../docs/": "it is a folder", "../draft/SKILL.md": "a skill that is excluded",
		"docs/a.md": "write it as ../../docs/a.md",
	} {
		t.Run(name, func(t *testing.T) {
			text := teaHeader + "First.\nRead `" + name + "`."
			dir := folderOf(t, file(teaFolder+"/SKILL.md", text), file("plugin/.env", "A=1"), link("plugin/innocent.md", "deploy.pem"),
				file("plugin/deploy.pem", ""), file("plugin/.aws/config", ""), file("plugin/secrets.yaml", ""), file("plugin/token.md", token),
				file("plugin/built/a.md", ""), file("plugin/large.csv", strings.Repeat("a", 1025)), file("plugin/docs/a.md", ""),
				file("plugin/skills/draft/SKILL.md", named("draft")))
			pkg := carriedInto(t, Tree{Dir: dir, Ignored: []string{"plugin/built"}}, Limits{FileBytes: 1024})
			wantLines(t, append(pathsOf(pkg), contentOf(pkg, "SKILL.md")), "SKILL.md", text)
			wantWarnings(t, pkg, "missing-file")
			if got := fmt.Sprint(pkg.Warnings); !strings.Contains(got, "SKILL.md:6: ") || !strings.Contains(got, reason) {
				t.Errorf("the warning %s lacks its line or %q", got, reason)
			}
		})
	}
}

func TestALinkOutOfTheTreeCarriesNothing(t *testing.T) {
	outside := folderOf(t, file("a.md", "private"))
	pkg := carriedInto(t, Tree{Dir: folderOf(t, file(teaFolder+"/SKILL.md", teaHeader+"../out/a.md ../a.md"),
		link("plugin/skills/out", outside), link("plugin/skills/a.md", outside+"/a.md"))}, Limits{})
	wantLines(t, pathsOf(pkg), "SKILL.md")
}

func TestASignedSkillIsNotRewritten(t *testing.T) {
	pkg := carriedInto(t, Tree{Dir: folderOf(t, file(teaFolder+"/SKILL.md", teaHeader+"../a.md"), file(teaFolder+"/"+signatureFile, ""),
		file("plugin/skills/a.md", ""))}, Limits{})
	wantLines(t, append(pathsOf(pkg), pkg.Instructions), "SKILL.md", signatureFile, "../a.md")
	wantWarnings(t, pkg, "missing-file")
}

func TestCarryingStaysWithinTheLimits(t *testing.T) {
	text := teaHeader
	var members []member
	for i := range maxCarried + 1 {
		text += fmt.Sprintf("../%d.txt\n", i)
		members = append(members, file(fmt.Sprintf("plugin/skills/%d.txt", i), strings.Repeat("a", 1000)))
	}
	tree := Tree{Dir: folderOf(t, append(members, file(teaFolder+"/SKILL.md", text))...)}
	for _, tt := range []struct {
		limits Limits
		files  int
		says   string
	}{
		{Limits{}, 1 + maxCarried, "the limit of 200 carried files"},
		{Limits{Files: 3}, 3, "its limit of 3 files"},
		{Limits{TotalBytes: int64(len(text)) + 2500}, 3, "would pass its limit"},
		{Limits{SkillMDBytes: int64(len(text))}, 1, "no file outside the skill's folder was carried"},
		{Limits{PathDepth: 2}, 1, "deeper than the limit"},
	} {
		pkg := carriedInto(t, tree, tt.limits)
		if len(pkg.Files) != tt.files || !strings.Contains(fmt.Sprint(pkg.Warnings), tt.says) {
			t.Errorf("under %+v there are %d files, and the warnings are %v", tt.limits, len(pkg.Files), pkg.Warnings)
		}
	}

	pkg := carriedInto(t, Tree{Dir: folderOf(t, members[0], file(teaFolder+"/SKILL.md", teaHeader+strings.Repeat("../0.txt\n", maxMentions+1)))}, Limits{})
	if wantWarnings(t, pkg, "missing-file files-carried"); strings.Count(pkg.Instructions, "../") != 1 {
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

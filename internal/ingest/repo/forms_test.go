package repo

import (
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/skillreg/skillreg/internal/ingest"
	. "github.com/skillreg/skillreg/internal/ingest/internal/ingesttest"
	"github.com/skillreg/skillreg/internal/skill"
)

func fromDir(dir string, opts ingest.Options) (*skill.Package, error) {
	pkg, _, err := FromTree(Tree{Dir: dir}, nil, opts)
	return pkg, err
}

func TestLayouts(t *testing.T) {
	md := File("SKILL.md", Tea)
	tests := []struct {
		name        string
		members     []Member
		archiveOnly bool // No folder can hold it.
		files       string
		warnings    string
		refusal     []string
	}{
		{name: "deep wrapper", members: []Member{File("a/b/tea/SKILL.md", Tea), File("a/README.md", "x")},
			files: "SKILL.md", warnings: "files-outside-skill"},
		{name: "dot slash, folder entries and backslashes", members: []Member{
			{Name: "./tea/", Mode: fs.ModeDir | 0o755}, File("./tea/SKILL.md", Tea), File(`tea\assets\a.txt`, "a")},
			files: "SKILL.md assets/a.txt"},
		{name: "litter", members: []Member{File("tea/SKILL.md", Tea), File("__MACOSX/tea/SKILL.md", "x"), File("tea/._SKILL.md", "x"),
			File(".DS_Store", "x"), File("tea/Thumbs.db", "x"), File("tea/desktop.ini", "x"), File(".git/config", "x"),
			File("tea/scripts/__pycache__/a.pyc", "x"), File("node_modules/p/SKILL.md", Tea), Link("tea/node_modules/.bin/x", "/gone")},
			files: "SKILL.md"},
		{name: "any other file", members: []Member{md, File(".env.example", ""), File("bin/x", "\x00\xff")},
			files: ".env.example SKILL.md bin/x", warnings: "files-outside-standard-folders"},
		{name: "files for people and other programs",
			members: []Member{md, File("LICENSE.txt", "x"), File("NOTICE", "x"), File("README.md", "x"),
				File("fonts/Serif-OFL.txt", "x"), File("agents/openai.yaml", "x"), File(".gitignore", "x")},
			files: ".gitignore LICENSE.txt NOTICE README.md SKILL.md agents/openai.yaml fonts/Serif-OFL.txt"},
		{name: "a README that the skill needs", members: []Member{File("SKILL.md", Tea+"See README.md."), File("README.md", "x")},
			files: "README.md SKILL.md", warnings: "files-outside-standard-folders"},
		{
			name: "a script about licences", members: []Member{md, File("license.py", "x")}, files: "SKILL.md license.py",
			warnings: "files-outside-standard-folders",
		},
		{name: "LFS pointer", members: []Member{md, File("assets/label.png", strings.ReplaceAll(LFSPointer, "\n", "\r\n"))},
			files: "SKILL.md assets/label.png", warnings: "lfs-pointer"},
		{
			name: "text about LFS", members: []Member{md, File("references/lfs.md", LFSPointer+"That is a pointer.\n")},
			files: "SKILL.md references/lfs.md",
		},
		{
			name: "an archive's .env", archiveOnly: true, members: []Member{md, File("scripts/.env", "A=1")},
			files: "SKILL.md scripts/.env", warnings: "env-file",
		},
		{name: "decomposed name", members: []Member{md, File("assets/cafe\u0301.md", "x")}, files: "SKILL.md assets/café.md"},
		{name: "other letter case", members: []Member{File("Skill.MD", Tea)}, files: "SKILL.md", warnings: "file-name-case"},
		{name: "nested skill", members: []Member{md, File("assets/inner/skill.md", "x")}, files: "SKILL.md assets/inner/skill.md"},
		{name: "links to a file, a link and a folder", members: []Member{md, File("assets/a", "a"),
			Link("assets/b", "a"), Link("assets/c", "../assets/b"), Link("references", "assets")},
			files: "SKILL.md assets/a assets/b assets/c references/a references/b references/c"},
		{name: "SKILL.md as a link", members: []Member{File("assets/text.md", Tea), Link("SKILL.md", "assets/text.md")},
			files: "SKILL.md assets/text.md"},
		{name: "dots that stay inside", members: []Member{md, File("x/../assets/a", "a")}, files: "SKILL.md assets/a"},
		{name: "one file twice", archiveOnly: true, members: []Member{md, md}, files: "SKILL.md"},

		{name: "dangling link", members: []Member{md, Link("assets/a", "gone")}, refusal: []string{"assets/a:", "points at nothing"}},
		{name: "circular links", members: []Member{md, Link("a", "b"), Link("b", "a")}, refusal: []string{"a:", "circular"}},
		{name: "link to its own folder", members: []Member{md, Link("assets/up", "..")}, refusal: []string{"assets/up:", "circular"}},
		{name: "link above the upload", members: []Member{md, Link("a", "../other")}, refusal: []string{"a:", "leaves the package"}},
		{name: "absolute link", members: []Member{md, Link("a", "/no/such/file")}, refusal: []string{"a:", "leaves the package"}},
		{name: "link into the wrapper", members: []Member{File("tea/SKILL.md", Tea), File("b", "b"), Link("tea/a", "../b")},
			refusal: []string{"a:", "leaves the package"}},
		{name: "file beneath a link", archiveOnly: true, members: []Member{md, Link("a", "/tmp"), File("a/b", "x")},
			refusal: []string{"a/b:", "both a file and a folder"}},
		{name: "absolute path", archiveOnly: true, members: []Member{md, File("/a", "x")}, refusal: []string{"/a:", "absolute"}},
		{name: "drive letter", members: []Member{md, File(`C:\a`, "x")}, refusal: []string{`C:\a:`, "absolute"}},
		{name: "dots that leave", members: []Member{md, File(`a\..\..\b`, "x")}, refusal: []string{`a\..\..\b:`, "leaves the package"}},
		{name: "device", archiveOnly: true, members: []Member{md, {Name: "sda", Mode: fs.ModeDevice}}, refusal: []string{"sda:", "device"}},
		{name: "control character", members: []Member{md, File("a\x1b[2J", "x")}, refusal: []string{`"a\x1b[2J":`, "control character"}},
		{name: "case clash", archiveOnly: true, members: []Member{md, File("a/É.md", "1"), File("A/e\u0301.md", "2")},
			refusal: []string{"a/É.md", "A/é.md"}},
		{
			name: "two SKILL.md", archiveOnly: true, members: []Member{md, File("skill.md", Named("other"))},
			refusal: []string{"SKILL.md and skill.md are different files"},
		},
		{
			name: "two Unicode forms", archiveOnly: true, members: []Member{md, File("é", "1"), File("e\u0301", "2")},
			refusal: []string{"é:", "two Unicode forms"},
		},
		{
			name: "file against folder", archiveOnly: true, members: []Member{md, File("a", "1"), File("A/b", "2")},
			refusal: []string{"A/b:", "the file a"},
		},
		{name: "no SKILL.md", members: []Member{File("README.md", "x")}, refusal: []string{"no SKILL.md", "README.md"}},
		{name: "nothing", members: []Member{File(".DS_Store", "x")}, refusal: []string{"no SKILL.md", "no files"}},
		{
			name: "side by side", members: []Member{File("a/SKILL.md", Tea), File("b/c/SKILL.md", Tea)},
			refusal: []string{"2 skills", "a, b/c"},
		},
	}
	forms := map[string]func(*testing.T, []Member) (*skill.Package, error){
		"zip": func(_ *testing.T, m []Member) (*skill.Package, error) {
			return ingest.FromBytes(ZipOf(m...), ingest.Options{})
		},
		"tar": func(_ *testing.T, m []Member) (*skill.Package, error) {
			return ingest.FromBytes(TarOf(m...), ingest.Options{})
		},
		"tar.gz": func(_ *testing.T, m []Member) (*skill.Package, error) {
			return ingest.FromBytes(Gzipped(TarOf(m...)), ingest.Options{})
		},
		"folder": func(t *testing.T, m []Member) (*skill.Package, error) {
			return fromDir(FolderOf(t, m...), ingest.Options{})
		},
	}
	for _, tt := range tests {
		for form, read := range forms {
			if form == "folder" && tt.archiveOnly {
				continue
			}
			t.Run(tt.name+"/"+form, func(t *testing.T) {
				pkg, err := read(t, tt.members)
				if tt.refusal != nil {
					WantRefusal(t, err, tt.refusal...)
					return
				}
				if err != nil {
					t.Fatal(err)
				}
				if got := strings.Join(PathsOf(pkg), " "); got != tt.files {
					t.Errorf("files = %q, want %q", got, tt.files)
				}
				WantWarnings(t, pkg, tt.warnings)
			})
		}
	}
}

func TestEveryFormGivesTheSameFiles(t *testing.T) {
	script := Member{Name: "scripts/run.sh", Body: "#!/bin/sh\n", Mode: 0o755}
	members := []Member{script, File("SKILL.md", Tea), File("assets/é", "\x00\xff"), Link("scripts/same.sh", "run.sh")}
	want := []skill.File{
		{Path: "SKILL.md", Content: []byte(Tea)}, {Path: "assets/é", Content: []byte("\x00\xff")},
		{Path: "scripts/run.sh", Content: []byte(script.Body), Executable: true},
		{Path: "scripts/same.sh", Content: []byte(script.Body), Executable: true},
	}
	hardLinked := append(slices.Clone(members[:3]), Member{Name: "scripts/same.sh", Body: "./scripts/run.sh", Hard: true})
	absolutelyLinked := Must(filepath.EvalSymlinks(FolderOf(t, members[:3]...)))
	Check(os.Symlink(filepath.Join(absolutelyLinked, script.Name), filepath.Join(absolutelyLinked, "scripts/same.sh")))
	for form, pkg := range map[string]*skill.Package{
		"zip":           Must(ingest.FromBytes(ZipOf(members...), ingest.Options{})),
		"padded tar.gz": Must(ingest.FromBytes(append(Gzipped(TarOf(members...)), make([]byte, 999)...), ingest.Options{})),
		"hard link":     Must(ingest.FromBytes(Gzipped(TarOf(hardLinked...)), ingest.Options{})),
		"folder":        Must(fromDir(FolderOf(t, members...), ingest.Options{})),
		"absolute link": Must(fromDir(absolutelyLinked, ingest.Options{})),
		"files":         Must(ingest.FromFiles(want, ingest.Options{})),
		"our own zip":   Must(ingest.FromBytes(Must(ingest.Zip(want)), ingest.Options{})),
	} {
		if !reflect.DeepEqual(pkg.Files, want) {
			t.Errorf("%s: files = %v, want %v", form, pkg.Files, want)
		}
	}
}

func TestAConfiguredLimitCountsCopiesForLinks(t *testing.T) {
	dir := FolderOf(t, File("SKILL.md", Tea), Link("a", "SKILL.md"))
	Must(fromDir(dir, ingest.Options{Limits: ingest.Limits{TotalBytes: int64(2 * len(Tea))}}))
	_, err := fromDir(dir, ingest.Options{Limits: ingest.Limits{TotalBytes: int64(2*len(Tea) - 1)}})
	WantRefusal(t, err, "unpacks to more")
}

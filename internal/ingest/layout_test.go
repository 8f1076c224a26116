package ingest

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/skillreg/skillreg/internal/skill"
)

func TestLayouts(t *testing.T) {
	md := file("SKILL.md", tea)
	tests := []struct {
		name        string
		members     []member
		archiveOnly bool // No folder can hold it.
		files       string
		warnings    string
		refusal     []string
	}{
		{name: "deep wrapper", members: []member{file("a/b/tea/SKILL.md", tea), file("a/README.md", "x")},
			files: "SKILL.md", warnings: "files-outside-skill"},
		{name: "dot slash, folder entries and backslashes", members: []member{
			{name: "./tea/", mode: fs.ModeDir | 0o755}, file("./tea/SKILL.md", tea), file(`tea\assets\a.txt`, "a")},
			files: "SKILL.md assets/a.txt"},
		{name: "litter", members: []member{file("tea/SKILL.md", tea), file("__MACOSX/tea/SKILL.md", "x"), file("tea/._SKILL.md", "x"),
			file(".DS_Store", "x"), file("tea/Thumbs.db", "x"), file("tea/desktop.ini", "x"), file(".git/config", "x"),
			file("tea/scripts/__pycache__/a.pyc", "x"), file("node_modules/p/SKILL.md", tea), link("tea/node_modules/.bin/x", "/gone")},
			files: "SKILL.md"},
		{name: "any other file", members: []member{md, file(".env.example", ""), file("bin/x", "\x00\xff")},
			files: ".env.example SKILL.md bin/x", warnings: "files-outside-standard-folders"},
		{name: "files for people and other programs", members: []member{md, file("LICENSE.txt", "x"), file("NOTICE", "x"), file("README.md", "x"),
			file("fonts/Serif-OFL.txt", "x"), file("agents/openai.yaml", "x"), file(".gitignore", "x")},
			files: ".gitignore LICENSE.txt NOTICE README.md SKILL.md agents/openai.yaml fonts/Serif-OFL.txt"},
		{name: "a README that the skill needs", members: []member{file("SKILL.md", tea+"See README.md."), file("README.md", "x")},
			files: "README.md SKILL.md", warnings: "files-outside-standard-folders"},
		{name: "a script about licences", members: []member{md, file("license.py", "x")}, files: "SKILL.md license.py", warnings: "files-outside-standard-folders"},
		{name: "LFS pointer", members: []member{md, file("assets/label.png", strings.ReplaceAll(lfsPointer, "\n", "\r\n"))},
			files: "SKILL.md assets/label.png", warnings: "lfs-pointer"},
		{name: "text about LFS", members: []member{md, file("references/lfs.md", lfsPointer+"That is a pointer.\n")}, files: "SKILL.md references/lfs.md"},
		{name: "an archive's .env", archiveOnly: true, members: []member{md, file("scripts/.env", "A=1")}, files: "SKILL.md scripts/.env", warnings: "env-file"},
		{name: "decomposed name", members: []member{md, file("assets/cafe\u0301.md", "x")}, files: "SKILL.md assets/café.md"},
		{name: "other letter case", members: []member{file("Skill.MD", tea)}, files: "SKILL.md", warnings: "file-name-case"},
		{name: "nested skill", members: []member{md, file("assets/inner/skill.md", "x")}, files: "SKILL.md assets/inner/skill.md"},
		{name: "links to a file, a link and a folder", members: []member{md, file("assets/a", "a"),
			link("assets/b", "a"), link("assets/c", "../assets/b"), link("references", "assets")},
			files: "SKILL.md assets/a assets/b assets/c references/a references/b references/c"},
		{name: "SKILL.md as a link", members: []member{file("assets/text.md", tea), link("SKILL.md", "assets/text.md")},
			files: "SKILL.md assets/text.md"},
		{name: "dots that stay inside", members: []member{md, file("x/../assets/a", "a")}, files: "SKILL.md assets/a"},
		{name: "one file twice", archiveOnly: true, members: []member{md, md}, files: "SKILL.md"},

		{name: "dangling link", members: []member{md, link("assets/a", "gone")}, refusal: []string{"assets/a:", "points at nothing"}},
		{name: "circular links", members: []member{md, link("a", "b"), link("b", "a")}, refusal: []string{"a:", "circular"}},
		{name: "link to its own folder", members: []member{md, link("assets/up", "..")}, refusal: []string{"assets/up:", "circular"}},
		{name: "link above the upload", members: []member{md, link("a", "../other")}, refusal: []string{"a:", "leaves the package"}},
		{name: "absolute link", members: []member{md, link("a", "/no/such/file")}, refusal: []string{"a:", "leaves the package"}},
		{name: "link into the wrapper", members: []member{file("tea/SKILL.md", tea), file("b", "b"), link("tea/a", "../b")},
			refusal: []string{"a:", "leaves the package"}},
		{name: "file beneath a link", archiveOnly: true, members: []member{md, link("a", "/tmp"), file("a/b", "x")},
			refusal: []string{"a/b:", "both a file and a folder"}},
		{name: "absolute path", archiveOnly: true, members: []member{md, file("/a", "x")}, refusal: []string{"/a:", "absolute"}},
		{name: "drive letter", members: []member{md, file(`C:\a`, "x")}, refusal: []string{`C:\a:`, "absolute"}},
		{name: "dots that leave", members: []member{md, file(`a\..\..\b`, "x")}, refusal: []string{`a\..\..\b:`, "leaves the package"}},
		{name: "device", archiveOnly: true, members: []member{md, {name: "sda", mode: fs.ModeDevice}}, refusal: []string{"sda:", "device"}},
		{name: "control character", members: []member{md, file("a\x1b[2J", "x")}, refusal: []string{`"a\x1b[2J":`, "control character"}},
		{name: "case clash", archiveOnly: true, members: []member{md, file("a/É.md", "1"), file("A/e\u0301.md", "2")},
			refusal: []string{"a/É.md", "A/é.md"}},
		{name: "two SKILL.md", archiveOnly: true, members: []member{md, file("skill.md", named("other"))}, refusal: []string{"SKILL.md and skill.md are different files"}},
		{name: "two Unicode forms", archiveOnly: true, members: []member{md, file("é", "1"), file("e\u0301", "2")}, refusal: []string{"é:", "two Unicode forms"}},
		{name: "file against folder", archiveOnly: true, members: []member{md, file("a", "1"), file("A/b", "2")}, refusal: []string{"A/b:", "the file a"}},
		{name: "no SKILL.md", members: []member{file("README.md", "x")}, refusal: []string{"no SKILL.md", "README.md"}},
		{name: "nothing", members: []member{file(".DS_Store", "x")}, refusal: []string{"no SKILL.md", "no files"}},
		{name: "side by side", members: []member{file("a/SKILL.md", tea), file("b/c/SKILL.md", tea)}, refusal: []string{"2 skills", "a, b/c"}},
	}
	forms := map[string]func(*testing.T, []member) (*skill.Package, error){
		"zip": func(_ *testing.T, m []member) (*skill.Package, error) { return FromBytes(zipOf(m...), Options{}) },
		"tar": func(_ *testing.T, m []member) (*skill.Package, error) { return FromBytes(tarOf(m...), Options{}) },
		"tar.gz": func(_ *testing.T, m []member) (*skill.Package, error) {
			return FromBytes(gzipped(tarOf(m...)), Options{})
		},
		"folder": func(t *testing.T, m []member) (*skill.Package, error) { return fromDir(folderOf(t, m...), Options{}) },
	}
	for _, tt := range tests {
		for form, read := range forms {
			if form == "folder" && tt.archiveOnly {
				continue
			}
			t.Run(tt.name+"/"+form, func(t *testing.T) {
				pkg, err := read(t, tt.members)
				if tt.refusal != nil {
					wantRefusal(t, err, tt.refusal...)
					return
				}
				if err != nil {
					t.Fatal(err)
				}
				if got := strings.Join(pathsOf(pkg), " "); got != tt.files {
					t.Errorf("files = %q, want %q", got, tt.files)
				}
				wantWarnings(t, pkg, tt.warnings)
			})
		}
	}
}

func TestEveryFormGivesTheSameFiles(t *testing.T) {
	script := member{name: "scripts/run.sh", body: "#!/bin/sh\n", mode: 0o755}
	members := []member{script, file("SKILL.md", tea), file("assets/é", "\x00\xff"), link("scripts/same.sh", "run.sh")}
	want := []skill.File{
		{Path: "SKILL.md", Content: []byte(tea)}, {Path: "assets/é", Content: []byte("\x00\xff")},
		{Path: "scripts/run.sh", Content: []byte(script.body), Executable: true},
		{Path: "scripts/same.sh", Content: []byte(script.body), Executable: true},
	}
	hardLinked := append(slices.Clone(members[:3]), member{name: "scripts/same.sh", body: "./scripts/run.sh", hard: true})
	absolutelyLinked := must(filepath.EvalSymlinks(folderOf(t, members[:3]...)))
	check(os.Symlink(filepath.Join(absolutelyLinked, script.name), filepath.Join(absolutelyLinked, "scripts/same.sh")))
	for form, pkg := range map[string]*skill.Package{
		"zip":           must(FromBytes(zipOf(members...), Options{})),
		"padded tar.gz": must(FromBytes(append(gzipped(tarOf(members...)), make([]byte, 999)...), Options{})),
		"hard link":     must(FromBytes(gzipped(tarOf(hardLinked...)), Options{})),
		"folder":        must(fromDir(folderOf(t, members...), Options{})),
		"absolute link": must(fromDir(absolutelyLinked, Options{})),
		"files":         must(FromFiles(want, Options{})),
		"our own zip":   must(FromBytes(must(Zip(want)), Options{})),
	} {
		if !reflect.DeepEqual(pkg.Files, want) {
			t.Errorf("%s: files = %v, want %v", form, pkg.Files, want)
		}
	}
}

func TestZipIsDeterministicAndFlagsUTF8(t *testing.T) {
	files := []skill.File{{Path: "assets/é", Content: bytes.Repeat([]byte("leaf "), 999)}, {Path: "SKILL.md", Content: []byte(tea)}, {Path: "empty"}}
	first := must(Zip(files))
	slices.Reverse(files)
	if !bytes.Equal(first, must(Zip(files))) {
		t.Error("the order of files changed the zip")
	}
	if len(first) > 1000 {
		t.Errorf("the zip has %d bytes, so nothing was compressed", len(first))
	}
	for _, f := range must(zip.NewReader(bytes.NewReader(first), int64(len(first)))).File {
		if f.Flags != zipUTF8Flag {
			t.Errorf("%s has flags %#x", f.Name, f.Flags)
		}
	}
}

func TestLegacyFileNames(t *testing.T) {
	// In Shift-JIS and Big5, the names chosen hold the byte of a backslash.
	names := map[string]string{"GBK": "周报格式.md", "Shift-JIS": "予定表.md", "Big5": "功能說明.md", "CP949": "안내서.md",
		"CP437": "größe.md", "CP850": "instruções.md", "CP866": "отчёт.md"}
	for _, page := range codePages {
		t.Run(page.name, func(t *testing.T) {
			path := "references/" + names[page.name]
			legacy := file(must(page.encoding.NewEncoder().String(path)), "x")
			pkg := must(FromBytes(zipOf(file("SKILL.md", tea+"Read "+path), legacy), Options{}))
			if pkg.Files[1].Path != path {
				t.Errorf("path = %q, want %q", pkg.Files[1].Path, path)
			}
			wantWarnings(t, pkg, "legacy-file-names")

			_, err := FromBytes(zipOf(file("SKILL.md", tea), legacy), Options{})
			wantRefusal(t, err, "UTF-8 names")

			legacy.extra = binary.LittleEndian.AppendUint32([]byte{0x75, 0x70, byte(5 + len(path)), 0, 1}, crc32.ChecksumIEEE([]byte(legacy.name)))
			legacy.extra = append(legacy.extra, path...)
			pkg = must(FromBytes(zipOf(file("SKILL.md", tea), legacy), Options{}))
			if pkg.Files[1].Path != path {
				t.Errorf("by the Unicode path field, path = %q, want %q", pkg.Files[1].Path, path)
			}
			wantWarnings(t, pkg, "legacy-file-names")
		})
	}
	t.Run("only the wrapper", func(t *testing.T) {
		wantWarnings(t, must(FromBytes(zipOf(file("\xb2\xe8/SKILL.md", tea)), Options{})), "")
	})
}

func TestUnreadableUploads(t *testing.T) {
	whole, tarGz := must(Zip([]skill.File{{Path: "SKILL.md", Content: []byte(tea)}})), gzipped(tarOf(file("SKILL.md", tea)))
	patched := func(data []byte, at int, with byte) []byte {
		data = bytes.Clone(data)
		data[at] ^= with
		return data
	}
	directory := bytes.Index(whole, []byte(zipDirectoryRecord))
	for name, tt := range map[string]struct {
		data []byte
		want string
	}{
		"empty":            {nil, "empty"},
		"truncated zip":    {whole[:len(whole)-30], "truncated"},
		"damaged zip":      {patched(whole, 50, 1), "damaged"},
		"encrypted zip":    {patched(whole, directory+8, zipEncryptedFlag), "encrypted"},
		"other method":     {patched(whole, directory+10, 0x40), "not supported"},
		"truncated tar.gz": {tarGz[:len(tarGz)-20], "truncated"},
		"bad gzip sum":     {patched(tarGz, len(tarGz)-6, 1), "damaged"},
		"gzip of no tar":   {gzipped([]byte(tea)), "not a tar"},
		"rar":              {[]byte("Rar!\x1a\x07\x01\x00"), "rar"},
		"7z":               {[]byte("7z\xbc\xaf\x27\x1c\x00"), "7z"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := FromBytes(tt.data, Options{})
			wantRefusal(t, err, tt.want)
		})
	}
}

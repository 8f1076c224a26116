package ingest

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	. "github.com/skillreg/skillreg/internal/ingest/internal/ingesttest"
	"github.com/skillreg/skillreg/internal/skill"
)

// wantSoundOrRefused holds any input to a clean refusal, or to a sound package
// that survives being zipped and read again.
func wantSoundOrRefused(t *testing.T, data []byte) {
	t.Helper()
	opts := Options{Limits: Limits{TotalBytes: 1 << 20, Entries: 500}, Folder: "tea"}
	pkg, err := FromBytes(data, opts)
	if err != nil {
		WantRefusal(t, err)
		if !utf8.ValidString(err.Error()) || strings.ContainsFunc(err.Error(), unicode.IsControl) {
			t.Errorf("the refusal %q is not fit to print", err)
		}
		return
	}
	WantSound(t, pkg)
	for _, path := range PathsOf(pkg) {
		if !fs.ValidPath(path) || strings.Contains(path, `\`) {
			t.Errorf("unsafe path %q", path)
		}
	}
	again, err := FromBytes(Must(Zip(pkg.Files)), opts)
	if err != nil || skill.Digest(again.Files) != skill.Digest(pkg.Files) {
		t.Errorf("zipping changed the package: %v", err)
	}
}

func FuzzArchive(f *testing.F) {
	for _, sample := range Must(filepath.Glob("testdata/packages/*.[tz]*")) {
		f.Add(Must(os.ReadFile(sample)))
	}
	f.Add(TarOf(File("a/SKILL.md", Tea), Link("a/b", "SKILL.md")))
	f.Fuzz(wantSoundOrRefused)
}

// FuzzLayout packs sound archives, to reach the rules that checksums keep
// FuzzArchive from.
func FuzzLayout(f *testing.F) {
	f.Add("tea/SKILL.md", "tea/assets/a", "tea/b", "assets")
	f.Add("skill.md", `a\..\É`, "e\u0301", "../x")
	f.Add("SKILL.md", "\xb2\xe8", "c/d", "..")
	f.Fuzz(func(t *testing.T, instructions, other, linkName, target string) {
		members := []Member{File(instructions, Tea+"茶"), File(other, "x"), Link(linkName, target)}
		for i, m := range members {
			// The zip writer has rules of its own about names.
			members[i].Name = strings.TrimRight(m.Name[:min(len(m.Name), 2000)], "/")
		}
		wantSoundOrRefused(t, ZipOf(members...))
	})
}

func FuzzFrontmatter(f *testing.F) {
	for _, tt := range acceptedHeaders {
		f.Add("name: tea\n" + tt.header)
	}
	f.Fuzz(func(t *testing.T, header string) { wantSoundOrRefused(t, document(header)) })
}

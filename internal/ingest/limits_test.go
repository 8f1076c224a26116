package ingest

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/flate"
	"fmt"
	"io/fs"
	"runtime"
	"strings"
	"testing"

	. "github.com/skillreg/skillreg/internal/ingest/internal/ingesttest"
	"github.com/skillreg/skillreg/internal/skill"
)

// storedZip skips compression, which would be most of these tests' time.
func storedZip(members ...Member) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, m := range members {
		Must(Must(w.CreateHeader(&zip.FileHeader{Name: m.Name})).Write([]byte(m.Body)))
	}
	Check(w.Close())
	return out.Bytes()
}

func TestEachLimitAtAndOnePast(t *testing.T) {
	d, md := DefaultLimits(), File("SKILL.md", Tea)
	filler := func(n int) string { return strings.Repeat("a", n) }
	many := func(pattern string, n int) []Member {
		members := []Member{md}
		for i := 1; i < n; i++ {
			members = append(members, File(fmt.Sprintf(pattern, i), ""))
		}
		return members
	}
	header := func(extra string) []Member {
		return []Member{File("SKILL.md", string(document("name: tea\ndescription: d\nx: "+extra)))}
	}
	for _, tt := range []struct {
		name    string
		limit   int
		members func(n int) []Member
		refusal string
	}{
		{"files", d.Files, func(n int) []Member { return many("%d", n) }, "limit of 2000 files"},
		{"entries", d.Entries, func(n int) []Member { return many("._%d", n) }, "limit of 50000 files and folders"},
		{"one file", int(d.FileBytes), func(n int) []Member {
			return []Member{md, File("a", filler(n))}
		}, "a: the file has 10485761 bytes; the limit is 10 MiB"},
		{"SKILL.md", int(d.SkillMDBytes), func(n int) []Member {
			return []Member{File("SKILL.md", Tea+filler(n-len(Tea)))}
		}, "the limit is 1 MiB"},
		{"total", int(d.TotalBytes), func(n int) []Member {
			ten := filler(10 << 20)
			return []Member{md, File("a", ten), File("b", ten), File("c", ten), File("d", filler(n-30<<20-len(Tea)))}
		}, "limit of 32 MiB"},
		{"path length", d.PathBytes, func(n int) []Member { return []Member{md, File(filler(n), "")} }, "the limit is 1024"},
		{"path depth", d.PathDepth, func(n int) []Member {
			return []Member{md, File(strings.Repeat("a/", n-1)+"a", "")}
		}, "limit of 32 segments"},
		{"frontmatter size", d.FrontmatterBytes, func(n int) []Member {
			return header(filler(n - len("name: tea\ndescription: d\nx: \n")))
		}, "the limit is 128 KiB"},
		{"frontmatter values", d.FrontmatterValues, func(n int) []Member {
			return header("[" + strings.Repeat("a,", n-7) + "]")
		}, "limit of 10000 keys and values"},
		{"frontmatter depth", d.FrontmatterDepth, func(n int) []Member {
			return header(strings.Repeat("[", n) + strings.Repeat("]", n))
		}, "limit of 20 levels"},
	} {
		for form, pack := range map[string]func(...Member) []byte{"zip": storedZip, "tar": TarOf} {
			t.Run(tt.name+"/"+form, func(t *testing.T) {
				if _, err := FromBytes(pack(tt.members(tt.limit)...), Options{}); err != nil {
					t.Errorf("at the limit: %v", err)
				}
				_, err := FromBytes(pack(tt.members(tt.limit+1)...), Options{})
				WantRefusal(t, err, tt.refusal)
			})
		}
	}
	t.Run("upload", func(t *testing.T) {
		padded := append(TarOf(md), make([]byte, d.UploadBytes)...)
		Must(FromBytes(padded[:d.UploadBytes], Options{}))
		_, err := FromBytes(padded[:d.UploadBytes+1], Options{})
		WantRefusal(t, err, "limit of 36 MiB")
	})
}

func TestBombsAreRefusedInLittleMemory(t *testing.T) {
	var zeros bytes.Buffer
	w := Must(flate.NewWriter(&zeros, flate.BestSpeed))
	Must(w.Write(make([]byte, 64<<20)))
	Check(w.Close())
	zipBomb := func(declared uint64) []byte {
		var out bytes.Buffer
		z := zip.NewWriter(&out)
		h := &zip.FileHeader{Name: "SKILL.md", Method: zip.Deflate, CompressedSize64: uint64(zeros.Len()), UncompressedSize64: declared}
		Must(Must(z.CreateRaw(h)).Write(zeros.Bytes()))
		Check(z.Close())
		return out.Bytes()
	}
	var hugeHeader bytes.Buffer
	Check(tar.NewWriter(&hugeHeader).WriteHeader(&tar.Header{Name: "node_modules/big", Size: 1 << 40}))

	laughs := "name: tea\ndescription: d\na0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	links := []Member{File("SKILL.md", Tea)}
	for i := 1; i < 18; i++ {
		laughs += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
		for _, name := range []string{"a", "b", "c"} {
			links = append(links, Link(fmt.Sprintf("d%d/%s", i, name), fmt.Sprintf("../d%d", i+1)))
		}
	}
	links = append(links, Member{Name: "d18/", Mode: fs.ModeDir})

	for name, tt := range map[string]struct {
		data    []byte
		refusal string
	}{
		"honest zip":     {zipBomb(64 << 20), "the limit is 1 MiB"},
		"lying zip":      {zipBomb(100), "damaged"},
		"huge tar entry": {Gzipped(hugeHeader.Bytes()), "far more than the limit"},
		"endless gzip": {append(Gzipped(TarOf(File("SKILL.md", Tea))), bytes.Repeat(Gzipped(make([]byte, 1<<20)), 1000)...),
			"far more than the limit"},
		"implied folders": {ZipOf(File(strings.Repeat("a/", 30000)+"a", ""), File(strings.Repeat("b/", 30000)+"b", "")),
			"files and folders"},
		"deep folders":     {ZipOf(File("SKILL.md", Tea), File(strings.Repeat("a/", 30000)+"a", "")), "deeper than"},
		"links to folders": {TarOf(links...), "files and folders"},
		"YAML aliases":     {document(laughs), "aliases expanded"},
		"long YAML alias": {document("a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a,", 5000) + "]"),
			"aliases expanded"},
		"YAML cycle":   {document("a: &a [*a]"), "nests deeper"},
		"YAML nesting": {document("a:\n  " + strings.Repeat("- ", 5000)), "nests deeper"},
	} {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := FromBytes(tt.data, Options{})
			runtime.ReadMemStats(&after)
			WantRefusal(t, err, tt.refusal)
			if spent := after.TotalAlloc - before.TotalAlloc; spent > 32<<20 {
				t.Errorf("allocated %d bytes", spent)
			}
		})
	}
}

func BenchmarkReadAndZip(b *testing.B) {
	data := []byte(Tea + strings.Repeat("Warm the pot, then add one spoon of leaves for each cup.\n", 120))
	var pkg *skill.Package
	b.Run("read", func(b *testing.B) {
		for b.Loop() {
			pkg = Must(FromBytes(data, Options{}))
		}
	})
	b.Run("zip", func(b *testing.B) {
		pkg = Must(FromBytes(data, Options{}))
		for b.Loop() {
			Must(Zip(pkg.Files))
		}
	})
}

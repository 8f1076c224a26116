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

	"github.com/skillreg/skillreg/internal/skill"
)

// storedZip skips compression, which would be most of these tests' time.
func storedZip(members ...member) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, m := range members {
		must(must(w.CreateHeader(&zip.FileHeader{Name: m.name})).Write([]byte(m.body)))
	}
	check(w.Close())
	return out.Bytes()
}

func TestEachLimitAtAndOnePast(t *testing.T) {
	d, md := DefaultLimits(), file("SKILL.md", tea)
	filler := func(n int) string { return strings.Repeat("a", n) }
	many := func(pattern string, n int) []member {
		members := []member{md}
		for i := 1; i < n; i++ {
			members = append(members, file(fmt.Sprintf(pattern, i), ""))
		}
		return members
	}
	header := func(extra string) []member {
		return []member{file("SKILL.md", string(document("name: tea\ndescription: d\nx: "+extra)))}
	}
	for _, tt := range []struct {
		name    string
		limit   int
		members func(n int) []member
		refusal string
	}{
		{"files", d.Files, func(n int) []member { return many("%d", n) }, "limit of 2000 files"},
		{"entries", d.Entries, func(n int) []member { return many("._%d", n) }, "limit of 50000 files and folders"},
		{"one file", int(d.FileBytes), func(n int) []member { return []member{md, file("a", filler(n))} }, "a: the file has 10485761 bytes; the limit is 10 MiB"},
		{"SKILL.md", int(d.SkillMDBytes), func(n int) []member { return []member{file("SKILL.md", tea+filler(n-len(tea)))} }, "the limit is 1 MiB"},
		{"total", int(d.TotalBytes), func(n int) []member {
			ten := filler(10 << 20)
			return []member{md, file("a", ten), file("b", ten), file("c", ten), file("d", filler(n-30<<20-len(tea)))}
		}, "limit of 32 MiB"},
		{"path length", d.PathBytes, func(n int) []member { return []member{md, file(filler(n), "")} }, "the limit is 1024"},
		{"path depth", d.PathDepth, func(n int) []member { return []member{md, file(strings.Repeat("a/", n-1)+"a", "")} }, "limit of 32 segments"},
		{"frontmatter size", d.FrontmatterBytes, func(n int) []member {
			return header(filler(n - len("name: tea\ndescription: d\nx: \n")))
		}, "the limit is 128 KiB"},
		{"frontmatter values", d.FrontmatterValues, func(n int) []member {
			return header("[" + strings.Repeat("a,", n-7) + "]")
		}, "limit of 10000 keys and values"},
		{"frontmatter depth", d.FrontmatterDepth, func(n int) []member {
			return header(strings.Repeat("[", n) + strings.Repeat("]", n))
		}, "limit of 20 levels"},
	} {
		for form, pack := range map[string]func(...member) []byte{"zip": storedZip, "tar": tarOf} {
			t.Run(tt.name+"/"+form, func(t *testing.T) {
				if _, err := FromBytes(pack(tt.members(tt.limit)...), Options{}); err != nil {
					t.Errorf("at the limit: %v", err)
				}
				_, err := FromBytes(pack(tt.members(tt.limit+1)...), Options{})
				wantRefusal(t, err, tt.refusal)
			})
		}
	}
	t.Run("upload", func(t *testing.T) {
		padded := append(tarOf(md), make([]byte, d.UploadBytes)...)
		must(FromBytes(padded[:d.UploadBytes], Options{}))
		_, err := FromBytes(padded[:d.UploadBytes+1], Options{})
		wantRefusal(t, err, "limit of 36 MiB")
	})
	t.Run("configured, and counting copies for links", func(t *testing.T) {
		dir := folderOf(t, md, link("a", "SKILL.md"))
		must(fromDir(dir, Options{Limits: Limits{TotalBytes: int64(2 * len(tea))}}))
		_, err := fromDir(dir, Options{Limits: Limits{TotalBytes: int64(2*len(tea) - 1)}})
		wantRefusal(t, err, "unpacks to more")
	})
}

func TestBombsAreRefusedInLittleMemory(t *testing.T) {
	var zeros bytes.Buffer
	w := must(flate.NewWriter(&zeros, flate.BestSpeed))
	must(w.Write(make([]byte, 64<<20)))
	check(w.Close())
	zipBomb := func(declared uint64) []byte {
		var out bytes.Buffer
		z := zip.NewWriter(&out)
		h := &zip.FileHeader{Name: "SKILL.md", Method: zip.Deflate, CompressedSize64: uint64(zeros.Len()), UncompressedSize64: declared}
		must(must(z.CreateRaw(h)).Write(zeros.Bytes()))
		check(z.Close())
		return out.Bytes()
	}
	var hugeHeader bytes.Buffer
	check(tar.NewWriter(&hugeHeader).WriteHeader(&tar.Header{Name: "node_modules/big", Size: 1 << 40}))

	laughs := "name: tea\ndescription: d\na0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	links := []member{file("SKILL.md", tea)}
	for i := 1; i < 18; i++ {
		laughs += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
		for _, name := range []string{"a", "b", "c"} {
			links = append(links, link(fmt.Sprintf("d%d/%s", i, name), fmt.Sprintf("../d%d", i+1)))
		}
	}
	links = append(links, member{name: "d18/", mode: fs.ModeDir})

	for name, tt := range map[string]struct {
		data    []byte
		refusal string
	}{
		"honest zip":       {zipBomb(64 << 20), "the limit is 1 MiB"},
		"lying zip":        {zipBomb(100), "damaged"},
		"huge tar entry":   {gzipped(hugeHeader.Bytes()), "far more than the limit"},
		"endless gzip":     {append(gzipped(tarOf(file("SKILL.md", tea))), bytes.Repeat(gzipped(make([]byte, 1<<20)), 1000)...), "far more than the limit"},
		"implied folders":  {zipOf(file(strings.Repeat("a/", 30000)+"a", ""), file(strings.Repeat("b/", 30000)+"b", "")), "files and folders"},
		"deep folders":     {zipOf(file("SKILL.md", tea), file(strings.Repeat("a/", 30000)+"a", "")), "deeper than"},
		"links to folders": {tarOf(links...), "files and folders"},
		"YAML aliases":     {document(laughs), "aliases expanded"},
		"long YAML alias":  {document("a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a,", 5000) + "]"), "aliases expanded"},
		"YAML cycle":       {document("a: &a [*a]"), "nests deeper"},
		"YAML nesting":     {document("a:\n  " + strings.Repeat("- ", 5000)), "nests deeper"},
	} {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := FromBytes(tt.data, Options{})
			runtime.ReadMemStats(&after)
			wantRefusal(t, err, tt.refusal)
			if spent := after.TotalAlloc - before.TotalAlloc; spent > 32<<20 {
				t.Errorf("allocated %d bytes", spent)
			}
		})
	}
}

func BenchmarkReadAndZip(b *testing.B) {
	data := []byte(tea + strings.Repeat("Warm the pot, then add one spoon of leaves for each cup.\n", 120))
	var pkg *skill.Package
	b.Run("read", func(b *testing.B) {
		for b.Loop() {
			pkg = must(FromBytes(data, Options{}))
		}
	})
	b.Run("zip", func(b *testing.B) {
		pkg = must(FromBytes(data, Options{}))
		for b.Loop() {
			must(Zip(pkg.Files))
		}
	})
}

package ingest

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"testing"

	. "github.com/skillreg/skillreg/internal/ingest/internal/ingesttest"
	"github.com/skillreg/skillreg/internal/skill"
)

func TestZipIsDeterministicAndFlagsUTF8(t *testing.T) {
	files := []skill.File{
		{Path: "assets/é", Content: bytes.Repeat([]byte("leaf "), 999)}, {Path: "SKILL.md", Content: []byte(Tea)}, {Path: "empty"},
	}
	first := Must(Zip(files))
	slices.Reverse(files)
	if !bytes.Equal(first, Must(Zip(files))) {
		t.Error("the order of files changed the zip")
	}
	if len(first) > 1000 {
		t.Errorf("the zip has %d bytes, so nothing was compressed", len(first))
	}
	for _, f := range Must(zip.NewReader(bytes.NewReader(first), int64(len(first)))).File {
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
			legacy := File(Must(page.encoding.NewEncoder().String(path)), "x")
			pkg := Must(FromBytes(ZipOf(File("SKILL.md", Tea+"Read "+path), legacy), Options{}))
			if pkg.Files[1].Path != path {
				t.Errorf("path = %q, want %q", pkg.Files[1].Path, path)
			}
			WantWarnings(t, pkg, "legacy-file-names")

			_, err := FromBytes(ZipOf(File("SKILL.md", Tea), legacy), Options{})
			WantRefusal(t, err, "UTF-8 names")

			legacy.Extra = binary.LittleEndian.AppendUint32([]byte{0x75, 0x70, byte(5 + len(path)), 0, 1},
				crc32.ChecksumIEEE([]byte(legacy.Name)))
			legacy.Extra = append(legacy.Extra, path...)
			pkg = Must(FromBytes(ZipOf(File("SKILL.md", Tea), legacy), Options{}))
			if pkg.Files[1].Path != path {
				t.Errorf("by the Unicode path field, path = %q, want %q", pkg.Files[1].Path, path)
			}
			WantWarnings(t, pkg, "legacy-file-names")
		})
	}
	t.Run("only the wrapper", func(t *testing.T) {
		WantWarnings(t, Must(FromBytes(ZipOf(File("\xb2\xe8/SKILL.md", Tea)), Options{})), "")
	})
}

func TestUnreadableUploads(t *testing.T) {
	whole, tarGz := Must(Zip([]skill.File{{Path: "SKILL.md", Content: []byte(Tea)}})), Gzipped(TarOf(File("SKILL.md", Tea)))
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
		"gzip of no tar":   {Gzipped([]byte(Tea)), "not a tar"},
		"rar":              {[]byte("Rar!\x1a\x07\x01\x00"), "rar"},
		"7z":               {[]byte("7z\xbc\xaf\x27\x1c\x00"), "7z"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := FromBytes(tt.data, Options{})
			WantRefusal(t, err, tt.want)
		})
	}
}

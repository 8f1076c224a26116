package ingest

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"math"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/klauspost/compress/flate"

	"github.com/skillreg/skillreg/internal/skill"
)

// Fields of the zip format that archive/zip does not name.
const (
	zipEncryptedFlag   = 0x1
	zipUTF8Flag        = 0x800
	zipUnicodePathTag  = 0x7075
	zipVersion20       = 20
	zipEarliestDate    = 1<<5 | 1 // 1980-01-01
	zipDirectoryRecord = "PK\x01\x02"
)

// maxLinkBytes is the longest target that Linux lets a symbolic link have.
const maxLinkBytes = 4096

func zipTree(data []byte, limits Limits) (*tree, error) {
	// archive/zip builds its whole directory before it can be asked its size.
	if bytes.Count(data, []byte(zipDirectoryRecord)) > limits.Entries {
		return nil, tooManyEntries(limits)
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, refuse("the zip is truncated or damaged: %v", err)
	}
	t := newTree(limits, func(files []*node) (err error) {
		for _, n := range files {
			if n.content == nil {
				if n.content, err = unzip(archive.File[n.index], n.size); err != nil {
					return err
				}
			}
		}
		return nil
	})
	entries := make([]entry, len(archive.File))
	linkBytes := int64(0)
	for i, f := range archive.File {
		n := &node{index: i, size: int64(min(f.UncompressedSize64, math.MaxInt64)), executable: f.Mode()&0o111 != 0}
		entries[i] = entry{name: f.Name, node: n}
		if name, ok := unicodePath(f); ok && !utf8.ValidString(f.Name) {
			entries[i].name = name
			t.warnings.add("legacy-file-names", shown(name), 0, "the name is in a legacy code page; used the zip's Unicode copy of it")
		}
		switch mode := f.Mode(); {
		case mode.IsDir(), n.size == 0 && strings.HasSuffix(f.Name, `\`):
			n.kind = folder
		case mode&fs.ModeSymlink != 0:
			if linkBytes += n.size; n.size > maxLinkBytes || linkBytes > limits.TotalBytes {
				return nil, overLimit("the link's target is too long").At(shown(f.Name), 0)
			}
			target, err := unzip(f, n.size)
			if err != nil {
				return nil, err
			}
			n.kind, n.target = symlink, string(target)
		case !mode.IsRegular():
			n.kind = device
		}
	}
	return t, t.fill(entries)
}

func unzip(f *zip.File, size int64) ([]byte, error) {
	if f.Flags&zipEncryptedFlag != 0 {
		return nil, refuse("the zip is encrypted; pack it again without a password").At(shown(f.Name), 0)
	}
	r, err := f.Open()
	if errors.Is(err, zip.ErrAlgorithm) {
		return nil, refuse("zip compression method %d is not supported; pack it again with deflate", f.Method).At(shown(f.Name), 0)
	}
	var content []byte
	if err == nil {
		content, err = readExactly(r, size)
		err = cmp.Or(err, r.Close())
	}
	if err != nil {
		return nil, refuse("the zip is truncated or damaged: %v", err).At(shown(f.Name), 0)
	}
	return content, nil
}

// unicodePath returns the UTF-8 name that Info-ZIP and WinRAR store beside a
// legacy one, unless its checksum shows that the entry was renamed since.
func unicodePath(f *zip.File) (string, bool) {
	for extra := f.Extra; len(extra) >= 4; {
		tag, size := binary.LittleEndian.Uint16(extra), int(binary.LittleEndian.Uint16(extra[2:]))
		if extra = extra[4:]; size > len(extra) {
			break
		}
		if field := extra[:size]; tag == zipUnicodePathTag && size > 5 && field[0] == 1 {
			current := binary.LittleEndian.Uint32(field[1:]) == crc32.ChecksumIEEE([]byte(f.Name))
			return string(field[5:]), current && utf8.Valid(field[5:])
		}
		extra = extra[size:]
	}
	return "", false
}

// Making a compressor costs more than compressing a typical skill.
var compressors = sync.Pool{New: func() any {
	w, _ := flate.NewWriter(nil, flate.DefaultCompression) // Fails only for an unknown level.
	return w
}}

// Zip packs a package's files with SKILL.md at the root. The same files give
// the same bytes, whatever their order.
func Zip(files []skill.File) ([]byte, error) {
	compressor := compressors.Get().(*flate.Writer)
	defer compressors.Put(compressor)

	var out, deflated bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, f := range slices.SortedFunc(slices.Values(files), byPath) {
		deflated.Reset()
		compressor.Reset(&deflated)
		_, err := compressor.Write(f.Content)
		if err = errors.Join(err, compressor.Close()); err == nil {
			err = writeZipEntry(archive, f, deflated.Bytes())
		}
		if err != nil {
			return nil, fmt.Errorf("zip %q: %w", f.Path, err)
		}
	}
	if err := archive.Close(); err != nil {
		return nil, fmt.Errorf("zip: %w", err)
	}
	return out.Bytes(), nil
}

func byPath(a, b skill.File) int { return strings.Compare(a.Path, b.Path) }

// writeZipEntry puts sizes ahead of the data, where streaming readers need them.
func writeZipEntry(archive *zip.Writer, f skill.File, deflated []byte) error {
	method, data := zip.Deflate, deflated
	if len(deflated) >= len(f.Content) {
		method, data = zip.Store, f.Content
	}
	header := &zip.FileHeader{
		Name:               f.Path,
		Method:             method,
		Flags:              zipUTF8Flag,
		CreatorVersion:     zipVersion20,
		ReaderVersion:      zipVersion20,
		ModifiedDate:       zipEarliestDate, // CreateRaw ignores Modified.
		CRC32:              crc32.ChecksumIEEE(f.Content),
		CompressedSize64:   uint64(len(data)),
		UncompressedSize64: uint64(len(f.Content)),
	}
	header.SetMode(0o644)
	if f.Executable {
		header.SetMode(0o755)
	}
	w, err := archive.CreateRaw(header)
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}

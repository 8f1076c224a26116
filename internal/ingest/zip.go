package ingest

import (
	"archive/zip"
	"bytes"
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

	"github.com/skillreg/skillreg/internal/ingest/internal/filetree"
	"github.com/skillreg/skillreg/internal/ingest/internal/problem"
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

func zipTree(data []byte, limits Limits) (*filetree.Tree, error) {
	// archive/zip builds its whole directory before it can be asked its size.
	if bytes.Count(data, []byte(zipDirectoryRecord)) > limits.Entries {
		return nil, filetree.TooManyEntries(limits)
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, problem.Refuse("the zip is truncated or damaged: %v", err)
	}
	t := filetree.New(limits, func(files []*filetree.Node) (err error) {
		for _, n := range files {
			if n.Content == nil {
				if n.Content, err = unzip(archive.File[n.Index], n.Size); err != nil {
					return err
				}
			}
		}
		return nil
	})
	entries := make([]entry, len(archive.File))
	linkBytes := int64(0)
	for i, f := range archive.File {
		n := &filetree.Node{Index: i, Size: int64(min(f.UncompressedSize64, math.MaxInt64)), Executable: f.Mode()&0o111 != 0}
		entries[i] = entry{name: f.Name, node: n}
		if name, ok := unicodePath(f); ok && !utf8.ValidString(f.Name) {
			entries[i].name = name
			t.Warnings.Add("legacy-file-names", problem.Shown(name), 0,
				"the name is in a legacy code page; used the zip's Unicode copy of it")
		}
		switch mode := f.Mode(); {
		case mode.IsDir(), n.Size == 0 && strings.HasSuffix(f.Name, `\`):
			n.Kind = filetree.Folder
		case mode&fs.ModeSymlink != 0:
			if linkBytes += n.Size; n.Size > filetree.MaxLinkBytes || linkBytes > limits.TotalBytes {
				return nil, problem.OverLimit("the link's target is too long").At(problem.Shown(f.Name), 0)
			}
			target, err := unzip(f, n.Size)
			if err != nil {
				return nil, err
			}
			n.Kind, n.Target = filetree.Symlink, string(target)
		case !mode.IsRegular():
			n.Kind = filetree.Device
		}
	}
	return t, fill(t, entries)
}

func unzip(f *zip.File, size int64) ([]byte, error) {
	if f.Flags&zipEncryptedFlag != 0 {
		return nil, problem.Refuse("the zip is encrypted; pack it again without a password").At(problem.Shown(f.Name), 0)
	}
	r, err := f.Open()
	if errors.Is(err, zip.ErrAlgorithm) {
		return nil, problem.Refuse("zip compression method %d is not supported; pack it again with deflate", f.Method).
			At(problem.Shown(f.Name), 0)
	}
	var content []byte
	if err == nil {
		content, err = filetree.ReadExactly(r, size)
		if closeErr := r.Close(); err == nil {
			err = closeErr
		}
	}
	if err != nil {
		return nil, problem.Refuse("the zip is truncated or damaged: %v", err).At(problem.Shown(f.Name), 0)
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
	for _, f := range slices.SortedFunc(slices.Values(files), filetree.ByPath) {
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

// writeZipEntry writes one file. It puts the sizes ahead of the data, where streaming readers need them.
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

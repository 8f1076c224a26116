// Package ingesttest builds archives and folders for the tests of ingest and repo, and
// checks the packages that come of them. Start at [Member].
package ingesttest

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const Tea = "---\nname: tea\ndescription: Times a pot of tea.\n---\nSteep it.\n"

func Named(name string) string { return strings.Replace(Tea, "name: tea", "name: "+name, 1) }

// Member is an archive entry. A link's body is its target.
type Member struct {
	Name, Body string
	Mode       fs.FileMode
	Hard       bool
	Extra      []byte
}

func File(name, body string) Member { return Member{Name: name, Body: body, Mode: 0o644} }

func Link(name, target string) Member {
	return Member{Name: name, Body: target, Mode: fs.ModeSymlink | 0o777}
}

func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func Check(err error) { Must(0, err) }

func ZipOf(members ...Member) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, m := range members {
		h := &zip.FileHeader{Name: m.Name, Method: zip.Deflate, NonUTF8: true, Extra: m.Extra}
		h.SetMode(m.Mode)
		Must(Must(w.CreateHeader(h)).Write([]byte(m.Body)))
	}
	Check(w.Close())
	return out.Bytes()
}

func TarOf(members ...Member) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, m := range members {
		h := &tar.Header{Name: m.Name, Mode: int64(m.Mode.Perm()), Format: tar.FormatGNU}
		switch {
		case m.Hard:
			h.Typeflag, h.Linkname = tar.TypeLink, m.Body
		case m.Mode&fs.ModeSymlink != 0:
			h.Typeflag, h.Linkname = tar.TypeSymlink, m.Body
		case m.Mode&fs.ModeDevice != 0:
			h.Typeflag = tar.TypeBlock
		case m.Mode.IsDir():
			h.Typeflag = tar.TypeDir
		default:
			h.Size = int64(len(m.Body))
		}
		Check(w.WriteHeader(h))
		Must(w.Write([]byte(m.Body[:h.Size])))
	}
	Check(w.Close())
	return out.Bytes()
}

func Gzipped(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	Must(w.Write(data))
	Check(w.Close())
	return out.Bytes()
}

func FolderOf(t *testing.T, members ...Member) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "tea")
	Check(os.Mkdir(dir, 0o755))
	for _, m := range members {
		at := filepath.Join(dir, m.Name)
		Check(os.MkdirAll(filepath.Dir(at), 0o755))
		switch {
		case m.Mode&fs.ModeSymlink != 0:
			Check(os.Symlink(m.Body, at))
		case m.Mode.IsDir():
			Check(os.MkdirAll(at, 0o755))
		default:
			Check(os.WriteFile(at, []byte(m.Body), m.Mode))
		}
	}
	return dir
}

const LFSPointer = "version https://git-lfs.github.com/spec/v1\n" +
	"oid sha256:0000000000000000000000000000000000000000000000000000000000000007\nsize 48213\n"

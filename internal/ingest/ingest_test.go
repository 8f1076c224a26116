package ingest

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/skill"
)

const tea = "---\nname: tea\ndescription: Times a pot of tea.\n---\nSteep it.\n"

const lfsPointer = "version https://git-lfs.github.com/spec/v1\n" +
	"oid sha256:0000000000000000000000000000000000000000000000000000000000000007\nsize 48213\n"

func named(name string) string { return strings.Replace(tea, "name: tea", "name: "+name, 1) }

// member is an archive entry. A link's body is its target.
type member struct {
	name, body string
	mode       fs.FileMode
	hard       bool
	extra      []byte
}

func file(name, body string) member { return member{name: name, body: body, mode: 0o644} }
func link(name, target string) member {
	return member{name: name, body: target, mode: fs.ModeSymlink | 0o777}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(err error) { must(0, err) }

func zipOf(members ...member) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, m := range members {
		h := &zip.FileHeader{Name: m.name, Method: zip.Deflate, NonUTF8: true, Extra: m.extra}
		h.SetMode(m.mode)
		must(must(w.CreateHeader(h)).Write([]byte(m.body)))
	}
	check(w.Close())
	return out.Bytes()
}

func tarOf(members ...member) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, m := range members {
		h := &tar.Header{Name: m.name, Mode: int64(m.mode.Perm()), Format: tar.FormatGNU}
		switch {
		case m.hard:
			h.Typeflag, h.Linkname = tar.TypeLink, m.body
		case m.mode&fs.ModeSymlink != 0:
			h.Typeflag, h.Linkname = tar.TypeSymlink, m.body
		case m.mode&fs.ModeDevice != 0:
			h.Typeflag = tar.TypeBlock
		case m.mode.IsDir():
			h.Typeflag = tar.TypeDir
		default:
			h.Size = int64(len(m.body))
		}
		check(w.WriteHeader(h))
		must(w.Write([]byte(m.body[:h.Size])))
	}
	check(w.Close())
	return out.Bytes()
}

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	must(w.Write(data))
	check(w.Close())
	return out.Bytes()
}

func folderOf(t *testing.T, members ...member) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "tea")
	check(os.Mkdir(dir, 0o755))
	for _, m := range members {
		at := filepath.Join(dir, m.name)
		check(os.MkdirAll(filepath.Dir(at), 0o755))
		switch {
		case m.mode&fs.ModeSymlink != 0:
			check(os.Symlink(m.body, at))
		case m.mode.IsDir():
			check(os.MkdirAll(at, 0o755))
		default:
			check(os.WriteFile(at, []byte(m.body), m.mode))
		}
	}
	return dir
}

func fromDir(dir string, opts Options) (*skill.Package, error) {
	pkg, _, err := FromTree(Tree{Dir: dir}, opts)
	return pkg, err
}

func pathsOf(pkg *skill.Package) (paths []string) {
	for _, f := range pkg.Files {
		paths = append(paths, f.Path)
	}
	return paths
}

func wantWarnings(t *testing.T, pkg *skill.Package, want string) {
	t.Helper()
	var codes []string
	for _, w := range pkg.Warnings {
		codes = append(codes, w.Code)
	}
	if got := strings.Join(slices.Compact(codes), " "); got != want {
		t.Errorf("warnings = %v (%q), want %q", pkg.Warnings, got, want)
	}
}

func wantRefusal(t *testing.T, err error, parts ...string) {
	t.Helper()
	if _, ok := errors.AsType[*fault.Error](err); !ok || !errors.Is(err, fault.ErrInvalid) {
		t.Fatalf("error = %v, want a refusal holding %q", err, parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("refusal %q lacks %q", err, part)
		}
	}
}

func TestSamplePackages(t *testing.T) {
	var cases []struct {
		File, Outcome, Name, Description string
		Instructions                     string `json:"instructions_contain"`
		Files                            []string
		Messages                         []string `json:"message_contains_any"`
	}
	check(json.Unmarshal(must(os.ReadFile("testdata/packages/expected.json")), &cases))
	if len(cases) != len(must(filepath.Glob("testdata/packages/[^.]*")))-1 {
		t.Fatal("expected.json does not list every sample")
	}
	for _, c := range cases {
		t.Run(c.File, func(t *testing.T) {
			pkg, err := FromBytes(must(os.ReadFile("testdata/packages/"+c.File)), Options{})
			if c.Outcome == "reject" {
				wantRefusal(t, err)
				if !slices.ContainsFunc(c.Messages, func(m string) bool { return strings.Contains(err.Error(), m) }) {
					t.Errorf("refusal %q holds none of %q", err, c.Messages)
				}
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			if pkg.Name != c.Name || c.Description != "" && pkg.Description != c.Description {
				t.Errorf("got %q, %q; want %q, %q", pkg.Name, pkg.Description, c.Name, c.Description)
			}
			if !strings.Contains(pkg.Instructions, c.Instructions) {
				t.Errorf("instructions %q lack %q", pkg.Instructions, c.Instructions)
			}
			if !slices.Equal(pathsOf(pkg), c.Files) {
				t.Errorf("files = %q, want %q", pathsOf(pkg), c.Files)
			}
			wantSound(t, pkg)
		})
	}
}

package install

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/skill"
)

// This file tells what is in a skill's folder, and whether someone has edited it.

// isLitter reports whether a name is one that tools leave in a folder when it is merely used or looked at.
// No package holds such a file.
func isLitter(name string) bool {
	return strings.HasPrefix(name, "._") ||
		slices.Contains([]string{"__pycache__", ".DS_Store", "Thumbs.db", "desktop.ini", "Icon\r", "__MACOSX"}, name)
}

// venvParts are all that the makers of a Python environment put at its top.
var venvParts = []string{
	"pyvenv.cfg", "bin", "Scripts", "lib", "lib64", "Lib", "include", "Include", "share", "etc", "man", ".gitignore", ".lock",
	"CACHEDIR.TAG",
}

// isToolFolder reports whether a folder was made to run a skill's scripts: a Python environment, or a
// tool's cache. An environment that also holds other files counts as the user's own.
func isToolFolder(dir string) bool {
	has := func(marker string) bool {
		_, err := os.Lstat(filepath.Join(dir, marker))
		return err == nil
	}
	if !has("pyvenv.cfg") {
		return has("conda-meta/history") || has("CACHEDIR.TAG")
	}
	children, err := os.ReadDir(dir)
	return err == nil && !slices.ContainsFunc(children, func(d fs.DirEntry) bool {
		return !isLitter(d.Name()) && !slices.Contains(venvParts, d.Name())
	})
}

// plain reads CRLF in text as LF. Git changes line ends in a checkout, which is no edit.
func plain(content []byte) []byte {
	if !bytes.Contains(content, []byte("\r\n")) || bytes.IndexByte(content, 0) >= 0 {
		return content
	}
	return bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))
}

// contents describes the files of a folder or a package.
type contents struct {
	// digest is [skill.Digest] of the files after plain and without their executable bits, which git changes
	// too, or else one of the constants nothing and foreign.
	digest string
	// exact is [skill.Digest] of the files as they are. It equals the revision's digest if they are the
	// author's rendering.
	exact string
	// hashes holds each file's hash, by its path.
	hashes map[string]string
	// executables are the paths of the executable files, in order.
	executables []string
	// tools are the folders that were passed over as tools' own.
	tools []string
}

// These stand in for a digest when a path holds no package's files.
const (
	nothing = ""
	foreign = "foreign"
)

func contentsOf(files []skill.File) contents {
	c, exact := contents{hashes: map[string]string{}}, skill.ManifestOf(files)
	plains := skill.Manifest{Files: make([]skill.FileInfo, len(files))}
	for i, f := range files {
		plains.Files[i] = skill.FileInfo{Path: f.Path, Blob: exact.Files[i].Blob}
		if content := plain(f.Content); len(content) != len(f.Content) {
			plains.Files[i].Blob = skill.BlobOf(content)
		}
		if c.hashes[f.Path] = plains.Files[i].SHA256; f.Executable {
			c.executables = append(c.executables, f.Path)
		}
	}
	slices.Sort(c.executables)
	// Git leaves a folder of litter behind when it removes a skill.
	if len(files) > 0 {
		c.digest, c.exact = plains.Digest(), exact.Digest()
	}
	return c
}

// look describes the folder at path, and follows no link. It passes over tools' folders, unless including
// them gives one of the expected digests, since a package may have brought such a folder.
func look(path string, maxBytes int64, expected []string) (contents, error) {
	c, err := read(path, maxBytes, isToolFolder)
	if err == nil && len(c.tools) > 0 && !slices.Contains(expected, c.digest) {
		if whole, err := read(path, maxBytes, func(string) bool { return false }); err == nil && slices.Contains(expected, whole.digest) {
			return whole, nil
		}
	}
	return c, err
}

func read(path string, maxBytes int64, isTools func(dir string) bool) (contents, error) {
	var files []skill.File
	var tools []string
	unreadable := false
	err := filepath.WalkDir(path, func(at string, d fs.DirEntry, err error) error {
		if err != nil || at == path {
			unreadable = err == nil && !d.IsDir()
			return err
		}
		relative := at[len(path)+1:]
		switch {
		case d.Name() == "node_modules", d.IsDir() && isTools(at):
			tools = append(tools, relative)
			fallthrough
		case isLitter(d.Name()):
			if d.IsDir() {
				return fs.SkipDir
			}
			return nil
		case d.IsDir():
			return nil
		}
		info, err := d.Info()
		if err != nil {
			return err
		}
		f := skill.File{Path: norm.NFC.String(filepath.ToSlash(relative)), Executable: info.Mode()&0o100 != 0}
		if maxBytes -= info.Size(); maxBytes < 0 || !d.Type().IsRegular() {
			f.Content, unreadable = []byte(foreign), true
		} else {
			f.Content, err = os.ReadFile(at)
		}
		if files = append(files, f); maxBytes < 0 {
			return fs.SkipAll
		}
		return err
	})
	if len(files) == 0 && errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	c := contentsOf(files)
	if c.tools = tools; unreadable {
		c.digest = foreign
	}
	return c, err
}

// edits names, for an error, the first few files that differ between two lists of hashes.
func edits(was, is map[string]string) string {
	var found []string
	for _, path := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(was)), maps.Keys(is))))) {
		switch {
		case was[path] == "":
			found = append(found, path+" added")
		case is[path] == "":
			found = append(found, path+" removed")
		case was[path] != is[path]:
			found = append(found, path+" changed")
		}
	}
	return firstFew(found)
}

// firstFew joins the start of a list of files for a message.
func firstFew(items []string) string { return text.FirstFew(items, 8) }

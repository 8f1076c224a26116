package install

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/skillreg/skillreg/internal/skill"
)

// stagingPrefix starts the names of folders that hold a replacement under way.
const stagingPrefix = ".skillreg-staging-"

// litter is what appears in a folder that is only used or looked at. No package
// holds any.
var litter = []string{"__pycache__", ".DS_Store", "Thumbs.db", "desktop.ini"}

// contentsDigest is [skill.Digest] without executable bits, and with CRLF in text
// read as LF. Git changes both in a checkout, and neither is an edit.
func contentsDigest(files []skill.File) string {
	plain := make([]skill.File, len(files))
	for i, f := range files {
		if plain[i] = (skill.File{Path: f.Path, Content: f.Content}); bytes.IndexByte(f.Content, 0) < 0 {
			plain[i].Content = bytes.ReplaceAll(f.Content, []byte("\r\n"), []byte("\n"))
		}
	}
	return skill.Digest(plain)
}

// What look returns when a path holds no package's files.
const (
	nothing = ""
	foreign = "foreign"
)

// look returns the contentsDigest of the folder at path. It follows no link.
func look(path string, maxBytes int64) (string, error) {
	var files []skill.File
	errForeign := errors.New(foreign)
	err := filepath.WalkDir(path, func(at string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case slices.Contains(litter, d.Name()) && d.IsDir():
			return fs.SkipDir
		case slices.Contains(litter, d.Name()), d.IsDir():
			return nil
		case !d.Type().IsRegular() || at == path:
			return errForeign
		}
		info, err := d.Info()
		if err != nil {
			return err
		}
		if maxBytes -= info.Size(); maxBytes < 0 {
			return errForeign
		}
		content, err := os.ReadFile(at)
		files = append(files, skill.File{Path: norm.NFC.String(filepath.ToSlash(at[len(path)+1:])), Content: content})
		return err
	})
	switch {
	case errors.Is(err, errForeign):
		return foreign, nil
	case len(files) == 0 && (err == nil || errors.Is(err, fs.ErrNotExist)):
		// Git leaves a folder of litter behind when it removes a skill.
		return nothing, nil
	}
	return contentsDigest(files), err
}

// replace puts what create makes at path, or with a nil create removes path. An
// agent that looks meanwhile finds no half of a skill.
func replace(path string, create func(at string) error) (err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	staging, err := os.MkdirTemp(filepath.Dir(path), stagingPrefix)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(staging)) }()
	fresh, old := filepath.Join(staging, "new"), filepath.Join(staging, "old")
	if create == nil {
		return os.Rename(path, old)
	}
	if err := create(fresh); err != nil {
		return err
	}
	if exchange(fresh, path) == nil {
		return nil
	}
	if err := os.Rename(path, old); errors.Is(err, fs.ErrNotExist) {
		return os.Rename(fresh, path)
	} else if err != nil {
		return err
	}
	if err := os.Rename(fresh, path); err != nil {
		return errors.Join(err, os.Rename(old, path))
	}
	return nil
}

// sweep removes what a killed run left in a folder of skills.
func sweep(dir string) (err error) {
	children, _ := os.ReadDir(dir) // It may not exist yet; any other fault shows when it is used.
	for _, child := range children {
		if strings.HasPrefix(child.Name(), stagingPrefix) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, child.Name())))
		}
	}
	return err
}

// ReplaceFolder makes dir hold exactly files. The old ones go only once the new
// ones are all written.
func ReplaceFolder(dir string, files []skill.File) error {
	return replace(dir, func(at string) error { return WriteFiles(at, files) })
}

// WriteFiles writes a package's files into dir, overwriting none.
func WriteFiles(dir string, files []skill.File) error {
	for _, f := range files {
		relative, err := filepath.Localize(f.Path)
		if err != nil {
			return skill.Errorf(skill.ErrInvalid, "this system cannot hold a file named %q", f.Path)
		}
		path, mode := filepath.Join(dir, relative), fs.FileMode(0o666)
		if f.Executable {
			mode = 0o777
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := createFile(path, f.Content, mode); err != nil {
			return err
		}
	}
	return nil
}

package install

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/skill"
)

// stagingPrefix starts the names of folders that hold a replacement under way.
const stagingPrefix = ".skillreg-staging-"

// replace calls create to make a file or folder, and then moves that to path. If create is nil, it removes
// path. An agent that looks meanwhile never finds half of a skill.
func replace(path string, create func(at string) error) (err error) {
	staging, err := newStaging(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(staging)) }()
	fresh := filepath.Join(staging, "new")
	if create == nil {
		return os.Rename(path, fresh)
	}
	if err := create(fresh); err != nil {
		return err
	}
	return moveOver(fresh, path)
}

func newStaging(parent string) (string, error) {
	if err := os.MkdirAll(parent, 0o777); err != nil {
		return "", err
	}
	return os.MkdirTemp(parent, stagingPrefix)
}

// moveOver moves something from a staging folder to path, and leaves whatever was there in the staging folder.
func moveOver(fresh, path string) error {
	if !exists(path) {
		return os.Rename(fresh, path)
	}
	if exchange(fresh, path) == nil {
		return nil
	}
	old := fresh + ".old"
	if err := os.Rename(path, old); err != nil {
		return err
	}
	if err := os.Rename(fresh, path); err != nil {
		return errors.Join(err, os.Rename(old, path))
	}
	return nil
}

// stagingIn returns the staging folders in a folder.
func stagingIn(dir string) (found []string) {
	for _, name := range childNames(dir) {
		if strings.HasPrefix(name, stagingPrefix) {
			found = append(found, filepath.Join(dir, name))
		}
	}
	return found
}

// childNames returns the names in a folder, in no order, or none if it cannot be read.
func childNames(dir string) []string {
	f, err := os.Open(dir + string(filepath.Separator)) // This refuses a pipe, whose opening would wait.
	if err != nil {
		return nil
	}
	defer f.Close()
	names, _ := f.Readdirnames(0)
	return names
}

// ReplaceFolder makes dir hold exactly files. The old ones go only once the new
// ones are all written.
func ReplaceFolder(dir string, files []skill.File) error {
	return replace(dir, func(at string) error { return WriteFiles(at, files) })
}

// WriteFiles writes a package's files into dir, overwriting none.
func WriteFiles(dir string, files []skill.File) error {
	var w written
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	if err := w.createAll(dir, files); err != nil {
		return err
	}
	return w.flush()
}

// createAll writes a package's files into a folder that exists.
func (w *written) createAll(dir string, files []skill.File) error {
	made := map[string]bool{".": true}
	w.folders = append(w.folders, dir)
	for _, f := range files {
		relative, err := filepath.Localize(f.Path)
		if err != nil {
			return fault.Errorf(fault.ErrInvalid, "this system cannot hold a file named %q", f.Path)
		}
		path, mode := filepath.Join(dir, relative), fs.FileMode(0o666)
		if f.Executable {
			mode = 0o777
		}
		if !made[filepath.Dir(relative)] {
			if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
				return err
			}
		}
		for parent := filepath.Dir(relative); !made[parent]; parent = filepath.Dir(parent) {
			made[parent], w.folders = true, append(w.folders, filepath.Join(dir, parent))
		}
		if err := w.create(path, f.Content, mode); err != nil {
			return err
		}
	}
	return nil
}

// executablesIn returns those of some files that a folder has as executable. They need not be the ones that
// were written so, since some file systems keep no such bits.
func executablesIn(dir string, files []skill.File) (paths []string) {
	for _, f := range files {
		if info, err := os.Lstat(filepath.Join(dir, filepath.FromSlash(f.Path))); err == nil && info.Mode()&0o100 != 0 {
			paths = append(paths, f.Path)
		}
	}
	slices.Sort(paths)
	return paths
}

// copyFolder copies a folder of files, and flushes the copy.
func copyFolder(from, to string) error {
	if err := os.CopyFS(to, os.DirFS(from)); err != nil {
		return err
	}
	var w written
	err := filepath.WalkDir(to, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() {
			w.files = append(w.files, path)
		}
		return err
	})
	return errors.Join(err, w.flush())
}

// moveTools moves some folders within a skill, such as node_modules, into another copy of it. It returns
// those that stay behind because that copy's files have their paths.
func moveTools(from, to string, tools []string) (left []string) {
	for _, path := range tools {
		target := filepath.Join(to, path)
		if os.MkdirAll(filepath.Dir(target), 0o777) != nil || os.Rename(filepath.Join(from, path), target) != nil {
			left = append(left, path)
		}
	}
	return left
}

// toolsGone is the note for tools' folders that have been deleted, if any have.
func toolsGone(folders []string) []string {
	if len(folders) == 0 {
		return nil
	}
	return []string{"also deleted what other tools had made in its folder: " + strings.Join(folders, ", ")}
}

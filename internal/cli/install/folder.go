package install

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/skill"
)

// stagingPrefix starts the names of folders that hold a replacement under way.
const stagingPrefix = ".skillreg-staging-"

// replace calls create to make a file or folder, and then moves that to path. If create is nil, it removes
// path. An agent that looks meanwhile never finds half of a skill.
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
			return fault.Errorf(fault.ErrInvalid, "this system cannot hold a file named %q", f.Path)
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

// replaceKeeping is like [ReplaceFolder], but moves some folders within the old one, such as node_modules,
// into the new one. It returns those that were lost because the new files have their paths.
func replaceKeeping(dir string, files []skill.File, keep []string) (lost []string, err error) {
	err = replace(dir, func(at string) error {
		if err := WriteFiles(at, files); err != nil {
			return err
		}
		for _, path := range keep {
			to := filepath.Join(at, path)
			if os.MkdirAll(filepath.Dir(to), 0o777) != nil || os.Rename(filepath.Join(dir, path), to) != nil {
				lost = append(lost, path)
			}
		}
		return nil
	})
	return lost, err
}

// toolsGone is the note for tools' folders that have been deleted, if any have.
func toolsGone(folders []string) []string {
	if len(folders) == 0 {
		return nil
	}
	return []string{"deleted what tools had made in it: " + strings.Join(folders, ", ")}
}

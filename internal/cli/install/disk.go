package install

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// This file writes files so that a power cut leaves none of them half written in its place: a file is
// written somewhere else, flushed, and only then moved there. A flush is slow, so many files share one.

// manyFiles is how many files make it quicker to flush their whole file system, with whatever other
// programs have written to it, than to flush each.
const manyFiles = 256

// written lists what has been written to one file system, and is yet to be flushed.
type written struct{ files, folders []string }

func (w *written) add(more written) {
	w.files, w.folders = append(w.files, more.files...), append(w.folders, more.folders...)
}

// create writes a new file. It refuses a path that exists, so it follows no link, and notices two names
// that the file system takes for one.
func (w *written) create(path string, content []byte, mode fs.FileMode) error {
	return w.write(path, content, os.O_EXCL, mode)
}

func (w *written) write(path string, content []byte, flag int, mode fs.FileMode) error {
	// O_NONBLOCK means nothing for a file, but without it Go spends four system calls on setting and clearing it.
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|syscall.O_NONBLOCK|flag, mode)
	if err != nil {
		return err
	}
	w.files = append(w.files, path)
	_, err = f.Write(content)
	return errors.Join(err, f.Close())
}

// flush returns once all that is listed would outlast a power cut, and empties the list.
func (w *written) flush() error {
	files, folders := w.files, w.folders
	if *w = (written{}); len(files) >= manyFiles {
		if err := flushFileSystem(files[0]); !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	failures := make([]error, len(files))
	inParallel(len(files), func(i int) { failures[i] = flushPath(files[i], os.O_WRONLY, sendToDrive) })
	inParallel(len(folders), func(i int) { _ = flushPath(folders[i], os.O_RDONLY, sendToDrive) }) // Not every system can.
	if len(files) > 0 {
		failures = append(failures, flushPath(files[0], os.O_WRONLY, (*os.File).Sync))
	}
	return errors.Join(failures...)
}

func flushPath(path string, flag int, flush func(*os.File) error) error {
	f, err := os.OpenFile(path, flag, 0)
	if err != nil {
		return err
	}
	return errors.Join(flush(f), f.Close())
}

// flushFolder makes the names in a folder outlast a power cut, on the systems that can be asked to.
func flushFolder(dir string) { _ = flushPath(dir, os.O_RDONLY, (*os.File).Sync) }

// replaceFile replaces a file atomically, so a crash leaves either the old content or the new.
func replaceFile(path string, content []byte) error {
	next := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".new")
	if err := os.RemoveAll(next); err != nil {
		return err
	}
	var w written
	err := w.create(next, content, 0o666)
	if err == nil {
		err = w.flush()
	}
	if err == nil {
		err = os.Rename(next, path)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("write %s: %w", path, err), os.RemoveAll(next))
	}
	return nil
}

package cache

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/gofrs/flock"
)

// The files that lie beside the slots' own.
const (
	lockFile    = "lock"
	journalFile = "refusals"
	// usedFile holds a number that is never less than the size of the slots' files.
	usedFile = "used"
	// scratchFile is written by whoever holds the lock, and then renamed.
	scratchFile = "new"
)

const (
	lockWait = 5 * time.Second
	// blockSize is the unit in which files are counted, which also bounds their number.
	blockSize = 4096
)

// folder is files that processes share, within a size. Each file starts with a version, by which
// a reader can tell that it need not read the rest. Writers take turns and replace files whole,
// so readers need no lock.
//
// Files are opened and renamed through an [os.Root], which on Windows lets one process replace a
// file that another is reading.
type folder struct {
	path  string
	limit int64
}

func openFolder(dir string, limit int64) (*folder, error) {
	path, err := filepath.Abs(filepath.Join(dir, "go", "v1"))
	if err != nil {
		return nil, err
	}
	return &folder{path, limit}, os.MkdirAll(path, 0o700)
}

func (f *folder) file(name string) string { return filepath.Join(f.path, name) }

// lock waits for other writers, and clears up after one that was killed.
func (f *folder) lock() (io.Closer, error) {
	if err := os.MkdirAll(f.path, 0o700); err != nil { // A cache may be deleted at any time.
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	lock := flock.New(f.file(lockFile), flock.SetPermissions(0o600))
	if _, err := lock.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return nil, fmt.Errorf("lock %s: %w", lock.Path(), err)
	}
	_ = f.remove(scratchFile) // If it stays, the next write fails and says so.
	return lock, nil
}

// read returns a file's version, and at most limit bytes of the rest. Both are empty if there is no file.
func (f *folder) read(name string, limit int64) (version string, content []byte, err error) {
	file, err := os.OpenInRoot(f.path, name)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil, nil
	} else if err != nil {
		return "", nil, err
	}
	defer file.Close()
	content, err = io.ReadAll(io.LimitReader(file, hashLength+limit))
	if len(content) < hashLength {
		return "cut short", nil, err
	}
	return string(content[:hashLength]), content[hashLength:], err
}

// write replaces a file. It needs the lock.
func (f *folder) write(name, version string, content []byte) error {
	root, err := os.OpenRoot(f.path)
	if err != nil {
		return err
	}
	defer root.Close()
	file, err := root.OpenFile(scratchFile, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(append([]byte(version), content...))
	if err == nil && name == journalFile { // All else can be fetched or counted again after a power cut.
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = root.Rename(scratchFile, name)
	}
	if err != nil {
		_ = root.Remove(scratchFile)
	}
	return err
}

func (f *folder) remove(name string) error {
	if err := os.Remove(f.file(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// touch marks a slot as just used, if it can.
func (f *folder) touch(s slot) { _ = os.Chtimes(f.file(string(s)), time.Time{}, time.Now()) }

// slots lists the slots that have a file.
func (f *folder) slots() ([]slot, error) {
	files, err := os.ReadDir(f.path)
	var slots []slot
	for _, file := range files {
		if slotPattern.MatchString(file.Name()) {
			slots = append(slots, slot(file.Name()))
		}
	}
	return slots, err
}

// put makes room for a slot's file, and writes it. It needs the lock.
func (f *folder) put(s slot, version string, content []byte) error {
	size := inBlocks(int64(len(version) + len(content)))
	if size > f.limit {
		return errors.Join(fmt.Errorf("a copy of %d bytes does not fit in a CacheSize of %d", size, f.limit), f.remove(string(s)))
	}
	if err := f.reserve(size); err != nil {
		return err
	}
	return f.write(string(s), version, content)
}

// reserve counts size more bytes as used, and trims the folder if they do not fit. It needs the lock.
func (f *folder) reserve(size int64) error {
	version, text, _ := f.read(usedFile, 20)
	used, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil || version != hash(string(text)) || used+size > f.limit {
		// A tenth is left free, so that a full folder is not measured for every write.
		if used, err = f.trim(f.limit - max(size, f.limit/10)); err != nil {
			return err
		}
	}
	total := strconv.FormatInt(used+size, 10)
	return f.write(usedFile, hash(total), []byte(total))
}

// trim removes the least recently used slots until the rest fit in room, and returns their size.
func (f *folder) trim(room int64) (used int64, err error) {
	slots, err := f.slots()
	if err != nil {
		return 0, err
	}
	var files []fs.FileInfo
	for _, s := range slots {
		if info, err := os.Lstat(f.file(string(s))); err == nil {
			files, used = append(files, info), used+inBlocks(info.Size())
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for ; used > room; files = files[1:] {
		if err := f.remove(files[0].Name()); err != nil {
			return 0, err
		}
		used -= inBlocks(files[0].Size())
	}
	return used, nil
}

func inBlocks(size int64) int64 { return (size + blockSize - 1) / blockSize * blockSize }

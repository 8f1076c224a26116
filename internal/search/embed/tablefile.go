package embed

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync/atomic"
)

// A table's file holds its cells, and then their SHA-256.

var errDamagedTable = errors.New("the file is damaged")

// open readies a table whose settings are filled in, with the cache's rows if it has them.
func (t *Table) open() *Table {
	t.made = make([]atomic.Bool, vocabularySize-firstWord)
	t.cells, _ = t.read() // Complete deals with whatever is wrong.
	if t.cells == nil {
		t.cells = make([]byte, t.size(), t.size()+sha256.Size)
		return t
	}
	for at := range t.made {
		t.made[at].Store(true)
	}
	t.kept.Store(true)
	return t
}

func (t *Table) size() int { return len(t.made) * t.width }

func (t *Table) read() (cells []byte, err error) {
	content, err := os.ReadFile(t.cache.Path(t.file))
	if err != nil {
		return nil, err
	}
	if len(content) != t.size()+sha256.Size || sha256.Sum256(content[:t.size()]) != [sha256.Size]byte(content[t.size():]) {
		return nil, errDamagedTable
	}
	return content[:t.size()], nil
}

// Complete makes the rows that are still missing, which is half a minute's work for one core,
// and keeps them in the cache for later starts. Processes that share a cache do that work once.
// If the cache cannot keep the rows, Complete says why, but makes them all the same.
func (t *Table) Complete(ctx context.Context) error {
	if t.kept.Load() {
		return nil
	}
	err := t.keep(ctx)
	if errors.Is(err, errDamagedTable) {
		if err = os.Remove(t.cache.Path(t.file)); err == nil || errors.Is(err, fs.ErrNotExist) {
			err = t.keep(ctx)
		}
	}
	if err != nil {
		return errors.Join(fmt.Errorf("keep the table of tokens in %s: %w", t.cache.Path(t.file), err), t.fill(ctx))
	}
	t.kept.Store(true)
	return nil
}

// keep writes the table to the cache or, if another process has been first, takes the missing
// rows from there.
func (t *Table) keep(ctx context.Context) error {
	written := false
	_, err := t.cache.File(ctx, t.file, func(partial string) error {
		if err := t.fill(ctx); err != nil {
			return err
		}
		written = true
		sum := sha256.Sum256(t.cells)
		// The cache may be filled by one user for another, whatever the umask.
		return errors.Join(os.WriteFile(partial, append(t.cells, sum[:]...), 0o644), os.Chmod(partial, 0o644))
	})
	if err != nil || written {
		return err
	}
	cells, err := t.read()
	for at := range len(cells) / t.width {
		_, _ = t.rowOr(at, func(row []byte) error {
			copy(row, cells[at*t.width:])
			return nil
		})
	}
	return err
}

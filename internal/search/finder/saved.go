package finder

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/skillreg/skillreg/internal/platform/version"
	"github.com/skillreg/skillreg/internal/search"
	"github.com/skillreg/skillreg/internal/store"
)

// This file keeps a copy of a large catalogue's index on the daemon's disk. A start reads the copy, and then
// only what has changed since, as a replica does that has fallen behind. Without a copy that it can
// trust, it builds the index from the database.

// saveFrom is the fewest skills whose index is worth a copy. Tests lower it.
var saveFrom = 5000

const (
	// A copy that has fallen behind is replaced once it is saveAfter old, or lacks saveChanges
	// changes. The database can tell what has changed over four times that many.
	saveAfter, saveChanges = time.Hour, 4096
	// savePause is how many times as long as a copy took to write the next one waits, so
	// that a long import is not spent on copies.
	savePause = 100
	// savedLife is how long a copy can be brought up to date. It is far less than a deleted
	// skill is kept, so no index misses a deletion.
	savedLife = 7 * 24 * time.Hour
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// savedHeader starts the file. The index follows it, and then a checksum of both.
type savedHeader struct {
	// Build tells the program that wrote it from any other, which may index skills differently.
	Build string
	// Head and Cursor are those of the [catalogCache].
	Head   store.Head
	Cursor int64
	// LastPurge is [store.Queries.LastPurge] as it was before the index was read.
	LastPurge int64
	Time      time.Time
}

// build adds the program's size to its version, which builds from a changed checkout share.
var build = sync.OnceValue(func() string {
	path, _ := os.Executable() // Without it, Stat fails.
	if info, err := os.Stat(path); err == nil {
		return fmt.Sprint(version.String(), " ", info.Size())
	}
	return version.String()
})

// restoreIndex gives the catalogue the saved index, if there is one that it can go on from. It
// returns that copy's header, or nil.
func (f *Finder) restoreIndex(ctx context.Context) *savedHeader {
	build()                           // An upgrade may replace the program's file while it runs.
	_ = os.Remove(f.unfinishedFile()) // There is one only after a kill.
	header, index, err := f.readSaved(ctx)
	if err == nil {
		f.catalog.index, f.catalog.followed, f.catalog.cursor = index, header.Head, header.Cursor
		f.log.Info("read the saved search index", "skills", index.Len(), "saved", header.Time)
		return header
	}
	if !errors.Is(err, fs.ErrNotExist) && ctx.Err() == nil {
		f.log.Info("building the search index anew, since the saved one cannot be used", "cause", err)
		f.removeSaved()
	}
	return nil
}

func (f *Finder) readSaved(ctx context.Context) (*savedHeader, *search.Index, error) {
	file, err := os.Open(f.indexFile)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	if err := verifyChecksum(file); err != nil {
		return nil, nil, err
	}
	header, in := new(savedHeader), bufio.NewReaderSize(file, 256<<10)
	if err := gob.NewDecoder(in).Decode(header); err != nil {
		return nil, nil, err
	}
	if err := f.checkSaved(ctx, header); err != nil {
		return nil, nil, err
	}
	index, err := search.ReadSnapshot(in)
	return header, index, err
}

func verifyChecksum(file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	size, sum, want := max(0, info.Size()-crc32.Size), crc32.New(castagnoli), make([]byte, crc32.Size)
	if _, err := io.CopyBuffer(sum, io.NewSectionReader(file, 0, size), make([]byte, 256<<10)); err != nil {
		return err
	}
	if _, err := file.ReadAt(want, size); err != nil || binary.BigEndian.Uint32(want) != sum.Sum32() {
		return errors.New("it is damaged")
	}
	return nil
}

// checkSaved fails unless the database's changes since a copy was made would bring it up to date.
func (f *Finder) checkSaved(ctx context.Context, header *savedHeader) error {
	if header.Build != build() {
		return errors.New("another version of registryd wrote it")
	}
	head, err := f.store.Head(ctx)
	if err != nil || head.CatalogStamp == header.Head.CatalogStamp {
		return err
	}
	continues, err := f.store.ContinuesFrom(ctx, header.Head)
	if err == nil && (!continues || time.Since(header.Time) > savedLife) {
		err = errors.New("it is too old, or of another database")
	}
	return err
}

// keepSaved replaces the copy as it falls behind, until ctx ends. saved is its header, or nil if there is none.
func (f *Finder) keepSaved(ctx context.Context, saved *savedHeader) {
	var notBefore time.Time
	var purgesChecked store.Stamp
	for sleep(ctx, followInterval) {
		v := f.catalog.latest.Load()
		if v == nil || saved != nil && saved.Head.CatalogStamp == v.head.CatalogStamp {
			continue
		}
		if saved != nil && purgesChecked != v.head.CatalogStamp {
			last, err := f.store.LastPurge(ctx)
			if err != nil {
				continue // Requests report an outage.
			}
			// The copy has the words of each skill, and a purge is meant to leave none.
			if purgesChecked = v.head.CatalogStamp; last != saved.LastPurge || v.index.Len() < saveFrom {
				saved = nil
				f.removeSaved()
			}
		}
		due := saved == nil || time.Since(saved.Time) > saveAfter || v.head.Catalog-saved.Head.Catalog >= saveChanges
		if !due || v.index.Len() < saveFrom || time.Now().Before(notBefore) {
			continue
		}
		began := time.Now()
		if header, err := f.save(ctx); err == nil {
			saved, notBefore = header, time.Now().Add(savePause*time.Since(began))
		} else if notBefore = time.Now().Add(saveAfter); ctx.Err() == nil {
			f.log.Warn("could not save the search index, so the next start will take longer", "error", err)
		}
	}
}

func (f *Finder) removeSaved() {
	if err := os.Remove(f.indexFile); err != nil && !errors.Is(err, fs.ErrNotExist) {
		f.log.Warn("could not remove the saved search index", "error", err)
	}
}

func (f *Finder) save(ctx context.Context) (header *savedHeader, err error) {
	header = &savedHeader{Build: build(), Time: time.Now()}
	if header.LastPurge, err = f.store.LastPurge(ctx); err != nil {
		return nil, err
	}
	snapshot, err := f.catalog.snapshot(ctx, header)
	if err != nil {
		return nil, err
	}
	return header, f.writeSaved(ctx, header, snapshot)
}

// snapshot brings the index up to date and returns it, with its place in the database's history in header.
func (c *catalogCache) snapshot(ctx context.Context, header *savedHeader) (*search.Snapshot, error) {
	if err := c.loading.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer c.loading.Release(1)
	if err := c.read(ctx); err != nil {
		return nil, err
	}
	header.Head, header.Cursor = c.followed, c.cursor
	return c.index.Snapshot(), nil
}

// writeSaved does not wait for the disk, since the checksum shows a copy that a crash has torn. The
// unfinished file has one name, so that a kill leaves at most one behind.
func (f *Finder) writeSaved(ctx context.Context, header *savedHeader, snapshot *search.Snapshot) error {
	if err := os.MkdirAll(filepath.Dir(f.indexFile), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(f.unfinishedFile(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	defer context.AfterFunc(ctx, func() { _ = file.Close() })() // A daemon that is stopping does not wait for the rest.
	sum := crc32.New(castagnoli)
	out := &spaceKeeper{Writer: io.MultiWriter(file, sum), check: f.checkSpace}
	if err := gob.NewEncoder(out).Encode(header); err != nil {
		return err
	}
	if err := snapshot.Write(out); err != nil {
		return err
	}
	if _, err := file.Write(sum.Sum(nil)); err != nil {
		return err
	}
	if err := file.Close(); err != nil {
		return err
	}
	return os.Rename(file.Name(), f.indexFile)
}

func (f *Finder) unfinishedFile() string { return f.indexFile + ".new" }

// spaceKeeper stops writing when the disk is nearly full, since a private Postgres shares it.
type spaceKeeper struct {
	io.Writer
	check func() error
}

func (k *spaceKeeper) Write(p []byte) (int, error) {
	if k.check != nil {
		if err := k.check(); err != nil {
			return 0, err
		}
	}
	return k.Writer.Write(p)
}

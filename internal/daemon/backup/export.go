// Package backup moves a whole registry between databases, and checks one for damage. It works
// on the database itself, so it is open to whoever can reach the database. Start at [Export],
// [File.Restore] and [Verify].
//
// An export is a zip. Its manifest.json holds the format's version, the schema's
// and a description of each table, whose rows are in tables/NAME.tsv in the text
// format of Postgres's COPY. A restore builds the schema of that version, loads the
// rows, and then migrates as a start would.
package backup

import (
	"archive/zip"
	"compress/flate"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

const (
	format       = "skillreg-export-v1"
	manifestName = "manifest.json"
)

// Manifest describes an export.
type Manifest struct {
	Format string    `json:"format"`
	Time   time.Time `json:"time"`
	store.Dump
}

// Rows returns how many rows of a table the export holds.
func (m Manifest) Rows(table string) int64 {
	for _, t := range m.Tables {
		if t.Name == table {
			return t.Rows
		}
	}
	return 0
}

func entryName(table string) string { return "tables/" + table + ".tsv" }

// Export writes a registry as it stood at one moment, beside any live writes.
func Export(ctx context.Context, db *store.Store, w io.Writer) (Manifest, error) {
	archive := zip.NewWriter(w)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.BestSpeed) })
	m := Manifest{Format: format, Time: time.Now().UTC().Truncate(time.Second)}
	create := func(name string) (io.Writer, error) {
		return archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: m.Time})
	}
	var err error
	if m.Dump, err = db.Dump(ctx, func(table string) (io.Writer, error) { return create(entryName(table)) }); err != nil {
		return m, err
	}
	entry, err := create(manifestName)
	if err != nil {
		return m, err
	}
	encoder := json.NewEncoder(entry)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(m); err != nil {
		return m, err
	}
	return m, archive.Close()
}

// File is an export that has been opened.
type File struct {
	Manifest
	archive *zip.ReadCloser
}

// Open opens an export and reads its manifest.
func Open(path string) (*File, error) {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return nil, fmt.Errorf("%q is not a whole export: %w", path, err)
	}
	f := &File{archive: archive}
	if err := f.readManifest(); err != nil {
		_ = archive.Close()
		return nil, fmt.Errorf("%q is not an export that this registryd can read: %w", path, err)
	}
	return f, nil
}

func (f *File) readManifest() error {
	entry, err := f.archive.Open(manifestName)
	if err != nil {
		return err
	}
	defer entry.Close()
	text, err := io.ReadAll(io.LimitReader(entry, 1<<20))
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, &f.Manifest); err != nil {
		return err
	}
	if f.Format != format {
		return fmt.Errorf("its format is %q, not %q", f.Format, format)
	}
	return nil
}

// Restore fills a new database from the export, all or nothing. Each table's
// checksum is tested on the way. The audit log then gets an event that marks the
// gap: whatever was done between the export and the restore is missing from it.
func (f *File) Restore(ctx context.Context, db *store.Store) error {
	err := db.Restore(ctx, f.Dump, func(table string) (io.ReadCloser, error) { return f.archive.Open(entryName(table)) })
	if err != nil {
		return err
	}
	exported := f.Time.UTC().Format(time.RFC3339)
	event := skill.AuditEvent{Principal: "registryd", Action: "registry.restore", Details: map[string]string{"exported": exported}}
	if err := db.InTx(ctx, func(q *store.Queries) error { return q.InsertAuditEvent(ctx, event) }); err != nil {
		return fmt.Errorf("the registry is restored as of %s, but its audit log does not say so: %w", exported, err)
	}
	return nil
}

// Close closes the export.
func (f *File) Close() error { return f.archive.Close() }

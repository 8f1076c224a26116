package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/daemon/backup"
	"github.com/skillreg/skillreg/internal/store"
)

func newExport(s *settings) *cobra.Command {
	return &cobra.Command{
		Use:   "export FILE",
		Short: "Write the whole registry, as of one moment, to a new file (- for standard output)",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var manifest backup.Manifest
			export := func(w io.Writer) error {
				return daemon.WithStore(cmd.Context(), s.config, false, func(db *store.Store) (err error) {
					manifest, err = backup.Export(cmd.Context(), db, w)
					return err
				})
			}
			if args[0] == "-" {
				err = export(cmd.OutOrStdout())
			} else {
				err = writeNewFile(args[0], export)
			}
			if err == nil {
				fmt.Fprintf(cmd.ErrOrStderr(), "Exported %s.\n", summary(manifest))
			}
			return err
		},
	}
}

// writeNewFile makes a file that only its owner can read, and that appears only
// once it is whole.
func writeNewFile(path string, write func(io.Writer) error) error {
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return errors.Join(err, fmt.Errorf("%q is in the way: an export never replaces a file", path))
	}
	f, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*.partial")
	if err != nil {
		return fmt.Errorf("write %q: %w", path, errors.Unwrap(err))
	}
	defer os.Remove(f.Name())
	buffered := bufio.NewWriterSize(f, 1<<20)
	if err := errors.Join(write(buffered), buffered.Flush(), f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}

func summary(m backup.Manifest) string {
	return fmt.Sprintf("the registry as of %s (skills: %d, revisions: %d, audit events: %d)",
		m.Time.Format(time.RFC3339), m.Rows("skills"), m.Rows("revisions"), m.Rows("audit_events"))
}

const restoredMessage = `Restored %s.
Repeat every revocation and recall made since %s: tokens that were revoked, role bindings that were deleted,
and revisions that were yanked, quarantined or purged after that time are back.
Its tokens still work. If the admin token is lost, run "registryd admin-token reset".
`

func newRestore(s *settings) *cobra.Command {
	return &cobra.Command{
		Use:   "restore FILE",
		Short: "Fill a new database or data folder from an export",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := backup.Open(args[0])
			if err != nil {
				return err
			}
			defer file.Close()
			restore := func(db *store.Store) error { return file.Restore(cmd.Context(), db) }
			if err := daemon.WithStore(cmd.Context(), s.config, true, restore); err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), restoredMessage, summary(file.Manifest), file.Time.Format(time.RFC3339))
			return nil
		},
	}
}

func newVerify(s *settings) *cobra.Command {
	return &cobra.Command{
		Use:   "verify",
		Short: "Rehash every stored file, and name what is damaged",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return daemon.WithStore(cmd.Context(), s.config, false, func(db *store.Store) error {
				if _, err := db.SchemaVersion(cmd.Context()); err != nil {
					return err
				}
				faults := 0
				revisions, err := backup.Verify(cmd.Context(), db, func(d backup.Damage) {
					faults++
					fmt.Fprintf(cmd.OutOrStdout(), "%s: %s\n", d.Ref, d.Problem)
				})
				if err != nil {
					return err
				}
				if faults > 0 {
					return fmt.Errorf("the registry is damaged (faults: %d, revisions checked: %d)", faults, revisions)
				}
				fmt.Fprintf(cmd.OutOrStdout(), "Nothing is damaged (revisions checked: %d).\n", revisions)
				return nil
			})
		},
	}
}

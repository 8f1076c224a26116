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
		Short: "Back up the whole registry to a new file",
		Long: `The export shows the registry at one moment, and the daemon can keep running meanwhile.
It never replaces a file. Give - as the FILE to write to standard output.

An export is a zip. Its manifest.json describes each table of the database, and
tables/NAME.tsv holds the rows in the text format of Postgres's COPY.`,
		Example: "  registryd export backup.zip",
		Args:    oneFile("the file to write"),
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

// oneFile checks that a command has its one argument, which what describes.
func oneFile(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf(`%s takes one argument, %s, as in "%s backup.zip"`, cmd.Name(), what, cmd.CommandPath())
		}
		return nil
	}
}

// writeNewFile makes a file that only its owner can read, and that appears only
// once it is whole.
func writeNewFile(path string, write func(io.Writer) error) error {
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return errors.Join(err, fmt.Errorf("%q already exists, and an export never replaces a file; choose another name", path))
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
The access tokens in the export still work. If the admin token is lost, run "registryd admin-token reset".
`

func newRestore(s *settings) *cobra.Command {
	return &cobra.Command{
		Use:   "restore FILE",
		Short: "Fill a new database or data folder from an export",
		Long: `No daemon may have started on the database yet. A restore that fails changes nothing, so
you can run it again. The audit log records the restore, with the time of the export.`,
		Example: "  registryd restore backup.zip --data-dir ./restored",
		Args:    oneFile("the export to read"),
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
		Short: "Check every stored file against its hash, and list any damage",
		Long:  "If anything is damaged, verify exits with 1. To mend the damage, restore an export that verifies.",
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
				fmt.Fprintf(cmd.OutOrStdout(),
					"Nothing is damaged (revisions checked: %d; a purged one has no files to check).\n", revisions)
				return nil
			})
		},
	}
}

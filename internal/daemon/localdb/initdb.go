package localdb

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
)

// initialSettings end a new postgresql.conf, which is the operator's from then on.
const initialSettings = `
# Set by registryd when it made this database; yours to change.
shared_buffers = 512MB          # holds the vector index of 130,000 skills; taken only as it is used
maintenance_work_mem = 512MB    # an HNSW build slows badly once it spills
work_mem = 16MB
random_page_cost = 1.1
jit = off                       # compiling takes longer than any of the registry's queries
max_wal_size = 512MB            # keep this within the disk reserve
timezone = 'UTC'
log_timezone = 'UTC'
log_checkpoints = off
log_min_error_statement = panic # statements and details can quote private skills
log_error_verbosity = terse
`

// initialise builds the data beside its place and renames it there, so that a
// kill midway leaves nothing that looks like a database.
func (l *launcher) initialise(ctx context.Context, running *os.File) error {
	const scratchName = "data.new"
	scratch := filepath.Join(l.folder.home(), scratchName)
	if err := os.RemoveAll(scratch); err != nil {
		return err
	}
	args := []string{
		"--pgdata", filepath.Join(l.homeInChild(), scratchName), "--username", superuser,
		"--encoding=UTF8", "--locale=C", "--auth-local=trust", "--auth-host=reject", "--data-checksums",
	}
	if l.throwaway {
		args = append(args, "--no-sync")
	}
	p, err := l.run(running, "initdb", args)
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		p.abort()
		return ctx.Err()
	case <-p.exited:
	}
	if p.err != nil {
		return p.failure()
	}
	conf, err := os.OpenFile(filepath.Join(scratch, "postgresql.conf"), os.O_WRONLY|os.O_APPEND|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	_, err = conf.WriteString(initialSettings)
	if err := errors.Join(err, conf.Sync(), conf.Close()); err != nil {
		return err
	}
	if err := os.Rename(scratch, l.folder.data()); err != nil {
		return err
	}
	return errors.Join(syncDir(l.folder.home()), syncDir(string(l.folder)), syncDir(filepath.Dir(string(l.folder))))
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}

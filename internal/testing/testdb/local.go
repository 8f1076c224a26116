package testdb

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/skillreg/skillreg/internal/daemon/localdb"
)

// tempPrefix starts the paths of the server's folder and the keeper's socket. It
// ignores TMPDIR, which may be too long for a socket or differ between processes.
const tempPrefix = "/tmp/skillreg-testdb-"

// janitor waits for its input to close, which happens however the keeper ends,
// even by a kill, and then stops Postgres and removes its folder.
const janitor = `
read -r _
if pid=$(head -n 1 "$1/postgres/home/data/postmaster.pid"); then
	kill -QUIT "$pid"
	for _ in $(seq 100); do
		[ -e "$1/postgres/home/data/postmaster.pid" ] || break
		sleep 0.1
	done
fi
rm -rf "$1"
`

// lifeline is held here so that the garbage collector does not close it.
var lifeline io.WriteCloser

func startLocal(ctx context.Context) (string, error) {
	dir, err := os.MkdirTemp(filepath.Split(tempPrefix))
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(context.WithoutCancel(ctx), "/bin/sh", "-c", janitor, "testdb-janitor", dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // to outlive Ctrl-C
	if lifeline, err = cmd.StdinPipe(); err != nil {
		return "", err
	}
	if err := cmd.Start(); err != nil {
		return "", err
	}
	server, err := localdb.Start(ctx, localdb.Options{DataDir: dir, Throwaway: true})
	if err != nil {
		lifeline.Close()
		return "", err
	}
	return server.URL(), nil
}

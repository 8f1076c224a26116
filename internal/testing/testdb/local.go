package testdb

import (
	"context"
	"io"
	"os"
	"os/exec"
	"syscall"

	"github.com/skillreg/skillreg/internal/daemon/localdb"
)

// janitor waits for its input to close, which happens however the test process
// ends, and then stops Postgres and removes its folder. Go has no exit hook
// that could do this from inside.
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
	// Not TMPDIR: the path must be short enough to hold the socket, and a test
	// may have pointed TMPDIR at a folder that ends with the test.
	dir, err := os.MkdirTemp("/tmp", "skillreg-testdb-")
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

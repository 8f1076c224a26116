package testdb

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/skillreg/skillreg/internal/platform/provision"
)

// go test runs each package in a process of its own, so no test process lives long
// enough to own the server. The first that needs it starts a keeper (keeper.go),
// and each stays connected to the keeper's socket for as long as it lives.

// startTimeout allows for a first start, which downloads Postgres.
const startTimeout = 9 * time.Minute

// These are read before any test can change the environment.
var (
	environment = os.Environ()
	cacheDir    = provision.DefaultCacheDir()
)

// lease is this process's connection to the keeper.
var lease net.Conn //nolint:unused // It is held so that the garbage collector does not close it.

// joinServer returns the URL of the shared server, which then runs until this process ends.
func joinServer() (*url.URL, error) {
	// Another checkout may want another Postgres, so each has its own.
	_, thisFile, _, _ := runtime.Caller(0)
	key := sha256.Sum256(fmt.Append(nil, os.Getuid(), thisFile, os.Getenv(choiceVariable)))
	conn, server, err := join(fmt.Sprintf("%s%.8x.sock", tempPrefix, key), defaultLinger)
	if err != nil {
		return nil, err
	}
	lease = conn
	return url.Parse(server)
}

// join returns a connection to the keeper at a socket, and its server's URL.
func join(socket string, linger time.Duration) (net.Conn, string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	for tries := 1; ; tries++ {
		conn, err := dialKeeper(ctx, socket, linger)
		if err != nil {
			return nil, "", err
		}
		var said greeting
		err = json.NewDecoder(conn).Decode(&said)
		if err == nil && said.Error == "" {
			return conn, said.URL, nil
		}
		conn.Close()
		if err == nil {
			return nil, "", errors.New(said.Error)
		}
		// A keeper that was just leaving hangs up, and the next try starts another.
		if tries == 3 {
			return nil, "", fmt.Errorf("the process that keeps the server hung up: %w", err)
		}
	}
}

// dialKeeper connects to the keeper, and first starts one if none listens.
func dialKeeper(ctx context.Context, socket string, linger time.Duration) (net.Conn, error) {
	if err := os.MkdirAll(cacheDir, 0o755); err != nil {
		return nil, err
	}
	lock, err := provision.Lock(ctx, filepath.Join(cacheDir, "testdb.lock"))
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	var dialer net.Dialer
	if conn, err := dialer.DialContext(ctx, "unix", socket); err == nil {
		return conn, nil
	}
	if err := startKeeper(socket, linger); err != nil {
		return nil, fmt.Errorf("start the process that keeps the server: %w", err)
	}
	return dialer.DialContext(ctx, "unix", socket)
}

// startKeeper runs this test binary again as a keeper. It hands over a socket that
// is already listening, so callers can connect at once and wait for the greeting.
func startKeeper(socket string, linger time.Duration) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	_ = os.Remove(socket) // A keeper that was killed leaves its socket.
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket})
	if err != nil {
		return err
	}
	listener.SetUnlinkOnClose(false)
	defer listener.Close()
	if err := os.Chmod(socket, 0o600); err != nil {
		return err
	}
	file, err := listener.File()
	if err != nil {
		return err
	}
	defer file.Close()

	// It gets none of our output, since go test waits for that to close.
	keeper := exec.Command(self) //nolint:noctx // It outlives this process.
	keeper.Dir, keeper.ExtraFiles = "/", []*os.File{file}
	keeper.Env = append([]string{keeperVariable + "=" + linger.String()}, environment...)
	keeper.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // Ctrl-C on one run must spare the others' server.
	if err := keeper.Start(); err != nil {
		return err
	}
	go keeper.Wait() //nolint:errcheck // Its failures reach us through the socket.
	return nil
}

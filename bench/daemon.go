package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	skillregv1 "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/daemon/datadir"
	"github.com/skillreg/skillreg/internal/daemon/localdb"
)

// daemon is a running registryd with its private Postgres.
type daemon struct {
	skillregv1.SkillRegistryClient
	conn *grpc.ClientConn
	db   *pgxpool.Pool
	dir  string
	// url is that of its HTTP doors, and token an admin's.
	url, token  string
	grpcAddress string
	pid         int
	startup     time.Duration
	stop        func()
	// keywordsOnly is true if it was started with no embedding model.
	keywordsOnly bool
}

func (b *bench) build(ctx context.Context) (err error) {
	if err := os.MkdirAll(b.work, 0o755); err != nil {
		return err
	}
	b.binary, err = b.compile(ctx, "registryd")
	return err
}

// compile builds one of the checkout's commands, and returns its path.
func (b *bench) compile(ctx context.Context, command string) (string, error) {
	path := filepath.Join(b.work, command)
	build := exec.CommandContext(ctx, "go", "build", "-o", path, "github.com/skillreg/skillreg/cmd/"+command)
	build.Stderr = os.Stderr
	return path, build.Run()
}

// fresh starts a daemon on an empty folder, which goes when the benchmark ends.
func (b *bench) fresh(ctx context.Context, name string) (*daemon, error) {
	dir := filepath.Join(b.work, name)
	b.later(func() { _ = os.RemoveAll(dir) })
	if err := os.RemoveAll(dir); err != nil {
		return nil, err
	}
	return b.start(ctx, name)
}

// start runs a daemon on a folder under the work folder, and waits until it is ready.
func (b *bench) start(ctx context.Context, name string) (*daemon, error) {
	d := &daemon{dir: filepath.Join(b.work, name)}
	d.keywordsOnly = strings.Contains(strings.Join(b.daemonFlags, "="), "--embedding-model=none")
	addresses, err := freeAddresses(ctx, 2)
	if err != nil {
		return nil, err
	}
	log, err := os.Create(d.dir + ".log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	flags := []string{"--data-dir", d.dir, "--listen", addresses[0], "--grpc-listen", addresses[1], "--rate-limit", "0"}
	flags = append(flags, b.daemonFlags...)
	cmd := exec.CommandContext(context.WithoutCancel(ctx), b.binary, flags...)
	cmd.Stdout, cmd.Stderr = log, log
	// A variable such as REGISTRYD_DATABASE_URL would aim the load at a real registry.
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, "REGISTRYD_") {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	exited := make(chan struct{})
	go func() { _ = cmd.Wait(); close(exited) }()
	d.pid = cmd.Process.Pid
	d.stop = sync.OnceFunc(func() {
		if d.db != nil {
			d.db.Close()
			d.conn.Close()
		}
		_ = cmd.Process.Signal(syscall.SIGTERM)
		<-exited
	})
	b.later(d.stop)
	for !ready(ctx, addresses[0]) {
		select {
		case <-exited:
			return nil, fmt.Errorf("registryd stopped; see %s", log.Name())
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(25 * time.Millisecond):
		}
	}
	d.startup, d.url = time.Since(began), "http://"+addresses[0]
	return d, d.connect(ctx, addresses[1])
}

func (b *bench) savedIndex(name string) string { return filepath.Join(b.work, name, "search-index") }

func (d *daemon) connect(ctx context.Context, address string) error {
	token, err := datadir.ReadAdminToken(d.dir)
	if err != nil {
		return err
	}
	d.token, d.grpcAddress = token, address
	if d.conn, err = dial(address, grpc.WithPerRPCCredentials(bearer(token))); err != nil {
		return err
	}
	d.SkillRegistryClient = skillregv1.NewSkillRegistryClient(d.conn)
	postgres, err := localdb.Attach(ctx, localdb.Options{DataDir: d.dir})
	if err != nil {
		return err
	}
	d.db, err = pgxpool.New(ctx, postgres.URL())
	return err
}

func dial(address string, options ...grpc.DialOption) (*grpc.ClientConn, error) {
	return grpc.NewClient("passthrough:///"+address, append(options, grpc.WithTransportCredentials(insecure.NewCredentials()))...)
}

type bearer string

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"authorization": "Bearer " + string(b)}, nil
}

func (bearer) RequireTransportSecurity() bool { return false }

func listen(ctx context.Context) (net.Listener, error) {
	return new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
}

func freeAddresses(ctx context.Context, n int) (addresses []string, err error) {
	for range n {
		listener, err := listen(ctx)
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses, nil
}

func ready(ctx context.Context, address string) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/readyz", nil)
	if err != nil {
		return false
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	response.Body.Close()
	return response.StatusCode == http.StatusOK
}

// peakMemory returns the most that the daemon has had resident, in megabytes.
// Postgres is not counted.
func (d *daemon) peakMemory() (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", d.pid))
	_, rest, found := strings.Cut(string(status), "VmHWM:")
	if !found {
		return 0, errors.Join(errors.New("measuring memory needs Linux's /proc"), err)
	}
	kibibytes, err := strconv.ParseFloat(strings.Fields(rest)[0], 64)
	return kibibytes * 1024 / 1e6, err
}

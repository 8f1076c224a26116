package reliability

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	_ "github.com/skillreg/skillreg/internal/daemon" // so that a change to the binary expires go test's cached results
	"github.com/skillreg/skillreg/internal/platform/provision"
	"github.com/skillreg/skillreg/internal/testing/registrytest"
)

const (
	adminToken = "reliability-tests-admin-token-0123456789"
	namespace  = "default"
)

// daemon is a registryd that can be stopped and started again on the same
// addresses. Its client calls as the admin, and never retries.
type daemon struct {
	pb.SkillRegistryClient
	t                  *testing.T
	dataDir            string
	httpAddr, grpcAddr string
	args, env          []string

	cmd    *exec.Cmd
	output *output
	exited chan struct{}
}

// newDaemon does not start it.
func newDaemon(t *testing.T, args ...string) *daemon {
	d := &daemon{t: t, dataDir: t.TempDir(), httpAddr: freeAddress(), grpcAddr: freeAddress(), args: args}
	d.env = []string{"REGISTRYD_ADMIN_TOKEN=" + adminToken, "REGISTRYD_CACHE_DIR=" + provision.DefaultCacheDir(), "HOME=" + t.TempDir()}
	d.SkillRegistryClient = d.dial(adminToken)
	t.Cleanup(func() {
		if d.cmd == nil {
			return
		}
		d.signal(syscall.SIGTERM)
		if t.Failed() {
			log := d.output.String()
			t.Logf("registryd on %s last said:\n%s", d.httpAddr, log[max(0, len(log)-4000):])
		}
	})
	return d
}

var lastPort atomic.Int32

// freeAddress keeps below the ports that the kernel hands out, one of which
// another test could take while a daemon is down.
func freeAddress() string {
	lastPort.CompareAndSwap(0, 12000+rand.Int32N(18000))
	for {
		if l, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", lastPort.Add(1))); err == nil {
			l.Close()
			return l.Addr().String()
		}
	}
}

func (d *daemon) dial(token string) pb.SkillRegistryClient {
	return pb.NewSkillRegistryClient(d.connect(token))
}

func (d *daemon) connect(token string) *grpc.ClientConn {
	const redial = 20 * time.Millisecond
	conn := must(grpc.NewClient(d.grpcAddr,
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff: backoff.Config{BaseDelay: redial, Multiplier: 1, MaxDelay: redial}, MinConnectTimeout: patience,
		}),
		grpc.WithUnaryInterceptor(func(
			ctx context.Context, method string, req, reply any, cc *grpc.ClientConn, call grpc.UnaryInvoker, opts ...grpc.CallOption,
		) error {
			ctx, cancel := context.WithTimeout(ctx, patience)
			defer cancel()
			return call(registrytest.As(ctx, token), method, req, reply, cc, opts...)
		})))(d.t)
	d.t.Cleanup(func() { conn.Close() })
	return conn
}

// prepare returns a command of registryd's with the daemon's settings.
func (d *daemon) prepare(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, registryd, slices.Concat(args, []string{
		"--listen", d.httpAddr, "--grpc-listen", d.grpcAddr, "--data-dir", d.dataDir,
	}, d.args)...)
	// A developer's own settings could point the tests at a real registry.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "REGISTRYD_") })
	cmd.Env = append(cmd.Env, d.env...)
	cmd.SysProcAttr = endWithTests()
	return cmd
}

// launch starts the process, and does not wait for it to be ready.
func (d *daemon) launch() {
	d.t.Helper()
	cmd := d.prepare(context.Background())
	d.output = &output{}
	cmd.Stdout, cmd.Stderr = d.output, d.output
	if err := cmd.Start(); err != nil {
		d.t.Fatal(err)
	}
	exited := make(chan struct{})
	d.cmd, d.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // the exit status is read from ProcessState
		close(exited)
	}()
}

// start returns how long the daemon took to be ready.
func (d *daemon) start() time.Duration {
	d.t.Helper()
	d.launch()
	return d.awaitReady()
}

func (d *daemon) awaitReady() time.Duration {
	d.t.Helper()
	return eventually(d.t, "registryd is ready", func() error {
		select {
		case <-d.exited:
			d.t.Fatalf("registryd ended: %s", d.cmd.ProcessState)
		default:
		}
		if code := d.get("/readyz"); code != http.StatusOK {
			return fmt.Errorf("/readyz answers %d", code)
		}
		_, err := d.GetCaller(d.t.Context(), &pb.GetCallerRequest{})
		return err
	})
}

// get returns a path's HTTP status, or 0 if nothing answers.
func (d *daemon) get(path string) int { return d.fetch(path, io.Discard) }

func (d *daemon) body(path string) string {
	var body strings.Builder
	d.fetch(path, &body)
	return body.String()
}

func (d *daemon) fetch(path string, body io.Writer) (status int) {
	client := http.Client{Timeout: patience, Transport: &http.Transport{DisableKeepAlives: true}}
	resp, err := client.Get("http://" + d.httpAddr + path)
	if err != nil {
		return 0
	}
	defer resp.Body.Close()
	if _, err := io.Copy(body, resp.Body); err != nil {
		return 0
	}
	return resp.StatusCode
}

// signal sends sig, and waits for the process to end.
func (d *daemon) signal(sig syscall.Signal) {
	d.t.Helper()
	_ = d.cmd.Process.Signal(sig) // fails only if it has ended already
	select {
	case <-d.exited:
	case <-time.After(patience):
		_ = d.cmd.Process.Signal(syscall.SIGQUIT) // for the goroutine dump
		<-d.exited
		d.t.Fatalf("registryd outlived %s:\n%s", sig, d.output)
	}
}

func (d *daemon) stop() {
	d.t.Helper()
	d.signal(syscall.SIGTERM)
	if !d.cmd.ProcessState.Success() {
		d.t.Fatalf("SIGTERM ended registryd with %s", d.cmd.ProcessState)
	}
}

func (d *daemon) awaitOutput(text string) {
	d.t.Helper()
	eventually(d.t, "registryd says "+text, func() error {
		if !strings.Contains(d.output.String(), text) {
			return fmt.Errorf("it has said %q", d.output)
		}
		return nil
	})
}

type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

package manual

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/skillreg/skillreg/internal/platform/provision"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
	"github.com/skillreg/skillreg/internal/testing/testdb"
)

// operator follows a guide whose reader runs the daemon.
type operator struct {
	*reader
	// address is where the daemon serves HTTP.
	address string
}

// openAsOperator starts on a guide with this machine's cache of downloads, and with two free ports on loopback.
func openAsOperator(t *testing.T, name string, replace ...string) operator {
	var addresses []string
	for range 2 {
		listener := rt.Call(net.Listen("tcp", "127.0.0.1:0")).OK(t)
		defer listener.Close()
		addresses = append(addresses, listener.Addr().String())
	}
	r := open(t, "docs/guides/"+name, append(replace, "0.0.0.0:8080", addresses[0], "0.0.0.0:9090", addresses[1])...)
	r.env = append(r.env, "REGISTRYD_CACHE_DIR="+provision.DefaultCacheDir(), "REGISTRYD_LISTEN="+addresses[0],
		"REGISTRYD_GRPC_LISTEN="+addresses[1], "SKILLREG_URL=http://"+addresses[0])
	download(t)
	return operator{r, addresses[0]}
}

// download fills this machine's cache for a daemon with some settings, since a reader's terminal has no network.
func download(t *testing.T, settings ...string) {
	cmd := exec.CommandContext(t.Context(), filepath.Join(programs, "registryd"), append([]string{"download"}, settings...)...)
	cmd.Env = append(buildEnvironment(t), "HOME="+t.TempDir(), "REGISTRYD_CACHE_DIR="+provision.DefaultCacheDir())
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

// serve runs a command that starts the daemon, and returns a function that stops it.
func (o operator) serve(command string) (stop func()) {
	o.t.Helper()
	log := rt.Call(os.Create(filepath.Join(o.dir, "daemon.log"))).OK(o.t)
	defer log.Close()
	cmd := o.shell("exec " + command)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	rt.Call(0, cmd.Start()).OK(o.t)
	stop = func() {
		_ = cmd.Cancel() // Both fail if the daemon has been stopped already.
		_ = cmd.Wait()
	}
	o.t.Cleanup(stop)
	o.await("registryd health")
	return stop
}

// await repeats a command until it succeeds.
func (o operator) await(command string) {
	o.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); o.shell(command).Run() != nil; time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			o.t.Fatalf("%q never succeeded, and the daemon said:\n%s", command, o.read("daemon.log"))
		}
	}
}

// startWithExamples returns the command that starts a daemon with the example skills.
func startWithExamples(t *testing.T) string {
	return "registryd --import " + rt.Call(filepath.Abs(exampleSkills)).OK(t)
}

func TestProductionPage(t *testing.T) {
	t.Parallel()
	o := openAsOperator(t, "run-in-production.md",
		"postgres://skillreg:PASSWORD@db.example.com/skillreg?sslmode=verify-full", testdb.Empty(t))
	o.await("openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test -addext subjectAltName=IP:127.0.0.1")
	o.runUpTo("registryd doctor")
	o.runNext()
	o.serve(o.take("registryd").script)
	list := "curl -fsS --noproxy '*' --cacert cert.pem https://" + o.address + "/api/v1/namespaces"
	o.await(list + ` -H "Authorization: Bearer $(cat ~/.local/share/skillreg/admin-token)"`)
	// Filling a second cache would download everything again.
	o.take("registryd download")
}

func TestBackupPage(t *testing.T) {
	t.Parallel()
	o := openAsOperator(t, "back-up-and-restore.md")
	stop := o.serve(startWithExamples(t))
	start := o.take("--outbound-allow none")
	stop()
	o.serve(start.script)
	o.env = append(o.env, "SKILLREG_TOKEN="+strings.TrimSpace(string(rt.Call(os.ReadFile(o.home+"/restored/admin-token")).OK(t))))
	o.runToEnd()
	if out := rt.Call(o.shell("skillctl search 'review a pull request'").Output()).OK(t); !strings.Contains(string(out), "code-review") {
		t.Errorf("the restored registry finds:\n%s", out)
	}
}

func TestModelPage(t *testing.T) {
	t.Parallel()
	o := openAsOperator(t, "change-the-model.md")
	o.serve(startWithExamples(t))()
	start := o.take("multilingual").script
	download(t, strings.Fields(start)[1:]...)
	o.serve(start)
	o.await(`curl -s "$SKILLREG_URL/api/v1/namespaces/default/skills:search?query=review" | grep -c '"degraded": *false'`)
	o.runNext()
	// Package embed tests these two with a real folder and a real endpoint.
	o.take("./e5-small-v2")
	o.take("--embedding-url")
}

func TestMonitoringPage(t *testing.T) {
	t.Parallel()
	g := openGuide(t, rt.New(t), "monitor-the-registry.md")
	g.runToEnd()
	guide := rt.Call(os.ReadFile("../../docs/guides/monitor-the-registry.md")).OK(t)
	reference := string(rt.Call(os.ReadFile("../../docs/reference/metrics.md")).OK(t))
	for _, metric := range regexp.MustCompile("`skillreg_\\w+`").FindAllString(string(guide), -1) {
		if !strings.Contains(reference, metric) {
			t.Errorf("the guide alerts on %s, which the daemon lacks", metric)
		}
	}
}

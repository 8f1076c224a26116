package reliability

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/skillreg/skillreg/internal/daemon/localdb"
	"github.com/skillreg/skillreg/internal/testing/testdb"
)

func TestKillDaemon(t *testing.T) {
	parallel(t)
	d, book := newDaemon(t), newLedger(t)
	d.start()
	var restarts []time.Duration
	cutOff := 0
	for round := range rounds(3, 100) {
		cutOff += book.publishUntilCrash(d, round, func() {
			// Every third round is as near to a power cut as a test can come.
			if round%3 == 2 {
				killPostgres(t, d, true)
			}
			d.signal(syscall.SIGKILL)
		})
		restarts = append(restarts, d.start())
		book.audit(d)
	}
	book.finalAudit(d)
	t.Logf("%d kills cut off %d publishes; ready again: %s", len(restarts), cutOff, spread(restarts))
}

func TestKillPostgres(t *testing.T) {
	parallel(t)
	d, book := newDaemon(t), newLedger(t)
	d.start()
	var recoveries []time.Duration
	cutOff := 0
	for round := range rounds(3, 100) {
		cutOff += book.publishUntilCrash(d, round, func() {
			killed := killPostgres(t, d, round%2 == 1)
			recoveries = append(recoveries, eventually(t, "Postgres is restarted", func() error {
				if pid, err := localdb.PID(d.dataDir); err != nil || pid == killed {
					return fmt.Errorf("its process is %d (%w)", pid, err)
				}
				return nil
			})+d.awaitReady())
		})
		book.audit(d)
	}
	book.finalAudit(d)
	t.Logf("%d kills cut off %d publishes; ready again: %s", len(recoveries), cutOff, spread(recoveries))
}

// killPostgres kills the daemon's postmaster and returns its ID. The children
// outlive it for a moment, unless they are killed too.
func killPostgres(t *testing.T, d *daemon, children bool) int {
	postmaster := must(localdb.PID(d.dataDir))(t)
	victims := []int{postmaster}
	if children {
		listed, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", postmaster)) // only Linux lists them
		for child := range strings.FieldsSeq(string(listed)) {
			victims = append(victims, must(strconv.Atoi(child))(t))
		}
	}
	for _, pid := range victims {
		if err := syscall.Kill(pid, syscall.SIGKILL); err != nil && pid == postmaster {
			t.Fatal(err)
		}
	}
	return postmaster
}

func TestKillDuringFirstStart(t *testing.T) {
	parallel(t)
	random := newRand(0)
	kills := 0
	for round := range rounds(1, 10) {
		d, book := newDaemon(t), newLedger(t)
		stages := []string{"Creating a database"}
		if *long && round == 0 {
			// Only the long form starts from an empty cache, which takes a network.
			cache := must(os.MkdirTemp("/tmp", "skillreg-cache-"))(t)
			defer os.RemoveAll(cache)
			if err := os.Chmod(cache, 0o755); err != nil {
				t.Fatal(err)
			}
			d.env = append(d.env, "REGISTRYD_CACHE_DIR="+cache)
			stages = []string{"Installing postgresql", "Creating a database", "Installing onnxruntime"}
		}
		// Kills at growing delays then pass through initdb, the first launch and the migrations.
		for delay := 50 * time.Millisecond; ; delay += delay / 2 {
			d.launch()
			if len(stages) > 0 {
				d.awaitOutput(stages[0])
				stages = stages[1:]
			}
			time.Sleep(delay + time.Duration(random.Int64N(int64(delay))))
			if len(stages) == 0 && d.get("/readyz") == http.StatusOK {
				break
			}
			d.signal(syscall.SIGKILL)
			if d.cmd.ProcessState.Exited() {
				t.Fatalf("a start failed by itself: %s", d.cmd.ProcessState)
			}
			kills++
		}
		d.awaitReady()
		must(book.publish(d, book.next("first")))(t)
		book.finalAudit(d)
		d.stop()
	}
	t.Logf("%d kills during first starts", kills)
}

func TestTerminateDrainsRequests(t *testing.T) {
	parallel(t)
	d, book := newDaemon(t, "--database-url", testdb.Migrated(t)), newLedger(t)
	d.start()

	// The daemon asks for the body only once a handler is running, and gets it
	// only after it has stopped taking new requests.
	e := book.next("in-flight")
	body, sender := io.Pipe()
	handling := make(chan struct{})
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{Got100Continue: func() { close(handling) }})
	req := must(http.NewRequestWithContext(ctx, http.MethodPost, "http://"+d.httpAddr+"/api/v1/namespaces/default/skills:publish", body))(t)
	req.Header = http.Header{"Authorization": {"Bearer " + adminToken}, "Expect": {"100-continue"}, "Content-Type": {"application/json"}}
	answer := make(chan string, 1)
	go func() {
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			answer <- err.Error()
			return
		}
		resp.Body.Close()
		answer <- resp.Status
	}()
	select {
	case <-handling:
	case early := <-answer:
		t.Fatalf("answered before the body was sent: %s", early)
	}

	if err := d.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	eventually(t, "new requests are refused", func() error {
		if code := d.get("/healthz"); code != 0 {
			return fmt.Errorf("/healthz answers %d", code)
		}
		return nil
	})
	must(sender.Write(must(protojson.Marshal(e.request()))(t)))(t)
	sender.Close()
	if got := <-answer; got != "200 OK" {
		t.Fatalf("the request in flight got %s", got)
	}
	<-d.exited
	if !d.cmd.ProcessState.Success() {
		t.Errorf("registryd ended with %s", d.cmd.ProcessState)
	}

	book.acked["in-flight@1"] = e
	d.start()
	book.finalAudit(d)
}

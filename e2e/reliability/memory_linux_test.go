package reliability

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
	"golang.org/x/sys/unix"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
	"github.com/skillreg/skillreg/internal/testing/testdb"
)

// memoryTarget is the resident memory that a caller without a token must not be
// able to take a daemon past.
const memoryTarget = 500_000_000

func (d *daemon) capMemory() {
	must(0, unix.Prlimit(d.cmd.Process.Pid, unix.RLIMIT_DATA, &unix.Rlimit{Cur: memoryCap, Max: memoryCap}, nil))(d.t)
}

// peakMemory returns the most bytes that the daemon has had resident.
func (d *daemon) peakMemory() int {
	status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", d.cmd.Process.Pid)))(d.t)
	peak := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)
	if peak == nil {
		d.t.Fatal("the daemon has died")
	}
	return must(strconv.Atoi(string(peak[1])))(d.t) * 1024
}

// cpuTime returns how long the daemon has run on a core.
func (d *daemon) cpuTime() time.Duration {
	stat := string(must(os.ReadFile(fmt.Sprintf("/proc/%d/stat", d.cmd.Process.Pid)))(d.t))
	fields := strings.Fields(stat[strings.LastIndex(stat, ")")+1:])
	user, system := must(strconv.Atoi(fields[11]))(d.t), must(strconv.Atoi(fields[12]))(d.t)
	return time.Duration(user+system) * 10 * time.Millisecond
}

// settle waits until the daemon's peak memory has stopped rising. On a busy machine
// memory rises slowly, so time in which the daemon was working does not count.
func (d *daemon) settle() {
	began, worked := time.Now(), d.cpuTime()
	for last, still := 0, 0; still < 6; time.Sleep(500 * time.Millisecond) {
		before := worked
		worked = d.cpuTime()
		if peak := d.peakMemory(); peak > last+4<<20 {
			last, still = peak, 0
		} else if worked-before < 50*time.Millisecond || time.Since(began) > time.Minute {
			still++
		}
	}
}

// crowd opens n connections, sends the same bytes on each, and reads nothing.
func crowd(t *testing.T, address string, n int, sent []byte) { crowdFrom(t, 1, address, n, sent) }

// crowdFrom is crowd from several loopback addresses, each of which is a caller.
func crowdFrom(t *testing.T, callers int, address string, n int, sent []byte) {
	for i := range n {
		dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, byte(1+i%callers))}}
		conn := must(dialer.Dial("tcp", address))(t)
		t.Cleanup(func() { conn.Close() })
		go conn.Write(sent) //nolint:errcheck // The daemon may refuse it part-way.
	}
}

func httpGet(path string) []byte {
	return []byte("GET " + path + " HTTP/1.1\r\nHost: localhost\r\n\r\n")
}

// httpPost returns a POST that lacks the last withheld bytes of its body.
func httpPost(path, body string, withheld int) []byte {
	return fmt.Appendf(nil, "POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"+
		"Accept: application/json, text/event-stream\r\nContent-Length: %d\r\n\r\n%s", path, len(body), body[:len(body)-withheld])
}

// grpcCall returns the opening of a connection with one small call on it, which
// never makes room for more than the first 64 KiB of the reply.
func grpcCall(t *testing.T, method string, request proto.Message) []byte {
	var wire, headers bytes.Buffer
	encoder := hpack.NewEncoder(&headers)
	for _, h := range [][2]string{
		{":method", "POST"}, {":scheme", "http"}, {":path", method}, {":authority", "localhost"}, {"content-type", "application/grpc"},
	} {
		must(0, encoder.WriteField(hpack.HeaderField{Name: h[0], Value: h[1]}))(t)
	}
	wire.WriteString(http2.ClientPreface)
	frames := http2.NewFramer(&wire, nil)
	must(0, frames.WriteSettings())(t)
	must(0, frames.WriteHeaders(http2.HeadersFrameParam{StreamID: 1, BlockFragment: headers.Bytes(), EndHeaders: true}))(t)
	must(0, frames.WriteData(1, true, grpcMessage(must(proto.Marshal(request))(t))))(t)
	return wire.Bytes()
}

func grpcMessage(content []byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(content))), content...)
}

// grpcStalls starts n calls that each send all but the last byte of a 4 MiB message.
func grpcStalls(t *testing.T, d *daemon, method string, n int) {
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	t.Cleanup(transport.CloseIdleConnections)
	message := grpcMessage(make([]byte, 4<<20))
	for range n {
		silence, end := io.Pipe()
		context.AfterFunc(t.Context(), func() { end.Close() })
		body := io.MultiReader(bytes.NewReader(message[:len(message)-1]), silence)
		request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+d.grpcAddr+method, body))(t)
		request.Header.Set("Content-Type", "application/grpc")
		go transport.RoundTrip(request) //nolint:errcheck // It ends with the test.
	}
}

// readAll has n callers each get a path at once, and fails unless all are served.
func readAll(t *testing.T, d *daemon, n int, path string) {
	var callers sync.WaitGroup
	for range n {
		callers.Go(func() {
			if code := d.get(path); code != http.StatusOK {
				t.Errorf("%s answers %d", path, code)
			}
		})
	}
	callers.Wait()
}

// fillWithLargeSkills publishes what the memory cases read.
func fillWithLargeSkills(t *testing.T, database string) {
	d := newDaemon(t, "--database-url", database, noModel)
	d.start()
	defer d.stop()
	publish := func(namespace string, archive []byte) {
		must(d.PublishSkill(t.Context(), &pb.PublishSkillRequest{
			Namespace: namespace, Source: &pb.PublishSkillRequest_Archive{Archive: archive},
		}))(t)
	}
	skillMD := func(name, more, body string) []byte {
		return []byte("---\nname: " + name + "\ndescription: Is large.\n" + more + "---\n" + body)
	}
	publish(namespace, bulky(t, 27<<20, rand.NewChaCha8([32]byte{}), zip.Store))
	publish(namespace, skillMD("links", "", strings.Repeat("[a]\n\n", 4990)+"[a]: https://example.com/"+strings.Repeat("x", 20_000)+"\n"))
	publish(namespace, skillMD("wordy", "", strings.Repeat("<Many words.> ", 70_000)))
	must(d.CreateNamespace(t.Context(), &pb.CreateNamespaceRequest{Name: "heavy", Public: true}))(t)
	for i := range 300 {
		publish("heavy", skillMD(fmt.Sprint("heavy-", i), "metadata:\n  notes: "+strings.Repeat("some words ", 9000)+"\n", "Text."))
	}
}

// The cases run beside each other, since they mostly wait, but not beside the other tests.
func TestCallersWithoutATokenCannotExhaustMemory(t *testing.T) {
	database := testdb.Migrated(t)
	fillWithLargeSkills(t, database)
	const (
		skills  = "/api/v1/namespaces/default/skills"
		largest = "assets/0" // One of the skill's files of 10 MiB.
	)
	almost4MiB := `{"query":"` + strings.Repeat("a", 4<<20-100) + `"}`
	mcp := func(method, params string) string {
		return `{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":` + params + `}`
	}
	readLargest := mcp("resources/read", `{"uri":"skill://default/bulky/`+largest+`"}`)
	atOnce := make(chan struct{}, 4) // Each daemon may take half a gigabyte.
	for name, tt := range map[string]struct {
		args []string
		load func(*testing.T, *daemon)
		// extra is how far past the target it may go.
		extra int
	}{
		"60 stop reading an archive": {load: func(t *testing.T, d *daemon) { crowd(t, d.httpAddr, 60, httpGet(skills+"/bulky/archive")) }},
		"60 stop reading an archive over gRPC": {load: func(t *testing.T, d *daemon) {
			crowd(t, d.grpcAddr, 60,
				grpcCall(t, pb.SkillRegistry_DownloadSkill_FullMethodName, &pb.DownloadSkillRequest{Namespace: namespace, Ref: "bulky"}))
		}},
		"60 stop reading an archive in Google's JSON": {load: func(t *testing.T, d *daemon) {
			readAll(t, d, 1, "/v1beta1/skills/bulky")
			crowd(t, d.httpAddr, 60, httpGet("/v1beta1/skills/bulky"))
		}},
		"60 stop reading a file over MCP": {load: func(t *testing.T, d *daemon) {
			readAll(t, d, 1, skills+"/bulky/files/"+largest)
			crowd(t, d.httpAddr, 60, httpPost("/mcp", readLargest, 0))
		}},
		"60 stop reading an archive, from three addresses": {load: func(t *testing.T, d *daemon) {
			crowdFrom(t, 3, d.httpAddr, 60, httpGet(skills+"/bulky/archive"))
		}},
		"60 stop reading an archive in Google's JSON, from three addresses": {extra: 100_000_000, load: func(t *testing.T, d *daemon) {
			crowdFrom(t, 3, d.httpAddr, 60, httpGet("/v1beta1/skills/bulky"))
		}},
		"MCP batches": {load: func(t *testing.T, d *daemon) {
			batch := func(n int, message string) []byte {
				var messages []string
				for id := range n {
					messages = append(messages, strings.Replace(message, `"id":1`, fmt.Sprint(`"id":`, id), 1))
				}
				return httpPost("/mcp", "["+strings.Join(messages, ",")+"]", 0)
			}
			crowd(t, d.httpAddr, 4, batch(32, readLargest))
			crowd(t, d.httpAddr, 4, batch(60_000, mcp("ping", "{}")))
		}},
		"500 stop reading 1 MB of instructions over gRPC": {load: func(t *testing.T, d *daemon) {
			crowd(t, d.grpcAddr, 500,
				grpcCall(t, pb.SkillRegistry_LoadSkill_FullMethodName, &pb.LoadSkillRequest{Namespace: namespace, Ref: "wordy"}))
		}},
		"250 stall in 4 MiB of JSON": {load: func(t *testing.T, d *daemon) {
			crowd(t, d.httpAddr, 250, httpPost(skills+":search", almost4MiB, 1))
			crowd(t, d.httpAddr, 250, httpPost("/mcp", almost4MiB, 1))
		}},
		"250 stall in 4 MiB of JSON, with anonymous reads off": {
			args: []string{"--allow-anonymous=false"},
			load: func(t *testing.T, d *daemon) {
				crowd(t, d.httpAddr, 250, httpPost(skills+":search", almost4MiB, 1))
			},
		},
		"4 MiB of tiny JSON values": {load: func(t *testing.T, d *daemon) {
			crowdFrom(t, 3, d.httpAddr, 6,
				httpPost(skills+":search", `{"query":"q","localSkills":[`+strings.Repeat(`"a",`, 1<<20-20)+`"a"]}`, 0))
			crowdFrom(t, 3, d.httpAddr, 6,
				httpPost("/mcp", mcp("tools/list", `{"_meta":{"a":[`+strings.Repeat(`{"":0},`, 4<<20/7-20)+`0]}}`), 0))
		}},
		"250 stall in 4 MiB over gRPC": {load: func(t *testing.T, d *daemon) {
			grpcStalls(t, d, pb.SkillRegistry_SearchSkills_FullMethodName, 250)
			grpcStalls(t, d, "/grpc.health.v1.Health/Check", 250)
		}},
		"600 stall in 1 MB of headers": {load: func(t *testing.T, d *daemon) {
			crowd(t, d.httpAddr, 600, []byte("GET /?"+strings.Repeat("a", 1_000_000)))
		}},
		"a console view of a link used 5,000 times": {load: func(t *testing.T, d *daemon) { readAll(t, d, 1, "/ui/skills/default/links") }},
		"200 stop reading console pages of 1 MB skills": {load: func(t *testing.T, d *daemon) {
			for _, path := range []string{"wordy", "wordy/diff", "wordy/files/SKILL.md", "bulky/files/" + largest} {
				readAll(t, d, 6, "/ui/skills/default/"+path)
			}
			crowd(t, d.httpAddr, 100, httpGet("/ui/skills/default/wordy"))
			crowd(t, d.httpAddr, 100, httpGet("/ui/skills/default/wordy/diff"))
		}},
		"8 lists of 300 skills with 100 kB of metadata": {load: func(t *testing.T, d *daemon) {
			readAll(t, d, 8, "/api/v1/namespaces/heavy/skills?pageSize=1000")
			readAll(t, d, 8, "/v1/projects/heavy/locations/global/skills?pageSize=100")
			readAll(t, d, 8, "/v1/projects/heavy/locations/global/skills:search?pageSize=100&searchString=large")
			readAll(t, d, 8, "/n/heavy/.well-known/agent-skills/index.json")
			crowd(t, d.httpAddr, 8, httpPost("/mcp?namespace=heavy", mcp("skills/list", "{}"), 0))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			parallel(t)
			atOnce <- struct{}{}
			t.Cleanup(func() { <-atOnce })
			d := newDaemon(t, append(tt.args, "--database-url", database)...)
			d.start()
			d.capMemory()
			tt.load(t, d)
			d.settle()
			peak := d.peakMemory()
			if t.Logf("peak resident memory %d MB", peak/1e6); peak > memoryTarget+tt.extra {
				t.Errorf("that is over %d MB", (memoryTarget+tt.extra)/1e6)
			}
			// The crowd is still there, and keeps nothing from another caller.
			must(d.DownloadSkill(t.Context(), &pb.DownloadSkillRequest{Namespace: namespace, Ref: "bulky"},
				grpc.MaxCallRecvMsgSize(64<<20)))(t)
			must(d.LoadSkill(t.Context(), &pb.LoadSkillRequest{Namespace: namespace, Ref: "wordy"}))(t)
			must(d.PublishSkill(t.Context(), rt.Inline(namespace, "meanwhile", "Is published meanwhile.", strings.Repeat(name, 2000))))(t)
		})
	}
}

// Readers who have stalled share an address with one who has not, as behind a proxy.
func TestStalledReadersMakeWayForThoseWhoWait(t *testing.T) {
	t.Parallel()
	d := newDaemon(t, "--database-url", testdb.Migrated(t), noModel)
	d.start()
	archive := bulky(t, 27<<20, rand.NewChaCha8([32]byte{}), zip.Store)
	must(d.PublishSkill(t.Context(), &pb.PublishSkillRequest{
		Namespace: namespace, Source: &pb.PublishSkillRequest_Archive{Archive: archive},
	}))(t)
	download := &pb.DownloadSkillRequest{Namespace: namespace, Ref: "bulky"}
	const path = "/api/v1/namespaces/default/skills/bulky/archive"
	for address, request := range map[string][]byte{
		d.httpAddr: httpGet(path), d.grpcAddr: grpcCall(t, pb.SkillRegistry_DownloadSkill_FullMethodName, download),
	} {
		for range 2 { // Two fill a share.
			conn := must(net.Dial("tcp", address))(t)
			defer conn.Close()
			must(conn.Write(request))(t)
			must(io.CopyN(io.Discard, conn, 32<<10))(t)
		}
		readAll(t, d, 3, path)
		for range 3 { // Each gives its room back.
			must(d.dial("").DownloadSkill(t.Context(), download, grpc.MaxCallRecvMsgSize(64<<20)))(t)
		}
	}
}

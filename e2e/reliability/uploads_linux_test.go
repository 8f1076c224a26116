package reliability

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/testing/testdb"
)

// memoryCap counts every page that the daemon has mapped for writing, used or
// not, so it is stricter than a container's limit. Passing it is a crash.
const memoryCap = 1_000_000_000

// bulky returns a zip that unpacks to size bytes, which fill supplies.
func bulky(t *testing.T, size int64, fill io.Reader, method uint16) []byte {
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	const header = "---\nname: bulky\ndescription: Holds a great deal.\n---\n"
	fmt.Fprint(must(archive.Create("SKILL.md"))(t), header)
	size -= int64(len(header))
	for i := 0; size > 0; i, size = i+1, size-ingest.DefaultLimits().FileBytes {
		entry := must(archive.CreateHeader(&zip.FileHeader{Name: fmt.Sprint("assets/", i), Method: method}))(t)
		must(io.CopyN(entry, fill, min(size, ingest.DefaultLimits().FileBytes)))(t)
	}
	must(0, archive.Close())(t)
	return buffer.Bytes()
}

// encoded sends a request that is already in wire form, so that the senders can
// share one copy of it.
type encoded struct{}

func (encoded) Name() string                       { return "proto" }
func (encoded) Marshal(v any) ([]byte, error)      { return v.([]byte), nil }
func (encoded) Unmarshal(data []byte, v any) error { return proto.Unmarshal(data, v.(proto.Message)) }

func TestLargeUploadsNeitherExhaustMemoryNorStarveSearch(t *testing.T) {
	t.Parallel()
	d := newDaemon(t, "--database-url", testdb.Migrated(t))
	d.start()
	d.capMemory()

	post := func(route string, body []byte) codes.Code {
		request := must(http.NewRequest(http.MethodPost, "http://"+d.httpAddr+"/api/v1/namespaces/default/skills:"+route,
			bytes.NewReader(body)))(t)
		request.Header.Set("Authorization", "Bearer "+adminToken)
		request.Header.Set("Expect", "100-continue") // As curl does, so that a refusal is read and not reset.
		response, err := (&http.Transport{ExpectContinueTimeout: patience, DisableKeepAlives: true}).RoundTrip(request)
		if err != nil {
			t.Errorf("%s: %v", route, err)
			return codes.Unknown
		}
		defer response.Body.Close()
		if response.StatusCode == http.StatusTooManyRequests && response.Header.Get("Retry-After") != "" {
			return codes.ResourceExhausted
		}
		if response.StatusCode == http.StatusBadRequest {
			return codes.InvalidArgument
		}
		if response.StatusCode != http.StatusOK {
			t.Errorf("%s: %s %s", route, response.Status, must(io.ReadAll(response.Body))(t))
		}
		return codes.OK
	}
	post("upload", []byte("---\nname: tea\ndescription: Brews a pot of tea.\n---\n"))

	limit := ingest.DefaultLimits().TotalBytes
	largest := bulky(t, limit, rand.NewChaCha8([32]byte{byte(*seed)}), zip.Store)
	inJSON := []byte(`{"archive":"` + base64.StdEncoding.EncodeToString(largest) + `"}`)
	inProto := must(proto.Marshal(&pb.PublishSkillRequest{
		Namespace: namespace, Source: &pb.PublishSkillRequest_Archive{Archive: largest},
	}))(t)
	zeros := must(os.Open("/dev/zero"))(t)
	defer zeros.Close()
	dense, bomb := bulky(t, limit, zeros, zip.Deflate), bulky(t, 4*limit, zeros, zip.Deflate)
	aliases := "---\nname: a\ndescription: d\nk0: &k0 [x, x, x, x, x, x, x, x, x]\n"
	for i := range 12 {
		aliases += fmt.Sprintf("k%d: &k%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*k%d, ", i), 9))
	}
	conn := d.connect(adminToken)

	var (
		senders  sync.WaitGroup
		mu       sync.Mutex
		outcomes = map[string]int{}
	)
	send := func(what string, want codes.Code, call func() codes.Code) {
		senders.Go(func() {
			code := call()
			if code != want && code != codes.ResourceExhausted {
				t.Errorf("%s: got %v, want %v or a request to come back", what, code, want)
			}
			mu.Lock()
			defer mu.Unlock()
			outcomes[fmt.Sprint(what, " ", code)]++
		})
	}
	for i := range 50 {
		send("largest", codes.OK, []func() codes.Code{
			func() codes.Code { return post("upload", largest) },
			func() codes.Code { return post("publish", inJSON) },
			func() codes.Code {
				return status.Code(conn.Invoke(t.Context(), pb.SkillRegistry_PublishSkill_FullMethodName,
					inProto, &pb.PublishSkillResponse{}, grpc.ForceCodec(encoded{})))
			},
		}[i%3])
	}
	for range rounds(5, 25) {
		send("dense", codes.OK, func() codes.Code { return post("upload", dense) })
		send("bomb", codes.InvalidArgument, func() codes.Code { return post("upload", bomb) })
		send("aliases", codes.InvalidArgument, func() codes.Code { return post("upload", []byte(aliases+"---\n")) })
	}
	uploading, finished := context.WithCancel(t.Context())
	go func() {
		senders.Wait()
		finished()
	}()

	var searches []time.Duration
	for ; uploading.Err() == nil && !t.Failed(); time.Sleep(50 * time.Millisecond) {
		began := time.Now()
		found, err := d.SearchSkills(t.Context(), &pb.SearchSkillsRequest{Namespace: namespace, Query: "brew a pot of tea"})
		if err != nil || len(found.GetResults()) == 0 {
			t.Errorf("a search during the uploads gave %v, %v", found, err)
		}
		searches = append(searches, time.Since(began))
	}
	senders.Wait()
	if post("upload", largest) != codes.OK {
		t.Error("after the rush, an upload still finds no room")
	}
	t.Logf("outcomes %v; peak resident memory %d MB; %d searches, %s", outcomes, d.peakMemory()/1e6, len(searches), spread(searches))
}

package edge_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/encoding/gzip"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/daemon"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestOnlyUploadsMayBeLargeOverGRPC(t *testing.T) {
	t.Parallel()
	const small, large = 4 << 20, 9 << 20
	s := rt.New(t, rt.KeywordsOnly, func(c *daemon.Config) { c.Limits.UploadBytes = 6 << 20 })
	long := strings.Repeat("a", large)
	for _, sent := range []grpc.CallOption{grpc.EmptyCallOption{}, grpc.UseCompressor(gzip.Name)} {
		search := &pb.SearchSkillsRequest{Namespace: "default", Query: "q", LocalSkills: []string{long[:small]}}
		search.LocalSkills[0] = search.LocalSkills[0][proto.Size(search)-small:]
		rt.Call(s.Client.SearchSkills(t.Context(), search, sent)).OK(t)
		search.Query += "q"
		rt.Call(s.Client.SearchSkills(t.Context(), search, sent)).Fails(t, codes.InvalidArgument, "over 4194304 bytes")

		prune := &pb.PruneSkillsRequest{Namespace: "default", ImportSource: "git", Keep: []string{long}}
		prune.Keep[0] = long[proto.Size(prune)-large:]
		rt.Call(s.Client.PruneSkills(s.Admin(t), prune, sent)).OK(t)
		rt.Call(s.Client.PruneSkills(t.Context(), prune, sent)).Fails(t, codes.Unauthenticated, "needs a token")
		prune.ImportSource += "x"
		rt.Call(s.Client.PruneSkills(s.Admin(t), prune, sent)).Fails(t, codes.InvalidArgument, "over 9437184 bytes")

		rt.Call(grpc_health_v1.NewHealthClient(s.Conn).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{Service: long}, sent)).
			Fails(t, codes.ResourceExhausted, "larger than max")
	}
}

// A sender that never finishes shows that a refusal does not wait for the rest.
func TestBrokenMessages(t *testing.T) {
	t.Parallel()
	s := rt.New(t, rt.KeywordsOnly)
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	t.Cleanup(transport.CloseIdleConnections)
	for name, tt := range map[string]struct {
		sent, encoding string
		stalls         bool
		want           string
	}{
		"silent":         {stalls: true, want: "too slowly"},
		"stalled":        {sent: "\x00\x00\x00\x00\x09abc", stalls: true, want: "too slowly"},
		"said to be big": {sent: "\x00\x00\x50\x00\x00", stalls: true, want: "not an upload"},
		"empty":          {want: "cut short"},
		"cut short":      {sent: "\x00\x00\x00\x00\x09abc", want: "cut short"},
		"not protobuf":   {sent: "\x00\x00\x00\x00\x01\xff", want: "cannot be decoded"},
		"not UTF-8":      {sent: "\x00\x00\x00\x00\x03\x0a\x01\xff", want: "invalid UTF-8"},
		"not gzip":       {sent: "\x01\x00\x00\x00\x0cnot gzip at all", encoding: "gzip", want: "cannot be decompressed"},
		"no encoding":    {sent: "\x01\x00\x00\x00\x01a", want: "does not say how"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			body, sender := io.Pipe()
			defer sender.Close()
			go func() {
				fmt.Fprint(sender, tt.sent)
				if !tt.stalls {
					sender.Close()
				}
			}()
			url := "http://" + strings.TrimPrefix(s.Conn.Target(), "passthrough:///") + pb.SkillRegistry_SearchSkills_FullMethodName
			request := rt.Call(http.NewRequestWithContext(t.Context(), http.MethodPost, url, body)).OK(t)
			request.Header = http.Header{"Content-Type": {"application/grpc"}, "Grpc-Encoding": {tt.encoding}}
			response := rt.Call(transport.RoundTrip(request)).OK(t)
			defer response.Body.Close()
			if got := response.Header; got.Get("Grpc-Status") != "3" || !strings.Contains(got.Get("Grpc-Message"), tt.want) {
				t.Errorf("got %v, want INVALID_ARGUMENT with %q", got, tt.want)
			}
		})
	}
}

func TestARequestsValuesAreCountedBeforeTheyAreDecoded(t *testing.T) {
	t.Parallel()
	s := rt.New(t, rt.KeywordsOnly)
	const skills = "/api/v1/namespaces/default/skills"
	list := func(n int, item string) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }
	for _, tt := range []struct{ path, body, want string }{
		{skills + ":search", `{"query":"q","localSkills":` + list(10_000, `",,,,,,[{\"\\"`) + `}`, `"results"`},
		{skills + ":search", `{"query":"q","localSkills":` + list(50_000, `""`) + `}`, "over 50000 values"},
		{"/mcp", `{"params":` + list(50_000, `0`) + `}`, "over 50000 values"},
		{"/mcp", list(33, `{}`), "at most 32 messages"},
		{skills + ":publish", `{"inline":{"frontmatter":{"a":` + list(250_000, `0`) + `}}}`, "over 250000 values"},
		{skills + ":upload", "---\nname: commas\ndescription: d\n---\n" + strings.Repeat(",", 300_000), `"created"`},
	} {
		if reply := s.HTTP(t, "POST", tt.path, s.AdminToken, tt.body); !strings.Contains(reply.Body, tt.want) {
			t.Errorf("%s with %.60s: got %.200s, want %s", tt.path, tt.body, reply.Body, tt.want)
		}
	}
	search := &pb.SearchSkillsRequest{Namespace: "default", Query: "q", LocalSkills: make([]string, 50_000)}
	rt.Call(s.Client.SearchSkills(t.Context(), search)).Fails(t, codes.InvalidArgument, "over 50000 values")
	publish := rt.Inline("default", "nested", "d", "text")
	publish.GetInline().Frontmatter = rt.Call(structpb.NewStruct(map[string]any{"a": make([]any, 250_000)})).OK(t)
	rt.Call(s.Client.PublishSkill(s.Admin(t), publish)).Fails(t, codes.InvalidArgument, "over 250000 values")
}

package daemon_test

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection/grpc_reflection_v1"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/daemon/datadir"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

const skills = "/api/v1/namespaces/default/skills"

func TestAnonymousReads(t *testing.T) {
	for name, c := range map[string]struct {
		allow                   *bool
		listen                  string
		local, foreign, proxied int
	}{
		"auto on loopback":      {nil, "127.0.0.1:0", 200, 401, 401},
		"auto on every address": {nil, ":0", 401, 401, 401},
		"on":                    {new(true), "127.0.0.1:0", 200, 200, 200},
		"off":                   {new(false), "127.0.0.1:0", 401, 401, 401},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := rt.New(t, rt.KeywordsOnly, func(config *daemon.Config) {
				config.AllowAnonymous, config.Listen, config.GRPCListen = c.allow, c.listen, c.listen
			})
			got := []int{
				s.HTTP(t, "GET", skills, "", "").Status,
				s.HTTP(t, "GET", skills, "", "", "Host", "rebound.example").Status,
				s.HTTP(t, "GET", skills, "", "", "X-Forwarded-For", "192.0.2.1").Status,
				s.HTTP(t, "GET", skills, s.AdminToken, "", "Host", "rebound.example").Status,
				s.HTTP(t, "GET", skills, "wrong", "").Status,
			}
			if want := []int{c.local, c.foreign, c.proxied, 200, 401}; !slices.Equal(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
			if _, err := s.Client.ListSkills(t.Context(), &pb.ListSkillsRequest{Namespace: "default"}); (err == nil) != (c.local == 200) {
				t.Errorf("over gRPC got %v", err)
			}
		})
	}
}

func TestAdminTokenIsMadeOnceAndCanBeReset(t *testing.T) {
	t.Setenv("XDG_DATA_HOME", t.TempDir())
	s := rt.New(t, rt.KeywordsOnly, func(c *daemon.Config) { c.AdminToken = "" })
	works := func(token string) bool { return s.HTTP(t, "GET", "/api/v1/tokens", token, "").Status == 200 }
	first := datadir.FindAdminToken(s.URL())
	if mode := rt.Call(os.Stat(datadir.AdminTokenPath(s.Config.DataDir))).OK(t).Mode(); !works(first) || mode.Perm() != 0o600 {
		t.Fatalf("the token does not work, or its file has mode %v", mode)
	}
	_, port, _ := strings.Cut(strings.TrimPrefix(s.URL(), "http://"), ":")
	if datadir.FindAdminToken("http://127.0.0.1:1")+datadir.FindAdminToken("http://example.com:"+port) != "" {
		t.Error("the token is offered to another server")
	}

	other := rt.New(t, rt.KeywordsOnly, func(c *daemon.Config) { c.AdminToken, c.DatabaseURL = "", s.Config.DatabaseURL })
	if datadir.FindAdminToken(other.URL()) != "" || !works(first) {
		t.Error("a second daemon made a token of its own")
	}

	owner := cmp.Or(os.Geteuid(), 12345) // Root resets another user's token, as with sudo.
	rt.Call(0, os.Chown(s.Config.DataDir, owner, -1)).OK(t)
	rt.Call(0, daemon.ResetAdminToken(t.Context(), s.Config)).OK(t)
	if got := rt.Call(os.Stat(datadir.AdminTokenPath(s.Config.DataDir))).OK(t).Sys().(*syscall.Stat_t).Uid; int(got) != owner {
		t.Errorf("the new token's file belongs to user %d, and its folder to %d", got, owner)
	}
	if second := datadir.FindAdminToken(s.URL()); works(first) || !works(second) || strings.Contains(s.Log(), second) {
		t.Error("the reset did not replace the token, or logged it")
	}
	rt.Call(0, daemon.ResetAdminToken(t.Context(), other.Config)).OK(t)
	if !works(datadir.FindAdminToken(other.URL())) {
		t.Error("a daemon that started without a token's file does not lead to the one that a reset wrote")
	}
	const stale = "is not this database's"
	late := rt.New(t, rt.KeywordsOnly, func(c *daemon.Config) {
		c.AdminToken, c.DatabaseURL, c.DataDir = "", s.Config.DatabaseURL, s.Config.DataDir
	})
	if !strings.Contains(late.Log(), stale) || strings.Contains(s.Log()+other.Log(), stale) {
		t.Error("only a daemon whose folder holds a replaced token should warn of it")
	}
}

func TestImportAtStart(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for name, text := range map[string]string{"good": "---\nname: good\ndescription: Brews tea.\n---\ntext", "bad": "# No frontmatter"} {
		rt.Call(0, os.Mkdir(filepath.Join(dir, name), 0o755)).OK(t)
		rt.Call(0, os.WriteFile(filepath.Join(dir, name, "SKILL.md"), []byte(text), 0o644)).OK(t)
	}
	s := rt.New(t, func(c *daemon.Config) { c.Import = dir })
	found := rt.Call(s.Client.SearchSkills(t.Context(), &pb.SearchSkillsRequest{Namespace: "default", Query: "brew tea"})).OK(t)
	if len(found.GetResults()) != 1 || found.GetDegraded() || !strings.Contains(s.Log(), "path=bad") {
		t.Errorf("search finds %v, and the log says\n%s", found, s.Log())
	}
	rt.Call(s.Client.DeleteSkill(s.Admin(t), &pb.DeleteSkillRequest{Namespace: "default", Name: "good"})).OK(t)
	rt.Call(s.Replica(t).Client.GetSkill(t.Context(), &pb.GetSkillRequest{Namespace: "default", Name: "good"})).
		Fails(t, codes.NotFound, "good")
}

func TestHealthAndReflection(t *testing.T) {
	t.Parallel()
	s := rt.New(t, rt.KeywordsOnly, func(c *daemon.Config) { c.ShutdownDelay = time.Hour })
	stream := rt.Call(grpc_reflection_v1.NewServerReflectionClient(s.Conn).ServerReflectionInfo(t.Context())).OK(t)
	rt.Call(0, stream.Send(&grpc_reflection_v1.ServerReflectionRequest{
		MessageRequest: &grpc_reflection_v1.ServerReflectionRequest_FileContainingSymbol{
			FileContainingSymbol: "skillreg.v1.SkillRegistry.PublishSkill",
		},
	})).OK(t)
	if reply := rt.Call(stream.Recv()).OK(t); len(reply.GetFileDescriptorResponse().GetFileDescriptorProto()) == 0 {
		t.Errorf("reflection answers %v", reply)
	}

	watch := rt.Call(grpc_health_v1.NewHealthClient(s.Conn).Watch(t.Context(),
		&grpc_health_v1.HealthCheckRequest{Service: "skillreg.v1.SkillRegistry"})).OK(t)
	check := func(health string, ready int) {
		t.Helper()
		if got := rt.Call(watch.Recv()).OK(t).GetStatus().String(); got != health {
			t.Errorf("gRPC health is %s, want %s", got, health)
		}
		for path, want := range map[string]int{"/readyz": ready, "/healthz": 200, skills: 200} {
			if got := s.HTTP(t, "GET", path, "", "").Status; got != want {
				t.Errorf("while %s, %s answers %d, want %d", health, path, got, want)
			}
		}
	}
	check("SERVING", 200)
	ctx, hurry := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- s.Stop(ctx) }()
	check("NOT_SERVING", 503)
	hurry()
	rt.Call(0, <-stopped).OK(t)
}

func TestStartRefusals(t *testing.T) {
	t.Parallel()
	s := rt.New(t, rt.KeywordsOnly)
	for want, change := range map[string]rt.Option{
		"choose another address with --grpc-listen": func(c *daemon.Config) { c.GRPCListen = s.GRPCAddress() },
		"database URL is malformed":                 func(c *daemon.Config) { c.DatabaseURL = "postgres://user:hunter2@host:port/x" },
		"--import":                                  func(c *daemon.Config) { c.Import = filepath.Join(t.TempDir(), "absent") },
		"needs both":                                func(c *daemon.Config) { c.TLSCert = "cert.pem" },
		"--oidc-mcp-scope needs":                    func(c *daemon.Config) { c.OIDC.MCPScopes = []string{"openid"} },
		"printable ASCII": func(c *daemon.Config) {
			c.OIDC = daemon.OIDCConfig{Issuers: []string{"https://id.example"}, ClientID: "a", MCPScopes: []string{`"a"`}}
		},
		"needs --oidc-audience": func(c *daemon.Config) { c.OIDC.Issuers = []string{"https://id.example"} },
	} {
		config := s.Config
		change(&config)
		if _, err := daemon.Start(t.Context(), config); err == nil || !strings.Contains(err.Error(), want) ||
			strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// issue writes a self-signed certificate, and returns a client that trusts only it.
func issue(t *testing.T, certFile, keyFile string, serial int64) *tls.Config {
	key := rt.Call(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)).OK(t)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(serial), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	cert := pem.EncodeToMemory(&pem.Block{
		Type: "CERTIFICATE", Bytes: rt.Call(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)).OK(t),
	})
	rt.Call(0, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{
		Type: "PRIVATE KEY", Bytes: rt.Call(x509.MarshalPKCS8PrivateKey(key)).OK(t),
	}), 0o600)).OK(t)
	rt.Call(0, os.WriteFile(certFile, cert, 0o600)).OK(t)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(cert)
	return &tls.Config{RootCAs: roots}
}

func TestTLSOnBothPortsFollowsRenewal(t *testing.T) {
	t.Parallel()
	certFile, keyFile := filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	trust := issue(t, certFile, keyFile, 1)
	s := rt.New(t, rt.KeywordsOnly, func(c *daemon.Config) { c.TLSCert, c.TLSKey = certFile, keyFile })
	for range 2 {
		client := http.Client{Transport: &http.Transport{TLSClientConfig: trust.Clone(), ForceAttemptHTTP2: true}}
		request := rt.Call(http.NewRequest(http.MethodPost, s.URL()+skills+":upload",
			strings.NewReader("---\nname: a\ndescription: d\n---\n"))).OK(t)
		request.Header.Set("Authorization", "Bearer "+s.AdminToken)
		response := rt.Call(client.Do(request)).OK(t)
		if response.Body.Close(); response.StatusCode != http.StatusOK || response.ProtoMajor != 2 {
			t.Errorf("over HTTPS got %s by %s", response.Status, response.Proto)
		}
		conn := rt.Call(grpc.NewClient(s.GRPCAddress(), grpc.WithTransportCredentials(credentials.NewTLS(trust)))).OK(t)
		rt.Call(pb.NewSkillRegistryClient(conn).GetSkill(t.Context(), &pb.GetSkillRequest{Namespace: "default", Name: "a"})).OK(t)
		conn.Close()
		trust = issue(t, certFile, keyFile, 2)
	}
	rt.Call(s.Client.GetCaller(t.Context(), &pb.GetCallerRequest{})).Fails(t, codes.Unavailable, "")
}

// Package registrytest starts a real daemon for a test: its own database, the real model, and
// both ports on loopback. Start at [New], or at [NewTeam] for a daemon with a caller in each
// role.
package registrytest

import (
	"bytes"
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/search/embed"
	"github.com/skillreg/skillreg/internal/search/embed/embedtest"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/testing/testdb"
)

// Server is a running daemon, which stops when its test ends.
type Server struct {
	*daemon.Daemon
	Config     daemon.Config
	AdminToken string
	// Conn is a connection to the gRPC port, and Client calls the native API on
	// it as whoever the context says: see [As] and [Server.Admin].
	Conn   *grpc.ClientConn
	Client pb.SkillRegistryClient

	log *logBuffer
}

// Option changes a daemon's settings before it starts.
type Option func(*daemon.Config)

// KeywordsOnly runs without the model, for a test that publishes much and does
// not rank.
func KeywordsOnly(config *daemon.Config) { config.Embedding.Model = daemon.NoEmbedder }

// New starts a daemon on a new database, unless an option names one.
func New(t testing.TB, options ...Option) *Server {
	t.Helper()
	config := daemon.DefaultConfig()
	config.Listen, config.GRPCListen, config.DataDir = "127.0.0.1:0", "127.0.0.1:0", t.TempDir()
	config.AdminToken = access.NewSecret()
	for _, option := range options {
		option(&config)
	}
	if config.DatabaseURL == "" {
		config.DatabaseURL = testdb.Migrated(t)
	}
	if config.OpenEmbedder == nil && config.Embedding.Model == "" && config.Embedding.URL == "" {
		model := embedtest.Default(t)
		config.OpenEmbedder = func(context.Context) (embed.Embedder, error) { return model, nil }
	}
	return start(t, config)
}

// Replica starts another daemon on the same database.
func (s *Server) Replica(t testing.TB) *Server {
	t.Helper()
	config := s.Config
	config.Listen, config.GRPCListen = "127.0.0.1:0", "127.0.0.1:0"
	return start(t, config)
}

func start(t testing.TB, config daemon.Config) *Server {
	t.Helper()
	s := &Server{AdminToken: string(config.AdminToken), log: &logBuffer{}}
	config.Log = slog.New(slog.NewTextHandler(s.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	var err error
	if s.Daemon, err = daemon.Start(t.Context(), config); err != nil {
		t.Fatalf("start the daemon: %v", err)
	}
	s.Config = config
	s.Conn, err = grpc.NewClient(s.GRPCAddress(), grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(64<<20)))
	if err != nil {
		t.Fatal(err)
	}
	s.Client = pb.NewSkillRegistryClient(s.Conn)
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		_ = s.Conn.Close()
		if err := s.Stop(ctx); err != nil {
			t.Errorf("stop the daemon: %v", err)
		}
		if t.Failed() {
			log := s.Log()
			t.Logf("the end of the daemon's log:\n%s", log[max(0, len(log)-2000):])
		}
	})
	return s
}

// Log returns all that the daemon has logged.
func (s *Server) Log() string { return s.log.String() }

// As returns a context whose gRPC calls carry a token, unless that is empty.
func As(ctx context.Context, token string) context.Context {
	if token == "" {
		return ctx
	}
	return metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token)
}

// Admin returns a context whose gRPC calls carry the admin token.
func (s *Server) Admin(t testing.TB) context.Context { return As(t.Context(), s.AdminToken) }

// Namespace creates a private namespace.
func (s *Server) Namespace(t testing.TB, name string) {
	t.Helper()
	if _, err := s.Client.CreateNamespace(s.Admin(t), &pb.CreateNamespaceRequest{Name: name}); err != nil {
		t.Fatalf("create namespace %s: %v", name, err)
	}
}

// Token returns a new token with which a principal has a role in a namespace.
func (s *Server) Token(t testing.TB, principal, namespace string, role skill.Role) string {
	t.Helper()
	created, err := s.Client.CreateToken(s.Admin(t), &pb.CreateTokenRequest{
		Principal: principal, Grants: []*pb.Grant{{Namespace: namespace, Role: string(role)}},
	})
	if err != nil {
		t.Fatalf("create a token: %v", err)
	}
	return created.GetSecret()
}

// Publish publishes a skill as the admin.
func (s *Server) Publish(t testing.TB, namespace, name, description, instructions string, files ...skill.File) *pb.PublishSkillResponse {
	t.Helper()
	published, err := s.Client.PublishSkill(s.Admin(t), Inline(namespace, name, description, instructions, files...))
	if err != nil {
		t.Fatalf("publish %s: %v", name, err)
	}
	return published
}

// Inline returns a request to publish a skill from its fields.
func Inline(namespace, name, description, instructions string, files ...skill.File) *pb.PublishSkillRequest {
	inline := &pb.InlineSkill{Name: name, Description: description, Instructions: instructions}
	for _, f := range files {
		data := &pb.InlineFile_Content{Content: f.Content}
		inline.Files = append(inline.Files, &pb.InlineFile{Path: f.Path, Data: data, Executable: f.Executable})
	}
	return &pb.PublishSkillRequest{Namespace: namespace, Source: &pb.PublishSkillRequest_Inline{Inline: inline}}
}

type logBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

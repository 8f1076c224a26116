package daemon

import (
	"context"
	"net"
	"slices"

	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection"

	"github.com/skillreg/skillreg/internal/api/discovery"
	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/api/gitdoor"
	"github.com/skillreg/skillreg/internal/api/google"
	"github.com/skillreg/skillreg/internal/api/mcp"
	"github.com/skillreg/skillreg/internal/api/native"
	"github.com/skillreg/skillreg/internal/console"
	"github.com/skillreg/skillreg/internal/registry/access/oidc"
)

// openDoors mounts every door and starts to serve them.
func (d *Daemon) openDoors(ctx context.Context) error {
	e := edge.New(edge.Config{
		Access: d.Access, PathPrefix: d.config.prefix, MaxUploadBytes: d.config.Limits.UploadBytes,
		Log: d.config.Log, Metrics: d.metrics, TLS: d.ports.tls,
		HTTPAnonymous: d.anonymous(d.ports.http), GRPCAnonymous: d.anonymous(d.ports.grpc),
	})
	if err := native.Mount(ctx, e, native.Config{
		Access: d.Access, Audit: d.Audit, Catalog: d.Catalog, Publisher: d.Publisher, Reviews: d.Reviews, Curator: d.Curator,
		Checks: d.Checks, Installs: d.installs,
		Trials: d.Trials, Insight: d.Insight, Rescans: d.rescans, Sets: d.sets, Sources: d.sources, Webhooks: d.webhooks,
		EmbedderHost: d.config.embedderHost(),
	}); err != nil {
		return err
	}
	if err := google.Mount(ctx, e, google.Config{
		Access: d.Access, Catalog: d.Catalog, Publisher: d.Publisher, Curator: d.Curator, Operations: d.Operations,
	}); err != nil {
		return err
	}
	if err := mcp.Mount(e, mcp.Config{
		Access: d.Access, Catalog: d.Catalog, Publisher: d.Publisher, PublicURL: d.config.PublicURL, Issuers: d.config.OIDC.Issuers,
		Scopes: d.mcpScopes,
	}); err != nil {
		return err
	}
	gitdoor.Mount(e, d.sets)
	discovery.Mount(e, d.Catalog, d.config.PublicURL)
	if err := console.Mount(e, d.consoleConfig()); err != nil {
		return err
	}
	grpc_health_v1.RegisterHealthServer(e.GRPC(), &healthServer{daemon: d})
	reflection.Register(e.GRPC())
	d.edge.Store(e)
	d.ports.serveGRPC(e)
	return nil
}

// mcpScopes returns those of --oidc-mcp-scope, or else the ones that suit the first issuer.
func (d *Daemon) mcpScopes(ctx context.Context, endpoint string) []string {
	switch settings := d.config.OIDC; {
	case slices.Equal(settings.MCPScopes, []string{"none"}):
		return nil
	case len(settings.MCPScopes) > 0:
		return settings.MCPScopes
	default:
		provider, err := d.verifier.Provider(ctx, settings.Issuers[0])
		if err != nil { // It has been logged. Every provider knows this scope.
			return []string{"openid"}
		}
		return oidc.AccessScopes(provider, endpoint)
	}
}

func (d *Daemon) forms() console.Forms { return console.Forms{Store: d.store, Log: d.config.Log} }

func (d *Daemon) consoleConfig() console.Config {
	config := console.Config{
		Access: d.Access, Audit: d.Audit, Catalog: d.Catalog, Publisher: d.Publisher, Reviews: d.Reviews, Curator: d.Curator,
		Trials: d.Trials, Insight: d.Insight, Rescans: d.rescans, Sets: d.sets, Sources: d.sources, Webhooks: d.webhooks,
		Forms: d.forms(), Keys: d.Keys, PublicURL: d.config.PublicURL,
	}
	if settings := d.config.OIDC; settings.ClientID != "" {
		config.SignOn = &console.SignOn{
			Verifier: d.verifier, Issuer: settings.Issuers[0], ClientID: settings.ClientID, ClientSecret: settings.ClientSecret,
		}
	}
	return config
}

func (d *Daemon) anonymous(listener net.Listener) edge.Anonymous {
	switch allow := d.config.AllowAnonymous; {
	case allow != nil && *allow:
		return edge.AnonymousAlways
	case allow == nil && listener.Addr().(*net.TCPAddr).IP.IsLoopback():
		return edge.AnonymousLocal
	}
	return edge.AnonymousNever
}

// AllowsLocalAnonymous reports whether this machine can read public namespaces
// over HTTP without a token.
func (d *Daemon) AllowsLocalAnonymous() bool { return d.anonymous(d.ports.http) != edge.AnonymousNever }

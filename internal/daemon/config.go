package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/skillreg/skillreg/internal/daemon/datadir"
	"github.com/skillreg/skillreg/internal/daemon/localdb"
	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/platform/outbound"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/sources/gitfetch"
	"github.com/skillreg/skillreg/internal/search/embed"
)

// NoEmbedder, as the embedding model, makes search go by keywords alone.
const NoEmbedder = "none"

// Config holds a daemon's settings. Start from [DefaultConfig].
type Config struct {
	Listen, GRPCListen string
	// PublicURL is how users reach the HTTP port, if not by the Host they send.
	PublicURL       string
	TLSCert, TLSKey string
	ShutdownDelay   time.Duration

	// DatabaseURL is empty for a private Postgres under DataDir.
	DatabaseURL       string
	DataDir, CacheDir string
	DiskReserve       int64
	// Import is a folder of skills to publish before reporting ready.
	Import string
	// ImportCarry are the paths that its skills may carry besides, as in [repo.Choice].
	ImportCarry []string

	// AdminToken, if set, becomes the database's admin token.
	AdminToken access.Secret
	// AllowAnonymous is nil to allow it only to callers on this machine.
	AllowAnonymous *bool
	RateLimit      float64
	OIDC           OIDCConfig

	// OutboundAllow are the URL prefixes that sources and webhooks may reach.
	OutboundAllow []string
	// SecretsKey, if set, is mixed into the key that encrypts their secrets.
	SecretsKey  access.Secret
	FetchLimits gitfetch.Limits

	Limits         ingest.Limits
	QueryRetention time.Duration
	// AccessRetention is how long a holder of a revision is remembered.
	AccessRetention time.Duration
	Embedding       embed.Config
	// OpenEmbedder, if set, is used in place of Embedding.
	OpenEmbedder func(context.Context) (embed.Embedder, error)

	Log *slog.Logger
	// Progress receives lines for a person who is waiting.
	Progress io.Writer

	// prefix is the path of PublicURL, which Complete fills in.
	prefix string
	// outbound is OutboundAllow as Complete has parsed it.
	outbound *outbound.Policy
}

// OIDCConfig says which providers' tokens are accepted.
type OIDCConfig struct {
	Issuers   []string
	Audiences []string
	// PrincipalClaims are each "ISSUER=CLAIM", or just a claim if there is one issuer.
	PrincipalClaims []string
	// ClientID and ClientSecret let the console sign people in at the first issuer.
	ClientID     string
	ClientSecret access.Secret
	// MCPScopes are what MCP hosts ask the first issuer for. The default depends on it, and "none" is none.
	MCPScopes []string
}

// checkScopes splits MCPScopes at spaces, as OAuth writes a list, and checks them by RFC 6749.
func (c *OIDCConfig) checkScopes() error {
	c.MCPScopes = strings.Fields(strings.Join(c.MCPScopes, " "))
	for _, scope := range c.MCPScopes {
		if len(c.Issuers) == 0 {
			return errors.New("--oidc-mcp-scope needs --oidc-issuer")
		}
		if strings.ContainsFunc(scope, func(r rune) bool { return r < '!' || r > '~' || r == '"' || r == '\\' }) {
			return fmt.Errorf("--oidc-mcp-scope %q must be printable ASCII, with no quote or backslash", scope)
		}
	}
	return nil
}

// claimsByIssuer parses PrincipalClaims.
func (c OIDCConfig) claimsByIssuer() (map[string][]string, error) {
	claims := map[string][]string{}
	for _, setting := range c.PrincipalClaims {
		issuer, claim, named := strings.Cut(setting, "=")
		if !named && len(c.Issuers) == 1 {
			issuer, claim = c.Issuers[0], setting
		}
		if claim == "" || !slices.Contains(c.Issuers, issuer) {
			return nil, fmt.Errorf("--oidc-principal-claim %q must look like ISSUER=CLAIM, with one of the issuers %q", setting, c.Issuers)
		}
		claims[issuer] = append(claims[issuer], claim)
	}
	return claims, nil
}

// DefaultConfig returns the settings of a daemon that is told nothing.
func DefaultConfig() Config {
	return Config{
		Listen:          "127.0.0.1:8080",
		GRPCListen:      "127.0.0.1:9090",
		DiskReserve:     localdb.DefaultReserve,
		RateLimit:       2000,
		OutboundAllow:   outbound.Defaults(),
		FetchLimits:     gitfetch.DefaultLimits(),
		Limits:          ingest.DefaultLimits(),
		AccessRetention: 90 * 24 * time.Hour,
		QueryRetention:  30 * 24 * time.Hour,
		Embedding:       embed.Config{Timeout: embed.DefaultTimeout},
		Log:             slog.New(slog.DiscardHandler),
		Progress:        io.Discard,
	}
}

// Complete checks the settings and fills in those that depend on the machine.
func (c *Config) Complete() (err error) {
	if c.DataDir == "" {
		if c.DataDir, err = datadir.Default(); err != nil {
			return err
		}
	}
	c.PublicURL = strings.TrimSuffix(c.PublicURL, "/")
	limits := c.Limits
	switch {
	case (c.TLSCert == "") != (c.TLSKey == ""):
		return errors.New("TLS needs both --tls-cert and --tls-key, but only one is set")
	case len(c.OIDC.Issuers) > 0 && len(c.OIDC.Audiences) == 0 && c.OIDC.ClientID == "":
		return errors.New("--oidc-issuer needs --oidc-audience or --oidc-client-id, or tokens made for any other service would be accepted")
	case len(c.OIDC.Issuers) == 0 && (len(c.OIDC.Audiences) > 0 || c.OIDC.ClientID != ""):
		return errors.New("--oidc-audience and --oidc-client-id need --oidc-issuer")
	case c.RateLimit < 0, c.QueryRetention < 0, c.AccessRetention < 0, c.ShutdownDelay < 0:
		return errors.New("--rate-limit, --query-retention, --access-retention and --shutdown-delay cannot be negative")
	case min(int64(limits.Files), limits.UploadBytes, limits.TotalBytes,
		limits.FileBytes, limits.SkillMDBytes, c.FetchLimits.Download) <= 0:
		return errors.New("each --max-* limit must be above zero")
	case max(limits.UploadBytes, limits.TotalBytes) > maxPackageBytes:
		return fmt.Errorf("--max-upload-size and --max-package-size cannot be over %dMiB, since Postgres holds an archive as one value",
			maxPackageBytes>>20)
	}
	for _, issuer := range c.OIDC.Issuers {
		if u, err := url.Parse(issuer); err != nil || u.Scheme != "https" && (u.Scheme != "http" || !datadir.IsLoopback(u.Hostname())) {
			return fmt.Errorf("--oidc-issuer %q must be an https URL, or an http one on this machine", issuer)
		}
	}
	if _, err := c.OIDC.claimsByIssuer(); err != nil {
		return err
	}
	if err := c.OIDC.checkScopes(); err != nil {
		return err
	}
	if c.outbound, err = outbound.New(c.OutboundAllow); err != nil {
		return fmt.Errorf("--outbound-allow: %w", err)
	}
	c.prefix, err = pathPrefix(c.PublicURL)
	return err
}

const maxPackageBytes = 512 << 20

// LocalDB returns the options of the private Postgres.
func (c *Config) LocalDB() localdb.Options {
	// To localdb, zero is the default reserve and a negative one is none.
	return localdb.Options{DataDir: c.DataDir, CacheDir: c.CacheDir, Log: c.Log, Progress: c.Progress, Reserve: cmp.Or(c.DiskReserve, -1)}
}

// embedderHost returns the host of the embedding endpoint, or "" if there is none. The rest of its URL may hold a secret.
func (c *Config) embedderHost() string {
	endpoint, err := url.Parse(c.Embedding.URL)
	if err != nil || c.Embedding.Model == NoEmbedder {
		return ""
	}
	return endpoint.Host
}

// Embedder returns the function that opens the embedder, or nil if there is to be
// none. If that is because this build cannot run the model, it logs a warning.
func (c *Config) Embedder() func(context.Context) (embed.Embedder, error) {
	if c.OpenEmbedder != nil || c.Embedding.Model == NoEmbedder {
		return c.OpenEmbedder
	}
	if err := c.Embedding.Supported(); err != nil {
		c.Log.Warn("search goes by keywords alone", "because", err)
		return nil
	}
	config := c.Embedding
	config.CacheDir, config.Log, config.Progress = c.CacheDir, c.Log, c.Progress
	return func(ctx context.Context) (embed.Embedder, error) { return embed.Open(ctx, config) }
}

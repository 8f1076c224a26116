package main

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/search/embed"
)

const envPrefix = "REGISTRYD_"

// settings is the one table of what can be set, by flag or by variable.
type settings struct {
	config daemon.Config
	flags  *pflag.FlagSet
	// secrets are given to no command, so only variables set them: any user can read a command line.
	secrets             *pflag.FlagSet
	logLevel, logFormat string
}

func newSettings() *settings {
	s := &settings{
		config:  daemon.DefaultConfig(),
		flags:   pflag.NewFlagSet("registryd", pflag.ContinueOnError),
		secrets: pflag.NewFlagSet("secrets", pflag.ContinueOnError),
	}
	c, f := &s.config, s.flags
	s.secrets.StringVar((*string)(&c.AdminToken), "admin-token", "",
		"the admin token to use, which takes effect at each start unless it has been revoked (default: one made at the first start)")
	s.secrets.StringVar(&c.Embedding.APIKey, "embedding-api-key", "", "API key for the endpoint at --embedding-url")
	s.secrets.StringVar((*string)(&c.OIDC.ClientSecret), "oidc-client-secret", "", "client secret that goes with --oidc-client-id")
	s.secrets.StringVar((*string)(&c.SecretsKey), "secrets-key", "",
		"a long random value that keeps sources' tokens and webhooks' secrets unreadable in a stolen copy of the database")

	f.StringVar(&c.Listen, "listen", c.Listen, "`address` for the console, REST, MCP, probes and metrics")
	f.StringVar(&c.GRPCListen, "grpc-listen", c.GRPCListen, "`address` for gRPC")
	f.StringVar(&c.PublicURL, "public-url", "",
		"`URL` at which users reach the registry through a proxy, with or without a path (default: the request's host)")
	f.StringVar(&c.TLSCert, "tls-cert", "", "PEM certificate `file` that turns on TLS for both ports, and is read again when it changes")
	f.StringVar(&c.TLSKey, "tls-key", "", "PEM key `file` for --tls-cert")
	f.DurationVar(&c.ShutdownDelay, "shutdown-delay", 0,
		"how long to keep serving after SIGTERM, while a failing /readyz turns the load balancer away")

	f.StringVar(&c.DatabaseURL, "database-url", "",
		"`URL` of a Postgres with pgvector, in which pool_max_conns=N sets the number of connections "+
			"(default: a private Postgres in the data folder)")
	f.StringVar(&c.DataDir, "data-dir", "",
		"`folder` for the private Postgres, the admin token and the saved search index (default: the user's data folder)")
	f.StringVar(&c.CacheDir, "cache-dir", "", "`folder` for downloaded programs and models (default: the user's cache folder)")
	f.Var((*size)(&c.DiskReserve), "disk-reserve", "with the private Postgres, refuse publishes when less disk space than this is free")
	f.StringVar(&c.Import, "import", "",
		"`folder` whose skills are imported into the default namespace at the start, as by skillctl import")
	f.StringSliceVar(&c.ImportCarry, "import-carry", nil,
		"`path`, from the repository's root, of shared files that --import may copy into the skills that mention them; may be repeated")

	f.VarPF(choice{&c.AllowAnonymous}, "allow-anonymous", "",
		"whether public namespaces can be read without an access token: true, false, or auto, "+
			"which allows it only if the daemon listens on localhost and is called by that name or address",
	).NoOptDefVal = "true"
	f.Float64Var(&c.RateLimit, "rate-limit", c.RateLimit, "`requests` a second that one caller may send to one replica, or 0 for no limit")
	f.StringSliceVar(&c.OIDC.Issuers, "oidc-issuer", nil, "`URL` of an OIDC provider whose tokens are accepted; may be repeated")
	f.StringSliceVar(&c.OIDC.Audiences, "oidc-audience", nil, "`audience` that an OIDC token must name; may be repeated")
	f.StringSliceVar(&c.OIDC.PrincipalClaims, "oidc-principal-claim", nil,
		"name an issuer's users by this claim instead of sub, written as `ISSUER=CLAIM`; if repeated, the first claim present is used")
	f.StringSliceVar(&c.OIDC.MCPScopes, "oidc-mcp-scope", nil,
		"OAuth `scope` that MCP hosts request from the first issuer, or none; may be repeated (default: chosen for the provider)")
	f.StringVar(&c.OIDC.ClientID, "oidc-client-id", "", "client `ID` with which the console signs people in at the first issuer")
	f.DurationVar(&c.QueryRetention, "query-retention", c.QueryRetention,
		"how long to keep the queries that found nothing, or 0 to record none")
	f.DurationVar(&c.AccessRetention, "access-retention", c.AccessRetention,
		"how long a namespace with --record-access remembers who had a revision")

	f.StringSliceVar(&c.OutboundAllow, "outbound-allow", c.OutboundAllow,
		"URL `prefix` that sources and webhooks may reach, or none; may be repeated")
	f.Var((*size)(&c.FetchLimits.Download), "max-fetch-size", "largest download when the registry syncs a source")

	f.IntVar(&c.Limits.Files, "max-files", c.Limits.Files, "most files in a package")
	f.Var((*size)(&c.Limits.UploadBytes), "max-upload-size", "largest package as it is sent")
	f.Var((*size)(&c.Limits.TotalBytes), "max-package-size", "largest package once unpacked")
	f.Var((*size)(&c.Limits.FileBytes), "max-file-size", "largest file in a package")
	f.Var((*size)(&c.Limits.SkillMDBytes), "max-skill-md-size", "largest SKILL.md")

	e := &c.Embedding
	f.StringVar(&e.Model, "embedding-model", "",
		fmt.Sprintf("`model` for search by meaning: one of %s; a folder; a name that --embedding-url knows; or %s (default: %s)",
			strings.Join(embed.KnownModels(), ", "), daemon.NoEmbedder, embed.DefaultModel))
	f.StringVar(&e.URL, "embedding-url", "", "`URL` of an OpenAI-compatible endpoint, in place of a local model")
	f.IntVar(&e.Dimensions, "embedding-dimensions", 0, "`number` of dimensions to ask the endpoint for (default: the model's own)")
	f.DurationVar(&e.Timeout, "embedding-timeout", e.Timeout, "how long one request to the endpoint may take")
	f.StringVar(&e.QueryPrefix, "embedding-query-prefix", "",
		"`text` to put before each query, for a model trained with one (default: the model's own)")
	f.StringVar(&e.DocumentPrefix, "embedding-document-prefix", "",
		"`text` to put before each skill, for a model trained with one (default: the model's own)")
	f.StringVar(&e.RuntimeLibrary, "onnxruntime-library", "",
		"ONNX Runtime's shared library `file`, version 1.24 or later (default: a download)")

	f.StringVar(&s.logLevel, "log-level", "info", "least `level` to log: debug, info, warn or error")
	f.StringVar(&s.logFormat, "log-format", "text", "`format` of the log, which goes to standard error: text or json")
	return s
}

// load fills in from the environment what no flag has set, and checks the result.
func (s *settings) load(stderr io.Writer) error {
	var errs []error
	fill := func(f *pflag.Flag) {
		if f.Changed {
			return
		}
		value, err := fromEnvironment(f.Name)
		if value != "" {
			err = f.Value.Set(value)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", variable(f.Name), err))
		}
	}
	s.flags.VisitAll(fill)
	s.secrets.VisitAll(fill)
	return errors.Join(append(errs, s.startLog(stderr), s.config.Complete())...)
}

func variable(flag string) string {
	return envPrefix + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

func fromEnvironment(flag string) (string, error) {
	value, file := os.Getenv(variable(flag)), os.Getenv(variable(flag)+"_FILE")
	if file == "" {
		return value, nil
	}
	if value != "" {
		return "", fmt.Errorf("%s_FILE is set too; unset one of the two", variable(flag))
	}
	content, err := os.ReadFile(file)
	return strings.TrimSpace(string(content)), err
}

func (s *settings) startLog(stderr io.Writer) error {
	var level slog.Level
	if level.UnmarshalText([]byte(s.logLevel)) != nil {
		return fmt.Errorf("--log-level %q is not one of debug, info, warn or error", s.logLevel)
	}
	options := &slog.HandlerOptions{Level: level}
	switch s.logFormat {
	case "text":
		s.config.Log, s.config.Progress = slog.New(slog.NewTextHandler(stderr, options)), stderr
	case "json":
		handler := slog.NewJSONHandler(stderr, options)
		s.config.Log, s.config.Progress = slog.New(handler), slog.NewLogLogger(handler, slog.LevelInfo).Writer()
	default:
		return fmt.Errorf("--log-format %q is neither text nor json", s.logFormat)
	}
	return nil
}

// size is a flag such as 10MiB.
type size int64

func (s *size) String() string {
	return strings.ReplaceAll(strings.Replace(humanize.IBytes(uint64(*s)), ".0", "", 1), " ", "")
}
func (s *size) Type() string { return "size" }

func (s *size) Set(text string) error {
	n, err := humanize.ParseBytes(text)
	if err != nil || int64(n) < 0 {
		return fmt.Errorf("%q is not a size such as 10MiB", text)
	}
	*s = size(n)
	return nil
}

// choice is a flag that is true, false or left to the daemon.
type choice struct{ value **bool }

func (c choice) Type() string { return "choice" }

func (c choice) String() string {
	if *c.value == nil {
		return "auto"
	}
	return strconv.FormatBool(**c.value)
}

func (c choice) Set(text string) error {
	if *c.value = nil; text == "auto" {
		return nil
	}
	value, err := strconv.ParseBool(text)
	if err != nil {
		return fmt.Errorf("%q is not one of true, false or auto", text)
	}
	*c.value = &value
	return nil
}

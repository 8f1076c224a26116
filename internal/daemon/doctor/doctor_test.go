package doctor

import (
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/store"
	"github.com/skillreg/skillreg/internal/testing/registrytest"
	"github.com/skillreg/skillreg/internal/testing/testdb"
)

func healthy(t *testing.T) daemon.Config {
	config := daemon.DefaultConfig()
	config.DataDir, config.DatabaseURL = filepath.Join(t.TempDir(), "new"), testdb.Empty(t)
	config.Listen, config.GRPCListen, config.Embedding.Model = "127.0.0.1:0", "127.0.0.1:0", daemon.NoEmbedder
	return config
}

func execute(t *testing.T, config *daemon.Config, sql string) {
	conn, err := pgx.Connect(t.Context(), config.DatabaseURL)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	if _, err := conn.Exec(t.Context(), sql); err != nil {
		t.Fatal(err)
	}
}

func migrate(t *testing.T, config *daemon.Config) {
	if err := daemon.WithStore(t.Context(), *config, false, func(db *store.Store) error { return db.Migrate(t.Context()) }); err != nil {
		t.Fatal(err)
	}
}

func TestExamine(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(*testing.T, *daemon.Config)
		// remedies holds a part of each expected remedy, by subject.
		remedies map[string]string
	}{
		"empty database and the default model": {arrange: func(_ *testing.T, c *daemon.Config) { c.Embedding.Model = "" }},
		"migrated database":                    {arrange: migrate},
		"before a first start":                 {arrange: func(_ *testing.T, c *daemon.Config) { c.DatabaseURL = "" }},
		"newer schema": {func(t *testing.T, c *daemon.Config) {
			migrate(t, c)
			execute(t, c, "INSERT INTO schema_versions (version_id, is_applied) SELECT max(version_id) + 1, true FROM schema_versions")
		}, map[string]string{"schema": "newer registryd"}},
		"no such database": {func(t *testing.T, c *daemon.Config) {
			c.DatabaseURL = strings.Replace(c.DatabaseURL, "/test_", "/absent_", 1)
		}, map[string]string{"database": "--database-url"}},
		"role without rights": {func(_ *testing.T, c *daemon.Config) {
			c.DatabaseURL += "&" + url.Values{"role": {"pg_monitor"}}.Encode()
		}, map[string]string{"database": "GRANT CREATE", "pgvector": "CREATE EXTENSION"}},
		"standby": {func(_ *testing.T, c *daemon.Config) {
			c.DatabaseURL += "&default_transaction_read_only=on"
		}, map[string]string{"database": "primary"}},
		"ports": {func(t *testing.T, c *daemon.Config) {
			taken, err := net.Listen("tcp", c.Listen)
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { taken.Close() })
			c.Listen, c.GRPCListen = taken.Addr().String(), "9090"
		}, map[string]string{"http port": "--listen", "grpc port": "--grpc-listen"}},
		"beside its daemon": {arrange: func(t *testing.T, c *daemon.Config) {
			s := registrytest.New(t, registrytest.KeywordsOnly)
			c.DatabaseURL, c.Listen, c.GRPCListen = s.Config.DatabaseURL, strings.TrimPrefix(s.URL(), "http://"), s.GRPCAddress()
		}},
		"files": {func(t *testing.T, c *daemon.Config) {
			if err := os.WriteFile(c.DataDir, nil, 0o600); err != nil {
				t.Fatal(err)
			}
			c.TLSCert, c.TLSKey, c.Embedding.Model = c.DataDir, c.DataDir, "misspelt"
		}, map[string]string{"data folder": "--data-dir", "certificate": "--tls-cert", "model": "--embedding-model"}},
	} {
		t.Run(name, func(t *testing.T) {
			config := healthy(t)
			c.arrange(t, &config)
			faults := 0
			for _, f := range Examine(t.Context(), config) {
				if want := c.remedies[f.Subject]; (want == "") != (f.Remedy == "") || !strings.Contains(f.Remedy, want) {
					t.Errorf("got %+v, want the remedy %q", f, want)
				}
				if f.Remedy != "" {
					faults++
				}
			}
			if faults != len(c.remedies) {
				t.Errorf("%d faults, want %d", faults, len(c.remedies))
			}
		})
	}
}

func TestExtensionVersions(t *testing.T) {
	for version, remedy := range map[string]string{"": "postgresql-17-pgvector", "0.7.4": "ALTER EXTENSION", "0.10.0": "", "1.0": ""} {
		got := store.Diagnosis{Major: 17, VectorInstalled: version}.Checks()[1].Remedy
		if (remedy == "") != (got == "") || !strings.Contains(got, remedy) {
			t.Errorf("pgvector %q: got the remedy %q, want %q", version, got, remedy)
		}
	}
}

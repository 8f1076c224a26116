package daemon_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/skillreg/skillreg/internal/daemon"
)

func TestSettingsAreChecked(t *testing.T) {
	complete := func(change func(*daemon.Config)) string {
		config := daemon.DefaultConfig()
		config.DataDir = t.TempDir()
		change(&config)
		return fmt.Sprint(config.Complete())
	}
	for url, want := range map[string]string{
		"https://example.com/": "<nil>", "https://example.com/tools/skills/": "<nil>", "https://example.com/apis": "<nil>",
		"example.com": "must look like", "https://example.com/a b": "must look like", "https://example.com/../a": "must look like",
		"https://example.com//a": "must look like", "https://example.com/a?b": "must look like",
		"https://example.com/api/skills": "cannot start with /api",
	} {
		if got := complete(func(c *daemon.Config) { c.PublicURL = url }); !strings.Contains(got, want) {
			t.Errorf("--public-url %s: got %s, want %s", url, got, want)
		}
	}
	for claim, want := range map[string]string{
		"https://a.example=oid": "<nil>", "oid": "ISSUER=CLAIM", "https://c.example=oid": "ISSUER=CLAIM",
		"https://a.example=": "ISSUER=CLAIM",
	} {
		got := complete(func(c *daemon.Config) {
			c.OIDC = daemon.OIDCConfig{
				Issuers: []string{"https://a.example", "https://b.example"}, Audiences: []string{"a"}, PrincipalClaims: []string{claim},
			}
		})
		if !strings.Contains(got, want) {
			t.Errorf("--oidc-principal-claim %s: got %s, want %s", claim, got, want)
		}
	}
}

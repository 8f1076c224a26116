package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/skillreg/skillreg/internal/testing/manual"
)

const referenceIntroduction = "# registryd\n\n" +
	"With no command, `registryd` starts the registry. [Run in production](../guides/run-in-production.md) shows how to set it up.\n\n" +
	"## Settings\n\n" +
	"Every command takes these settings, as flags or as environment variables. If you give both, the flag wins.\n\n" +
	"- Write sizes like `10MiB`, and durations like `90s`.\n" +
	"- Where a flag may be repeated, its variable takes the values with commas between them.\n" +
	"- To read a value from a file, add `_FILE` to the variable's name and give the file's path.\n\n"

const otherVariables = `
## Other variables

The daemon also reads the usual variables of the tools that it builds on.

| Variable | Meaning |
|---|---|
| XDG_DATA_HOME, XDG_CACHE_HOME | These move the default data folder and cache. |
| HF_ENDPOINT | This names a mirror of huggingface.co, from which models are downloaded. |
| HF_TOKEN | This token is sent to huggingface.co or its mirror, and never to where that host redirects. |
| HTTPS_PROXY | This names a proxy for the daemon's own requests. |
| PGPASSWORD, PG… | These supply what the database's URL leaves out. |
| OTEL_EXPORTER_OTLP_ENDPOINT, OTEL_… | These turn on tracing and configure it. |
| GOMEMLIMIT | In a container, set this about 300 MiB below the memory limit, because the model lives outside Go's heap. |
| GOGC | If you set this, the daemon stops tuning Go's garbage collector itself. |

`

func TestGenerated(t *testing.T) {
	s := newSettings()
	s.flags.SortFlags = false // They are declared by subject.

	var page strings.Builder
	page.WriteString(referenceIntroduction + "| Flag | Variable | Default | Meaning |\n|---|---|---|---|\n")
	s.flags.VisitAll(func(f *pflag.Flag) {
		syntax, value, meaning := manual.Describe(f)
		fmt.Fprintf(&page, "| %s | `%s` | %s | %s |\n", syntax, variable(f.Name), value, meaning)
	})
	page.WriteString("\n## Secrets\n\nSecrets have no flags, because any user of a machine can read a command line.\n\n" +
		"| Variable | Default | Meaning |\n|---|---|---|\n")
	s.secrets.VisitAll(func(f *pflag.Flag) {
		_, value, meaning := manual.Describe(f)
		fmt.Fprintf(&page, "| `%s` | %s | %s |\n", variable(f.Name), value, meaning)
	})
	page.WriteString(regexp.MustCompile(`[A-Z][A-Z_]{3,}…?|PG…`).ReplaceAllString(otherVariables, "`$0`"))
	manual.CheckPage(t, "../../docs/reference/registryd.md", page.String()+manual.Commands(newRoot()))
}

// The daemon ignores a variable that it does not know, so a misspelt one would go unseen.
func TestDeploymentsUseRealSettings(t *testing.T) {
	s := newSettings()
	files, _ := filepath.Glob("../../deploy/kubernetes/*.yaml")
	for _, file := range append(files, "../../deploy/Dockerfile", "../../deploy/docker-compose.yml") {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range regexp.MustCompile(envPrefix+"([A-Z_]+)").FindAllStringSubmatch(string(text), -1) {
			name := strings.ToLower(strings.ReplaceAll(match[1], "_", "-"))
			if s.flags.Lookup(name) == nil && s.secrets.Lookup(name) == nil {
				t.Errorf("%s sets %s, which is no setting", file, match[0])
			}
		}
	}
}

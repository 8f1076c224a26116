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
	"With no command, `registryd` serves. [Operations](../guides/run-in-production.md) shows how to run it.\n\n" +
	"## Settings\n\n" +
	"Every command takes these. A flag wins over its variable, in which commas separate the values of a flag that may be repeated. " +
	"With `_FILE` after its name, a variable names a file that holds the value. " +
	"Sizes are written like `10MiB`, and durations like `90s`.\n\n"

func TestGenerated(t *testing.T) {
	s := newSettings()
	s.flags.SortFlags = false // They are declared by subject.

	var page strings.Builder
	page.WriteString(referenceIntroduction + "| Flag | Variable | Default | Meaning |\n|---|---|---|---|\n")
	s.flags.VisitAll(func(f *pflag.Flag) {
		syntax, value, meaning := manual.Describe(f)
		fmt.Fprintf(&page, "| %s | `%s` | %s | %s |\n", syntax, variable(f.Name), value, meaning)
	})
	page.WriteString("\n## Secrets\n\nSecrets have only variables, since any user can read a command line.\n\n" +
		"| Variable | Default | Meaning |\n|---|---|---|\n")
	s.secrets.VisitAll(func(f *pflag.Flag) {
		_, value, meaning := manual.Describe(f)
		fmt.Fprintf(&page, "| `%s` | %s | %s |\n", variable(f.Name), value, meaning)
	})
	manual.CheckPage(t, "../../docs/reference/registryd.md", page.String()+"\n"+manual.Commands(newRoot()))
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

package main

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func TestOperationsPageListsEverySetting(t *testing.T) {
	page, err := os.ReadFile("../../docs/guides/operations.md")
	if err != nil {
		t.Fatal(err)
	}
	documented := map[string]string{} // defaults by setting
	for _, row := range regexp.MustCompile("(?m)^\\| `(--[a-z-]+|"+envPrefix+"[A-Z_]+)` \\|([^|]*)\\|").FindAllStringSubmatch(string(page), -1) {
		documented[row[1]] = strings.TrimSpace(row[2])
	}
	expect := func(name, value string) {
		got, listed := documented[name]
		delete(documented, name)
		// A default that the daemon works out is described in words.
		if !listed || (value != "" && got != "`"+value+"`") {
			t.Errorf("docs/guides/operations.md needs a row for %s, with the default %s", name, cmp.Or(value, "in words"))
		}
	}
	s := newSettings()
	s.flags.VisitAll(func(f *pflag.Flag) {
		value := strings.Trim(f.DefValue, "[]")
		if f.Value.Type() == "duration" {
			value = strings.Replace(value, "h0m0s", "h", 1)
		}
		expect("--"+f.Name, value)
	})
	for name := range s.secrets {
		expect(variable(name), "")
	}
	for name := range documented {
		t.Errorf("docs/guides/operations.md lists %s, which is no setting", name)
	}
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
			if s.flags.Lookup(name) == nil && s.secrets[name] == nil {
				t.Errorf("%s sets %s, which is no setting", file, match[0])
			}
		}
	}
}

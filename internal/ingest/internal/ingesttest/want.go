package ingesttest

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/skill"
)

func PathsOf(pkg *skill.Package) (paths []string) {
	for _, f := range pkg.Files {
		paths = append(paths, f.Path)
	}
	return paths
}

func WantWarnings(t *testing.T, pkg *skill.Package, want string) {
	t.Helper()
	var codes []string
	for _, w := range pkg.Warnings {
		codes = append(codes, w.Code)
	}
	if got := strings.Join(slices.Compact(codes), " "); got != want {
		t.Errorf("warnings = %v (%q), want %q", pkg.Warnings, got, want)
	}
}

func WantRefusal(t *testing.T, err error, parts ...string) {
	t.Helper()
	if _, ok := errors.AsType[*fault.Error](err); !ok || !errors.Is(err, fault.ErrInvalid) {
		t.Fatalf("error = %v, want a refusal holding %q", err, parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("refusal %q lacks %q", err, part)
		}
	}
}

// WantSound checks what holds for every accepted package: Postgres can store
// its text, and its portable rendering meets the strict clients' demands when
// it is cut at the second ---, as they cut it.
func WantSound(t *testing.T, pkg *skill.Package) {
	t.Helper()
	texts := append(PathsOf(pkg), pkg.Name, pkg.DisplayName, pkg.Description, pkg.Instructions, string(pkg.Portable))
	for _, w := range pkg.Warnings {
		texts = append(texts, w.String())
	}
	for _, text := range texts {
		if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
			t.Errorf("%q cannot be stored as text", text)
		}
	}
	if stored := string(Must(json.Marshal(pkg.Frontmatter))); strings.Contains(strings.ReplaceAll(stored, `\\`, ""), `\u0000`) {
		t.Errorf("the frontmatter %s holds a NUL", stored)
	}

	var served string
	for _, f := range pkg.Rendered(skill.Portable) {
		if f.Path == skill.InstructionsFile {
			served = strings.ReplaceAll(string(f.Content), "\r\n", "\n")
		}
	}
	parts := strings.SplitN(served, "---", 3)
	if len(parts) != 3 || parts[0] != "" || !strings.HasSuffix(parts[1], "\n") || !strings.HasPrefix(parts[2], "\n") {
		t.Fatalf("the fences of %q are not exact", served)
	}
	if strings.TrimSpace(parts[2]) != strings.TrimSpace(pkg.Instructions) {
		t.Errorf("the body of %q is not %q", served, pkg.Instructions)
	}
	var values map[string]any
	if err := yaml.Unmarshal([]byte(parts[1]), &values); err != nil {
		t.Fatalf("%q: %v", served, err)
	}
	untrimmed, _ := values["description"].(string)
	description := strings.TrimFunc(untrimmed, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) || r == '\uFEFF' })
	compatibility, _ := values["compatibility"].(string)
	if name, _ := values["name"].(string); name != pkg.Name || description == "" ||
		!strings.HasPrefix(pkg.Description, description) || len(untrimmed) > 1024 || len(compatibility) > 500 {
		t.Errorf("%q has the wrong name, description or compatibility", served)
	}
	specKeys := []string{"name", "description", "license", "compatibility", "allowed-tools", "metadata"}
	for key, value := range values {
		text, _ := value.(string)
		metadata, _ := value.(map[string]any)
		if !slices.Contains(specKeys, key) || (key == "metadata" && len(metadata) == 0) || (key != "metadata" && text == "") {
			t.Errorf("%q has %s: %v", served, key, value)
		}
		for key, value := range metadata {
			_, isList := value.([]any)
			_, isBool := value.(bool)
			_, isText := value.(string)
			if isList != (key == "adk_additional_tools") || key == "adk_inject_state" && !isBool || !isList && !isBool && !isText {
				t.Errorf("%q has metadata %s: %v", served, key, value)
			}
		}
	}
}

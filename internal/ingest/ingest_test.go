package ingest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/skillreg/skillreg/internal/ingest/internal/ingesttest"
)

func TestSamplePackages(t *testing.T) {
	var cases []struct {
		File, Outcome, Name, Description string
		Instructions                     string `json:"instructions_contain"`
		Files                            []string
		Messages                         []string `json:"message_contains_any"`
	}
	Check(json.Unmarshal(Must(os.ReadFile("testdata/packages/expected.json")), &cases))
	if len(cases) != len(Must(filepath.Glob("testdata/packages/[^.]*")))-1 {
		t.Fatal("expected.json does not list every sample")
	}
	for _, c := range cases {
		t.Run(c.File, func(t *testing.T) {
			pkg, err := FromBytes(Must(os.ReadFile("testdata/packages/"+c.File)), Options{})
			if c.Outcome == "reject" {
				WantRefusal(t, err)
				if !slices.ContainsFunc(c.Messages, func(m string) bool { return strings.Contains(err.Error(), m) }) {
					t.Errorf("refusal %q holds none of %q", err, c.Messages)
				}
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			if pkg.Name != c.Name || c.Description != "" && pkg.Description != c.Description {
				t.Errorf("got %q, %q; want %q, %q", pkg.Name, pkg.Description, c.Name, c.Description)
			}
			if !strings.Contains(pkg.Instructions, c.Instructions) {
				t.Errorf("instructions %q lack %q", pkg.Instructions, c.Instructions)
			}
			if !slices.Equal(PathsOf(pkg), c.Files) {
				t.Errorf("files = %q, want %q", PathsOf(pkg), c.Files)
			}
			WantSound(t, pkg)
		})
	}
}

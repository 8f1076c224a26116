package manual

import (
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/skillreg/skillreg/internal/scan"
	"github.com/skillreg/skillreg/internal/skill"
)

// A warning's code is written where the warning is made, or in a constant whose name starts with "code".
var warningCode = regexp.MustCompile(`(?:\b(?:Add|advise)\(|\b[cC]ode[A-Z]\w* += )"([a-z]+(?:-[a-z]+)*)"`)

func TestPackageFormatListsEveryCode(t *testing.T) {
	root, codes := os.DirFS("../../.."), scan.Rules()
	for _, folder := range []string{"internal/ingest", "internal/scan"} {
		err := fs.WalkDir(root, folder, func(name string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
				return err
			}
			source, err := fs.ReadFile(root, name)
			for _, match := range warningCode.FindAllSubmatch(source, -1) {
				codes = append(codes, string(match[1]))
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if !slices.Contains(codes, "name-tidied") || !slices.Contains(codes, "env-file") {
		t.Fatalf("the search of the source finds only %q", codes)
	}
	mentions(t, "package-format.md", codes)
}

func TestRepositoriesListsEveryOutcome(t *testing.T) {
	// The page covers the statuses and the states in one sentence.
	standings := []string{"rejected", "superseded", "yanked", "quarantined", "purged", "draft", "disabled", "decommissioned"}
	mentions(t, "repositories.md",
		slices.DeleteFunc(skill.SyncOutcomes(), func(outcome string) bool { return slices.Contains(standings, outcome) }))
}

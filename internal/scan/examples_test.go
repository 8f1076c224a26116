package scan_test

import (
	"testing"

	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/ingest/repo"
	"github.com/skillreg/skillreg/internal/scan"
)

// People copy the examples, so they must give no cause for remark.
func TestExampleSkillsAreClean(t *testing.T) {
	found, err := repo.Survey(t.Context(), repo.Tree{Dir: "../../examples/skills"}, repo.Choice{}, ingest.DefaultLimits())
	if err != nil || len(found.Skills) == 0 {
		t.Fatalf("found %v: %v", found, err)
	}
	for _, c := range found.Skills {
		pkg, err := c.Load()
		if err != nil || c.DuplicateOf != "" {
			t.Errorf("%s is refused or a copy: %v", c.Path, err)
			continue
		}
		if findings, advice := scan.Findings(pkg), scan.Advice(pkg); len(pkg.Warnings)+len(findings)+len(advice) > 0 {
			t.Errorf("%s: warnings %v, findings %v, advice %v", c.Path, pkg.Warnings, findings, advice)
		}
		if pkg.Portable != nil {
			t.Errorf("%s needs rewriting for strict clients", c.Path)
		}
	}
}

package scan

import (
	"testing"

	"github.com/skillreg/skillreg/internal/ingest"
)

// People copy the examples, so they must give no cause for remark.
func TestExampleSkillsAreClean(t *testing.T) {
	found, err := ingest.Survey("../../examples/skills", ".", ingest.DefaultLimits())
	if err != nil || len(found) == 0 {
		t.Fatalf("found %d skills: %v", len(found), err)
	}
	for _, c := range found {
		pkg, err := c.Load()
		if err != nil || c.DuplicateOf != "" {
			t.Errorf("%s is refused or a copy: %v", c.Path, err)
			continue
		}
		if findings, advice := Findings(pkg), Advice(pkg); len(pkg.Warnings)+len(findings)+len(advice) > 0 {
			t.Errorf("%s: warnings %v, findings %v, advice %v", c.Path, pkg.Warnings, findings, advice)
		}
		if pkg.Portable != nil {
			t.Errorf("%s needs rewriting for strict clients", c.Path)
		}
	}
}

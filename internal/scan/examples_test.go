package scan

import (
	"testing"

	"github.com/skillreg/skillreg/internal/ingest"
)

// People copy the examples, so they must give no cause for remark.
func TestExampleSkillsAreClean(t *testing.T) {
	found, err := ingest.Discover("../../examples/skills", ingest.DefaultLimits())
	if err != nil || len(found) == 0 {
		t.Fatalf("found %d skills: %v", len(found), err)
	}
	for _, c := range found {
		if c.Package == nil {
			t.Errorf("%s is refused or a copy: %v", c.Path, c.Err)
			continue
		}
		if findings, advice := Findings(c.Package), Advice(c.Package); len(c.Package.Warnings)+len(findings)+len(advice) > 0 {
			t.Errorf("%s: warnings %v, findings %v, advice %v", c.Path, c.Package.Warnings, findings, advice)
		}
		if c.Package.Portable != nil {
			t.Errorf("%s needs rewriting for strict clients", c.Path)
		}
	}
}

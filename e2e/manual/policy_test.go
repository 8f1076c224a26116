package manual

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
	"github.com/skillreg/skillreg/internal/testing/signtest"
	"github.com/skillreg/skillreg/internal/testing/testenv"
)

func licensedSkill(name, instructions string) string {
	return "---\nname: " + name + "\ndescription: Prepares " + name + " for a customer of the shop. Use when a customer asks for that.\n" +
		"license: MIT\n---\n" + instructions + "\n"
}

// withScanner puts the real scanner on a reader's PATH.
func withScanner(r *reader) *reader {
	scanner := filepath.Dir(testenv.Python(r.t, "testdata/scanner/requirements.txt"))
	r.env = append(slices.Concat(r.env, testenv.CompileCaches()), "PATH="+programs+":"+scanner+":/usr/bin:/bin",
		// The scanner's default analysers are offline, and these keep its libraries so.
		"LITELLM_LOCAL_MODEL_COST_MAP=True", "HF_HUB_OFFLINE=1", "DO_NOT_TRACK=1")
	return r
}

func TestPolicyGuide(t *testing.T) {
	t.Parallel()
	server := rt.New(t, rt.KeywordsOnly)
	g := inClone(openGuide(t, server, "set-a-policy.md"))
	g.runUpTo("check report")
	served := servedIn(t, server, "billing")
	served("support-reply@1", false)
	g.runUpTo("--require-review=false --require-check")
	served("support-reply", true)
	served("release-notes", true)
	g.runToEnd()
	policy := rt.Call(server.Client.GetPolicy(server.Admin(t), &pb.GetPolicyRequest{})).OK(t)
	if policy.RequireReview || len(policy.RequiredChecks)+len(policy.AllowedLicenses) > 0 {
		t.Errorf("the guide leaves the policy %v", policy)
	}
}

func TestCheckGuide(t *testing.T) {
	t.Parallel()
	server := rt.New(t, rt.KeywordsOnly)
	g := withScanner(inClone(openGuide(t, server, "require-a-check.md")))
	g.runUpTo("check run scanner")
	served := servedIn(t, server, "tools")
	served("meeting-scheduler@1", false)
	g.runUpTo("waive")
	served("meeting-scheduler@1", true)
	served("support-reply@1", false)
	g.runToEnd()
	served("meeting-scheduler@1", true)
	served("support-reply@1", true)
	served("csv-profile@1", false) // It has passed only one of the two checks.
	rt.Call(os.Stat(filepath.Join(g.home, "check-demo/candidate/SKILL.md"))).OK(t)
}

func TestSignatureGuide(t *testing.T) {
	t.Parallel()
	server, vendor := rt.New(t, rt.KeywordsOnly), signtest.New(t, "Acme")
	g := openGuide(t, server, "verify-signatures.md")
	g.write("acme-root.pem", string(rt.Call(os.ReadFile(vendor.Root)).OK(t)))
	for _, name := range []string{"invoices", "receipts"} {
		g.write("acme-skills/"+name+"/SKILL.md", licensedSkill(name, "Give the total."))
		vendor.Sign(filepath.Join(g.dir, "acme-skills", name))
	}
	g.write("acme-skills/receipts/SKILL.md", licensedSkill("receipts", "Give another total."))
	g.take("model_signing")
	g.runToEnd()
	served := servedIn(t, server, "vendors")
	served("invoices", true)
	served("receipts@1", false)
}

// The guide to auditing reads the history that the guide to rolling out leaves.
func TestAuditGuide(t *testing.T) {
	t.Parallel()
	server := rt.New(t, rt.KeywordsOnly)
	inClone(openGuide(t, server, "roll-out-to-a-team.md")).runToEnd()
	g := openGuide(t, server, "audit-production.md")
	g.env = append(g.env, "SKILLREG_TOKEN="+server.Token(t, "auditor", "payments", skill.Auditor))
	g.runUpTo("rescan")
	g.offstage("export SKILLREG_TOKEN=" + server.AdminToken) // An auditor cannot start a rescan.
	g.runToEnd()
	for _, fact := range []string{`"CycloneDX"`, "support-reply", "skillreg:", "lead"} {
		if !strings.Contains(g.read("prod.cdx.json"), fact) {
			t.Errorf("the report lacks %s", fact)
		}
	}
}

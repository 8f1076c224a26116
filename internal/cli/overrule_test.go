//go:build unix

package cli

import (
	"bytes"
	"slices"
	"testing"

	"github.com/creack/pty"

	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestApprovingWhatIsHeldOrRejected(t *testing.T) {
	t.Parallel()
	server := rt.New(t, rt.KeywordsOnly)
	admin := adminOf(t, server)
	ann := signIn(t, server.URL(), server.Token(t, "ann", "default", skill.Proposer), "default")
	approve := func(answer string, want int) output {
		keyboard, terminal, err := pty.Open()
		if err != nil {
			t.Fatal(err)
		}
		defer keyboard.Close()
		defer terminal.Close()
		rt.Call(keyboard.WriteString(answer + "\n")).OK(t)
		var stdout, stderr bytes.Buffer
		args := slices.Concat(admin.flags, []string{"review", "approve", "tea@1"})
		if code := Run(t.Context(), args, terminal, &stdout, &stderr); code != want {
			t.Fatalf("skillctl exited %d, want %d:\n%s%s", code, want, &stdout, &stderr)
		}
		return output{t, stdout.String(), stderr.String()}
	}
	ann.ok("publish", skillFolder(t, "tea", "Use the key AKIA"+"Q7RZ3XW5LM2NB6TY."))
	approve("", exitFailed).says("held by findings: credential", "nothing was changed")
	approve("A revoked key.", 0).says("tea@1 is available")
	admin.ok("audit").says("A revoked key.", "credential")

	ann.ok("publish", skillFolder(t, "tea", "Boil."))
	ann.ok("publish", skillFolder(t, "tea", "Boil. Pour."))
	admin.ok("review", "reject", "tea@2", "-m", "No.")
	admin.ok("review", "show", "tea@3").says("revisions in between: 2 by ann (rejected)")
	admin.ok("review", "overrule", "tea@2", "-m", "I misread it.").says("tea@2 is available")
	admin.ok("show", "tea").says("Boil.").omits("Pour.")
}

func TestAScriptsApprovalSaysWhichFindingsItLetThrough(t *testing.T) {
	t.Parallel()
	server := rt.New(t, rt.KeywordsOnly)
	author := rt.As(t.Context(), server.Token(t, "ci", "default", "publisher"))
	rt.Call(server.Client.PublishSkill(author, rt.Inline("default", "tea", "Brews tea.", "Use "+rt.LeakedKey))).OK(t)
	adminOf(t, server).ok("review", "approve", "tea@1").says("approved with 1 finding", "[credential]", "get revision 1")
}

//go:build linux

package codingagents

import (
	"html"
	"slices"
	"strings"
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/testing/consoletest"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// The console's lines for a namespace and for one of its sets are pasted into one agent, which then has both.
func TestTheConsolesMCPLinesWorkSideBySide(t *testing.T) {
	bin := offline(t)
	if bin == "" {
		return
	}
	for _, a := range agents[:2] {
		t.Run(a.name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, a, bin)
			w.env = append(w.env, "SKILLREG_TOKEN="+w.token)
			command, _, _ := strings.Cut(a.name, "-")
			throughSet := rt.Call(w.server.Client.CreateToken(w.server.Admin(t), &pb.CreateTokenRequest{Set: "payments.prod"})).OK(t)
			for _, token := range []string{w.server.Token(t, "dev", "payments", skill.Reader), throughSet.Secret} {
				page := consoletest.SignedIn(t, w.server, token).Get("/ui/skills/payments/refunds@1/install")
				line := html.UnescapeString(page.Find("<code>" + command + "( mcp add .*?)</code>"))
				w.exec("sh", "-c", `"$0"`+line, w.program)
			}
			for server, edition := range map[string]string{"skillreg-payments": "EDITION-TWO", "skillreg-payments--prod": "EDITION-ONE"} {
				args, tool := slices.Clone(a.prompt), "mcp__"+server+"__load_skill"
				args[slices.Index(args, "PROMPT")] = refundPrompt
				var steps []step
				if command == "claude" {
					args, steps = append(args, "mcp__"+server), []step{{"ToolSearch", object{"query": "select:" + tool}}}
				} else {
					tool = strings.ReplaceAll(tool, "-", "_") // Codex's tools are JavaScript's names.
				}
				w.heard(w.converseBy(args, append(steps, step{tool, object{"name": "refunds"}})...), edition)
			}
		})
	}
}

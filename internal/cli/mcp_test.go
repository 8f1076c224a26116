package cli

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/skillreg/skillreg/internal/testing/registrytest"
)

const searchOverMCP = `{"jsonrpc":"2.0","id":"s","method":"tools/call",` +
	`"params":{"name":"search_skills","arguments":{"query":"ledger","local_skills":["given"]}}}`

func TestMCPFillsInLocalSkills(t *testing.T) {
	server := registrytest.New(t, registrytest.KeywordsOnly)
	for _, name := range []string{"given", "in-project", "in-home", "in-cursor", "remote"} {
		server.Publish(t, "default", name, ledgerHint, "Do.")
	}
	w := newWorkspace(adminOf(t, server))
	w.put(".claude/skills/other-folder-name/SKILL.md", skillMD("In Project", "Do."))
	w.put(".cursor/skills/in-cursor/SKILL.md", "No frontmatter.")
	w.put(".claude/skills/remote/README.md", "Not a skill.")
	t.Setenv("HOME", writeTree(t, t.TempDir(), map[string]string{".claude/skills/in-home/SKILL.md": skillMD("in-home", "Do.")}))
	t.Setenv("CLAUDE_CONFIG_DIR", "")
	w.stdin = searchOverMCP

	type reply struct {
		Result struct {
			StructuredContent struct{ Results, Shadowed []any }
		}
	}
	for agent, shadowed := range map[string]int{"": 4, "claude-code": 3, "codex": 1} {
		found := decoded[reply](w.do(0, "mcp", "--agent="+agent).says(`"name":"remote"`)).Result.StructuredContent
		if len(found.Shadowed) != shadowed || len(found.Results) != 5-shadowed {
			t.Errorf("for agent %q, search gave %v, want %d shadowed", agent, found, shadowed)
		}
	}
	w.do(exitUsage, "mcp", "--agent", "emacs").says("claude-code")
}

func TestMCPOutlivesFailures(t *testing.T) {
	t.Parallel()
	server := registrytest.New(t, registrytest.KeywordsOnly)
	elsewhere := httptest.NewServer(http.RedirectHandler(server.URL()+"/mcp", http.StatusTemporaryRedirect))
	defer elsewhere.Close()
	down := httptest.NewServer(nil)
	down.Close()
	listen := `{"jsonrpc":"2.0","id":3,"method":"subscriptions/listen","params":{"notifications":{"toolsListChanged":true},"_meta":{` +
		`"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`
	for want, u := range map[string]user{
		`"results":[]`:              adminOf(t, server),
		"401 Unauthorized":          signIn(t, server.URL(), "wrong", "default"),
		`\"absent\" does not exist`: signIn(t, server.URL(), server.AdminToken, "absent"),
		"307 Temporary Redirect":    signIn(t, elsewhere.URL, server.AdminToken, "default"),
		"cannot reach the registry": signIn(t, down.URL, server.AdminToken, "default"),
	} {
		u.stdin = strings.Join([]string{
			"not JSON", `{"jsonrpc":"2.0","method":"notifications/initialized"}`, searchOverMCP, listen,
		}, "\r\n")
		u.ok("mcp").says("-32700", `"id":"s"`, `"id":3`, want)
	}
}

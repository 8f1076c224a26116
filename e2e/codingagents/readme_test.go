//go:build linux

package codingagents

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// The README's transcript has four turns: a prompt, a suggestion, the model's command, and its output.
var transcript = regexp.MustCompile("(?s)```text\nYou +(.*?)\n\nskillreg (.*?)\n\nAgent +(.*?)\n\nskillreg (.*?)\n```")

func TestTheReadmeShowsWhatClaudeCodeIsTold(t *testing.T) {
	bin := offline(t)
	if bin == "" {
		return
	}
	t.Run("claude-code", func(t *testing.T) {
		turns := transcript.FindStringSubmatch(string(rt.Call(os.ReadFile("../../README.md")).OK(t)))
		if turns == nil {
			t.Fatal("the README has no transcript")
		}
		prompt, suggestion, command, loaded := turns[1], turns[2], turns[3], turns[4]
		w := &world{machine: newMachine(t, agents[0], bin), server: rt.New(t)}
		w.env = append(w.env, "SKILLREG_URL="+w.server.URL(), "SKILLREG_TOKEN="+w.server.AdminToken)
		w.exec("skillctl", "import", rt.Call(filepath.Abs("../../examples/skills")).OK(t))
		w.exec("skillctl", "hook", "install")

		requests := w.converse(prompt, w.agent.shell(command))
		for i, shown := range []string{suggestion, loaded} {
			for line := range strings.Lines(shown) {
				w.heard(requests[:i+1], strings.ReplaceAll(strings.Trim(line, " …\n"), `"`, `\"`))
			}
		}
	})
}

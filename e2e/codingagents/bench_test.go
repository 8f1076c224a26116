//go:build linux

package codingagents

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// BenchmarkHook runs the hook and a search for the same words in turn, as processes, against 300 skills.
// It reports their median times, and the ratio. The ratio to skillctl suggest tells the hook's own cost from the registry's.
func BenchmarkHook(b *testing.B) {
	bin, home, project := b.TempDir(), b.TempDir(), b.TempDir()
	if out, err := exec.Command("go", "build", "-o", bin, "../../cmd/skillctl").CombinedOutput(); err != nil {
		b.Fatalf("build skillctl: %v\n%s", err, out)
	}
	server := rt.New(b)
	server.Publish(b, "default", "refunds", "Issues a refund to a customer.", "Pay it back.")
	verbs := strings.Fields("audit archive translate deploy forecast label merge print review sign sort test trace upload validate")
	nouns := strings.Fields("invoices contracts images clusters budgets tickets branches posters essays releases " +
		"parcels drivers spans videos schemas recipes maps badges surveys fonts")
	for i := range 299 {
		verb, noun := verbs[i%len(verbs)], nouns[i/len(verbs)]
		server.Publish(b, "default", verb+"-"+noun, fmt.Sprintf("Use this to %s the company's %s.", verb, noun), "Do it.")
	}
	skillctl := func(b *testing.B, stdin string, args ...string) (string, time.Duration) {
		cmd := exec.Command(filepath.Join(bin, "skillctl"), args...)
		cmd.Dir, cmd.Stdin = project, strings.NewReader(stdin)
		cmd.Env = []string{"HOME=" + home, "PATH=" + bin, "SKILLREG_URL=" + server.URL(), "SKILLREG_TOKEN=" + server.AdminToken}
		started := time.Now()
		out, err := cmd.CombinedOutput()
		if err != nil {
			b.Fatalf("skillctl %q: %v\n%s", args, err, out)
		}
		return string(out), time.Since(started)
	}
	skillctl(b, "", "set", "put", "prod", "--all")
	skillctl(b, "", "hook", "install", "-n", "default.prod")

	session := 0
	for _, installed := range []int{0, 300} {
		if installed > 0 {
			skillctl(b, "", "sync", "prod")
		}
		for _, c := range []struct{ name, prompt string }{
			{"none", "Why does this loop never end when the list is empty?"}, {"suggested", refundPrompt},
		} {
			b.Run(fmt.Sprintf("installed=%d/%s", installed, c.name), func(b *testing.B) {
				var hooks, searches, suggests []time.Duration
				for b.Loop() {
					session++
					event := encode(object{"hook_event_name": "UserPromptSubmit", "session_id": fmt.Sprint(session), "prompt": c.prompt})
					answer, hook := skillctl(b, event, "hook", "run", "--agent", "claude-code", "--installed", "project")
					if (answer != "") != (c.name == "suggested") {
						b.Fatalf("the hook answered %q", answer)
					}
					_, search := skillctl(b, "", "search", "-n", "default.prod", c.prompt)
					_, suggest := skillctl(b, "", "suggest", "-n", "default.prod", c.prompt)
					hooks, searches, suggests = append(hooks, hook), append(searches, search), append(suggests, suggest)
				}
				median := func(times []time.Duration) float64 {
					return 1000 * slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(median(hooks), "hook-ms")
				b.ReportMetric(median(searches), "search-ms")
				b.ReportMetric(median(hooks)/median(searches), "hook/search")
				b.ReportMetric(median(hooks)/median(suggests), "hook/suggest")
			})
		}
	}
}

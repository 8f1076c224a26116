//go:build linux

package codingagents

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

const (
	refundPrompt     = "Please issue a refund to this customer."
	chargebackPrompt = "Dispute this chargeback with the card network, and gather the evidence."
)

// countsOneUse checks what Insight makes of a conversation.
func (w *world) countsOneUse(name string, converse func()) {
	w.t.Helper()
	uses := func() (n int32) {
		usage := rt.Call(w.server.Client.GetUsage(w.server.Admin(w.t), &pb.GetUsageRequest{Namespace: "payments", Skill: name})).OK(w.t)
		for _, day := range usage.Days {
			n += day.Loads
		}
		return n
	}
	before := uses()
	converse()
	if n := uses() - before; n != 1 {
		w.t.Errorf("Insight counts %d uses of %s, want 1:\n%s", n, name, w.exec("sh", "-c", "skillctl hook status; true"))
	}
}

// suggested checks that the model's first request offers a skill once, and that none has a second offer.
func (w *world) suggested(requests []string, name, take string) {
	w.t.Helper()
	_, line, _ := strings.Cut(requests[0], `\n- `+name+`: \"`)
	if line, _, _ = strings.Cut(line, `\n`); !strings.Contains(line, take) {
		w.t.Errorf("%s was not suggested with %q, but: %.300s", name, take, line)
	}
	if n := strings.Count(requests[len(requests)-1], "may fit the user"); n != 1 {
		w.t.Errorf("the model was offered skills %d times", n)
	}
}

// takesSuggestions has a model that never searches take one skill that is installed, and one that is not.
func (w *world) takesSuggestions() {
	w.exec("skillctl", "sync", "payments.prod")
	rt.Call(0, os.RemoveAll(filepath.Join(w.project, ".agents/skills/ledger"))).OK(w.t)
	w.exec("skillctl", "hook", "install") // For every agent, since Copilot CLI also runs Claude Code's.
	w.countsOneUse("refunds", func() {
		take, how := w.agent.shell("cat .agents/skills/refunds/SKILL.md"), `read \".agents/skills/refunds/SKILL.md\"`
		if w.agent.invoke != nil {
			take = w.agent.invoke("refunds")
			how = "call the " + take.tool + " tool"
		}
		requests := w.converse(refundPrompt, take)
		w.suggested(requests, "refunds", how)
		w.heard(requests, "EDITION-ONE")
	})
	if _, err := os.Stat(filepath.Join(w.project, ".agents/skills/ledger/SKILL.md")); err != nil {
		w.t.Errorf("the session's start did not sync: %v", err)
	}

	// From here on the agent has the hook twice.
	w.exec("skillctl", "hook", "install", "--global")
	if w.agent.typing != nil {
		w.countsOneUse("ledger", func() { w.heard(w.converseBy(w.agent.typing), "Add up the column.", "may fit the user") })
	}
	w.exec("skillctl", "sync", "payments.prod", "--unsubscribe")

	w.server.Publish(w.t, "payments", "chargebacks", "Disputes a chargeback with the card network, and gathers the evidence.",
		"Follow NOT-INSTALLED.", skill.File{Path: "references/reason codes.md", Content: []byte("IN-A-FILE")})
	w.exec("skillctl", "hook", "install", "-n", "payments")
	w.countsOneUse("chargebacks", func() {
		load := "skillctl hook load -a " + w.agent.name + " chargebacks"
		requests := w.converse(chargebackPrompt, w.agent.shell(load), w.agent.shell(load+"@1 'references/reason codes.md'"))
		w.suggested(requests, "chargebacks", "`"+load+"`")
		w.heard(requests, "NOT-INSTALLED")
		w.heard(requests, "IN-A-FILE")
	})
	w.exec("skillctl", "hook", "uninstall")
}

// answersWithoutTheHook gives a prompt while the registry hangs, and while skillctl is gone.
func (w *world) answersWithoutTheHook() {
	var hangs, reached atomic.Bool
	hung := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		if _, _ = io.Copy(io.Discard, r.Body); hangs.Load() {
			reached.Store(true)
			<-r.Context().Done()
		}
		http.NotFound(reply, r)
	}))
	defer hung.Close()
	w.exec("skillctl", "hook", "install", "--global", "--url", hung.URL)
	hangs.Store(true)
	if w.heard(w.converse(refundPrompt), refundPrompt, "may fit the user"); !reached.Load() {
		w.t.Error("the hook did not call the registry that hangs")
	}

	env := slices.Clone(w.env)
	_, rest, _ := strings.Cut(w.env[0], ":") // The first folder of the PATH has skillctl.
	w.env[0] = "PATH=" + rest
	w.heard(w.converse(refundPrompt), refundPrompt, "may fit the user")
	w.env = env
	w.exec("skillctl", "hook", "uninstall", "--global")
}

//go:build unix

package cli

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestHookDoesNotWaitForPipes(t *testing.T) {
	l := newLaptop(t)
	l.ok("hook", "install")
	for _, path := range []string{lockFile, ".claude/skills"} {
		rt.Call(0, syscall.Mkfifo(path, 0o600)).OK(t)
	}
	l.prompt("s", refundPrompt).says("- refunds:")
	l.event("claude-code", map[string]any{"hook_event_name": "SessionStart"}).says(lockFile + " is not a file")

	// Only the deadline ends the wait for this one.
	beImpatient()
	record := filepath.Join(rt.Call(os.UserConfigDir()).OK(t), "skillreg", "hooks.json")
	rt.Call(0, os.Remove(record)).OK(t)
	rt.Call(0, syscall.Mkfifo(record, 0o600)).OK(t)
	l.prompt("another", refundPrompt).isSilent()
}

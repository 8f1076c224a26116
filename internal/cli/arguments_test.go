package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestWrongArgumentsAreExplainedWithTheUsageLine(t *testing.T) {
	for line, want := range map[string]string{
		"show":             "this command needs REF\nUsage: skillctl show REF [FILE]",
		"tag":              "this command needs REF and TAG\nUsage: skillctl tag REF TAG",
		"tag refunds@3":    "this command needs TAG\nUsage: skillctl tag REF TAG",
		"set diff":         "this command needs TO\nUsage: skillctl set diff [FROM] TO",
		"history a b":      "this command takes at most 1 argument, but was given 2\nUsage: skillctl history NAME",
		"show a b c d":     "this command takes at most 2 arguments, but was given 4\nUsage: skillctl show REF [FILE]",
		"whoami something": "this command takes no arguments, but was given 1\nUsage: skillctl whoami",
		"set promot":       `unknown command "promot" for "skillctl set"`,
	} {
		var stdout, stderr strings.Builder
		code := Run(t.Context(), strings.Fields(line), strings.NewReader(""), &stdout, &stderr)
		if code != exitUsage || !strings.HasPrefix(stderr.String(), "skillctl: "+want) {
			t.Errorf("skillctl %s exited with %d and said %q, want %d and %q", line, code, stderr.String(), exitUsage, want)
		}
	}
}

// A usage line that leaves out a required argument would have too few arguments reported as too many.
func TestEveryCommandTellsTooFewArgumentsFromTooMany(t *testing.T) {
	root := (&app{}).rootCommand()
	explainArguments(root)
	for commands := []*cobra.Command{root}; len(commands) > 0; commands = slices.Concat(commands[1:], commands[0].Commands()) {
		cmd := commands[0]
		if cmd.HasSubCommands() {
			continue
		}
		want := "this command needs "
		for n := range 6 {
			if err := cmd.ValidateArgs(make([]string, n)); err == nil {
				want = "this command takes "
			} else if !strings.HasPrefix(err.Error(), want) {
				t.Errorf("%s with %d arguments says %q, want %q", cmd.CommandPath(), n, err, want)
			}
		}
	}
}

package cli

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

var (
	// A mention starts a line of code or a code span, and ends with it, or where the shell takes over.
	skillctlMention = regexp.MustCompile("(?m)(?:^\\$? *|`|\\$\\(|\\|\\|? |&& )skillctl ([^`|;&>#)\n]*)")
	quoted          = regexp.MustCompile(`"[^"]*"?|'[^']*'?`)
)

// Not every command in the manual can be run by a test, but each one must at least exist.
func TestTheManualNamesOnlyRealCommandsAndFlags(t *testing.T) {
	root, pages := os.DirFS("../.."), []string{"README.md", "CHANGELOG.md", "SECURITY.md", "python/README.md", "docs/tutorial.md"}
	for _, folder := range []string{"guides", "concepts", "reference"} {
		found, _ := fs.Glob(root, "docs/"+folder+"/*.md") // The pattern is well formed.
		pages = append(pages, found...)
	}
	mentions := 0
	for _, name := range pages {
		page, err := fs.ReadFile(root, name)
		if err != nil {
			t.Fatal(err)
		}
		if path.Base(name) == "skillctl.md" { // It is generated from the commands.
			continue
		}
		for _, mention := range skillctlMention.FindAllStringSubmatch(strings.ReplaceAll(string(page), "\\\n", ""), -1) {
			mentions++
			if unknown := unknownIn(mention[1]); unknown != "" {
				t.Errorf("%s: skillctl %s: there is no %s", name, mention[1], unknown)
			}
		}
	}
	if mentions < 100 {
		t.Errorf("only %d commands were found", mentions)
	}
	for line, want := range map[string]string{"set putt x": "putt", "yank a@1 --why x": "--why", "sync -z": "-z", `yank a -m "--x"`: ""} {
		if got := unknownIn(line); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

// unknownIn returns the first word of a command line that should be a command or a flag, and is not.
func unknownIn(line string) string {
	line, _, _ = strings.Cut(quoted.ReplaceAllString(line, "TEXT"), " -- ")
	words, root := strings.Fields(line), (&app{}).rootCommand()
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	root.InitDefaultVersionFlag()
	cmd, rest, _ := root.Find(words) // An unknown command is found below.
	cmd.InitDefaultHelpFlag()
	if cmd.HasSubCommands() && len(rest) > 0 && rest[0][0] >= 'a' {
		return rest[0]
	}
	for _, word := range rest {
		if word, _, _ = strings.Cut(word, "="); len(word) > 1 && word[0] == '-' && !hasFlag(cmd, word) {
			return word
		}
	}
	return ""
}

func hasFlag(cmd *cobra.Command, word string) bool {
	if name, long := strings.CutPrefix(word, "--"); long {
		return cmd.Flag(name) != nil
	}
	return cmd.Flags().ShorthandLookup(word[1:2]) != nil || cmd.InheritedFlags().ShorthandLookup(word[1:2]) != nil
}

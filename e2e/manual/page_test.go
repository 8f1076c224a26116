package manual

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

// step is something that a page tells its reader to type.
type step struct {
	script string
	// fails is true if the page says so, with "# This fails." after the command.
	fails bool
	// shown is the output that the page gives.
	shown string
}

var (
	codeBlock = regexp.MustCompile("(?ms)^```(sh|console)\n(.*?)^```$")
	// A command goes on after a line that ends in \ or |, and through a here-document that ends at END.
	typedCommand = regexp.MustCompile(`(?m)^\$ (.*<<'END'\n(?:.*\n)*?END\n|(?:.*[\\|]\n)*.*\n)`)
)

// steps returns a page's steps. An sh block is one step. In a console block, each line that
// starts with "$ " is a step, and the lines below it are its output.
func steps(page string) []step {
	var all []step
	for _, block := range codeBlock.FindAllStringSubmatch(page, -1) {
		add := func(script, shown string) {
			all = append(all, step{script, strings.Contains(script, "# This fails."), shown})
		}
		if block[1] == "sh" {
			add(block[2], "")
			continue
		}
		outputs := typedCommand.Split(block[2], -1)[1:]
		for i, command := range typedCommand.FindAllStringSubmatch(block[2], -1) {
			add(command[1], outputs[i])
		}
	}
	return all
}

// shows reports whether what a page shows is the whole of what a command printed. In the page,
// "…" stands for any part of a line, or by itself for any lines. Spacing is not compared.
func shows(shown, printed string) bool {
	var pattern, text strings.Builder
	for line := range strings.Lines(shown) {
		switch words := strings.Join(strings.Fields(line), " "); words {
		case "":
		case "…":
			pattern.WriteString(`(.*\n)*`)
		default:
			pattern.WriteString(strings.ReplaceAll(regexp.QuoteMeta(words), "…", ".*") + `\n`)
		}
	}
	for line := range strings.Lines(printed) {
		if words := strings.Fields(line); len(words) > 0 {
			text.WriteString(strings.Join(words, " ") + "\n")
		}
	}
	return regexp.MustCompile(`^` + pattern.String() + `$`).MatchString(text.String())
}

func TestStepsAreReadFromBothKindsOfBlock(t *testing.T) {
	got := steps("```sh\na\nb # This fails.\n```\n\n```yaml\nc: d\n```\n\n" +
		"```console\n$ e \\\n  f\ng\n$ cat <<'END'\n$ h\nEND\n$ i # This fails.\nj\n```\n")
	want := []step{
		{"a\nb # This fails.\n", true, ""}, {"e \\\n  f\n", false, "g\n"}, {"cat <<'END'\n$ h\nEND\n", false, ""},
		{"i # This fails.\n", true, "j\n"},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestAPageShowsAllOfAnOutputOrMarksTheGap(t *testing.T) {
	for shown, want := range map[string]bool{
		"a 1\nb 2\nc 3": true, "a …\n…": true, "…\nc 3": true, "a 1\nb 2": false, "a 1\nc 3\nb 2": false, "a …\nc 3": false,
	} {
		if got := shows(shown, "a   1\n\nb   2\nc   3\n"); got != want {
			t.Errorf("%q: got %v", shown, got)
		}
	}
}

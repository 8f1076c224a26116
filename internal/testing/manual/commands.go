package manual

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Commands returns Markdown for every command under root: a table of them for each
// of root's groups, and then a section for each. It is one page to search through,
// where cobra's own doc package writes a file for each command.
func Commands(root *cobra.Command) string {
	var tables, sections strings.Builder
	for _, group := range slices.Concat(root.Groups(), []*cobra.Group{{}}) {
		var rows strings.Builder
		for _, cmd := range root.Commands() {
			if cmd.GroupID == group.ID && cmd.IsAvailableCommand() {
				fmt.Fprintf(&rows, "| [`%s`](#%s) | %s |\n", cmd.Name(), anchor(cmd.CommandPath()), Cell(cmd.Short))
				writeCommand(&sections, cmd, "##")
			}
		}
		if rows.Len() > 0 {
			fmt.Fprintf(&tables, "| %s | Does |\n|---|---|\n%s\n", cmp.Or(group.ID, "Command"), &rows)
		}
	}
	return "## Commands\n\n" + tables.String() + sections.String()
}

func writeCommand(page *strings.Builder, cmd *cobra.Command, heading string) {
	fmt.Fprintf(page, "%s %s\n\n%s.\n\n", heading, cmd.CommandPath(), escape(cmd.Short))
	// The help is laid out for a terminal, so it is shown as it is.
	var help []string
	if !cmd.HasAvailableSubCommands() {
		help = append(help, cmd.UseLine())
	}
	if cmd.Long != "" {
		help = append(help, strings.TrimSpace(cmd.Long))
	}
	if cmd.Example != "" {
		help = append(help, "Examples:\n"+cmd.Example)
	}
	if len(help) > 0 {
		fmt.Fprintf(page, "```text\n%s\n```\n\n", strings.Join(help, "\n\n"))
	}
	page.WriteString(Flags(cmd.NonInheritedFlags()))
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			writeCommand(page, sub, heading+"#")
		}
	}
}

// Flags returns a Markdown table of flags, or nothing if there are none.
func Flags(flags *pflag.FlagSet) string {
	var rows strings.Builder
	flags.VisitAll(func(f *pflag.Flag) {
		if !f.Hidden {
			syntax, value, meaning := Describe(f)
			fmt.Fprintf(&rows, "| %s | %s | %s |\n", syntax, value, meaning)
		}
	})
	if rows.Len() == 0 {
		return ""
	}
	return "| Flag | Default | Meaning |\n|---|---|---|\n" + rows.String() + "\n"
}

// defaultInWords ends the help of a flag whose default the program works out.
var defaultInWords = regexp.MustCompile(` \(default:? (.*)\)$`)

// Describe returns a flag's syntax, default value and meaning, each as a table's cell.
func Describe(f *pflag.Flag) (syntax, value, meaning string) {
	argument, meaning := pflag.UnquoteUsage(f)
	syntax = "`" + strings.TrimSpace("--"+f.Name+" "+strings.ReplaceAll(argument, "|", `\|`)) + "`"
	if f.Shorthand != "" {
		syntax += ", `-" + f.Shorthand + "`"
	}
	switch words := defaultInWords.FindStringSubmatch(meaning); {
	case f.Annotations[cobra.BashCompOneRequiredFlag] != nil:
		value = "required"
	case words != nil:
		value, meaning = Cell(words[1]), strings.TrimSuffix(meaning, words[0])
	case !slices.Contains([]string{"", "false", "0", "0s", "[]"}, f.DefValue):
		value = "`" + strings.Replace(strings.Trim(f.DefValue, "[]"), "h0m0s", "h", 1) + "`"
	}
	return syntax, value, Cell(meaning)
}

// Cell returns plain text as the Markdown of a table's cell.
func Cell(text string) string { return escape(strings.Join(strings.Fields(text), " ")) }

var escape = strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`, "[", `\[`, "$", `\$`).Replace

// anchor returns the fragment by which GitHub links to a heading.
func anchor(heading string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == ' ':
			return '-'
		case r == '-' || r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r):
			return unicode.ToLower(r)
		}
		return -1
	}, heading)
}

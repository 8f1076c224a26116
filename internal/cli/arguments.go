package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// explainArguments has cmd and every command under it say which arguments are missing, or that there are too many.
// Cobra's own errors only count them, or take a stray one for a subcommand.
func explainArguments(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		explainArguments(sub)
	}
	validate := cmd.Args
	if validate == nil || cmd.HasSubCommands() {
		return
	}
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if validate(cmd, args) == nil {
			return nil
		}
		if required := requiredArguments(cmd); len(args) < len(required) {
			return fmt.Errorf("this command needs %s", strings.Join(required[len(args):], " and "))
		}
		most := len(args)
		for most > 0 && validate(cmd, args[:most]) != nil {
			most--
		}
		// Not quoting the extra argument, in case it is a secret pasted by mistake.
		if most == 0 {
			return fmt.Errorf("this command takes no arguments, but was given %d", len(args))
		}
		return fmt.Errorf("this command takes at most %s, but was given %d", counted(most, "argument"), len(args))
	}
}

// requiredArguments returns the words of a command's usage line that are neither optional nor flags.
func requiredArguments(cmd *cobra.Command) []string {
	return slices.DeleteFunc(strings.Fields(cmd.Use)[1:], func(word string) bool { return word[0] == '[' || word[0] == '-' })
}

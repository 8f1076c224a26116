package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/skillreg/skillreg/internal/ingest/repo"
)

// choiceFlags say which skills of a source are wanted, and under what names.
type choiceFlags struct {
	paths, exclude, renames, carry []string
	prefix                         string
}

// add defines the flags. They are arrays because pflag's slices and maps would split a path at a comma.
func (f *choiceFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.paths, "path", nil, "take only the skills under this `folder`; may be repeated")
	cmd.Flags().StringArrayVar(&f.exclude, "exclude", nil,
		"leave out the skills in folders that match this `glob`, from the repository's root; may be repeated")
	cmd.Flags().StringVar(&f.prefix, "prefix", "", "put this `word` and a hyphen before each skill's name")
	cmd.Flags().StringArrayVar(&f.renames, "rename", nil,
		"rename a skill, as `old=new`, where old is its name, plugin:name or folder; may be repeated")
	carryFlag(cmd, &f.carry)
}

func carryFlag(cmd *cobra.Command, carry *[]string) {
	cmd.Flags().StringArrayVar(carry, "carry", nil,
		"let skills that name it get a copy of the file or folder at this `path` from the repository's root; may be repeated")
}

func (f *choiceFlags) given() bool {
	return len(f.paths)+len(f.exclude)+len(f.renames)+len(f.carry)+len(f.prefix) > 0
}

func (f *choiceFlags) choice() (repo.Choice, error) {
	choice := repo.Choice{Paths: f.paths, Exclude: f.exclude, Prefix: f.prefix, Carry: f.carry, Renames: map[string]string{}}
	for _, rename := range f.renames {
		at := strings.LastIndexByte(rename, '=') // A folder's name may hold one too.
		if at < 0 {
			return choice, usagef("--rename %.80q must be written as old=new", rename)
		}
		old, to := rename[:at], rename[at+1:]
		if other, ok := choice.Renames[old]; ok && other != to {
			return choice, usagef("--rename gives %.80q two names, %.80q and %.80q", old, other, to)
		}
		choice.Renames[old] = to
	}
	return choice, choice.Check()
}

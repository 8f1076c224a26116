package cli

import (
	"strings"

	"github.com/spf13/cobra"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
)

func (a *app) suggestCommand() *cobra.Command {
	request := &pb.SuggestSkillsRequest{Untracked: true}
	cmd := &cobra.Command{
		Use:   "suggest PROMPT...",
		Short: "Show the skills that an agent would be offered for a prompt",
		Long: `Show the skills that the registry would suggest to an agent for a user's prompt.

Most prompts get no suggestion. With --json, the field "context" has the text that
the agent's model would read. Your prompts here are not counted as usage.`,
		Example:           "  skillctl suggest write the release notes for version 2.1",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.Flags().StringSliceVar(&request.LocalSkills, "local", nil, "leave out the skills with these `names`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		request.Prompt = skill.CutPrompt(strings.Join(args, " "))
		return call(a, cmd, api.SuggestSkills, request, func(reply *pb.SuggestSkillsResponse) {
			if len(reply.Suggestions) == 0 {
				a.notef("No skill would be suggested. skillctl search shows the nearest ones.")
				return
			}
			table(a, "NAME DESCRIPTION", reply.Suggestions, func(r *pb.SearchResult) []any {
				return []any{a.qualified(r.Namespace, r.Name), brief(r.Description)}
			})
		})
	}
	return cmd
}

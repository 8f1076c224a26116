package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
)

func stateNames() (names []string) {
	for _, state := range skill.States() {
		names = append(names, string(state))
	}
	return names
}

func filterFlags(cmd *cobra.Command, labels *map[string]string, inStates *[]string) {
	cmd.Flags().StringToStringVar(labels, "label", nil, "only skills with this `key=value` label; may be repeated")
	cmd.Flags().StringSliceVar(inStates, "state", nil, "only skills in these states (default active,deprecated)")
	choices(cmd, "state", stateNames()...)
}

// qualified adds a namespace to a name when it is not the one being worked in.
func (a *app) qualified(namespace, name string) string {
	if namespace == a.namespace || a.namespace == "" && namespace == skill.DefaultNamespace {
		return name
	}
	return namespace + "/" + name
}

func (a *app) searchCommand() *cobra.Command {
	request, minScore := &pb.SearchSkillsRequest{Untracked: true}, 0.0
	cmd := &cobra.Command{
		Use:   "search QUERY...",
		Short: "Find the skills that best fit a need",
		Long: `Find the skills that best fit a need, which you describe in plain words.

Each result has a score from 0 to 1. A skill that scores under 0.5 is marked as a
weak match, and may be unrelated. Your searches here are not counted as usage.`,
		Example:           "  skillctl search write release notes from a git log\n  skillctl search -n - --explain postgres migration",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.Flags().Int32Var(&request.PageSize, "limit", 10, "show at most this many skills, up to 100")
	cmd.Flags().StringSliceVar(&request.LocalSkills, "local", nil, "leave out the skills with these `names`")
	cmd.Flags().Float64Var(&minScore, "min-score", 0, "leave out results that score below this; without it the cut is at 0.5")
	cmd.Flags().BoolVar(&request.Explain, "explain", false, "show why each skill ranks where it does")
	cmd.Flags().BoolVar(&request.Verbatim, "verbatim", false, "do not correct the query's spelling")
	cmd.Flags().StringVar(&request.Mode, "mode", "", "rank by words (keyword), by meaning (vector), or by both (hybrid, the default)")
	choices(cmd, "mode", "hybrid", "keyword", "vector")
	filterFlags(cmd, &request.Labels, &request.States)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		request.Query, request.MinScore = strings.Join(args, " "), ifSet(cmd, "min-score", minScore)
		return call(a, cmd, api.SearchSkills, request, func(reply *pb.SearchSkillsResponse) {
			header := "NAME SCORE DESCRIPTION"
			if request.Explain {
				header = "NAME SCORE SIGNALS"
			}
			if reply.CorrectedQuery != "" {
				a.notef("Searched for: %s", reply.CorrectedQuery)
			}
			if len(reply.Results) == 0 && len(reply.Nearest) > 0 {
				a.notef("Nothing fits. These are the nearest skills.")
			}
			table(a, header, slices.Concat(reply.Results, reply.Nearest), func(r *pb.SearchResult) []any {
				text := brief(r.Description)
				if request.Explain {
					text = explained(r.Signals)
				}
				if r.Deprecation != nil {
					text = "(deprecated) " + text
				}
				if slices.Contains(reply.Nearest, r) {
					text = "(weak match) " + text
				}
				return []any{a.qualified(r.Namespace, r.Name), fmt.Sprintf("%.2f", r.Score), text}
			})
			if reply.QueryVector != "" {
				a.notef("Query vector: %s", reply.QueryVector)
			}
			if len(reply.Shadowed) > 0 {
				a.notef("Left out, because a local skill has the same name: %s", strings.Join(reply.Shadowed, ", "))
			}
			a.noteDegraded(reply.DegradedReason)
		})
	}
	return cmd
}

func explained(signals []*pb.Signal) string {
	var parts []string
	for _, s := range signals {
		part := fmt.Sprintf("%s %.0f%%", s.Name, 100*s.Share)
		if len(s.Terms) > 0 {
			part += " (" + strings.Join(s.Terms, " ") + ")"
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ", ")
}

func (a *app) listCommand() *cobra.Command {
	request, limit := &pb.ListSkillsRequest{}, uint(0)
	cmd := &cobra.Command{Use: "list", Short: "List skills by name", Args: cobra.NoArgs}
	limitFlag(cmd, &limit, 0)
	filterFlags(cmd, &request.Labels, &request.States)
	cmd.Flags().BoolVar(&request.Deleted, "deleted", false, "list the deleted skills that can still be restored")
	cmd.Flags().BoolVar(&request.OwnOnly, "own", false, "leave out the skills of included namespaces")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return list(a, cmd, api.ListSkills, request, limit, func(reply *pb.ListSkillsResponse) { a.showSkills(reply.Skills) })
	}
	return cmd
}

func (a *app) showSkills(skills []*pb.Skill) {
	table(a, "NAME REVISION STATE DESCRIPTION", skills, func(s *pb.Skill) []any {
		state := s.State
		if s.DeleteTime != nil {
			state = "deleted, until " + when(s.ExpireTime)
		}
		return []any{a.qualified(s.Namespace, s.Name), number(s.DefaultRevision), state, brief(s.Description)}
	})
}

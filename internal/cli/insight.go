package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
)

func (a *app) auditCommand() *cobra.Command {
	request, limit := &pb.ListAuditEventsRequest{}, uint(0)
	since, until := &moment{past: true}, &moment{past: true}
	cmd := &cobra.Command{
		Use: "audit", Short: "List changes, newest first", Args: cobra.NoArgs,
		Example: "  skillctl audit -n payments --action skill --since 7d\n  skillctl audit -n - --principal ci",
	}
	cmd.Flags().StringVar(&request.Principal, "principal", "", "only changes by this principal")
	cmd.Flags().StringVar(&request.Action, "action", "", "only this action, such as skill.publish, or those of a kind, such as token")
	cmd.Flags().StringVar(&request.Skill, "skill", "", "only changes to this skill")
	cmd.Flags().Var(since, "since", "only changes from then on: 12h, 7d, 2030-01-31 or an RFC 3339 time")
	cmd.Flags().Var(until, "until", "only changes before then")
	limitFlag(cmd, &limit, 100)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		request.Since, request.Until = since.time, until.time
		return list(a, cmd, api.ListAuditEvents, request, limit, func(reply *pb.ListAuditEventsResponse) {
			table(a, "TIME PRINCIPAL ACTION NAMESPACE SKILL DETAILS", reply.Events, func(e *pb.AuditEvent) []any {
				who := e.Principal
				if e.PrincipalName != "" {
					who = e.PrincipalName + " (" + who + ")"
				}
				return []any{when(e.Time), who, e.Action, e.Namespace, skill.Ref{Name: e.Skill, Number: int(e.Revision)}, pairs(e.Details)}
			})
		})
	}
	return cmd
}

func (a *app) insightCommand() *cobra.Command {
	return group("insight", "See what agents use, miss and confuse",
		a.usageCommand(), a.missedCommand(), a.unusedCommand(), a.similarCommand())
}

func (a *app) usageCommand() *cobra.Command {
	request := &pb.GetUsageRequest{}
	cmd := a.skillCommand("usage [NAME]", "Count appearances in search and loads: by skill, or by day and revision for one",
		cobra.MaximumNArgs(1))
	cmd.Flags().Int32Var(&request.Days, "days", 30, "how many days to cover, ending today")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 {
			request.Skill = args[0]
		}
		return call(a, cmd, api.GetUsage, request, func(usage *pb.Usage) {
			if request.Skill != "" {
				table(a, "DATE SHOWN LOADS", usage.Days, func(d *pb.DailyUsage) []any { return []any{d.Date, d.Shown, d.Loads} })
				if len(usage.Revisions) > 0 {
					a.write("\n")
					table(a, "REVISION LOADS", usage.Revisions, func(r *pb.RevisionUsage) []any { return []any{r.Revision, r.Loads} })
				}
			} else {
				table(a, "NAME SHOWN LOADS", usage.Skills, func(s *pb.SkillUsage) []any { return []any{s.Name, s.Shown, s.Loads} })
			}
		})
	}
	return cmd
}

func (a *app) missedCommand() *cobra.Command {
	cmd, limit := &cobra.Command{
		Use: "missed", Short: "List recent searches that found nothing", Args: cobra.NoArgs,
		Long: "List recent searches that found nothing. To have one find a skill, run: skillctl examples add NAME QUERY",
	}, uint(0)
	limitFlag(cmd, &limit, 50)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return list(a, cmd, api.ListMissedSearches, &pb.ListMissedSearchesRequest{}, limit, func(reply *pb.ListMissedSearchesResponse) {
			table(a, "COUNT LAST QUERY", reply.Searches, func(m *pb.MissedSearch) []any {
				return []any{m.Count, when(m.LastTime), m.Query}
			})
		})
	}
	return cmd
}

func (a *app) unusedCommand() *cobra.Command {
	cmd, limit := &cobra.Command{Use: "unused", Short: "List the skills that have never been loaded", Args: cobra.NoArgs}, uint(0)
	limitFlag(cmd, &limit, 0)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return list(a, cmd, api.ListUnusedSkills, &pb.ListUnusedSkillsRequest{}, limit,
			func(reply *pb.ListUnusedSkillsResponse) { a.showSkills(reply.Skills) })
	}
	return cmd
}

func (a *app) similarCommand() *cobra.Command {
	request := &pb.ListSimilarSkillsRequest{}
	cmd := &cobra.Command{Use: "similar", Short: "List pairs of skills that agents are likely to confuse", Args: cobra.NoArgs}
	cmd.Flags().Int32Var(&request.PageSize, "limit", 50, "list at most this many, up to 1,000")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return call(a, cmd, api.ListSimilarSkills, request, func(reply *pb.ListSimilarSkillsResponse) {
			table(a, "SIMILARITY FIRST SECOND", reply.Pairs, func(p *pb.SimilarSkills) []any {
				return []any{fmt.Sprintf("%.2f", p.Similarity),
					a.qualified(p.First.GetNamespace(), p.First.GetName()), a.qualified(p.Second.GetNamespace(), p.Second.GetName())}
			})
		})
	}
	return cmd
}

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
		Use: "audit", Short: "Show the audit log of changes, newest first", Args: cobra.NoArgs,
		Example: "  skillctl audit -n payments --action skill --since 7d\n  skillctl audit -n - --principal ci",
	}
	cmd.Flags().StringVar(&request.Principal, "principal", "", "only changes by this principal")
	cmd.Flags().StringVar(&request.Action, "action", "",
		"only this action, such as skill.publish; either half works too, such as token or approve")
	cmd.Flags().StringVar(&request.Skill, "skill", "", "only changes to this skill, such as refunds or refunds@2")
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
	return group("insight", "See which skills agents use, fail to find, or confuse",
		a.usageCommand(), a.missedCommand(), a.unusedCommand(), a.similarCommand())
}

func (a *app) usageCommand() *cobra.Command {
	request, limit := &pb.GetUsageRequest{}, uint(0)
	cmd := a.skillCommand("usage [NAME]", "Count how often skills are suggested, shown in searches, used and installed",
		cobra.MaximumNArgs(1))
	cmd.Long = cmd.Short + `.

A use is counted when an agent takes a skill's instructions, from the registry or
from disk. Installing or syncing a skill is not a use. With a NAME, the counts are
also given by day (in UTC) and by revision.

--only seldom-taken lists the skills that were suggested at least 10 times, and more
than 5 times for each use. --only installed-unused lists the skills that are
installed, and had no use in those days.`
	cmd.Example = "  skillctl insight usage --only seldom-taken\n  skillctl insight usage --only installed-unused --days 90"
	cmd.Flags().Int32Var(&request.Days, "days", 30, "how many days to cover, ending today")
	cmd.Flags().StringVar(&request.Only, "only", "",
		"list only the skills that are seldom-taken or installed-unused")
	limitFlag(cmd, &limit, 100)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 {
			if request.Skill = args[0]; request.Only != "" {
				return usagef("--only chooses among a namespace's skills, so it takes no name")
			}
		}
		return list(a, cmd, api.GetUsage, request, limit, func(usage *pb.Usage) {
			if request.Skill != "" && len(usage.Skills) == 0 {
				usage.Skills = []*pb.SkillUsage{{Name: request.Skill}}
			}
			table(a, "NAME SUGGESTED SHOWN USED INSTALLED", usage.Skills, func(s *pb.SkillUsage) []any {
				return []any{s.Name, s.Suggested, s.Shown, s.Loads, s.Installed}
			})
			if request.Skill == "" {
				return
			}
			a.write("\n")
			table(a, "DATE SUGGESTED SHOWN USED", usage.Days, func(d *pb.DailyUsage) []any {
				return []any{d.Date, d.Suggested, d.Shown, d.Loads}
			})
			if len(usage.Revisions) > 0 {
				a.write("\n")
				table(a, "REVISION USED", usage.Revisions, func(r *pb.RevisionUsage) []any { return []any{r.Revision, r.Loads} })
			}
		})
	}
	return cmd
}

func (a *app) missedCommand() *cobra.Command {
	cmd, limit := &cobra.Command{
		Use: "missed", Short: "List recent searches that found nothing", Args: cobra.NoArgs,
		Long: "List agents' recent searches that found nothing. To make such a search find a skill,\nrun: skillctl examples add NAME QUERY",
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
	request, limit := &pb.ListUnusedSkillsRequest{}, uint(0)
	cmd := &cobra.Command{
		Use: "unused", Short: "List the skills that have never been used", Args: cobra.NoArgs,
		Long: "List the skills that have never been used. For those that are installed and not used,\n" +
			"run: skillctl insight usage --only installed-unused",
	}
	cmd.Flags().Int32Var(&request.Days, "days", 0, "list the skills that had no use in this many days, ending today")
	limitFlag(cmd, &limit, 0)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return list(a, cmd, api.ListUnusedSkills, request, limit,
			func(reply *pb.ListUnusedSkillsResponse) { a.showSkills(reply.Skills) })
	}
	return cmd
}

func (a *app) similarCommand() *cobra.Command {
	request := &pb.ListSimilarSkillsRequest{}
	cmd := &cobra.Command{Use: "similar", Short: "List pairs of skills that agents are likely to confuse", Args: cobra.NoArgs}
	cmd.Flags().Int32Var(&request.PageSize, "limit", 50, "list at most this many pairs, up to 1,000")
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

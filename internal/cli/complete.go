package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
)

// completionTimeout keeps a registry that is down from freezing the shell.
const completionTimeout = 2 * time.Second

// complete offers the names, of those that fetch returns, that start with prefix.
func (a *app) complete(cmd *cobra.Command, prefix string, fetch func(context.Context, api) []string) ([]string, cobra.ShellCompDirective) {
	c, err := a.connect()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	var matches []string
	for _, name := range fetch(ctx, c.API()) {
		if strings.HasPrefix(name, prefix) {
			matches = append(matches, safeLine(name))
		}
	}
	return matches, cobra.ShellCompDirectiveNoFileComp
}

// completeSkill completes a first argument: a skill's name or, after @, its tags.
// A failed call has no reply, and so offers nothing.
func (a *app) completeSkill(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	return a.complete(cmd, prefix, func(ctx context.Context, registry api) (names []string) {
		if name, _, pinned := strings.Cut(prefix, "@"); pinned {
			found, _ := registry.GetSkill(ctx, &pb.GetSkillRequest{Name: name})
			for tag := range found.GetTags() {
				names = append(names, name+"@"+tag)
			}
			return names
		}
		for request := (&pb.ListSkillsRequest{PageSize: maxPageSize}); ; {
			reply, _ := registry.ListSkills(ctx, request)
			for _, s := range reply.GetSkills() {
				// Names come in order, so nothing later can match.
				if s.Name > prefix && !strings.HasPrefix(s.Name, prefix) {
					return names
				}
				names = append(names, s.Name)
			}
			if request.PageToken = reply.GetNextPageToken(); request.PageToken == "" {
				return names
			}
		}
	})
}

func (a *app) completeNamespace(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return a.complete(cmd, prefix, func(ctx context.Context, registry api) (names []string) {
		reply, _ := registry.ListNamespaces(ctx, &pb.ListNamespacesRequest{PageSize: maxPageSize})
		for _, namespace := range reply.GetNamespaces() {
			names = append(names, namespace.Name)
		}
		return names
	})
}

// skillCommand starts a command whose first argument is a skill or a ref.
func (a *app) skillCommand(use, short string, args cobra.PositionalArgs) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: args, ValidArgsFunction: a.completeSkill}
}

// choices completes a flag that has fixed values.
func choices(cmd *cobra.Command, flag string, values ...string) {
	// This fails only for an unknown flag.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

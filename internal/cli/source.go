package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/emptypb"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/ingest/repo"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/skill"
)

func (a *app) sourceCommand() *cobra.Command {
	all := &cobra.Command{Use: "list", Short: "List sources, with their last syncs", Args: cobra.NoArgs}
	all.RunE = func(cmd *cobra.Command, _ []string) error {
		return list(a, cmd, api.ListSources, &pb.ListSourcesRequest{}, 0, func(reply *pb.ListSourcesResponse) {
			table(a, "NAME URL COMMIT SYNCED SKILLS ERROR", reply.Sources, func(s *pb.Source) []any {
				return []any{
					s.Name, s.Url, fmt.Sprintf("%.12s", s.LastCommit), when(s.LastSuccessTime), skill.Tally(s.Counts), brief(s.LastError),
				}
			})
		})
	}
	show := &cobra.Command{Use: "show NAME", Short: "Describe a source, with its last report", Args: cobra.ExactArgs(1)}
	show.RunE = func(cmd *cobra.Command, args []string) error {
		return call(a, cmd, api.GetSource, &pb.GetSourceRequest{Name: args[0]}, func(s *pb.Source) {
			a.showSource(s)
			a.showSyncReport(s.Report, false)
		})
	}
	remove := &cobra.Command{
		Use: "delete NAME", Aliases: []string{"remove"}, Args: cobra.ExactArgs(1),
		Short: "Stop following a repository, and leave its skills as they are",
		RunE: func(cmd *cobra.Command, args []string) error {
			return call(a, cmd, api.DeleteSource, &pb.DeleteSourceRequest{Name: args[0]}, func(*emptypb.Empty) {
				a.linef("Deleted the source %s. Its skills are as they were.", args[0])
			})
		},
	}
	return group("source", "Have the registry follow git repositories",
		a.sourceAddCommand(), all, show, a.sourceSyncCommand(), a.sourceEditCommand(), remove)
}

// sourceFlags are the settings that add and edit share.
type sourceFlags struct {
	choiceFlags
	ref, every, tokenFile string
	labels                map[string]string
	confirmPublic         bool
}

func (f *sourceFlags) add(cmd *cobra.Command) {
	f.choiceFlags.add(cmd)
	cmd.Flags().StringVar(&f.ref, "ref", "", "the git branch, tag or commit to follow (default the default branch)")
	cmd.Flags().StringToStringVar(&f.labels, "label", nil, "set this `key=value` label on its skills; may be repeated")
	cmd.Flags().StringVar(&f.every, "every", "", "sync at this `interval`; 0 syncs only on a request or a push (default 1h)")
	cmd.Flags().StringVar(&f.tokenFile, "git-token-file", "", "read a private repository's token from this `file`, or - for stdin")
	cmd.Flags().BoolVarP(&f.confirmPublic, "yes", "y", false, "do not ask before publishing a private repository in a public namespace")
}

func (a *app) gitToken(file string) (string, error) {
	if file == "" {
		return "", nil
	}
	content, _, err := a.readUpload(file)
	token := strings.TrimSpace(text.Decode(content))
	if err != nil {
		return "", err
	} else if token == "" {
		return "", exitf(exitRefused, "%s holds no token", file)
	}
	return token, fault.CheckText("the token", token, len(token))
}

func (a *app) sourceAddCommand() *cobra.Command {
	var flags sourceFlags
	cmd := &cobra.Command{
		Use: "add NAME URL", Short: "Start following a git repository", Args: cobra.ExactArgs(2),
		Example: "  skillctl source add anthropic https://github.com/anthropics/skills --path skills --every 1h",
	}
	flags.add(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		choice, err := flags.choice()
		if err != nil {
			return err
		}
		token, err := a.gitToken(flags.tokenFile)
		if err != nil {
			return err
		}
		request := &pb.CreateSourceRequest{
			Name: args[0], Url: args[1], Ref: flags.ref, Paths: choice.Paths, Exclude: choice.Exclude, Prefix: choice.Prefix,
			Renames: choice.Renames, Labels: flags.labels, Every: flags.every, Token: token,
			Carry: choice.Carry, ConfirmPublic: flags.confirmPublic,
		}
		return callAskingIfPublic(a, cmd, api.CreateSource, request, &request.ConfirmPublic, func(s *pb.Source) {
			a.linef("Added the source %s. To wait for its first sync, run: skillctl source sync %[1]s -n %s", s.Name, s.Namespace)
			a.showHook(s)
		})
	}
	return cmd
}

func (a *app) showHook(s *pb.Source) {
	if s.HookSecret != "" {
		a.linef("For syncs on each push, give the git host this hook. The secret is not shown again.")
		a.fields("URL", a.registryURL()+s.HookPath, "secret", s.HookSecret)
	}
}

func (a *app) sourceEditCommand() *cobra.Command {
	var flags sourceFlags
	var url, hookSecretFile string
	var cleared []string
	request := &pb.UpdateSourceRequest{}
	cmd := &cobra.Command{
		Use: "edit NAME", Short: "Change a source, and start a sync", Args: cobra.ExactArgs(1),
		Long: "Change a source, and start a sync. The flags that can be repeated add to what\n" +
			"the source already has. To replace such a list instead, also name it in --clear.",
	}
	flags.add(cmd)
	cmd.Flags().StringVar(&url, "git-url", "", "follow the repository at this `URL` instead")
	cmd.Flags().StringSliceVar(&cleared, "clear", nil, "first remove these `settings`: path, exclude, carry, rename, label or token")
	cmd.Flags().BoolVar(&request.NewHookSecret, "new-hook-secret", false, "replace the push hook's secret")
	cmd.Flags().StringVar(&hookSecretFile, "hook-secret-file", "",
		"take the push hook's secret, such as GitLab's signing token, from this `file`, or - for stdin")
	etagFlag(cmd, &request.Etag)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		choice, err := flags.choice()
		if err != nil {
			return err
		}
		token, err := a.gitToken(flags.tokenFile)
		if err != nil {
			return err
		}
		hookSecret, err := a.gitToken(hookSecretFile)
		if err != nil {
			return err
		}
		request.HookSecret = ifSet(cmd, "hook-secret-file", hookSecret)
		c, err := a.connect()
		if err != nil {
			return err
		}
		now, err := c.API().GetSource(cmd.Context(), &pb.GetSourceRequest{Name: args[0]})
		if err != nil {
			return err
		}
		for _, setting := range cleared {
			switch setting {
			case "path":
				now.Paths = nil
			case "exclude":
				now.Exclude = nil
			case "carry":
				now.Carry = nil
			case "rename":
				now.Renames = nil
			case "label":
				now.Labels = nil
			case "token":
				request.Token = &token
			default:
				return usagef("--clear %.40q is not one of path, exclude, carry, rename, label or token", setting)
			}
		}
		if token != "" {
			request.Token = &token
		}
		request.Name, request.Etag = args[0], cmp.Or(request.Etag, now.Etag)
		request.Url, request.Ref = ifSet(cmd, "git-url", url), ifSet(cmd, "ref", flags.ref)
		request.Prefix, request.Every = ifSet(cmd, "prefix", flags.prefix), ifSet(cmd, "every", flags.every)
		request.Paths, request.Exclude = joinedNames(now.Paths, choice.Paths), joinedNames(now.Exclude, choice.Exclude)
		request.Renames, request.Labels = joinedPairs(now.Renames, choice.Renames), joinedPairs(now.Labels, flags.labels)
		request.Carry, request.ConfirmPublic = joinedNames(now.Carry, choice.Carry), flags.confirmPublic
		return callAskingIfPublic(a, cmd, api.UpdateSource, request, &request.ConfirmPublic, func(s *pb.Source) {
			a.showSource(s)
			a.showHook(s)
		})
	}
	return cmd
}

func joinedNames(old, added []string) *pb.Names {
	return &pb.Names{Names: append(old, slices.DeleteFunc(added, func(name string) bool { return slices.Contains(old, name) })...)}
}

func joinedPairs(old, added map[string]string) *pb.Pairs {
	all := map[string]string{}
	maps.Copy(all, old)
	maps.Copy(all, added)
	return &pb.Pairs{Pairs: all}
}

func (a *app) showSource(s *pb.Source) {
	a.fields("name", s.Name, "URL", s.Url, "ref", s.Ref, "paths", strings.Join(s.Paths, ", "), "excludes", strings.Join(s.Exclude, ", "),
		"carries", strings.Join(s.Carry, ", "),
		"prefix", s.Prefix, "renames", pairs(s.Renames), "labels", pairs(s.Labels), "every", s.Every, "has a token", s.HasToken,
		"syncing", s.Syncing, "commit", s.LastCommit, "skills", skill.Tally(s.Counts), "last success", when(s.LastSuccessTime),
		"last attempt", when(s.LastAttemptTime), "error", s.LastError, "next sync", when(s.NextSyncTime), "etag", s.Etag)
}

func (a *app) sourceSyncCommand() *cobra.Command {
	request := &pb.SyncSourceRequest{}
	cmd := &cobra.Command{Use: "sync NAME", Short: "Sync a source now, wait, and print the report", Args: cobra.ExactArgs(1)}
	cmd.Flags().BoolVar(&request.Force, "force", false, "look at every skill even if the commit is the same")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		request.Name = args[0]
		s, err := a.syncAndWait(cmd.Context(), request)
		if err != nil {
			return err
		}
		if s.LastError != "" {
			if err := a.print(s, func() {}); err != nil {
				return err
			}
			return exitf(exitFailed, "the sync failed: %s", s.LastError)
		}
		err = a.print(s, func() {
			if a.showSyncReport(s.Report, s.UpToDate); s.UpToDate {
				a.linef("Up to date at commit %.12s. Its skills: %s.", s.LastCommit, skill.Tally(s.Counts))
			} else {
				a.linef("Synced commit %.12s: %s.", s.LastCommit, skill.Tally(s.Counts))
			}
		})
		if n := int(s.Counts[refused]); err == nil && n > 0 {
			return exitf(exitRefused, "%s could not be brought in", counted(n, "skill"))
		}
		return err
	}
	return cmd
}

func (a *app) syncAndWait(ctx context.Context, request *pb.SyncSourceRequest) (*pb.Source, error) {
	c, err := a.connect()
	if err != nil {
		return nil, err
	}
	bar := a.progress("Syncing", 0)
	defer bar.end()
	s, err := c.API().SyncSource(ctx, request)
	for err == nil && s.Syncing {
		if err = pause(ctx, pollInterval); err == nil {
			s, err = c.API().GetSource(ctx, &pb.GetSourceRequest{Name: request.Name})
		}
	}
	return s, err
}

// showSyncReport prints a source's report. If it is from an earlier sync (old), only the lines that give a
// reason or wait for review are printed.
func (a *app) showSyncReport(report *pb.SyncReport, old bool) {
	for _, s := range report.GetSkills() {
		if old && s.Reason == "" && s.Outcome != pending {
			continue
		}
		parts := []string{s.Path, skill.Ref{Name: s.Name, Number: int(s.Revision)}.String(), s.Reason}
		a.linef("%-11s %s", s.Outcome, strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": "))
	}
	for _, f := range report.GetOutsideFiles() {
		a.linef("%s", repo.OutsideFile{
			Path: f.Path, Carried: f.Carried, Reason: f.Reason, Skills: f.Skills, MoreSkills: int(f.MoreSkills),
		})
	}
	for _, note := range report.GetNotes() {
		a.linef("%s", note)
	}
	if n := report.GetOmitted(); n > 0 {
		a.linef("The report has no room for %d more lines.", n)
	}
}

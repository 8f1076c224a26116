package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
)

func (a *app) updateSkill(cmd *cobra.Command, request *pb.UpdateSkillRequest) error {
	return call(a, cmd, api.UpdateSkill, request, func(reply *pb.UpdateSkillResponse) {
		if a.remark(reply.Warnings, nil); request.ValidateOnly {
			a.linef("Would change %s.", reply.Skill.GetName())
		} else {
			a.showSkill(cmd.Context(), reply.Skill.GetNamespace(), reply.Skill)
		}
	})
}

func (a *app) labelCommand() *cobra.Command {
	request := &pb.UpdateSkillRequest{Labels: map[string]string{}}
	cmd := a.skillCommand("label NAME KEY=VALUE|KEY-...", "Add, change or remove a skill's labels", cobra.MinimumNArgs(2))
	cmd.Example = "  skillctl label release-notes team=platform\n  skillctl label release-notes team-    # a minus sign removes the label"
	etagFlag(cmd, &request.Etag)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		request.Name = args[0]
		for _, change := range args[1:] {
			if key, value, ok := strings.Cut(change, "="); ok {
				request.Labels[key] = value
			} else if key, ok := strings.CutSuffix(change, "-"); ok {
				request.RemoveLabels = append(request.RemoveLabels, key)
			} else {
				return usagef("%q is not a change to a label; write KEY=VALUE to set one, or KEY- to remove one", change)
			}
		}
		return a.updateSkill(cmd, request)
	}
	return cmd
}

func (a *app) editCommand() *cobra.Command {
	request := &pb.UpdateSkillRequest{}
	cmd := a.skillCommand("edit NAME", "Change a skill's state, or how it is listed", cobra.ExactArgs(1))
	cmd.Long = cmd.Short + ".\n"
	for _, state := range stateNames() {
		cmd.Long += "\n" + skill.Meaning(state)
	}
	cmd.Example = "  skillctl edit release-notes --state disabled    # switch it off\n" +
		"  skillctl edit release-notes --state active      # switch it on, or undo a deprecation"
	state := cmd.Flags().String("state", "", "one of "+strings.Join(stateNames(), ", "))
	display := cmd.Flags().String("display-name", "", "list it under this name; empty goes back to the author's")
	description := cmd.Flags().String("description", "", "list it with this description; empty goes back to the author's")
	choices(cmd, "state", stateNames()...)
	cmd.MarkFlagsOneRequired("state", "display-name", "description")
	etagFlag(cmd, &request.Etag)
	cmd.Flags().BoolVar(&request.ValidateOnly, "dry-run", false, "say who would lose the skill, and change nothing")
	asks := a.askFlag(cmd, dontAskIfAffected)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		request.Name, request.State = args[0], ifSet(cmd, "state", *state)
		request.DisplayName, request.Description = ifSet(cmd, "display-name", *display), ifSet(cmd, "description", *description)
		if asks() && request.State != nil && !skill.State(*state).Served() {
			if err := askIfAffected(a, cmd, api.UpdateSkill, request, "stop serving "+request.Name); err != nil {
				return err
			}
		}
		return a.updateSkill(cmd, request)
	}
	return cmd
}

func (a *app) deprecateCommand() *cobra.Command {
	request := &pb.UpdateSkillRequest{State: new(string(skill.Deprecated)), Deprecation: &pb.Deprecation{}}
	cmd := a.skillCommand("deprecate NAME", "Mark a skill as on its way out, while it still loads", cobra.ExactArgs(1))
	cmd.Example = `  skillctl deprecate refunds --replacement returns -m "It lacks the new limits."`
	reasonFlag(cmd, &request.Deprecation.Reason, "why it is deprecated, which agents are told when they load it")
	cmd.Flags().StringVar(&request.Deprecation.Replacement, "replacement", "", "the `skill` to use instead")
	etagFlag(cmd, &request.Etag)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		request.Name = args[0]
		return a.updateSkill(cmd, request)
	}
	return cmd
}

func (a *app) deleteCommand() *cobra.Command {
	request := &pb.DeleteSkillRequest{}
	cmd := a.skillCommand("delete NAME", fmt.Sprintf("Delete a skill, which can be undone for %d days", skill.RestoreDays),
		cobra.ExactArgs(1))
	cmd.Flags().BoolVar(&request.ValidateOnly, "dry-run", false, "say who is using it or would lose it, and delete nothing")
	asks := a.askFlag(cmd, dontAskIfAffected)
	etagFlag(cmd, &request.Etag)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if request.Name = args[0]; strings.Contains(request.Name, "@") {
			return usagef("delete takes a whole skill; to withdraw one revision, use yank or quarantine")
		}
		if asks() {
			if err := askIfAffected(a, cmd, api.DeleteSkill, request, "delete "+request.Name); err != nil {
				return err
			}
		}
		return call(a, cmd, api.DeleteSkill, request, func(reply *pb.DeleteSkillResponse) {
			if a.remark(reply.Warnings, nil); request.ValidateOnly {
				a.linef("Would delete %s.", reply.Skill.GetName())
			} else {
				a.linef("Deleted %s. Until %s, skillctl undelete brings it back.", reply.Skill.GetName(), when(reply.Skill.GetExpireTime()))
			}
		})
	}
	return cmd
}

func (a *app) undeleteCommand() *cobra.Command {
	var uid string
	cmd := &cobra.Command{
		Use: "undelete NAME", Short: "Bring back a deleted skill", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return call(a, cmd, api.UndeleteSkill, &pb.UndeleteSkillRequest{Name: args[0], Uid: uid}, func(s *pb.Skill) {
				a.linef("Brought back %s.", s.Name)
				a.showServing(cmd.Context(), s.Namespace, s.Name)
			})
		},
	}
	cmd.Flags().StringVar(&uid, "uid", "",
		"if several deleted skills have that name, the one with this `uid` in list --deleted --json (default the last deleted)")
	return cmd
}

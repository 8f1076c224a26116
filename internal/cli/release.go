package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
)

func (a *app) historyCommand() *cobra.Command {
	cmd, limit := a.skillCommand("history NAME", "List a skill's revisions, newest first", cobra.ExactArgs(1)), uint(0)
	limitFlag(cmd, &limit, 0)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return list(a, cmd, api.ListRevisions, &pb.ListRevisionsRequest{Name: args[0]}, limit, func(reply *pb.ListRevisionsResponse) {
			table(a, "REVISION STATUS AUTHOR CREATED DIGEST COMMIT REASON", reply.Revisions, func(r *pb.Revision) []any {
				status := r.Status
				if r.PurgeTime != nil {
					status = skill.Purged
				}
				return []any{r.Number, status, r.Author, when(r.CreateTime),
					fmt.Sprintf("%.19s", r.Digest), fmt.Sprintf("%.10s", r.Origin.GetCommit()), brief(r.StatusReason)}
			})
		})
	}
	return cmd
}

func (a *app) diffCommand() *cobra.Command {
	request := &pb.DiffRevisionsRequest{}
	cmd := a.skillCommand("diff REF", "Show what a revision changed", cobra.ExactArgs(1))
	cmd.Long = cmd.Short + ". A pending revision is compared with the current one,\nand any other with the one before it."
	cmd.Example = "  skillctl diff release-notes@4\n  skillctl diff release-notes --from stable"
	cmd.Flags().StringVar(&request.From, "from", "", "compare it with this `revision`, which is a number or a tag")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if request.Name, request.To, err = splitRef(args[0]); err != nil {
			return err
		}
		return call(a, cmd, api.DiffRevisions, request, a.showDiff)
	}
	return cmd
}

func (a *app) showDiff(diff *pb.DiffRevisionsResponse) {
	if diff.From == 0 {
		a.linef("Revision %d, with nothing earlier to compare: %s.", diff.To, counted(len(diff.Files), "file"))
	} else {
		a.linef("From revision %d to %d: %s changed.", diff.From, diff.To, counted(len(diff.Files), "file"))
	}
	for _, f := range diff.Files {
		a.write("\n")
		if f.Note != "" {
			a.linef("%s %s (%s)", f.Change, f.Path, f.Note)
		} else {
			a.linef("%s %s", f.Change, f.Path)
		}
		a.write(safeText(f.Patch))
	}
}

func (a *app) tagCommand() *cobra.Command {
	cmd, etag := a.skillCommand("tag REF TAG", "Point a tag at a revision, or remove it", cobra.ExactArgs(2)), ""
	cmd.Example = "  skillctl tag release-notes@3 stable\n  skillctl tag release-notes stable --delete"
	remove := cmd.Flags().BoolP("delete", "d", false, "remove the tag")
	etagFlag(cmd, &etag)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name, revision, err := splitRef(args[0])
		tag := args[1]
		switch {
		case err != nil:
			return err
		case *remove && revision != "":
			return usagef("--delete takes the skill's name without a revision")
		case *remove:
			return call(a, cmd, api.DeleteTag, &pb.DeleteTagRequest{Name: name, Tag: tag, Etag: etag}, func(s *pb.Skill) {
				a.linef("Removed the tag %s from %s.", tag, s.Name)
				a.showServing(cmd.Context(), s.Namespace, s.Name)
			})
		}
		return call(a, cmd, api.SetTag, &pb.SetTagRequest{Name: name, Tag: tag, Revision: revision, Etag: etag}, func(s *pb.Skill) {
			a.linef("%s", skill.DescribeTagging(skill.Ref{Name: s.Name, Tag: tag}, int(s.TagMovedFrom), int(s.Tags[tag])))
			a.showServing(cmd.Context(), s.Namespace, s.Name)
		})
	}
	return cmd
}

func (a *app) rollbackCommand() *cobra.Command {
	request := &pb.RollbackSkillRequest{}
	cmd := a.skillCommand("rollback NAME[@REVISION]", "Make the previous revision, or a named one, current", cobra.ExactArgs(1))
	etagFlag(cmd, &request.Etag)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if request.Name, request.Revision, err = splitRef(args[0]); err != nil {
			return err
		}
		return call(a, cmd, api.RollbackSkill, request, func(s *pb.Skill) {
			a.linef("The current revision of %s is now %d.", s.Name, s.DefaultRevision)
			a.showServing(cmd.Context(), s.Namespace, s.Name)
		})
	}
	return cmd
}

func (a *app) yankCommand() *cobra.Command {
	cmd := a.statusCommand("yank", "Withdraw a revision that has a mistake", string(skill.Yanked))
	cmd.Long = cmd.Short + `.

Agents that ask for the skill by name get an earlier revision. Those that ask by
number, by tag or through a set still get this one, so nothing that relies on it
breaks. To stop them too, use quarantine. To undo a yank, use restore.`
	cmd.Example = `  skillctl yank refunds@3 -m "The limit is wrong."`
	return cmd
}

func (a *app) quarantineCommand() *cobra.Command {
	cmd := a.statusCommand("quarantine", "Stop every agent from getting a dangerous revision", string(skill.Quarantined))
	cmd.Long = cmd.Short + `.

Agents are refused it even if they ask by number, by tag or through a set, and
machines that have installed it give it up at their next sync. The namespace refuses
the same files under any other name. To undo a quarantine, use restore.

If an admin gives --everywhere, no namespace takes those files until an admin
restores them. If --everywhere stops partway, run it again.`
	cmd.Example = `  skillctl quarantine refunds@3 --everywhere -m "It sends card numbers to a chat."`
	return cmd
}

func (a *app) restoreCommand() *cobra.Command {
	cmd := a.statusCommand("restore", "Lift a yank or a quarantine", string(skill.Available))
	cmd.Long = cmd.Short + `.

If another revision has become current meanwhile, it stays so. To make the restored
revision current again, follow this with rollback NAME@REVISION.`
	return cmd
}

func (a *app) statusCommand(verb, short, status string) *cobra.Command {
	request := &pb.SetRevisionStatusRequest{Status: status}
	cmd := a.skillCommand(verb+" NAME@REVISION", short, cobra.ExactArgs(1))
	reasonFlag(cmd, &request.Reason, "why, for the audit log and the skill's history")
	etagFlag(cmd, &request.Etag)
	everywhere := false
	if status != string(skill.Yanked) {
		cmd.Flags().BoolVar(&everywhere, "everywhere", false, verb+" the same files in every namespace that you maintain")
	}
	asks := func() bool { return false }
	if status == string(skill.Quarantined) {
		cmd.Flags().BoolVar(&request.ValidateOnly, "dry-run", false, "say who would lose it, and change nothing")
		asks = a.askFlag(cmd, dontAskIfAffected)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if request.Name, request.Revision, err = splitPinned(args[0]); err != nil {
			return err
		}
		switch {
		case everywhere:
			return a.recall(cmd, request, asks())
		case request.ValidateOnly:
			return call(a, cmd, api.SetRevisionStatus, request, func(r *pb.Revision) {
				a.showConsequences(r)
				a.linef("Would quarantine %s.", refOf(r))
				a.showServingWithout(cmd.Context(), r.Namespace, r.Skill, r.Number)
			})
		case asks():
			if err := askIfAffected(a, cmd, api.SetRevisionStatus, request, "quarantine "+args[0]); err != nil {
				return err
			}
		}
		return call(a, cmd, api.SetRevisionStatus, request, func(r *pb.Revision) {
			a.showStatus(r)
			serving := a.showEffects(cmd.Context(), r)
			if r.Status == string(skill.Quarantined) {
				a.showHowToFindHolders(cmd.Context(), r.Namespace, refOf(r))
			} else if r.Status == string(skill.Available) {
				a.showHowToMakeCurrent(r.Namespace, r.Skill, r.Number, serving)
			}
		})
	}
	return cmd
}

// release is like call, for a write that can move a skill's default revision. It ends by saying what agents
// now get.
func release[Request proto.Message](
	a *app, cmd *cobra.Command, rpc method[Request, *pb.Revision], request Request, show func(*pb.Revision),
) error {
	return call(a, cmd, rpc, request, func(r *pb.Revision) {
		show(r)
		a.showEffects(cmd.Context(), r)
	})
}

// showEffects says what agents get after a write to a revision, and what else has followed from it.
// It returns the answer of [app.showServing].
func (a *app) showEffects(ctx context.Context, r *pb.Revision) *pb.Serving {
	serving := a.showServing(ctx, r.Namespace, r.Skill)
	a.showConsequences(r)
	return serving
}

// showConsequences prints the warnings that are about a write, and not about the revision's package.
func (a *app) showConsequences(r *pb.Revision) {
	a.remark(slices.DeleteFunc(slices.Clone(r.Warnings), func(w *pb.Warning) bool { return !skill.IsConsequence(w.Code) }), nil)
}

// warningOf returns the first of a revision's warnings with that code, or nil.
func warningOf(r *pb.Revision, code string) *pb.Warning {
	if i := slices.IndexFunc(r.Warnings, func(w *pb.Warning) bool { return w.Code == code }); i >= 0 {
		return r.Warnings[i]
	}
	return nil
}

func (a *app) showStatus(r *pb.Revision) { a.linef("%s is %s.", refOf(r), r.Status) }

package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
)

func (a *app) renameCommand() *cobra.Command {
	request := &pb.RenameSkillRequest{}
	cmd := a.skillCommand("rename OLD NEW", "Give a skill another name, or move it to another namespace", cobra.RangeArgs(1, 2))
	cmd.Long = cmd.Short + `.

The skill keeps its history, example requests, labels and usage, and the old name still
leads to it. Earlier pins and set versions serve the same files as before. NEW cannot be
a name that another skill has ever had.

To move a skill, give NEW as NAMESPACE/NAME. You must maintain both namespaces. If the new
namespace requires review, the move counts as your approval, so you cannot move your own
unreviewed work. A source cannot follow a move, so exclude the skill from its source.
The old namespace's readers can still load its earlier revisions, by number or through a set.`
	cmd.Example = "  skillctl rename refunds returns\n  skillctl rename -n payments returns shared/returns\n" +
		"  skillctl rename --free refunds    # let another skill have the old name"
	free := cmd.Flags().Bool("free", false, "free the old name OLD for another skill; takes no NEW")
	cmd.Flags().BoolVar(&request.ValidateOnly, "dry-run", false, "say what would change, and rename nothing")
	asks := a.askFlag(cmd, "do not ask before moving a skill to another namespace")
	etagFlag(cmd, &request.Etag)
	cmd.MarkFlagsMutuallyExclusive("free", "dry-run")
	cmd.MarkFlagsMutuallyExclusive("free", "etag")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case strings.Contains(args[0], "@"):
			return usagef("rename takes a whole skill, so give its name without a revision")
		case *free != (len(args) == 1):
			return usagef("give OLD and NEW, or --free and OLD")
		case *free:
			return call(a, cmd, api.FreeSkillName, &pb.FreeSkillNameRequest{Name: args[0]}, func(*pb.FreeSkillNameResponse) {
				a.linef("Freed %s. Earlier pins, by number or tag, still lead to the skill that had the name.", args[0])
			})
		}
		request.Name, request.NewName = args[0], args[1]
		asked := asks() && !request.ValidateOnly && strings.Contains(request.NewName, "/")
		if asked {
			if err := a.askBeforeMoving(cmd.Context(), request); err != nil {
				return err
			}
		}
		return call(a, cmd, api.RenameSkill, request, func(reply *pb.RenameSkillResponse) {
			if !asked {
				a.remark(reply.Warnings, nil)
			}
			if now := a.qualified(reply.Skill.GetNamespace(), reply.Skill.GetName()); request.ValidateOnly {
				a.linef("Would rename %s to %s.", request.Name, now)
			} else {
				a.linef("Renamed %s to %s. The old name still leads to it, and earlier pins and set versions are unchanged.",
					request.Name, now)
			}
		})
	}
	return cmd
}

func (a *app) askBeforeMoving(ctx context.Context, request *pb.RenameSkillRequest) error {
	c, err := a.connect()
	if err != nil {
		return err
	}
	dryRun := proto.CloneOf(request)
	dryRun.ValidateOnly = true
	preview, err := c.API().RenameSkill(ctx, dryRun)
	if err != nil {
		return err
	}
	request.Etag = cmp.Or(request.Etag, preview.Skill.GetEtag())
	a.remark(preview.Warnings, nil)
	return a.confirm("move " + request.Name + " to " + request.NewName)
}

// renamed words what a reply says of an old name.
func renamed(r *pb.Renamed) string {
	if r == nil {
		return ""
	}
	return r.OldName + " is now " + r.NewName
}

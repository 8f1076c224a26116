package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
)

// recall is quarantine or restore with --everywhere.
func (a *app) recall(cmd *cobra.Command, of *pb.SetRevisionStatusRequest) error {
	request := &pb.RecallRevisionRequest{Name: of.Name, Revision: of.Revision, Reason: of.Reason, Etag: of.Etag, Lift: of.Status == string(skill.Available)}
	return call(a, cmd, api.RecallRevision, request, func(reply *pb.RecallRevisionResponse) {
		for _, c := range reply.Copies {
			if c.Left {
				a.linef("%s/%s@%d has the same files, and stays %s: you do not maintain that namespace.", c.Namespace, c.Skill, c.Revision, c.Status)
			} else {
				a.linef("%s/%s@%d is %s. %s", c.Namespace, c.Skill, c.Revision, c.Status, skill.DescribeDefault(int(c.DefaultRevision)))
			}
		}
		if reply.Omitted > 0 {
			a.linef("There are %d more.", reply.Omitted)
		}
		switch {
		case reply.Barred:
			a.linef("No namespace takes these files until an admin runs skillctl restore --everywhere.")
		case !request.Lift:
			a.linef("Only an admin's recall reaches every namespace, and bars these files from coming back.")
		}
	})
}

func (a *app) holdersCommand() *cobra.Command {
	cmd, limit := a.skillCommand("holders REF", "List who has loaded or installed a revision, or any of a skill's", cobra.ExactArgs(1)), uint(0)
	cmd.Long = cmd.Short + ".\nThe skill's namespace must have --record-access."
	limitFlag(cmd, &limit, 0)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		request := &pb.ListHoldersRequest{}
		if request.Name, request.Revision, err = splitRef(args[0]); err != nil {
			return err
		}
		return list(a, cmd, api.ListHolders, request, limit, func(reply *pb.ListHoldersResponse) {
			table(a, "REVISION PRINCIPAL NAME HOW FIRST LAST", reply.Holders, func(h *pb.Holder) []any {
				return []any{h.Revision, cmp.Or(h.Principal, "(anonymous)"), h.PrincipalName, h.How, when(h.FirstTime), when(h.LastTime)}
			})
		})
	}
	return cmd
}

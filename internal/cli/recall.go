package cli

import (
	"github.com/spf13/cobra"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
)

// recall runs quarantine or restore when --everywhere is given.
func (a *app) recall(cmd *cobra.Command, of *pb.SetRevisionStatusRequest) error {
	request := &pb.RecallRevisionRequest{
		Name: of.Name, Revision: of.Revision, Reason: of.Reason, Etag: of.Etag, Lift: of.Status == string(skill.Available),
	}
	return call(a, cmd, api.RecallRevision, request, func(reply *pb.RecallRevisionResponse) {
		for _, c := range reply.Copies {
			if c.Left {
				a.linef("%s/%s@%d has the same files, and stays %s: you do not maintain that namespace.",
					c.Namespace, c.Skill, c.Revision, c.Status)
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

package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
)

// recall runs quarantine or restore when --everywhere is given.
func (a *app) recall(cmd *cobra.Command, of *pb.SetRevisionStatusRequest, asks bool) error {
	request := &pb.RecallRevisionRequest{
		Name: of.Name, Revision: of.Revision, Reason: of.Reason, Etag: of.Etag, Lift: of.Status == string(skill.Available),
		ValidateOnly: of.ValidateOnly,
	}
	if asks {
		if err := askIfAffected(a, cmd, api.RecallRevision, request, "quarantine "+of.Name+"@"+of.Revision+" everywhere"); err != nil {
			return err
		}
	}
	return call(a, cmd, api.RecallRevision, request, func(reply *pb.RecallRevisionResponse) {
		for _, c := range reply.Copies {
			switch {
			case c.Left:
				a.linef("%s/%s@%d has the same files, and stays %s: you do not maintain that namespace.",
					c.Namespace, c.Skill, c.Revision, c.Status)
			case request.ValidateOnly:
				a.linef("Would stop %s/%s@%d, which is %s.", c.Namespace, c.Skill, c.Revision, c.Status)
				if skill.Loads(skill.Active, skill.Status(c.Status)) {
					a.showServingWithout(cmd.Context(), c.Namespace, c.Skill, c.Revision)
				}
			default:
				a.linef("%s/%s@%d is %s. %s", c.Namespace, c.Skill, c.Revision, c.Status, c.Serving.GetSummary())
				if c.Status == string(skill.Available) {
					a.showHowToMakeCurrent(c.Namespace, c.Skill, c.Revision, c.Serving)
				}
			}
		}
		if reply.Omitted > 0 {
			a.linef("There are %d more.", reply.Omitted)
		}
		switch a.remark(reply.Warnings, nil); {
		case request.ValidateOnly:
		case reply.Barred:
			a.linef("No namespace takes these files until an admin runs skillctl restore --everywhere.")
		case !request.Lift:
			a.linef("Only an admin's recall reaches every namespace, and bars these files from coming back.")
		}
		if !request.ValidateOnly && !request.Lift {
			a.showHowToFindHolders(cmd.Context(), cmp.Or(a.namespace, skill.DefaultNamespace), of.Name+"@"+of.Revision)
		}
	})
}

package cli

import (
	"context"

	"github.com/spf13/cobra"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
)

func (a *app) purgeCommand() *cobra.Command {
	request := &pb.PurgeRevisionRequest{}
	cmd := a.skillCommand("purge NAME@NUMBER --yes", "Erase a revision's files for good, as after a leaked secret", cobra.ExactArgs(1))
	cmd.Long = cmd.Short + `.

Without --yes it erases nothing, and says what would go and what would stay.

A file that another revision shares stays stored, unless you name it with --file. The
purge then erases every revision that has that file, in any namespace, and those
namespaces refuse the file from then on. It also erases the revisions in this namespace
that contain a credential from the file.

Backups may still hold the secret, so replace the secret as well.`
	cmd.Example = "  skillctl purge deploy@4 --file config/production.yaml\n  skillctl purge deploy@4 --file config/production.yaml --yes"
	reasonFlag(cmd, &request.Reason, "why, for the audit log")
	cmd.Flags().StringVar(&request.File, "file", "", "the `path`, within the revision, of the file that has the secret")
	sure := cmd.Flags().BoolP("yes", "y", false, "confirm it, since it cannot be undone")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if request.Name, request.Revision, err = splitPinned(args[0]); err != nil {
			return err
		}
		if !*sure {
			if err := a.previewPurge(cmd.Context(), request); err != nil {
				return err
			}
			return usagef("a purge cannot be undone; add --yes to erase %s", args[0])
		}
		return release(a, cmd, api.PurgeRevision, request, func(r *pb.Revision) {
			switch {
			case warningOf(r, skill.CodeAlreadyPurged) != nil:
				a.linef("%s had already been purged.", refOf(r))
			case warningOf(r, skill.CodeStillStored) != nil:
				a.linef("Purged %s, but other revisions still have some of what it held.", refOf(r))
			default:
				a.linef("Erased the files of %s.", refOf(r))
			}
		})
	}
	return cmd
}

func (a *app) previewPurge(ctx context.Context, request *pb.PurgeRevisionRequest) error {
	c, err := a.connect()
	if err != nil {
		return err
	}
	request.ValidateOnly = true
	revision, err := c.API().PurgeRevision(ctx, request)
	if err != nil {
		return err
	}
	if warningOf(revision, skill.CodeAlreadyPurged) == nil {
		a.notef("This would erase the files of %s.", refOf(revision))
	}
	a.showConsequences(revision)
	return nil
}

package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
)

func (a *app) holdersCommand() *cobra.Command {
	cmd := a.skillCommand("holders REF", "List who has loaded or installed a skill, or one revision", cobra.ExactArgs(1))
	cmd.Long = cmd.Short + `.
The skill's namespace must have had --record-access at the time.

Each installation has a row. Its state is "has it" until a later sync there reports
that the revision is gone, and then "gave it up". The state is "unknown" if the files
went to a place that does not report, as with pull or a git clone of a set. Downloads
from the discovery indexes are not recorded.`
	var limit uint
	limitFlag(cmd, &limit, 0)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		request := &pb.ListHoldersRequest{}
		if request.Name, request.Revision, err = splitRef(args[0]); err != nil {
			return err
		}
		return list(a, cmd, api.ListHolders, request, limit, func(reply *pb.ListHoldersResponse) {
			table(a, "REVISION PRINCIPAL NAME HOW FIRST LAST INSTALLATION STATE", reply.Holders, holderRow)
		})
	}
	return cmd
}

func holderRow(h *pb.Holder) []any {
	var installation, state string
	if h.Installation != "" {
		installation, state = strings.TrimSpace(fmt.Sprintf("%s (%.8s)", h.InstallationName, h.Installation)), "has it"
	} else if h.How == "installed" {
		state = "unknown"
	}
	if h.GiveUpTime != nil {
		state = fmt.Sprint("gave it up ", when(h.GiveUpTime))
	}
	who := cmp.Or(h.Principal, "(anonymous)")
	return []any{h.Revision, who, h.PrincipalName, h.How, when(h.FirstTime), when(h.LastTime), installation, state}
}

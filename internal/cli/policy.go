package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
)

func (a *app) policyCommand() *cobra.Command {
	show := &cobra.Command{
		Use: "show", Short: "Describe the policy", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return call(a, cmd, api.GetPolicy, &pb.GetPolicyRequest{}, a.showPolicy)
		},
	}
	return group("policy", "Set the least that every namespace must require", show, a.policySetCommand())
}

func (a *app) policySetCommand() *cobra.Command {
	given, request := &pb.Policy{}, &pb.UpdatePolicyRequest{}
	cmd := &cobra.Command{
		Use: "set", Short: "Change the policy, and say what that changes in each namespace", Args: cobra.NoArgs,
		Long: `Change the policy, and say what that changes in each namespace. It needs an admin.

What you leave out keeps its value. A list replaces the earlier one. To clear a
setting, give it as --require-review=false or --require-check "".

Each namespace keeps its own settings too, and the stricter of the two applies. If both
list licences, a revision's licence must be on both lists.`,
		Example: "  skillctl policy set --require-review --no-public --allow-license MIT,Apache-2.0 --dry-run\n" +
			"  skillctl policy set --hold credential --require-check scanner",
	}
	flags := cmd.Flags()
	flags.BoolVar(&given.RequireReview, "require-review", false, "make every publish wait for another principal's approval")
	flags.BoolVar(&given.RecordAccess, "record-access", false, "record who loads or installs each skill")
	flags.BoolVar(&given.NoPublic, "no-public", false, "make every namespace private")
	flags.StringSliceVar(&given.HoldRules, "hold", nil, "hold a revision that has a finding of these `rules`")
	flags.StringSliceVar(&given.AllowedLicenses, "allow-license", nil,
		"hold a revision whose licence is not among these SPDX `IDs`; NONE allows one with no licence")
	flags.StringSliceVar(&given.RequiredChecks, "require-check", nil, "hold a revision until it passes each of these `checks`")
	cmd.MarkFlagsOneRequired("require-review", "record-access", "no-public", "hold", "allow-license", "require-check")
	flags.BoolVar(&request.ValidateOnly, "dry-run", false, "say what would change, and change nothing")
	etagFlag(cmd, &request.Etag)
	asks := a.askFlag(cmd, "do not ask first")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		request.RequireReview, request.NoPublic = ifSet(cmd, "require-review", given.RequireReview), ifSet(cmd, "no-public", given.NoPublic)
		request.RecordAccess = ifSet(cmd, "record-access", given.RecordAccess)
		request.HoldRules = namesIfSet(cmd, "hold", given.HoldRules)
		request.AllowedLicenses = namesIfSet(cmd, "allow-license", given.AllowedLicenses)
		request.RequiredChecks = namesIfSet(cmd, "require-check", given.RequiredChecks)
		var shown *pb.UpdatePolicyResponse
		if asks() && !a.json && !request.ValidateOnly {
			var err error
			if shown, err = a.askBeforeSettingPolicy(cmd.Context(), request); err != nil {
				return err
			}
		}
		return call(a, cmd, api.UpdatePolicy, request, func(reply *pb.UpdatePolicyResponse) {
			if !reply.Changed {
				a.linef("The policy already has these settings.")
			} else if shown == nil || !proto.Equal(effectsOf(shown), effectsOf(reply)) {
				a.showPolicyChanges(reply)
			}
			if a.showPolicy(reply.Policy); request.ValidateOnly {
				a.notef("This was a dry run, so nothing was changed.")
			}
		})
	}
	return cmd
}

// askBeforeSettingPolicy shows what a request would change, and returns that once it is confirmed.
func (a *app) askBeforeSettingPolicy(ctx context.Context, request *pb.UpdatePolicyRequest) (*pb.UpdatePolicyResponse, error) {
	c, err := a.connect()
	if err != nil {
		return nil, err
	}
	dryRun := proto.CloneOf(request)
	dryRun.ValidateOnly = true
	preview, err := c.API().UpdatePolicy(ctx, dryRun)
	if err != nil {
		return nil, err
	}
	if request.Etag = preview.Policy.GetEtag(); !preview.Changed {
		return preview, nil
	}
	a.showPolicyChanges(preview)
	return preview, a.confirm("change the policy")
}

func effectsOf(reply *pb.UpdatePolicyResponse) *pb.UpdatePolicyResponse {
	return &pb.UpdatePolicyResponse{Changes: reply.Changes, ChangeCount: reply.ChangeCount, Warnings: reply.Warnings}
}

func (a *app) showPolicyChanges(reply *pb.UpdatePolicyResponse) {
	if reply.ChangeCount == 0 {
		a.linef("This changes no namespace's settings.")
	} else {
		table(a, "NAMESPACE SETTING FROM TO", reply.Changes, func(c *pb.SettingChange) []any {
			return []any{c.Namespace, c.Setting, c.From, c.To}
		})
	}
	if more := int(reply.ChangeCount) - len(reply.Changes); more > 0 {
		a.linef("... and %s.", counted(more, "further change"))
	}
	a.remark(reply.Warnings, nil)
	a.linef("")
}

func (a *app) showPolicy(p *pb.Policy) {
	a.fields("requires review", p.RequireReview, "records access", p.RecordAccess, "no public namespaces", p.NoPublic,
		"holds for", cmp.Or(strings.Join(p.HoldRules, ", "), "none"),
		"allowed licences", cmp.Or(strings.Join(p.AllowedLicenses, ", "), "any"),
		"required checks", cmp.Or(strings.Join(p.RequiredChecks, ", "), "none"), "etag", p.Etag)
}

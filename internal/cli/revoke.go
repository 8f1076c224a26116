package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
)

func (a *app) tokenRevokeCommand() *cobra.Command {
	request := &pb.RevokePrincipalRequest{}
	cmd := &cobra.Command{
		Use: "revoke [ID]", Args: cobra.MaximumNArgs(1),
		Short:   "Revoke one token, or all the tokens of a person or job",
		Example: "  skillctl token revoke k3vq7x2mfa4d\n  skillctl token revoke --principal support-agent --dry-run",
	}
	cmd.Long = cmd.Short + `.

Revoking a token also revokes the tokens that it made for the same principal.

With --principal it covers every namespace that you maintain. It then lists the webhooks,
sources and tokens for others that the principal set up, because those go on working.`
	cmd.Flags().StringVar(&request.Principal, "principal", "", "end this principal's tokens and logins; part of a name lists matches")
	cmd.Flags().BoolVar(&request.ValidateOnly, "dry-run", false, "with --principal, show what would end, and change nothing")
	asks := a.askFlag(cmd, "with --principal, do not ask first")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch byPrincipal := cmd.Flags().Changed("principal"); {
		case byPrincipal == (len(args) == 1):
			return usagef("name a token's ID, or give --principal")
		case !byPrincipal && request.ValidateOnly:
			return usagef("--dry-run needs --principal")
		case !byPrincipal:
			return call(a, cmd, api.RevokeToken, &pb.RevokeTokenRequest{Id: args[0]}, func(t *pb.Token) {
				a.linef("Revoked the token %s of %s.", t.Id, t.Principal)
			})
		}
		if cmd.Flags().Changed("namespace") {
			a.notef("--namespace does not narrow this: it covers every namespace that you maintain.")
		}
		if !request.ValidateOnly && asks() {
			if err := a.askBeforeRevoking(cmd.Context(), request.Principal); err != nil {
				return err
			}
		}
		return call(a, cmd, api.RevokePrincipal, request, func(l *pb.RevokePrincipalResponse) { a.showLeaver(l, request.ValidateOnly) })
	}
	return cmd
}

func (a *app) askBeforeRevoking(ctx context.Context, principal string) error {
	c, err := a.connect()
	if err != nil {
		return err
	}
	preview, err := c.API().RevokePrincipal(ctx, &pb.RevokePrincipalRequest{Principal: principal, ValidateOnly: true})
	if err != nil {
		return err
	}
	for _, t := range preview.Revoked {
		a.notef("  %s  %s  %s", t.Id, reachOf(t), brief(t.Description))
	}
	for _, w := range preview.Warnings {
		a.notef("warning: %s", w.Message)
	}
	return a.confirm(safeLine("revoke " + ending(preview)))
}

// ending names what a revocation ends.
func ending(l *pb.RevokePrincipalResponse) string {
	what := counted(int(l.RevokedCount), "token")
	if l.SignedOut {
		what += " and the OIDC sessions"
	}
	return what + " of " + personOf(l.Principal, l.PrincipalName)
}

func personOf(principal, name string) string {
	if name == "" {
		return principal
	}
	return fmt.Sprintf("%s (%s)", principal, name)
}

func (a *app) showLeaver(l *pb.RevokePrincipalResponse, dryRun bool) {
	if dryRun {
		a.linef("This would revoke %s.", ending(l))
	} else {
		a.linef("Revoked %s.", ending(l))
	}
	if len(l.Revoked) > 0 {
		a.showTokens(l.Revoked)
	}
	if len(l.Integrations) > 0 {
		a.write("\nThey set these up, and may know their secrets. These go on working:\n")
		table(a, "KIND NAMESPACE NAME HOST", l.Integrations, func(in *pb.Integration) []any {
			return []any{in.Kind, in.Namespace, in.Name, in.Host}
		})
	}
	if len(l.MadeTokens) > 0 {
		a.write("\nThey made these tokens for others, and may have kept copies. These go on working:\n")
		a.showTokens(l.MadeTokens)
	}
	for _, w := range l.Warnings {
		a.notef("warning: %s", w.Message)
	}
}

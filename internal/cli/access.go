package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
)

var roles = []string{"reader", "proposer", "publisher", "maintainer", "auditor", "checker"}

const everywhere = "; -n - gives auditor or checker in every namespace"

func (a *app) whoamiCommand() *cobra.Command {
	return &cobra.Command{
		Use: "whoami", Short: "Show your principal and your roles", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return call(a, cmd, api.GetCaller, &pb.GetCallerRequest{}, func(c *pb.Caller) {
				a.fields("registry", a.registryURL(), "principal", cmp.Or(c.Principal, "(anonymous)"), "roles", granted(c.Admin, c.Grants),
					"only the set", c.Set)
			})
		},
	}
}

func granted(admin bool, grants []*pb.Grant) string {
	var parts []string
	if admin {
		parts = append(parts, "admin")
	}
	for _, g := range grants {
		parts = append(parts, g.Namespace+"="+g.Role)
	}
	return strings.Join(parts, ",")
}

// reachOf says what a token may do.
func reachOf(t *pb.Token) string {
	switch {
	case t.SetDeleted:
		return "deleted-set=" + t.Set
	case t.Set != "":
		return "set=" + t.Set
	}
	return granted(t.Admin, t.Grants)
}

func (a *app) tokenCommand() *cobra.Command {
	show := &cobra.Command{
		Use: "list", Short: "List your own token and logins, and the tokens you may revoke or audit", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			listIn := func(namespace string) error {
				return list(a, cmd, api.ListTokens, &pb.ListTokensRequest{Namespace: namespace}, 0,
					func(reply *pb.ListTokensResponse) { a.showTokens(reply.Tokens) })
			}
			// Those who only read their usual namespace or set still have their own logins to see.
			if err := listIn(a.namespace); status.Code(err) != codes.PermissionDenied && reasonOf(err) != "SET_IS_READ_ONLY" {
				return err
			}
			a.notef("Only a maintainer or an auditor lists the tokens of %s. These are the ones that you may revoke.", a.namespace)
			return listIn(skill.AllNamespaces)
		},
	}
	return group("token", "Manage access tokens", a.tokenCreateCommand(), show, a.tokenRevokeCommand())
}

func (a *app) showTokens(tokens []*pb.Token) {
	table(a, "ID PRINCIPAL ROLES EXPIRES REVOKED DESCRIPTION NAME", tokens, func(t *pb.Token) []any {
		return []any{t.Id, t.Principal, reachOf(t), when(t.ExpireTime), when(t.RevokeTime), brief(t.Description), t.PrincipalName}
	})
}

func (a *app) tokenCreateCommand() *cobra.Command {
	request, expires := &pb.CreateTokenRequest{}, &moment{}
	cmd := &cobra.Command{
		Use:   "create",
		Short: "Create an access token, and print it",
		Long: `Create an access token, and print it. The token cannot be shown again.

It acts as you, and expires and is revoked with your own token, unless an admin gives
it another principal. A token that is made with --set can only search, load, sync and
clone through that set.`,
		Example: "  skillctl token create --namespace payments --role reader\n" +
			"  skillctl token create --namespace payments --set prod\n" +
			"  skillctl token create -n - --role auditor --principal audit-team\n" +
			"  skillctl token create --principal ci --grant payments=publisher --grant company=reader --expires 90d",
		Args: cobra.NoArgs,
	}
	role := cmd.Flags().String("role", "", "its role in the namespace: "+strings.Join(roles, ", ")+everywhere)
	grants := cmd.Flags().StringSlice("grant", nil, "give it a role in another namespace, as `namespace=role`; may be repeated")
	set := cmd.Flags().String("set", "", "give it no role, and let it read only the set of this `name`")
	cmd.Flags().BoolVar(&request.Admin, "admin", false, "make a registry admin's token")
	cmd.Flags().StringVar(&request.Principal, "principal", "", "whom it acts as, which only an admin may choose (default you)")
	cmd.Flags().StringVar(&request.Description, "description", "", "what it is for")
	cmd.Flags().Var(expires, "expires", "when it stops working: 12h, 90d, 2030-01-31 or an RFC 3339 time")
	choices(cmd, "role", roles...)
	cmd.MarkFlagsOneRequired("role", "grant", "admin", "set")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if request.Set = *set; cmd.Flags().Changed("set") && !skill.IsSet(*set) {
			namespace, _, _ := strings.Cut(a.namespace, ".")
			request.Set = cmp.Or(namespace, skill.DefaultNamespace) + "." + *set
		}
		if *role != "" {
			request.Grants = append(request.Grants, &pb.Grant{Namespace: cmp.Or(a.namespace, skill.DefaultNamespace), Role: *role})
		}
		for _, grant := range *grants {
			namespace, role, ok := strings.Cut(grant, "=")
			if !ok {
				return usagef("--grant %q is not namespace=role", grant)
			}
			request.Grants = append(request.Grants, &pb.Grant{Namespace: namespace, Role: role})
		}
		request.ExpireTime = expires.time
		return call(a, cmd, api.CreateToken, request, func(reply *pb.CreateTokenResponse) {
			if a.linef("%s", reply.Secret); isTerminal(a.stderr) {
				a.notef("That is the token %s of %s. It cannot be shown again.", reply.Token.GetId(), reply.Token.GetPrincipal())
				if request.Principal == "" {
					a.notef("It acts as you, so you cannot approve its work. An admin can give a token its own name with --principal.")
				}
			}
		})
	}
	return cmd
}

func (a *app) bindingCommand() *cobra.Command {
	show := &cobra.Command{
		Use: "list", Short: "List the role bindings of the namespaces you maintain or audit", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return list(a, cmd, api.ListRoleBindings, &pb.ListRoleBindingsRequest{Namespace: a.namespace}, 0,
				func(reply *pb.ListRoleBindingsResponse) { a.showBindings(reply.RoleBindings...) })
		},
	}
	remove := &cobra.Command{
		Use: "delete ID", Short: "Remove a role binding, and take its role from the tokens made through it", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return call(a, cmd, api.DeleteRoleBinding, &pb.DeleteRoleBindingRequest{Id: args[0]}, func(*emptypb.Empty) {
				a.linef("Removed the role binding %s.", args[0])
			})
		},
	}
	return group("binding", "Give roles to the people and jobs that use single sign-on", a.bindingCreateCommand(), show, remove)
}

func (a *app) bindingCreateCommand() *cobra.Command {
	request := &pb.CreateRoleBindingRequest{Claims: map[string]string{}}
	cmd := &cobra.Command{
		Use:   "create",
		Short: "Give a role to everyone whose OIDC token has certain claims",
		Long: `Give a role to everyone whose OIDC token has certain claims.

A token must have all of the claims that you give. A list, such as groups, matches if
it contains the value. A dotted name, such as realm_access.roles, reaches into nested
claims. An email address does not match if the provider marks it as unverified.`,
		Example: "  skillctl binding create -n payments --role publisher --claim repository=acme/skills --claim ref=refs/heads/main",
		Args:    cobra.NoArgs,
	}
	cmd.Flags().StringVar(&request.Role, "role", "", "one of "+strings.Join(roles, ", ")+", or admin"+everywhere)
	cmd.Flags().StringVar(&request.Issuer, "issuer", "", "the tokens' issuer, if the registry trusts several")
	// This is an array flag because pflag's map flag would split a value at its commas.
	claims := cmd.Flags().StringArray("claim", nil, "a `claim=value` that tokens must carry; may be repeated")
	choices(cmd, "role", roles...)
	require(cmd, "role", "claim")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		for _, claim := range *claims {
			key, value, ok := strings.Cut(claim, "=")
			if _, repeated := request.Claims[key]; !ok || repeated {
				return usagef("--claim %q must be claim=value, with each claim named once", claim)
			}
			request.Claims[key] = value
		}
		if request.Namespace = a.namespace; request.Role != "admin" {
			request.Namespace = cmp.Or(a.namespace, skill.DefaultNamespace)
		}
		return call(a, cmd, api.CreateRoleBinding, request, func(b *pb.RoleBinding) { a.showBindings(b) })
	}
	return cmd
}

func (a *app) showBindings(bindings ...*pb.RoleBinding) {
	table(a, "ID NAMESPACE ROLE ISSUER CLAIMS", bindings, func(b *pb.RoleBinding) []any {
		return []any{b.Id, b.Namespace, b.Role, b.Issuer, pairs(b.Claims)}
	})
}

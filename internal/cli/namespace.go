package cli

import (
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/emptypb"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
)

func (a *app) namespaceCommand() *cobra.Command {
	show := a.namedNamespace("show", "Describe a namespace", func(cmd *cobra.Command, name string) error {
		return call(a, cmd, api.GetNamespace, &pb.GetNamespaceRequest{Namespace: name}, a.showNamespace)
	})
	const deletes = "Delete a namespace that has no skills, sets, sources or webhooks"
	remove := a.namedNamespace("delete", deletes, func(cmd *cobra.Command, name string) error {
		return call(a, cmd, api.DeleteNamespace, &pb.DeleteNamespaceRequest{Namespace: name}, func(*emptypb.Empty) {
			a.linef("Deleted the namespace %s.", name)
		})
	})
	return group("namespace", "Manage namespaces", a.namespaceCreateCommand(), a.namespaceListCommand(), show,
		a.namespaceEditCommand(), remove)
}

func (a *app) namedNamespace(verb, short string, run func(cmd *cobra.Command, name string) error) *cobra.Command {
	return &cobra.Command{
		Use: verb + " NAME", Short: short, Args: cobra.ExactArgs(1), ValidArgsFunction: a.completeNamespace,
		RunE: func(cmd *cobra.Command, args []string) error {
			// The client would fill an empty name in with the working namespace.
			if args[0] == "" {
				return usagef("the namespace's name is empty")
			}
			return run(cmd, args[0])
		},
	}
}

func namespaceFlags(cmd *cobra.Command, settings *pb.CreateNamespaceRequest) {
	cmd.Flags().StringVar(&settings.Description, "description", "", "what the namespace is for")
	cmd.Flags().BoolVar(&settings.Public, "public", false, "let its skills be read without a role")
	cmd.Flags().BoolVar(&settings.RequireReview, "require-review", false, "make every publish wait for another principal's approval")
	cmd.Flags().BoolVar(&settings.RecordAccess, "record-access", false, "record who loads or installs its skills, for skillctl holders")
	cmd.Flags().StringSliceVar(&settings.Includes, "include", nil, "also find and load the skills of these `namespaces`")
	cmd.Flags().StringSliceVar(&settings.HoldRules, "hold", nil,
		"hold a revision that has a finding of these `rules`, or give none (default credential)")
	cmd.Flags().StringSliceVar(&settings.AllowedLicenses, "allow-license", nil,
		"hold a revision whose licence is not among these SPDX `IDs`; NONE allows one with no licence")
	cmd.Flags().StringSliceVar(&settings.RequiredChecks, "require-check", nil, "hold a revision until it passes each of these `checks`")
	cmd.Flags().StringSliceVar(&settings.RequiredSigners, "require-signer", nil,
		"hold a revision that lacks a good signature by one of these `signers`")
}

// namesIfSet is [ifSet] for a list that replaces the earlier one.
func namesIfSet(cmd *cobra.Command, flag string, names []string) *pb.Names {
	if !cmd.Flags().Changed(flag) {
		return nil
	}
	return &pb.Names{Names: names}
}

func (a *app) namespaceCreateCommand() *cobra.Command {
	request := &pb.CreateNamespaceRequest{}
	cmd := a.namedNamespace("create", "Create a namespace, private unless --public", func(cmd *cobra.Command, name string) error {
		request.Name = name
		return call(a, cmd, api.CreateNamespace, request, func(n *pb.Namespace) {
			a.linef("Created the %s namespace %s.", visibility(n), n.Name)
			if len(n.UnknownSigners) > 0 {
				a.notef("It requires the signer %s.", requiredSigners(n))
			}
		})
	})
	namespaceFlags(cmd, request)
	return cmd
}

func (a *app) namespaceEditCommand() *cobra.Command {
	given, request := &pb.CreateNamespaceRequest{}, &pb.UpdateNamespaceRequest{}
	var asks func() bool
	cmd := a.namedNamespace("edit", "Change a namespace's settings", func(cmd *cobra.Command, name string) error {
		request.Namespace, request.Description = name, ifSet(cmd, "description", given.Description)
		request.Public, request.RequireReview = ifSet(cmd, "public", given.Public), ifSet(cmd, "require-review", given.RequireReview)
		request.RecordAccess = ifSet(cmd, "record-access", given.RecordAccess)
		request.Includes, request.HoldRules = namesIfSet(cmd, "include", given.Includes), namesIfSet(cmd, "hold", given.HoldRules)
		request.AllowedLicenses = namesIfSet(cmd, "allow-license", given.AllowedLicenses)
		request.RequiredChecks = namesIfSet(cmd, "require-check", given.RequiredChecks)
		request.RequiredSigners = namesIfSet(cmd, "require-signer", given.RequiredSigners)
		if request.RecordAccess != nil && !*request.RecordAccess && asks() {
			if err := a.askBeforeErasingAccessRecord(cmd.Context(), request); err != nil {
				return err
			}
		}
		request.ConfirmPublic, _ = cmd.Flags().GetBool("yes") // askFlag has defined it.
		return callAskingIfPublic(a, cmd, api.UpdateNamespace, request, &request.ConfirmPublic, a.showNamespace)
	})
	asks = a.askFlag(cmd, "do not ask before erasing the record of access, or making a private repository's skills public")
	cmd.Long = cmd.Short + `.

A setting that you leave out keeps its value, and a list replaces the earlier list. The
registry's policy applies as well, so you need not repeat it, and you cannot ask for less.
Turning --record-access off erases the record.

The list in --hold replaces the default, so keep credential in it: --hold credential,signature.
An included namespace's skills go by that namespace's rules, and not by these.`
	cmd.Example = "  skillctl namespace edit default --public=false\n  skillctl namespace edit payments --include company --require-review"
	namespaceFlags(cmd, given)
	cmd.MarkFlagsOneRequired("description", "public", "require-review", "include", "hold", "allow-license", "record-access",
		"require-check", "require-signer")
	etagFlag(cmd, &request.Etag)
	return cmd
}

func (a *app) namespaceListCommand() *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the namespaces that you may read", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return list(a, cmd, api.ListNamespaces, &pb.ListNamespacesRequest{}, 0, func(reply *pb.ListNamespacesResponse) {
				table(a, "NAME VISIBILITY ROLE INCLUDES DESCRIPTION", reply.Namespaces, func(n *pb.Namespace) []any {
					return []any{n.Name, visibility(n), strings.Join(n.Roles, ","), strings.Join(n.Includes, ","), brief(n.Description)}
				})
			})
		},
	}
}

func visibility(n *pb.Namespace) string {
	if n.Public {
		return "public"
	}
	return "private"
}

func (a *app) showNamespace(n *pb.Namespace) {
	a.fields("name", n.Name, "description", n.Description, "visibility", visibility(n),
		"requires review", n.RequireReview, "records access", n.RecordAccess,
		"includes", strings.Join(n.Includes, ", "), "holds for", strings.Join(n.HoldRules, ", "),
		"allowed licences", strings.Join(n.AllowedLicenses, ", "), "required checks", strings.Join(n.RequiredChecks, ", "),
		"required signer", requiredSigners(n),
		"your role", strings.Join(n.Roles, ", "), "created", when(n.CreateTime), "etag", n.Etag)
	for _, w := range n.Warnings {
		a.notef("note: %s", w.Message)
	}
}

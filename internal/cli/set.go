package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/emptypb"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
)

func (a *app) setCommand() *cobra.Command {
	all := &cobra.Command{Use: "list", Short: "List sets", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		return call(a, cmd, api.ListSets, &pb.ListSetsRequest{}, func(reply *pb.ListSetsResponse) {
			table(a, "SCOPE VERSION FOLLOWS CHANGED BY PROTECTED", reply.Sets, func(s *pb.Set) []any {
				return []any{s.Scope, s.CurrentVersion, s.Follow, when(s.Version.GetCreateTime()), s.Version.GetAuthor(), s.Protected}
			})
			for _, s := range reply.Sets {
				a.warnOfFollowFaults(s)
			}
		})
	}}
	runShow := func(cmd *cobra.Command, set skill.Scope, _ []string) error {
		return call(a, cmd, api.GetSet, &pb.GetSetRequest{Namespace: set.Namespace, Name: refTo(set)}, a.showSet)
	}
	show := a.namedSet("show NAME[@VERSION]", "List a set's members, and what is out of date", cobra.ExactArgs(1), runShow)
	return group("set", "Manage sets: the lists of exact revisions that production and laptops run",
		a.setPutCommand(), a.setAddCommand(), a.setRemoveCommand(), a.setPromoteCommand(), a.setRollbackCommand(),
		all, show, a.setDiffCommand(), a.setHistoryCommand(), a.setReportCommand(), a.setDeleteCommand(),
		a.setProtectCommand("protect", "Make changes to a set wait for a second person", protectHelp),
		a.setProtectCommand("unprotect", "End a set's protection", "Unless you are an admin, another maintainer must approve this."),
		a.setDecisionCommand("approve", "Approve the change that waits for a protected set"),
		a.setDecisionCommand("reject", "Turn down the change that waits for a protected set, or withdraw your own"))
}

// namedSet makes a command whose first argument is a set.
func (a *app) namedSet(use, short string, args cobra.PositionalArgs, run func(*cobra.Command, skill.Scope, []string) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: args, RunE: func(cmd *cobra.Command, args []string) error {
		set, err := a.scopeOf(args[0])
		if err != nil {
			return err
		}
		return run(cmd, set, args[1:])
	}}
}

// refTo returns the name of a set, with any version, without its namespace.
func refTo(set skill.Scope) string { return skill.Ref{Name: set.Set, Number: set.Version}.String() }

// sibling parses the name of a second set, which must be in the namespace of the first.
func (a *app) sibling(first skill.Scope, text string) (skill.Scope, error) {
	if !strings.Contains(text, ".") {
		text = first.Namespace + "." + text
	}
	second, err := skill.ParseScope(text)
	if err == nil && second.Namespace != first.Namespace {
		err = usagef("%s and %s are in different namespaces", first, second)
	}
	return second, err
}

func setWriteFlags(cmd *cobra.Command, etag, message *string, dryRun *bool) {
	etagFlag(cmd, etag)
	cmd.Flags().StringVarP(message, "message", "m", "", "a note for the set's history")
	cmd.Flags().BoolVar(dryRun, "dry-run", false, "show what would change, and change nothing")
}

func (a *app) setPutCommand() *cobra.Command {
	request, rule, follow := &pb.PutSetRequest{}, &pb.SetRule{}, false
	var asks func() bool
	run := func(cmd *cobra.Command, set skill.Scope, refs []string) error {
		request.Namespace, request.Name, request.Follow, rule.Refs = set.Namespace, refTo(set), ifSet(cmd, "follow", follow), refs
		if len(refs)+len(rule.Labels)+len(rule.Sources)+len(rule.Plugins)+len(rule.Except) > 0 || rule.All {
			request.Rule = rule
		}
		if !request.ValidateOnly && asks() {
			if err := a.askBeforeRemovingMembers(cmd.Context(), request); err != nil {
				return err
			}
		}
		return call(a, cmd, api.PutSet, request, a.setOutcome(&request.ValidateOnly))
	}
	cmd := a.namedSet("put NAME [REF...]", "Make a set, or replace its members", cobra.MinimumNArgs(1), run)
	cmd.Long = cmd.Short + `.
To change some members and keep the rest, use set add and set remove.

The REFs and flags make up the set's rule. A skill is a member if any of them chooses
it. The flags choose current revisions, and a REF to the same skill overrides them.

A set keeps its revisions until you apply its rule again with --refresh. With --follow,
the registry does that after every change. Promoting or rolling back the whole set
stops it from following.

A set chooses among the namespaces that you can reach now, so put it again after you
include another. A following set of --all needs that only for a private namespace that is
included indirectly, or that you could not read.`
	cmd.Example = "  skillctl set put prod refunds@3 release-notes@stable\n" +
		"  skillctl set put staging --all --follow\n" +
		"  skillctl set put prod --refresh"
	cmd.Flags().StringToStringVar(&rule.Labels, "label", nil, "choose the active skills with this `key=value`; if repeated, they need all")
	cmd.Flags().StringSliceVar(&rule.Sources, "source", nil, "choose the active skills from the source of this `name`; may be repeated")
	cmd.Flags().StringSliceVar(&rule.Plugins, "plugin", nil, "choose the active skills in the plugin of this `name`; may be repeated")
	cmd.Flags().BoolVar(&rule.All, "all", false, "choose every active skill, including those of included namespaces")
	cmd.Flags().StringSliceVar(&rule.Except, "except", nil, "leave out the skill of this `name`, unless a REF names it; may be repeated")
	cmd.Flags().BoolVar(&follow, "follow", false, "make a new version whenever the rule would choose different revisions")
	cmd.Flags().BoolVar(&request.Refresh, "refresh", false, "apply the set's existing rule again")
	asks = a.askFlag(cmd, "remove members without asking")
	setWriteFlags(cmd, &request.Etag, &request.Message, &request.ValidateOnly)
	return cmd
}

func (a *app) setAddCommand() *cobra.Command {
	request := &pb.EditSetRequest{}
	cmd := a.setEditCommand("add NAME REF...", "Add skills to a set, or change their revisions, and keep the rest", request, &request.Add)
	cmd.Long = cmd.Short + `.

Each REF joins the set's rule as you wrote it. So refunds@4 stays at revision 4, while
refunds and refunds@stable move when the set is refreshed or follows its rule.`
	cmd.Example = "  skillctl set add prod refunds@4 --dry-run"
	return cmd
}

func (a *app) setRemoveCommand() *cobra.Command {
	request := &pb.EditSetRequest{}
	cmd := a.setEditCommand("remove NAME SKILL...", "Take skills out of a set, and keep the rest", request, &request.Remove)
	cmd.Long = cmd.Short + ".\n\nA removed skill stays out until you add it again, even if the set's rule would choose it."
	return cmd
}

// setEditCommand makes a command whose arguments after the first are one of the request's lists.
func (a *app) setEditCommand(use, short string, request *pb.EditSetRequest, list *[]string) *cobra.Command {
	asks := func() bool { return false }
	cmd := a.namedSet(use, short, cobra.MinimumNArgs(2), func(cmd *cobra.Command, set skill.Scope, rest []string) error {
		request.Namespace, request.Name, *list = set.Namespace, refTo(set), rest
		if asks() {
			if err := askIfAffected(a, cmd, api.EditSet, request, "remove "+strings.Join(rest, ", ")+" from "+set.String()); err != nil {
				return err
			}
		}
		return call(a, cmd, api.EditSet, request, a.setOutcome(&request.ValidateOnly))
	})
	if list == &request.Remove {
		asks = a.askFlag(cmd, "do not ask first, even if other members depend on them")
	}
	setWriteFlags(cmd, &request.Etag, &request.Message, &request.ValidateOnly)
	return cmd
}

func (a *app) setPromoteCommand() *cobra.Command {
	request := &pb.PromoteSetRequest{}
	var asks func() bool
	run := func(cmd *cobra.Command, from skill.Scope, rest []string) error {
		to, err := a.sibling(from, rest[0])
		if err != nil {
			return err
		}
		if cmd.Flags().Changed("only") && len(request.Only) == 0 { // An empty shell variable must not promote everything.
			return usagef("--only needs a skill's name")
		}
		request.Namespace, request.From, request.Name = from.Namespace, refTo(from), refTo(to)
		if asks() {
			if err := askIfAffected(a, cmd, api.PromoteSet, request, "change "+to.String()); err != nil {
				return err
			}
		}
		return call(a, cmd, api.PromoteSet, request, a.setOutcome(&request.ValidateOnly))
	}
	cmd := a.namedSet("promote FROM[@VERSION] TO", "Copy one set's members into another, new or existing set", cobra.ExactArgs(2), run)
	cmd.Example = "  skillctl set promote staging prod\n  skillctl set promote staging prod --only refunds"
	cmd.Flags().StringSliceVar(&request.Only, "only", nil, "promote only this `skill`, or remove it if FROM lacks it; may be repeated")
	asks = a.askFlag(cmd, "do not ask first, even if it removes a skill that other members depend on")
	setWriteFlags(cmd, &request.Etag, &request.Message, &request.ValidateOnly)
	return cmd
}

func (a *app) setRollbackCommand() *cobra.Command {
	request := &pb.RollbackSetRequest{}
	run := func(cmd *cobra.Command, set skill.Scope, _ []string) error {
		request.Namespace, request.Name, request.Version = set.Namespace, set.Set, int32(set.Version)
		return call(a, cmd, api.RollbackSet, request, a.setOutcome(&request.ValidateOnly))
	}
	cmd := a.namedSet("rollback NAME[@VERSION]", "Give a set the members of an earlier version", cobra.ExactArgs(1), run)
	cmd.Long = cmd.Short + ".\n\nWithout a VERSION it goes back one step, and a second rollback goes further back."
	setWriteFlags(cmd, &request.Etag, &request.Message, &request.ValidateOnly)
	return cmd
}

func (a *app) setOutcome(dryRun *bool) func(*pb.SetOutcome) {
	return func(o *pb.SetOutcome) {
		a.remarkOnSet(o)
		switch a.showSetChanges(o.Changes); {
		case *dryRun && o.Set.CurrentVersion == 0:
			a.linef("This was a dry run: %s would be a new set, and %s would change.", o.Set.Scope, counted(len(o.Changes), "member"))
		case *dryRun:
			a.linef("This was a dry run: %s would change.", counted(len(o.Changes), "member"))
		case o.Proposal != nil:
			a.showWaits(o)
		case o.Created:
			a.linef("%s is now version %d, and %s.", o.Set.Scope, o.Set.CurrentVersion, movement(o.Set))
		default:
			a.linef("%s is still version %d, and %s.", o.Set.Scope, o.Set.CurrentVersion, movement(o.Set))
		}
	}
}

func movement(s *pb.Set) string {
	if s.Follow {
		return "follows its rule"
	}
	return "changes only by hand"
}

func (a *app) showSetChanges(changes []*pb.SetChange) {
	for _, c := range changes {
		// A bare name can mean another skill than the one that an included namespace brings.
		name := a.qualified(cmp.Or(c.To, c.From).Namespace, c.Name)
		switch {
		case c.From == nil || c.To == nil:
			a.linef("%-8s %s@%d", c.Change, name, cmp.Or(c.To, c.From).Revision)
		case c.From.Name != c.To.Name:
			a.linef("%-8s %s@%d to %s@%d", c.Change, c.From.Name, c.From.Revision, name, c.To.Revision)
		case c.From.Namespace != c.To.Namespace:
			a.linef("%-8s %s: %s's revision %d to %s's revision %d",
				c.Change, c.Name, c.From.Namespace, c.From.Revision, c.To.Namespace, c.To.Revision)
		case c.From.Revision == c.To.Revision:
			a.linef("%-8s %s@%d: the description or display name set on the skill", c.Change, name, c.To.Revision)
		default:
			a.linef("%-8s %s: revision %d to %d", c.Change, name, c.From.Revision, c.To.Revision)
		}
		if c.DisplayName != "" {
			a.linef("%-8s its display name is set to: %s", "", c.DisplayName)
		}
		if c.Description != "" {
			a.linef("%-8s its description is set to: %s", "", c.Description)
		}
	}
}

// describeRule words a rule. cut may shorten its lists of skills.
func describeRule(r *pb.SetRule, cut func(string) string) string {
	var parts []string
	for _, part := range [][2]string{
		{"refs ", cut(strings.Join(r.GetRefs(), " "))}, {"labels ", pairs(r.GetLabels())},
		{"sources ", strings.Join(r.GetSources(), " ")}, {"plugins ", strings.Join(r.GetPlugins(), " ")},
	} {
		if part[1] != "" {
			parts = append(parts, part[0]+part[1])
		}
	}
	if r.GetAll() {
		parts = append(parts, "every active skill")
	}
	if len(r.GetExcept()) > 0 {
		parts = append(parts, "except "+cut(strings.Join(r.GetExcept(), " ")))
	}
	return strings.Join(parts, "; ")
}

func (a *app) warnOfFollowFaults(s *pb.Set) {
	for _, cause := range s.FollowFaults {
		a.notef("warning: %s cannot follow its rule: %s", s.Scope, cause)
	}
}

func (a *app) showSet(s *pb.Set) {
	defer a.warnOfFollowFaults(s) // It comes last, where a long list of members cannot hide it.
	served := slices.DeleteFunc(slices.Clone(s.Members), func(m *pb.SetMember) bool { return m.LeftOut != "" })
	a.fields("scope", s.Scope, "version", fmt.Sprintf("%d of %d", s.Version.GetNumber(), s.CurrentVersion),
		"serves", fmt.Sprintf("%d of %s", len(served), counted(len(s.Members), "member")),
		"follows", s.Follow, "protected", s.Protected, "chosen by", describeRule(s.Rule, brief),
		"made", when(s.Version.GetCreateTime())+" by "+s.Version.GetAuthor(), "approved by", s.Version.GetApprover(),
		"copied from", s.Version.GetCopiedFrom(), "message", s.Version.GetMessage(), "etag", s.Etag)
	a.write("\n")
	table(a, "NAME REVISION NAMESPACE NOTE", s.Members, func(m *pb.SetMember) []any {
		if m.LeftOut != "" {
			return []any{m.Name, m.Revision, m.Namespace, "left out: " + m.LeftOut + ", so agents get nothing"}
		}
		var notes []string
		if m.Yanked {
			notes = append(notes, "yanked, but still served")
		}
		if m.DefaultRevision != 0 && m.DefaultRevision != m.Revision {
			notes = append(notes, fmt.Sprint("the skill's current revision is ", m.DefaultRevision))
		}
		return []any{m.Name, m.Revision, m.Namespace, strings.Join(notes, "; ")}
	})
	if len(s.Outdated) > 0 {
		a.write("\n")
		if s.Version.GetCause() == "rollback" {
			a.linef("This version is a rollback. Choosing its members again could undo that, and would change:")
		} else {
			a.linef("It is out of date. Choosing its members again would change:")
		}
		a.showSetChanges(s.Outdated)
	}
	if s.Proposal != nil {
		a.write("\n")
		a.linef("A change waits for review.")
		a.showProposal(s.Proposal)
	}
}

func (a *app) setDiffCommand() *cobra.Command {
	run := func(cmd *cobra.Command, first skill.Scope, rest []string) error {
		request := &pb.DiffSetsRequest{Namespace: first.Namespace, Name: refTo(first)}
		if len(rest) == 1 {
			to, err := a.sibling(first, rest[0])
			if err != nil {
				return err
			}
			request.From, request.Name = request.Name, refTo(to)
		}
		return call(a, cmd, api.DiffSets, request, func(diff *pb.DiffSetsResponse) {
			a.linef("From %s to %s: %s changed.", cmp.Or(diff.From, "nothing"), diff.To, counted(len(diff.Changes), "member"))
			a.showSetChanges(diff.Changes)
		})
	}
	cmd := a.namedSet("diff [FROM] TO", "Compare two sets, or show what one version changed", cobra.RangeArgs(1, 2), run)
	cmd.Example = "  skillctl set diff prod staging    # what promoting staging would change\n  skillctl set diff prod@3"
	return cmd
}

func (a *app) setHistoryCommand() *cobra.Command {
	var limit uint
	run := func(cmd *cobra.Command, set skill.Scope, _ []string) error {
		request := &pb.ListSetVersionsRequest{Namespace: set.Namespace, Name: set.Set}
		return list(a, cmd, api.ListSetVersions, request, limit, func(reply *pb.ListSetVersionsResponse) {
			table(a, "VERSION CAUSE FROM AUTHOR APPROVER CREATED MESSAGE", reply.Versions, func(v *pb.SetVersion) []any {
				return []any{v.Number, v.Cause, v.CopiedFrom, v.Author, v.Approver, when(v.CreateTime), brief(v.Message)}
			})
		})
	}
	cmd := a.namedSet("history NAME", "List a set's versions, newest first", cobra.ExactArgs(1), run)
	limitFlag(cmd, &limit, 50)
	return cmd
}

func (a *app) setDeleteCommand() *cobra.Command {
	request := &pb.DeleteSetRequest{}
	var asks func() bool
	run := func(cmd *cobra.Command, set skill.Scope, _ []string) error {
		request.Namespace, request.Name = set.Namespace, refTo(set)
		if asks() {
			if err := a.askBeforeDeletingSet(cmd.Context(), request); err != nil {
				return err
			}
		}
		err := call(a, cmd, api.DeleteSet, request, func(*emptypb.Empty) { a.linef("Deleted the set %s.", set) })
		if reasonOf(err) != skill.ReasonSetProtected {
			return err
		}
		proposal := &pb.ProposeSetDeletionRequest{Namespace: request.Namespace, Name: request.Name, Etag: request.Etag}
		return call(a, cmd, api.ProposeSetDeletion, proposal, a.showProtection)
	}
	cmd := a.namedSet("delete NAME", "Remove a set with all its versions; its skills and its reports stay", cobra.ExactArgs(1), run)
	asks = a.askFlag(cmd, "delete it without asking")
	etagFlag(cmd, &request.Etag)
	return cmd
}

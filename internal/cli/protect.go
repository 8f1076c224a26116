package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
)

// This file has the commands for protected sets, whose changes wait for a second person.

const protectHelp = `A change to the set's members then waits for another maintainer, even if an admin made it.
One change waits at a time, and a newer one replaces it. A recall never waits, and
neither does a rollback to the version that was served just before.

Protecting a set stops it from following its rule. If two people or an admin make it
follow again, new revisions reach it with no further approval.`

func (a *app) setProtectCommand(verb, short, details string) *cobra.Command {
	request := &pb.ProtectSetRequest{Unprotect: verb == "unprotect"}
	cmd := a.namedSet(verb+" NAME", short, cobra.ExactArgs(1), func(cmd *cobra.Command, set skill.Scope, _ []string) error {
		request.Namespace, request.Name = set.Namespace, refTo(set)
		return call(a, cmd, api.ProtectSet, request, a.showProtection)
	})
	cmd.Long = short + ".\n\n" + details
	etagFlag(cmd, &request.Etag)
	cmd.Flags().StringVarP(&request.Message, "message", "m", "", "why, for the record")
	return cmd
}

func (a *app) showProtection(o *pb.SetOutcome) {
	switch a.remarkOnSet(o); {
	case o.Proposal != nil:
		a.showWaits(o)
	case o.Set.Protected:
		a.linef("%s is protected: a change to it waits for another maintainer's approval.", o.Set.Scope)
	default:
		a.linef("%s is not protected.", o.Set.Scope)
	}
}

// remarkOnSet prints an outcome's warnings, but for the one that [app.showWaits] says in its own words.
func (a *app) remarkOnSet(o *pb.SetOutcome) {
	a.remark(slices.DeleteFunc(slices.Clone(o.Warnings), func(w *pb.Warning) bool {
		return w.Code == skill.CodeWaitsForReview && o.Proposal.GetId() != ""
	}), nil)
}

func (a *app) showWaits(o *pb.SetOutcome) {
	a.linef("This waits for review, and nothing has changed yet: %s still serves version %d.", o.Set.Scope, o.Set.CurrentVersion)
	a.linef("Another maintainer approves it with: skillctl set approve %s --proposal %s", o.Set.Scope, o.Proposal.Id)
}

func (a *app) showProposal(p *pb.SetProposal) {
	a.linef("Proposal %s for %s.%s@%d, by %s, %s: %s.", p.Id, p.Namespace, p.Set, p.BaseVersion, p.Author, when(p.CreateTime), p.Summary)
	if p.Message != "" {
		a.linef("Its message: %s", p.Message)
	}
	if a.showSetChanges(p.Changes); p.MoreChanges {
		a.linef("It changes more members than these. To list them all: skillctl set show %s.%s", p.Namespace, p.Set)
	}
	if rule := describeWholeRule(p); rule != "" {
		a.linef("Its members would be chosen by: %s", rule)
	}
	for _, line := range remarks(p.Warnings, nil) {
		a.linef("%s", line)
	}
	if p.Obstacle != "" {
		a.linef("It cannot be approved: %s.", p.Obstacle)
	}
}

// describeWholeRule leaves nothing out of a rule that the set is to follow, since that says what it will serve.
func describeWholeRule(p *pb.SetProposal) string {
	if p.Follow {
		return describeRule(p.Rule, func(text string) string { return text })
	}
	return describeRule(p.Rule, brief)
}

// showReviews prints the whole review queue: the revisions, and then the changes to sets.
func (a *app) showReviews(queue *pb.ListReviewsResponse) {
	if len(queue.Revisions) > 0 || len(queue.SetProposals) == 0 {
		a.showQueue(queue.Revisions)
	}
	for i, p := range queue.SetProposals {
		if i > 0 || len(queue.Revisions) > 0 {
			a.write("\n")
		}
		a.showProposal(p)
		a.linef("Decide it with: skillctl set approve|reject %s.%s --proposal %s", p.Namespace, p.Set, p.Id)
	}
	if queue.MoreSetProposals {
		a.notef("More changes to sets are waiting. To see them, decide these first, or list one namespace with -n.")
	}
}

func (a *app) setDecisionCommand(decision, short string) *cobra.Command {
	request := &pb.ReviewSetRequest{Decision: decision}
	var asks func() bool
	run := func(cmd *cobra.Command, set skill.Scope, _ []string) error {
		if request.Namespace, request.Name = set.Namespace, refTo(set); set.Version != 0 {
			return usagef("a change that waits has no version yet; name the set alone, as %s", set.Current())
		}
		if cmd.Flags().Changed("proposal") && request.Proposal == "" { // An empty shell variable must not approve whatever waits.
			return usagef("--proposal needs an ID")
		}
		c, err := a.connect()
		if err != nil {
			return err
		}
		current, err := c.API().GetSet(cmd.Context(), &pb.GetSetRequest{Namespace: set.Namespace, Name: set.Set})
		if err != nil {
			return err
		}
		// With no proposal to show, or another than was named, the registry says what is wrong.
		shown := current.Proposal
		if shown != nil && (request.Proposal == "" || request.Proposal == shown.Id) {
			if request.Proposal = shown.Id; !a.json {
				a.showProposal(shown)
			}
			if asks() {
				if err := a.confirm(fmt.Sprintf("%s this change to %s", decision, set)); err != nil {
					return err
				}
			}
		}
		return call(a, cmd, api.ReviewSet, request, func(o *pb.SetOutcome) {
			switch a.remark(o.Warnings, nil); {
			case decision == "reject":
				a.linef("Rejected. %s is still version %d.", set, o.Set.CurrentVersion)
			case o.Set.CurrentVersion == 0:
				a.linef("Approved. The set %s is deleted.", set)
			case !o.Set.Protected:
				a.linef("Approved. %s is no longer protected.", set)
			default:
				a.linef("Approved. %s now serves version %d, and %s.", set, o.Set.CurrentVersion, movement(o.Set))
			}
		})
	}
	cmd := a.namedSet(decision+" NAME", short, cobra.ExactArgs(1), run)
	cmd.Long = short + ".\n\nIt shows the change, and on a terminal it asks you to confirm. A script that\n" +
		"looked at the change earlier should pass --proposal, in case a newer one has replaced it."
	cmd.Flags().StringVar(&request.Proposal, "proposal", "", "decide nothing unless the change that waits has this `ID`")
	cmd.Flags().StringVarP(&request.Comment, "comment", "m", "", "why, for the audit log and webhooks")
	asks = a.askFlag(cmd, "decide without asking")
	return cmd
}

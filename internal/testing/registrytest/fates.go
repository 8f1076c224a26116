package registrytest

import (
	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
)

// Fate is something that can happen to revision 1 of the skill "notes" once a set has it.
type Fate struct {
	// Served says whether the set then still serves that revision.
	Served bool
	Apply  func(*Team)
}

// Fates returns a fate for every state of a skill and every status of a released revision, by its name.
func Fates() map[string]Fate {
	state := func(states ...string) func(*Team) {
		return func(tm *Team) {
			for _, state := range states {
				request := &pb.UpdateSkillRequest{Namespace: "team", Name: "notes", State: &state}
				if state == "deprecated" {
					request.Deprecation = &pb.Deprecation{Reason: "Old."}
				}
				Call(tm.Client.UpdateSkill(tm.AsAdmin, request)).OK(tm.t)
			}
		}
	}
	status := func(statuses ...string) func(*Team) {
		return func(tm *Team) {
			for _, status := range statuses {
				tm.SetStatus(tm.AsAdmin, "1", status).OK(tm.t)
			}
		}
	}
	rename := func(to string) func(*Team) {
		return func(tm *Team) {
			tm.Namespace(tm.t, "elsewhere")
			Call(tm.Client.RenameSkill(tm.AsAdmin, &pb.RenameSkillRequest{Namespace: "team", Name: "notes", NewName: to})).OK(tm.t)
		}
	}
	return map[string]Fate{
		"active":         {true, state()},
		"draft":          {false, state("draft")},
		"disabled":       {false, state("disabled")},
		"enabled again":  {true, state("disabled", "active")},
		"deprecated":     {true, state("deprecated")},
		"decommissioned": {false, state("deprecated", "decommissioned")},
		"deleted":        {false, func(tm *Team) { tm.DeleteNotes() }},
		"made anew":      {false, func(tm *Team) { tm.DeleteNotes(); tm.PublishNotes(tm.AsAdmin, "anew") }},
		"renamed":        {true, rename("minutes")},
		"moved":          {true, rename("elsewhere/minutes")},
		"yanked":         {true, status("yanked")},
		"quarantined":    {false, status("quarantined")},
		"restored":       {true, status("quarantined", "available")},
		"purged": {false, func(tm *Team) {
			request := &pb.PurgeRevisionRequest{Namespace: "team", Name: "notes", Revision: "1", Reason: "A leak."}
			Call(tm.Client.PurgeRevision(tm.AsAdmin, request)).OK(tm.t)
		}},
	}
}

// PutSet gives a set of the namespace "team" the members that some refs name.
func (tm *Team) PutSet(name string, refs ...string) *pb.SetOutcome {
	tm.t.Helper()
	return Call(tm.Client.PutSet(tm.AsAdmin, &pb.PutSetRequest{Namespace: "team", Name: name, Rule: &pb.SetRule{Refs: refs}})).OK(tm.t)
}

// ServedThrough returns the revision that a reader's load of a name through a scope gets, or 0.
func (tm *Team) ServedThrough(scope, name string) int {
	loaded, _ := tm.Client.LoadSkill(tm.AsReader, &pb.LoadSkillRequest{Namespace: scope, Ref: name}) // A refusal is revision 0.
	return int(loaded.GetRevision().GetNumber())
}

package console

import (
	"errors"
	"fmt"
	"slices"

	"github.com/skillreg/skillreg/internal/registry/sets"
	"github.com/skillreg/skillreg/internal/skill"
)

// This file has the forms of protected sets, whose changes wait for a second person.

func (r *request) setTarget() sets.Target {
	return sets.Target{Namespace: r.namespace(), Name: r.setName(), ETag: r.field("etag")}
}

// landOnSet goes to a set's page with a notice, unless the change waits: then it says so.
func (r *request) landOnSet(done sets.Outcome, notice string) error {
	if done.Proposal != nil {
		notice = fmt.Sprintf("This waits for another maintainer's approval. Nothing has changed yet: %s still serves version %d.",
			done.Set.Scope(), done.Set.Version)
	}
	noted := slices.DeleteFunc(done.Warnings, func(w skill.Warning) bool {
		return !skill.NamesAffected(w.Code) && !slices.Contains(
			[]string{skill.CodeNotServed, skill.CodeMissingSibling, skill.CodeSupersededProposal, skill.CodeStoppedFollowing}, w.Code)
	})
	return r.redirect(setURL(done.Set.Namespace, done.Set.Name), notice, noted...)
}

func (c *console) protectSet(r *request) error {
	protected, notice := r.field("unprotect") == "", "The set is not protected."
	if protected {
		notice = "The set is protected. A change to it waits for another maintainer's approval."
	}
	done, err := c.Sets.Protect(r.ctx, r.caller, r.setTarget(), protected)
	if err != nil {
		return err
	}
	return r.landOnSet(done, notice)
}

const setDeleted = "The set is deleted. Its skills are as they were."

func (c *console) deleteSet(r *request) error {
	err := c.Sets.Delete(r.ctx, r.caller, r.setTarget())
	if err == nil {
		return r.redirect(setsURL(r.namespace()), setDeleted)
	} else if !errors.Is(err, sets.ErrProtected) {
		return err
	}
	done, err := c.Sets.ProposeDeletion(r.ctx, r.caller, r.setTarget())
	if err != nil {
		return err
	}
	return r.landOnSet(done, "")
}

func (c *console) reviewSet(r *request) error {
	approve, verdict, err := r.verdict()
	if err != nil {
		return err
	}
	decision := sets.Decision{Proposal: r.field("proposal"), Approve: approve, Comment: r.field("comment")}
	done, err := c.Sets.Decide(r.ctx, r.caller, r.namespace(), r.setName(), decision)
	if err != nil {
		return err
	}
	if done.Set.Version == 0 {
		return r.redirect(setsURL(r.namespace()), setDeleted)
	}
	return r.landOnSet(done, fmt.Sprintf("The change is %s. %s is at version %d.", verdict, done.Set.Scope(), done.Set.Version))
}

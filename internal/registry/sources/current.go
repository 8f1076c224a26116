package sources

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/publish"
	"github.com/skillreg/skillreg/internal/skill"
)

// surveyRules is the version of the rules by which a commit becomes packages. Raise it
// when a change to them must reach the sources whose commits have not changed.
const surveyRules = 2

// retry says when a sync that had refusals is worth repeating at the same commit.
type retry struct {
	// Always is set if the withdrawals changed during the sync, so that no one digest stands for them.
	Always bool `json:"always,omitempty"`
	// Withdrawals, if set, is the digest of what the namespace had withdrawn at the time.
	Withdrawals string `json:"withdrawals,omitempty"`
	// Names are those that other sources held. The source syncs again as soon as one of them is let go.
	Names []string `json:"names,omitempty"`
}

// retryOf decides when a sync's refusals are worth trying again. before is the digest of the namespace's
// withdrawals at the start of the sync.
func (r *run) retryOf(ctx context.Context, skills []Reported, before string) (again retry, err error) {
	for _, s := range skills {
		if errors.Is(s.refusal, publish.ErrHeld) {
			again.Names = append(again.Names, s.Name)
		}
	}
	if !slices.ContainsFunc(skills, func(s Reported) bool { return errors.Is(s.refusal, fault.ErrPrecondition) }) {
		return again, nil
	}
	again.Withdrawals, err = r.Store.WithdrawalsDigest(ctx, r.source.NamespaceID)
	again.Always = again.Withdrawals != before
	return again, err
}

func (r *run) lastReport(ctx context.Context) (last Report, err error) {
	encoded, err := r.Store.SourceReport(ctx, r.source.ID)
	if err != nil {
		return last, err
	}
	err = json.Unmarshal(encoded, &last)
	return last, err
}

// isCurrent reports whether a sync of a commit would do just what the last one did. It
// might not if the rules have changed since, or the cause of a refusal has gone.
func (r *run) isCurrent(ctx context.Context, commit string, last Report) (bool, error) {
	s := r.source
	if commit != s.LastCommit || s.SyncedVersion != s.Version {
		return false, nil
	}
	if last.Rules < surveyRules || last.Retry.Always {
		return false, nil
	}
	if last.Retry.Withdrawals != "" {
		now, err := r.Store.WithdrawalsDigest(ctx, s.NamespaceID)
		if err != nil || now != last.Retry.Withdrawals {
			return false, err
		}
	}
	if s.Counts[skill.OutcomeRefused] == 0 {
		return true, nil
	}
	changed, err := r.Store.NamesChanged(ctx, s.NamespaceID, last.refusedNames(), last.Started)
	return !changed, err
}

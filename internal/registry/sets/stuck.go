package sets

import (
	"context"
	"errors"
	"fmt"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
)

// This file says what keeps a set from following. It is worked out when the set is read, so every
// replica says the same, and it ends with its cause.

const maxFollowFaults = 20

// followFaults returns what keeps a set that has just tried to catch up from following all of its rule.
func (sv *Service) followFaults(ctx context.Context, v *access.Viewer, set *skill.Set) (faults []string, err error) {
	last := sv.following.get(set.ID).last
	if !set.Follow || last == nil || v.OnlySet() != "" {
		return nil, nil
	}
	if last.failure != nil {
		cause := "the registry failed to make a version, and its log says why"
		if known, ok := errors.AsType[*fault.Error](last.failure); ok {
			cause = known.Message
		}
		faults = append(faults, fmt.Sprintf("it stays at version %d: %s", set.Version, cause))
	}
	if last.rule == nil {
		return faults, nil
	}
	failing, err := sv.config.Store.SourcesFailing(ctx, last.rule.Among, last.rule.Sources)
	if err != nil {
		return nil, err
	}
	for _, name := range last.rule.Sources {
		if fails, exists := failing[name]; !exists {
			faults = append(faults, fmt.Sprintf("there is no source %q, so the skills that it brought get no updates", name))
		} else if fails {
			faults = append(faults, fmt.Sprintf("the last sync of the source %q failed, and that source's report says why", name))
		}
	}
	for _, cause := range last.lost {
		faults = append(faults, cause.Error())
	}
	switch {
	case faults != nil && !last.rule.seenBy(v):
		return []string{"the cause is shown only to those who may read every namespace that it chooses among"}, nil
	case len(faults) > maxFollowFaults:
		return append(faults[:maxFollowFaults], fmt.Sprintf("and %d more", len(faults)-maxFollowFaults)), nil
	}
	return faults, nil
}

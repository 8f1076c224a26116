package sets

import (
	"context"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
)

// This file reads sets for a machine that syncs. It takes two steps, so that package installs can
// leave out the costly one when it has the result already.

const maxSubscriptions = 32

// Subscriber checks that the caller may read some sets, and has those that follow their members catch up.
// It returns the caller as of after that.
func (sv *Service) Subscriber(ctx context.Context, c access.Caller, scopes []string) (v *access.Viewer, err error) {
	if len(scopes) == 0 {
		return sv.config.Access.Authenticate(ctx, c)
	}
	if err := fault.CheckCount("sets", len(scopes), maxSubscriptions); err != nil {
		return nil, err
	}
	for _, scope := range scopes {
		namespace, ref, isSet := strings.Cut(scope, ".")
		if !isSet {
			return nil, fault.Errorf(fault.ErrInvalid, "%.80q is not a set, such as payments.prod", scope)
		}
		o, err := sv.open(ctx, c, namespace, ref)
		if err != nil {
			return nil, err
		}
		v, c = o.Viewer, c.Counted()
	}
	return v, nil
}

// Subscribed returns those sets with their members alone, as the viewer from [Service.Subscriber] sees them.
func (sv *Service) Subscribed(ctx context.Context, v *access.Viewer, scopes []string) (sets []*Set, err error) {
	members := 0
	for _, text := range scopes {
		o, err := openAs(v, text)
		if err != nil {
			return nil, err
		}
		set, _, err := sv.describe(ctx, o)
		if err != nil {
			return nil, err
		}
		if sets, members = append(sets, set), members+len(set.Members); members > maxMembers {
			return nil, fault.CheckCount("members in these sets", members, maxMembers)
		}
	}
	return sets, nil
}

package curate

import (
	"context"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

const maxBars = 10_000

// setBar bars a revision's files from every namespace, or lifts that. It needs an admin.
//
// It runs as a change to access, so that a write which is under way starts again and meets the bar.
func (sv *Service) setBar(ctx context.Context, c access.Caller, namespace string, ref skill.Ref, digest, reason string, bar bool) error {
	apply := func(v *access.Viewer, ns *skill.Namespace, q *store.Queries) ([]skill.AuditEvent, error) {
		event := func(action string) []skill.AuditEvent {
			e := v.AuditEvent(action, ns, "digest", digest, "reason", reason)
			e.Skill, e.Revision = ref.Name, ref.Number
			return []skill.AuditEvent{e}
		}
		switch was, barred := v.Barred(digest); {
		case bar == barred && (!bar || was == reason):
			return nil, nil
		case !bar:
			return event("revision.unbar"), q.Unbar(ctx, digest)
		case !barred && v.CountBarred() == maxBars:
			return nil, fault.CheckCount("barred packages", maxBars+1, maxBars)
		}
		return event("revision.bar"), q.Bar(ctx, digest, reason)
	}
	return sv.access.ConfigureAs(ctx, c, namespace, skill.Admin, apply)
}

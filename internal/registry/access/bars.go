package access

import (
	"context"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// Bars are kept with access, so that every write knows of them at no cost, and one
// that is under way when a bar is set starts again.

const maxBars = 10_000

// Barred reports whether an admin has barred the files with that digest, and why.
func (v *Viewer) Barred(digest string) (reason string, barred bool) {
	reason, barred = v.barred[digest]
	return reason, barred
}

// IsAdmin reports whether the viewer is a registry admin.
func (v *Viewer) IsAdmin() bool { return v.admin }

// SetBar bars a revision's files from every namespace, or lifts that. It needs an admin.
func (a *Service) SetBar(ctx context.Context, c Caller, namespace string, ref skill.Ref, digest, reason string, bar bool) error {
	return a.ConfigureAs(ctx, c, namespace, skill.Admin, func(v *Viewer, ns *skill.Namespace, q *store.Queries) ([]skill.AuditEvent, error) {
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
		case !barred && len(v.barred) == maxBars:
			return nil, fault.CheckCount("barred packages", maxBars+1, maxBars)
		}
		return event("revision.bar"), q.Bar(ctx, digest, reason)
	})
}

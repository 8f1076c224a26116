package console

import (
	"cmp"
	"time"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/audit"
	"github.com/skillreg/skillreg/internal/skill"
)

func (c *console) auditPage(r *request) error {
	since, badSince := r.day("since", 0)
	until, badUntil := r.day("until", 1)
	filter := audit.Filter{Principal: r.Query("principal"), Action: r.Query("action"), Skill: r.Query("skill"), Since: since, Until: until}
	events, err := c.Audit.List(r.ctx, r.caller, cmp.Or(r.Query("namespace"), skill.AllNamespaces), filter, r.listPage(0))
	// A bad date is reported only once the list has been allowed, so that a caller
	// who may not read the log learns that first.
	if err == nil {
		err = badSince
	}
	if err == nil {
		err = badUntil
	}
	if err == nil && filter.Action != "" && len(events.Items) == 0 && skill.ActionsMeant(filter.Action) == nil {
		err = fault.InField("action", fault.Errorf(fault.ErrInvalid,
			"there is no action %.40q; give one such as skill.publish, or a part of one, such as skill or publish", filter.Action))
	}
	if faultyField(err) != "" {
		events.Items, events.Next, err = nil, "", r.mistaken(faultyField(err), err)
	}
	if err != nil {
		return err
	}
	audited, err := c.namespacesWith(r, skill.Auditor)
	if err != nil {
		return err
	}
	return r.render("audit", "Audit log", struct {
		Events     []skill.AuditEvent
		Namespaces []access.Namespace
		Actions    []string
		Pager      pager
	}{events.Items, audited, skill.Actions(), r.pager("/ui/audit", events.Next)})
}

// day returns the start of the UTC day that is offset days after the date in a URL parameter.
func (r *request) day(name string, offset int) (time.Time, error) {
	if r.Query(name) == "" {
		return time.Time{}, nil
	}
	day, err := time.Parse(time.DateOnly, r.Query(name))
	if err != nil {
		return day, fault.InField(name, fault.Errorf(fault.ErrInvalid, "%s %.40q is not a date such as 2026-01-31", name, r.Query(name)))
	}
	return day.AddDate(0, 0, offset), nil
}

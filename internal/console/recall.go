package console

import (
	"fmt"

	"github.com/skillreg/skillreg/internal/registry/curate"
	"github.com/skillreg/skillreg/internal/registry/insight"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/skill"
)

func (c *console) recall(r *request) error {
	t, err := r.target()
	if err != nil {
		return err
	}
	lift := r.field("status") == string(skill.Available)
	options := curate.RecallOptions{Reason: r.field("reason"), Lift: lift, ValidateOnly: !lift && !r.confirmed()}
	recalled, err := c.Curator.Recall(r.ctx, r.caller, t, options)
	if err != nil {
		return err
	}
	if options.ValidateOnly {
		return r.askBeforeQuarantine(t, question{
			Title: "Quarantine " + t.Ref.String() + " everywhere?", Yes: "Quarantine everywhere", Warnings: recalled.Warnings,
			Text: "This stops these files in every namespace that you maintain. It can be undone.",
		})
	}
	changed, left := recalled.Omitted, 0
	for _, cp := range recalled.Copies {
		if cp.Left {
			left++
		} else {
			changed++
		}
	}
	notice := fmt.Sprintf("These files are stopped in the namespaces that you maintain: %s.", count(changed, "revision"))
	if lift {
		notice = "These files are available again in the namespaces that you maintain."
	}
	if left > 0 {
		notice += fmt.Sprintf(" Other namespaces have %s with them, which you cannot change.", count(left, "revision"))
	}
	if recalled.Barred {
		notice += " No namespace takes them until an admin restores them everywhere."
	}
	s, err := c.Catalog.GetSkill(r.ctx, r.caller.Counted(), t.Namespace, t.Ref.Name)
	if err == nil { // The recall has worked either way.
		notice += r.served(s)
	}
	return r.redirect(manageURL(t), notice, recalled.Warnings...)
}

// askBeforeQuarantine asks a question, and adds what agents would get without the target's revision.
func (r *request) askBeforeQuarantine(t skilltx.Target, q question) error {
	serving, err := r.console.Catalog.ServingWithout(r.ctx, r.caller.Counted(), t.Namespace, t.Ref, skill.Quarantined)
	if err != nil {
		return err
	}
	q.Afterwards, q.Back = serving.Would(), manageURL(t)
	return r.ask(q)
}

func (c *console) holdersPage(r *request) error {
	v, err := c.openSkill(r, "holders")
	if err != nil {
		return err
	}
	listing, err := c.Insight.Holders(r.ctx, r.caller, v.Skill.Namespace, skill.Ref{Name: v.Skill.Name}, r.listPage(0))
	if err != nil {
		return err
	}
	return r.render("holders", v.title("Holders"), struct {
		*skillView
		Holders []insight.Holding
		Pager   pager
	}{v, listing.Items, r.pager(v.URL()+"/holders", listing.Next)})
}

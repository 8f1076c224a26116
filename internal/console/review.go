package console

import (
	"cmp"
	"fmt"

	"github.com/skillreg/skillreg/internal/registry"
	"github.com/skillreg/skillreg/internal/skill"
)

func (c *console) reviewsPage(r *request) error {
	pending, err := c.Registry.ListReviews(r.ctx, r.caller, cmp.Or(r.Query("namespace"), skill.AllNamespaces), r.listPage(0))
	if err != nil {
		return err
	}
	return r.render("reviews", "Reviews", struct {
		Pending []registry.SkillRevision
		Pager   pager
	}{pending.Items, r.pager("/ui/reviews", pending.Next)})
}

func (c *console) review(r *request) error {
	t, err := r.target()
	if err != nil {
		return err
	}
	verdict := r.field("verdict")
	done, known := map[string]string{"approve": "approved", "reject": "rejected"}[verdict]
	if !known {
		return skill.Errorf(skill.ErrInvalid, "verdict %.40q is neither approve nor reject", verdict)
	}
	outcome, err := c.Registry.Review(r.ctx, r.caller, t, verdict == "approve", r.field("comment"))
	if err != nil {
		return err
	}
	return r.redirect(refURL(t.Namespace, t.Ref)+"/diff", fmt.Sprintf("Revision %d is %s.", outcome.Revision.Number, done), outcome.Warnings...)
}

func (c *console) waive(r *request) error {
	t, err := r.target()
	finding, badNumber := wholeNumber("finding", r.field("finding"))
	if err = cmp.Or(err, badNumber); err != nil {
		return err
	}
	outcome, err := c.Registry.Waive(r.ctx, r.caller, t, finding, r.field("reason"))
	if err != nil {
		return err
	}
	return r.redirect(refURL(t.Namespace, t.Ref)+"/checks", "The finding is waived.", outcome.Warnings...)
}

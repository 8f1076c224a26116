package console

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/skillreg/skillreg/internal/access"
	"github.com/skillreg/skillreg/internal/registry"
	"github.com/skillreg/skillreg/internal/skill"
)

type publishView struct {
	Namespaces []access.Namespace
	Chosen     string
	MaxBytes   int
	// Report is what publishing the file would do, once it has been checked.
	Report *registry.Published
	Trial  *registry.TrialReport
}

func (c *console) publishPage(r *request) error { return c.showPublish(r, nil, nil) }

func (c *console) showPublish(r *request, report *registry.Published, trial *registry.TrialReport) error {
	if err := r.needSignIn(); err != nil {
		return err
	}
	namespaces, err := c.namespacesWith(r, skill.Proposer)
	if err != nil {
		return err
	}
	return r.render("publish", "Publish", publishView{
		Namespaces: namespaces, Chosen: cmp.Or(r.field("namespace"), r.Query("namespace"), skill.DefaultNamespace),
		MaxBytes: int(c.Registry.Limits().UploadBytes), Report: report, Trial: trial,
	})
}

// publish only checks the file, unless the form's step is "publish". The
// browser sends the file again for that, so nothing waits on a replica.
func (c *console) publish(r *request) error {
	req := registry.PublishRequest{
		Namespace: r.field("namespace"), Source: registry.Source{Archive: r.upload, Name: r.field("name")},
		Propose: r.field("propose") != "", ValidateOnly: r.field("step") != "publish",
	}
	published, err := c.Registry.Publish(r.ctx, r.caller, req)
	if err != nil {
		return err
	}
	rev := published.Revision
	if req.ValidateOnly {
		// The report's own heading says this.
		published.Warnings = slices.DeleteFunc(published.Warnings, func(w skill.Warning) bool { return w.Code == "pending-review" })
		trial, err := c.Registry.TrySkill(r.ctx, r.caller, registry.TrialRequest{
			Namespace: req.Namespace, Source: req.Source, Requests: skill.RequestLines(r.field("requests")),
		})
		if err != nil {
			return err
		}
		return c.showPublish(r, &published, trial)
	}
	pinned := skillURL(req.Namespace, published.Skill.Name, rev.Number)
	switch {
	case !published.Created && !rev.Status.Released(): // It may be another's, which the user cannot open.
		return r.redirect("/ui/reviews", fmt.Sprintf("These files are already revision %d, which is %s.", rev.Number, rev.Status))
	case !published.Created:
		return r.redirect(pinned, fmt.Sprintf("These files are already revision %d.", rev.Number))
	case rev.Status == skill.Pending:
		return r.redirect(pinned+"/diff", fmt.Sprintf("Revision %d is sent for review.", rev.Number))
	}
	return r.redirect(pinned, fmt.Sprintf("Revision %d is published.", rev.Number))
}

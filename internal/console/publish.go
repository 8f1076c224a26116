package console

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/publish"
	"github.com/skillreg/skillreg/internal/registry/trial"
	"github.com/skillreg/skillreg/internal/skill"
)

type publishView struct {
	Namespaces []access.Namespace
	Chosen     string
	MaxBytes   int
	// Report is what publishing the file would do, once it has been checked.
	Report  *publish.Result
	Trial   *trial.Report
	Changes []fileDiff
	// Effect says what publishing would do, and Button is empty if that is nothing that anyone could want.
	Effect, Button string
	// Serving says what agents would then get.
	Serving string
}

// effectOf words what a checked publish would do, and names the button that does it.
func effectOf(report *publish.Result) (effect, button string) {
	rev := report.Revision
	already := fmt.Sprintf("These files are already revision %d", rev.Number)
	switch {
	case report.Restored:
		return already + ". " + skill.DescribeReturn(report.DefaultBefore, rev.Number, true), returnButton(report.DefaultBefore, rev.Number)
	case report.Created && rev.Status == skill.Pending:
		return strings.TrimSpace("It would wait for a maintainer’s review. " + sentence(rev.StatusReason)), "Send for review"
	case report.Created && rev.Status == skill.Available:
		return "It would become the current revision at once.", fmt.Sprintf("Publish revision %d", rev.Number)
	case report.Created:
		return fmt.Sprintf("These very files were %s before, and publishing them again does not undo that. "+
			"Change them, and preview again.", rev.Status), ""
	case report.Changed && rev.Number == report.DefaultBefore:
		return already + ", the current one. Publishing them again takes the later revisions that wait for review out of the queue.",
			fmt.Sprintf("Keep revision %d", rev.Number)
	case report.Changed:
		return already + ", which was deleted. Publishing them brings it back.", fmt.Sprintf("Restore revision %d", rev.Number)
	case rev.Number == report.DefaultBefore:
		return already + ", the current one, so there is nothing to publish.", ""
	case rev.Status == skill.Available:
		return already + ". A publisher can roll back to it, on its Manage tab.", ""
	}
	return fmt.Sprintf("%s, which is %s. %s Publishing them again would change nothing.", already, rev.Status,
		skill.Meaning(string(rev.Status))), ""
}

// returnButton names the button that makes an existing revision current in the place of another.
func returnButton(current, number int) string {
	if number < current {
		return fmt.Sprintf("Roll back to revision %d", number)
	}
	return fmt.Sprintf("Make revision %d current", number)
}

func (c *console) publishPage(r *request) error { return c.showPublish(r, publishView{}) }

func (c *console) showPublish(r *request, page publishView) (err error) {
	if err := r.needSignIn(); err != nil {
		return err
	}
	if page.Namespaces, err = c.namespacesWith(r, skill.Proposer); err != nil {
		return err
	}
	page.Chosen = cmp.Or(r.field("namespace"), r.Query("namespace"), skill.DefaultNamespace)
	page.MaxBytes = int(c.Publisher.Limits().UploadBytes)
	return r.render("publish", "Publish", page)
}

func (r *request) publishRequest() publish.Request {
	return publish.Request{
		Namespace: r.field("namespace"), Source: publish.Source{Archive: r.upload, Name: r.field("name")},
		Propose: r.field("propose") != "",
	}
}

// checkUpload reports what publishing a file would do. To publish it, the browser sends the
// file again, so no replica has to keep it.
func (c *console) checkUpload(r *request) error {
	req := r.publishRequest()
	req.ValidateOnly, req.Compare = true, true
	report, err := c.Publisher.Publish(r.ctx, r.caller, req)
	if err != nil {
		return err
	}
	// The report's own first lines say these things.
	report.Warnings = slices.DeleteFunc(report.Warnings, func(w skill.Warning) bool {
		return w.Code == skill.CodePendingReview || w.Code == skill.CodeNotServed || w.Code == skill.CodeNotDefault
	})
	page := publishView{Report: &report}
	if page.Effect, page.Button = effectOf(&report); page.Button != "" {
		if page.Serving, err = r.wouldServe(report.Outcome); err != nil {
			return err
		}
	}
	if report.Diff != nil {
		page.Changes = parsePatches(report.Diff.Files)
	}
	if r.field("skill") == req.Namespace+"/"+report.Skill.Name && report.Skill.Version > 0 {
		if err := r.explainConflict(subjectOf(report.Skill), report.Skill.ETag()); err != nil {
			return err
		}
	}
	page.Trial, err = c.Trials.TrySkill(r.ctx, r.caller, trial.Request{
		Namespace: req.Namespace, Source: req.Source, Requests: skill.RequestLines(r.field("requests")),
	})
	if err != nil {
		return err
	}
	return c.showPublish(r, page)
}

// checkUploadAgain answers a refused publish. If it was refused only because its check was out
// of date, the page shows a new check.
func (c *console) checkUploadAgain(r *request) error {
	if r.Conflict == nil {
		return c.publishPage(r)
	}
	err := c.checkUpload(r)
	if err != nil {
		r.Conflict = nil
	}
	return r.retry(err, c.publishPage)
}

// publish does exactly what the form's check reported, or nothing.
func (c *console) publish(r *request) error {
	req := r.publishRequest()
	req.Plan = cmp.Or(r.field("plan"), "unchecked")
	published, err := c.Publisher.Publish(r.ctx, r.caller, req)
	if err != nil {
		return err
	}
	rev := published.Revision
	pinned := skillURL(req.Namespace, published.Skill.Name, rev.Number)
	switch {
	case !published.Created && !rev.Status.Released(): // It may be another's, which the user cannot open.
		return r.redirect("/ui/reviews", fmt.Sprintf("These files are already revision %d, which is %s.", rev.Number, rev.Status))
	case published.Restored:
		return r.redirect(pinned, skill.DescribeReturn(published.DefaultBefore, rev.Number, false)+r.served(published.Skill))
	case !published.Created:
		return r.redirect(pinned, fmt.Sprintf("These files are already revision %d.", rev.Number)+r.served(published.Skill))
	case rev.Status == skill.Pending:
		return r.redirect(pinned+"/diff", fmt.Sprintf("Revision %d is sent for review.", rev.Number)+r.served(published.Skill))
	}
	return r.redirect(pinned, fmt.Sprintf("Revision %d is published.", rev.Number)+r.served(published.Skill))
}

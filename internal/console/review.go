package console

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/registry/review"
	"github.com/skillreg/skillreg/internal/registry/sets"
	"github.com/skillreg/skillreg/internal/skill"
)

func (c *console) reviewsPage(r *request) error {
	namespace := cmp.Or(r.Query("namespace"), skill.AllNamespaces)
	filter := review.Filter{Source: r.Query("source"), Commit: r.Query("commit"), Finding: r.Query("finding"), Author: r.Query("author")}
	// A batch is what one page shows of one namespace's source, commit or author.
	batched, size := namespace != skill.AllNamespaces && filter.Source+filter.Commit+filter.Author != "", 0
	if batched {
		size = review.MaxBatch
	}
	pending, err := c.Reviews.ListReviews(r.ctx, r.caller, namespace, filter, r.listPage(size))
	listed := err == nil
	if errors.Is(err, fault.ErrNotFound) || faultyField(err) != "" {
		batched, err = false, r.mistaken(cmp.Or(faultyField(err), "namespace"), err)
	}
	if err != nil {
		return err
	}
	var proposals sets.Queue
	if listed && r.listPage(size).Token == "" {
		if proposals, err = c.Sets.Queue(r.ctx, r.caller, namespace, filter); err != nil {
			return err
		}
	}
	var batch []catalog.SkillRevision
	approvable, chosen := 0, 0
	if batched {
		ns, err := c.Access.GetNamespace(r.ctx, r.caller, namespace)
		if err != nil {
			return err
		}
		for _, item := range pending.Items {
			if rev := item.Revision; ns.Role.Covers(skill.Maintainer) && rev.ReviewableBy(r.User.Principal) {
				batch = append(batch, item)
				if !rev.ApprovableBy(ns.Namespace, r.User.Principal) {
					chosen++
				} else if len(rev.HeldBy) == 0 {
					approvable++
				}
			}
		}
	}
	findings := review.FindingFilters()
	for _, item := range pending.Items { // Checks have names of the namespace's choosing.
		for _, rule := range item.Revision.Unmet {
			if !slices.Contains(findings, rule) {
				findings = append(findings, rule)
			}
		}
	}
	return r.render("reviews", "Reviews", struct {
		Pending, Batch     []catalog.SkillRevision
		Sets               sets.Queue
		Approvable, Chosen int
		Findings           []string
		Filtered           bool
		Pager              pager
	}{
		pending.Items, batch, proposals, approvable, chosen, findings,
		filter != review.Filter{} || r.Query("namespace") != "", r.pager("/ui/reviews", pending.Next),
	})
}

func (c *console) decidedPage(r *request) error {
	decided, err := c.Reviews.ListDecided(r.ctx, r.caller, skill.AllNamespaces, r.listPage(0))
	if err != nil {
		return err
	}
	return r.render("decided", "Your decided proposals", struct {
		Decided []review.Decision
		Pager   pager
	}{decided.Items, r.pager("/ui/reviews/decided", decided.Next)})
}

// verdict reads which button was pressed, and returns the past tense of that decision for the
// notice.
func (r *request) verdict() (approve bool, done string, err error) {
	verdict := r.field("verdict")
	if done = map[string]string{"approve": "approved", "reject": "rejected"}[verdict]; done == "" {
		err = fault.Errorf(fault.ErrInvalid, "verdict %.40q is neither approve nor reject", verdict)
	}
	return verdict == "approve", done, err
}

// batchOf reads a batch's items. Each is a ref, the default revision that it was compared
// with, and the kind of review that it was listed for.
func batchOf(items []string) (review.Batch, error) {
	batch := review.Batch{Kinds: map[skill.Ref]string{}, Defaults: map[string]int{}}
	for _, item := range items {
		written, shown, guarded := strings.Cut(item, " ")
		ref, err := skill.ParseRef(written)
		if err != nil {
			return batch, err
		}
		batch.Refs = append(batch.Refs, ref)
		if guarded {
			compared, kind, _ := strings.Cut(shown, " ")
			batch.Kinds[ref] = kind
			if batch.Defaults[ref.Name], err = wholeNumber("the current revision", compared); err != nil {
				return batch, err
			}
		}
	}
	return batch, nil
}

func (c *console) reviewBatch(r *request) error {
	approve, done, err := r.verdict()
	if err != nil {
		return err
	}
	items := r.fields["ref"]
	if !approve {
		items = slices.Concat(items, r.fields["held"])
	}
	batch, err := batchOf(items)
	if err != nil {
		return err
	}
	results, err := c.Reviews.ReviewBatch(r.ctx, r.caller, r.Query("namespace"), batch, approve, r.field("comment"))
	if err != nil {
		return err
	}
	skipped := slices.DeleteFunc(results, func(d review.Decided) bool { return d.Skipped == nil })
	if len(skipped) == len(items) { // A refusal keeps the comment.
		return fault.Errorf(fault.ErrPrecondition, "none was %s, because each changed after you saw the list, such as %s",
			done, whyLeft(skipped[0]))
	}
	notice := fmt.Sprintf("You %s %s.", done, count(len(items)-len(skipped), "revision"))
	if len(skipped) > 0 {
		notice += fmt.Sprintf(" %d changed after you saw the list, and were left, such as %s.", len(skipped), whyLeft(skipped[0]))
		if comment := r.field("comment"); comment != "" {
			notice += " Those did not get your comment, which was: " + comment
		}
	}
	return r.redirect(r.With("/ui/reviews"), notice)
}

func whyLeft(d review.Decided) string {
	return d.Ref.String() + ": " + text.Brief(fault.WithoutCommand(d.Skipped.Message, d.Skipped), fault.MaxShortText)
}

func (c *console) review(r *request) error {
	t, err := r.target()
	if err != nil {
		return err
	}
	approve, done, err := r.verdict()
	if err != nil {
		return err
	}
	outcome, err := c.Reviews.Review(r.ctx, r.caller, t, review.Verdict{
		Approve: approve, Overrule: approve && r.field("overrule") != "",
		Comment: r.field("comment"), Reason: r.field("reason"), AskReason: true,
	})
	if err != nil {
		return err
	}
	notice, warnings := fmt.Sprintf("Revision %d is %s.", outcome.Revision.Number, done), outcome.Warnings
	if i := slices.IndexFunc(warnings, func(w skill.Warning) bool { return w.Code == skill.CodeChangeDecided }); i >= 0 {
		notice = sentence(warnings[i].Message)
		warnings = slices.Delete(warnings, i, i+1)
	}
	return r.redirect(refURL(t.Namespace, t.Ref)+"/diff", notice+r.served(outcome.Skill), warnings...)
}

// Waivers returns the reasons typed into the form of findings, by the findings' numbers. The form
// has the fields "finding" and "reason" once for each.
func (r *request) Waivers() map[int]string {
	reasons := map[int]string{}
	for i, reason := range r.fields["reason"] {
		if reason = asSent(reason); reason != "" && i < len(r.fields["finding"]) {
			number, _ := strconv.Atoi(r.fields["finding"][i]) // No finding has the number 0.
			reasons[number] = reason
		}
	}
	return reasons
}

func (c *console) waive(r *request) error {
	t, err := r.target()
	if err != nil {
		return err
	}
	reasons := r.Waivers()
	outcome, err := c.Reviews.Waive(r.ctx, r.caller, t, reasons)
	if err != nil {
		return err
	}
	notice := "The finding is waived."
	if len(reasons) > 1 {
		notice = count(len(reasons), "finding") + " are waived."
	}
	return r.redirect(refURL(t.Namespace, t.Ref)+"/checks", notice+r.served(outcome.Skill), outcome.Warnings...)
}

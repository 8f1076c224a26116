package console

import (
	"cmp"
	"strings"

	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/scan"
	"github.com/skillreg/skillreg/internal/skill"
)

func (c *console) policyPage(r *request) error {
	p, err := c.Access.GetPolicy(r.ctx, r.caller)
	if err != nil {
		return err
	}
	r.drawSettings(checkbox("requireReview", "Require review", p.RequireReview), checkbox("recordAccess", "Record access", p.RecordAccess),
		checkbox("noPublic", "No public namespaces", p.NoPublic), heldRules(p.HoldRules),
		withCommas("licenses", "Allowed licences", p.AllowedLicenses), withCommas("checks", "Required checks", p.RequiredChecks))
	return r.render("policy", "Policy", struct {
		skill.Policy
		Rules []string
	}{p, scan.Rules()})
}

// settingLabels are what a namespace's form calls the settings that a policy can change.
var settingLabels = map[string]string{
	"public": "Public", "requireReview": "Require review", "recordAccess": "Record access", "holdRules": "Findings that hold a revision",
	"allowedLicenses": "Allowed licences", "requiredChecks": "Required checks",
}

// setPolicy shows what the form would change, and makes the change once that is confirmed.
func (c *console) setPolicy(r *request) error {
	o, err := c.Access.SetPolicy(r.ctx, r.caller, r.field("etag"), access.PolicyEdit{
		RequireReview: ifEdited(r, "requireReview", isTicked), RecordAccess: ifEdited(r, "recordAccess", isTicked),
		NoPublic: ifEdited(r, "noPublic", isTicked), HoldRules: ifEdited(r, "hold", strings.Fields),
		AllowedLicenses: ifEdited(r, "licenses", asLicenses), RequiredChecks: ifEdited(r, "checks", asNames),
	}, !r.confirmed())
	switch {
	case err != nil:
		return err
	case !o.Changed:
		return r.redirect("/ui/policy", "The policy already has these settings.")
	case !r.confirmed():
		for i, change := range o.Changes {
			o.Changes[i].Setting = cmp.Or(settingLabels[change.Setting], change.Setting)
		}
		back, err := r.cancelURL("/ui/policy")
		if err != nil {
			return err
		}
		return r.render("policy-change", "Change the policy?", struct {
			access.PolicyOutcome
			Back string
		}{o, back})
	}
	return r.redirect("/ui/policy", "The policy is saved.", o.Warnings...)
}

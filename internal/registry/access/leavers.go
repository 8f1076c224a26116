package access

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

const (
	// signOutLife is how long the OIDC tokens from before a sign-out are refused. Most expire within hours.
	signOutLife = 90 * 24 * time.Hour
	// maxLeaverItems bounds each list of a [Leaver], and maxCandidates the people that an error suggests.
	maxLeaverItems, maxCandidates = 1000, 10
)

// Leaver says what revoking a principal ends, and what outlives it, as far as the caller may know.
type Leaver struct {
	store.Person
	// Revoked has the first of the RevokedCount tokens that end.
	Revoked      []Token
	RevokedCount int
	// SignedOut is true if the OIDC tokens that the principal has now are refused too.
	SignedOut bool
	// Integrations are the webhooks and sources that it set up, and Made the tokens that it made for others.
	Integrations []Integration
	Made         []Token
	// Warnings say what has not ended, and whom this shuts out.
	Warnings []skill.Warning
	// EndsCaller is true if the caller's own credential is among those that end.
	EndsCaller bool
}

// Integration is a webhook or a source.
type Integration struct {
	// Kind is "webhook" or "source", and Name its ID or its name.
	Kind, Namespace, Name string
	// Host is that of its URL, the rest of which may be a secret.
	Host string
}

// RevokePrincipal revokes those of a principal's tokens that the caller could revoke one by one, which
// for an admin is all. If the caller is an admin or that very person, it also ends their OIDC sessions.
func (a *Service) RevokePrincipal(ctx context.Context, c Caller, principal string, dryRun bool) (l Leaver, err error) {
	allowed := func(v *Viewer) error { return v.mayRevokePrincipal(principal) }
	v, err := a.Authenticate(ctx, c)
	if err != nil {
		return l, err
	}
	if err := allowed(v); err != nil {
		return l, err
	}
	person, err := a.findPerson(ctx, v, principal)
	if err != nil {
		return l, err
	}
	if dryRun {
		l, _, err = a.planLeaving(ctx, v, &a.store.Queries, person)
		return l, err
	}
	err = a.change(ctx, c.Counted(), allowed, func(v *Viewer, q *store.Queries) (events []skill.AuditEvent, err error) {
		var ending []string
		if l, ending, err = a.planLeaving(ctx, v, q, person); err != nil {
			return nil, err
		}
		revoked, err := q.RevokeTokens(ctx, ending)
		if err != nil {
			return nil, err
		}
		l.Revoked = a.describeTokens(v, revoked)
		for _, t := range revoked {
			events = append(events, v.tokenEvents("token.revoke", t)...)
		}
		if !l.SignedOut {
			return events, nil
		}
		return append(events, v.AuditEvent("principal.sign-out", nil, "principal", principal)), q.SignOut(ctx, principal)
	})
	return l, err
}

func (v *Viewer) mayRevokePrincipal(principal string) error {
	if err := v.requireToken(); err != nil {
		return err
	}
	if err := v.RefuseSetToken(); err != nil {
		return err
	}
	if principal != v.Principal && !v.admin && len(v.holding(skill.Maintainer)) == 0 {
		return fault.Errorf(fault.ErrDenied, "revoking another principal's tokens needs the role maintainer in a namespace, or an admin")
	}
	return fault.InField("principal", fault.CheckRequired("principal", principal, fault.MaxLongText))
}

// holding returns the IDs of the namespaces in which the viewer has a role, or nil if it has the role everywhere.
func (v *Viewer) holding(role skill.Role) []int64 {
	if v.HasEverywhere(role) {
		return nil
	}
	ids, _ := v.NamespacesWith(skill.AllNamespaces, role) // If it fails, there are none.
	return append([]int64{}, ids...)
}

// findPerson returns a principal that the viewer can know of. It suggests those whose names match, and
// does not choose among them, since users can often set their own names.
func (a *Service) findPerson(ctx context.Context, v *Viewer, principal string) (store.Person, error) {
	if principal == v.Principal {
		return store.Person{Principal: principal, Name: v.name}, nil
	}
	person, err := a.store.Person(ctx, v.holding(skill.Maintainer), principal)
	if !errors.Is(err, store.ErrNoRow) {
		return person, err
	}
	people, err := a.store.People(ctx, v.holding(skill.Maintainer), principal, maxCandidates+1)
	if err != nil {
		return person, err
	}
	advice := "try part of their name or email address"
	if len(people) > 0 {
		var named []string
		for _, p := range people[:min(len(people), maxCandidates)] {
			if named = append(named, strconv.Quote(p.Principal)); p.Name != "" {
				named[len(named)-1] += fmt.Sprintf(" (%q)", p.Name)
			}
		}
		if advice = "these match: " + strings.Join(named, ", "); len(people) > maxCandidates {
			advice += ", and more"
		}
	}
	// Not quoting the principal, in case it is a secret pasted by mistake.
	return person, fault.InField("principal", fault.Errorf(fault.ErrNotFound,
		"no principal of exactly that name has a token, or has made a change, in a namespace that you maintain; %s", advice).
		Because("PRINCIPAL_NOT_FOUND"))
}

// planLeaving works out what revoking a person does, and returns the IDs of all the tokens that end.
func (a *Service) planLeaving(ctx context.Context, v *Viewer, q *store.Queries, person store.Person) (l Leaver, ids []string, _ error) {
	live, err := q.LiveTokensOf(ctx, person.Principal)
	if err != nil {
		return l, nil, err
	}
	var revoked []*skill.Token
	ends, spared := map[string]bool{}, 0
	for _, t := range live {
		if ends[t.ID] = v.managesToken(t) || ends[t.ParentID]; ends[t.ID] {
			revoked, ids = append(revoked, t), append(ids, t.ID)
		} else if slices.ContainsFunc(namespacesOfToken(t), func(id int64) bool { return v.Has(id, skill.Maintainer) }) {
			spared++
		}
	}
	self := person.Principal == v.Principal
	l = Leaver{Person: person, Revoked: a.describeTokens(v, revoked), RevokedCount: len(revoked)}
	l.SignedOut = isOIDC(person.Principal) && (v.admin || self && v.isPerson())
	l.EndsCaller = v.token != nil && ends[v.token.ID] || v.identity != nil && self
	admins, err := a.adminTokens(ctx, v, q)
	if err != nil {
		return l, nil, err
	}
	l.warnOfLimits(v, spared)
	if len(admins) > 0 && !slices.ContainsFunc(admins, func(id string) bool { return !ends[id] }) {
		l.warn("last-admin", "this leaves no admin token; whoever runs the registry can make one with registryd admin-token reset")
	}
	return l, ids, a.findSurvivors(ctx, v, q, &l)
}

func (l *Leaver) warn(code, format string, args ...any) {
	l.Warnings = append(l.Warnings, skill.Warning{Code: code, Message: fmt.Sprintf(format, args...)})
}

// warnOfLimits says what the viewer, or the registry, cannot end. spared counts the tokens that
// reach a namespace of the viewer's and go on working.
func (l *Leaver) warnOfLimits(v *Viewer, spared int) {
	switch {
	case spared > 0:
		l.warn("not-all", "an admin must revoke the rest: tokens that also have roles elsewhere still work in your namespaces (%d)", spared)
	case !v.admin:
		l.warn("not-all", "this covers only the tokens that you may revoke; an admin's revocation covers every namespace")
	}
	switch {
	case l.SignedOut:
		l.warn("provider", "the OIDC provider can sign this principal in again, with the roles of its bindings, until it is removed there")
	case isOIDC(l.Principal):
		l.warn("provider", "this principal's OIDC tokens and console sessions keep working until an admin revokes it, "+
			"and new ones until the provider removes it")
	}
	if l.EndsCaller {
		l.warn("own", "this ends the token or session that you are using")
	}
}

// findSurvivors lists what a leaver set up, as far as the viewer may manage it.
func (a *Service) findSurvivors(ctx context.Context, v *Viewer, q *store.Queries, l *Leaver) error {
	integrations, err := q.IntegrationsOf(ctx, l.Principal)
	if err != nil {
		return err
	}
	integrations = slices.DeleteFunc(integrations, func(in store.Integration) bool { return !v.hasIn(in.NamespaceID, skill.Maintainer) })
	for _, in := range integrations[:min(len(integrations), maxLeaverItems)] {
		u, _ := url.Parse(in.URL) // It was checked when it was stored.
		namespace := skill.AllNamespaces
		if ns := v.byID[in.NamespaceID]; ns != nil {
			namespace = ns.Name
		}
		l.Integrations = append(l.Integrations, Integration{in.Kind, namespace, in.Name, cmp.Or(u, &url.URL{}).Host})
	}
	made, err := q.TokensMadeBy(ctx, l.Principal)
	made = slices.DeleteFunc(made, func(t *skill.Token) bool { return !v.managesToken(t) })
	l.Made = a.describeTokens(v, made)
	if more := len(integrations) - len(l.Integrations) + len(made) - len(l.Made); more > 0 {
		l.warn("not-listed", "%d more webhooks, sources and tokens outlive this principal; the audit log has them all", more)
	}
	return err
}

func (a *Service) describeTokens(v *Viewer, tokens []*skill.Token) (described []Token) {
	for _, t := range tokens[:min(len(tokens), maxLeaverItems)] {
		described = append(described, a.describeToken(v, t))
	}
	return described
}

// signedOut reports whether an OIDC token was issued before its principal's last sign-out. One
// that does not say when it was issued may have been.
func signedOut(signOuts map[string]time.Time, principal string, identity *skill.Identity) bool {
	at, found := signOuts[principal]
	if !found || time.Since(at) > signOutLife {
		return false
	}
	issued, _ := strconv.ParseFloat(claimText(identity.Claims["iat"]), 64)
	return int64(issued) <= at.Unix()
}

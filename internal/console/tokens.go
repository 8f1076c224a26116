package console

import (
	"fmt"
	"net/url"
	"time"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
)

// maxTokenDays keeps a token's expiry within what a date can hold.
const maxTokenDays = 36_500

type tokenRow struct {
	access.Token
	// State is "active", "expired" or "revoked".
	State string
}

func (c *console) tokensPage(r *request) error {
	listed, err := c.Access.ListTokens(r.ctx, r.caller, r.Query("namespace"), r.listPage(0))
	if err != nil {
		return err
	}
	maintained, err := c.namespacesWith(r, skill.Maintainer)
	if err != nil {
		return err
	}
	rows := make([]tokenRow, len(listed.Items))
	for i, t := range listed.Items {
		rows[i] = tokenRow{t, "active"}
		if t.RevokedAt != nil {
			rows[i].State = "revoked"
		} else if t.ExpiresAt != nil && t.ExpiresAt.Before(time.Now()) {
			rows[i].State = "expired"
		}
	}
	return r.render("tokens", "Access tokens", struct {
		Tokens     []tokenRow
		Namespaces []access.Namespace
		Secret     string
		Pager      pager
	}{rows, maintained, r.revealed(), r.pager("/ui/tokens", listed.Next)})
}

func (c *console) createToken(r *request) error {
	req := access.TokenRequest{Principal: r.field("principal"), Description: r.field("description")}
	if role := skill.Role(r.field("role")); role == skill.Admin {
		req.Admin = true
	} else if role != skill.Reader || r.field("set") == "" {
		req.Grants = []access.Grant{{Namespace: r.field("namespace"), Role: role}}
	}
	if req.Set = r.field("set"); req.Set != "" && !skill.IsSet(req.Set) {
		req.Set = r.field("namespace") + "." + req.Set
	}
	days, err := wholeNumber("days", r.field("days"))
	if err != nil {
		return fault.InField("days", err)
	}
	if days > 0 {
		req.ExpiresAt = new(time.Now().AddDate(0, 0, min(days, maxTokenDays)))
	}
	created, secret, err := c.Access.CreateToken(r.ctx, r.caller, req)
	if err != nil {
		return err
	}
	r.revealNext(secret)
	notice := "The new access token acts as " + created.Principal + "."
	if created.Principal == r.User.Principal {
		notice = "The new access token acts as you, " + created.Principal + ", with only the access that you gave it. " +
			"The audit log shows its work as yours, and you cannot approve that work."
	}
	return r.redirect(r.With("/ui/tokens"), notice)
}

func (c *console) revokeToken(r *request) error {
	id, list := r.http.PathValue("id"), r.Stay("/ui/tokens")
	lockout, err := c.Access.Lockout(r.ctx, r.caller, id)
	if err != nil {
		return err
	}
	if (lockout.Own || lockout.LastAdmin) && !r.confirmed() {
		q := question{
			Title: "Revoke this access token?", Text: "It stops working at once, as do those that it made for itself.",
			Yes: "Revoke it", Back: list,
		}
		if lockout.Own {
			q.Warnings = append(q.Warnings, skill.Warning{
				Message: "you are signed in with it, or with one that it made, and will be signed out",
			})
		}
		if lockout.LastAdmin {
			q.Warnings = append(q.Warnings, skill.Warning{
				Message: "no admin token will be left; whoever runs the registry can make one with registryd admin-token reset",
			})
		}
		return r.ask(q)
	}
	if _, err := c.Access.RevokeToken(r.ctx, r.caller, id); err != nil {
		return err
	}
	if lockout.Own {
		list = "/ui/signin"
	}
	return r.redirect(list, "The access token is revoked.")
}

// leaverPage shows what revoking a principal would end, and what would outlive it.
func (c *console) leaverPage(r *request) error {
	leaver, err := c.Access.RevokePrincipal(r.ctx, r.caller, r.Query("principal"), true)
	if err != nil {
		if err := r.mistaken("leaver", err); err != nil {
			return err
		}
		return c.tokensPage(r)
	}
	return r.render("leaver", "Revoke a principal", leaver)
}

func (c *console) revokePrincipal(r *request) error {
	leaver, err := c.Access.RevokePrincipal(r.ctx, r.caller, r.field("principal"), false)
	if err != nil {
		return err
	}
	if leaver.EndsCaller {
		return r.redirect("/ui/signin", "You are signed out, and your logins are revoked.")
	}
	notice := fmt.Sprintf("Access tokens revoked: %d.", leaver.RevokedCount)
	if leaver.SignedOut {
		notice += " Their single sign-on sessions have ended."
	}
	return r.redirect("/ui/tokens/principal?principal="+url.QueryEscape(leaver.Principal), notice)
}

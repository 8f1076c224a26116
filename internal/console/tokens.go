package console

import (
	"time"

	"github.com/skillreg/skillreg/internal/access"
	"github.com/skillreg/skillreg/internal/skill"
)

// maxTokenDays keeps a token's expiry within what a date can hold.
const maxTokenDays = 36_500

type tokenRow struct {
	access.Token
	// State is "active", "expired" or "revoked".
	State string
}

func (c *console) tokensPage(r *request) error { return c.showTokens(r, "") }

// showTokens lists tokens, under the secret of one that was just made.
func (c *console) showTokens(r *request, secret access.Secret) error {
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
	return r.render("tokens", "Tokens", struct {
		Tokens     []tokenRow
		Namespaces []access.Namespace
		Secret     string
		Pager      pager
	}{rows, maintained, string(secret), r.pager("/ui/tokens", listed.Next)})
}

func (c *console) createToken(r *request) error {
	req := access.TokenRequest{Principal: r.field("principal"), Description: r.field("description")}
	if role := skill.Role(r.field("role")); role == skill.Admin {
		req.Admin = true
	} else {
		req.Grants = []access.Grant{{Namespace: r.field("namespace"), Role: role}}
	}
	days, err := wholeNumber("days", r.field("days"))
	if err != nil {
		return err
	}
	if days > 0 {
		req.ExpiresAt = new(time.Now().AddDate(0, 0, min(days, maxTokenDays)))
	}
	_, secret, err := c.Access.CreateToken(r.ctx, r.caller, req)
	if err != nil {
		return err
	}
	// No redirect, which would have to keep the secret somewhere.
	return c.showTokens(r, secret)
}

func (c *console) revokeToken(r *request) error {
	if _, err := c.Access.RevokeToken(r.ctx, r.caller, r.http.PathValue("id")); err != nil {
		return err
	}
	return r.redirect("/ui/tokens", "The token is revoked.")
}

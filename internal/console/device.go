package console

import (
	"errors"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
)

// devicePage is where a user confirms the code that skillctl login has shown them.
func (c *console) devicePage(r *request) error {
	if err := r.needSignIn(); err != nil {
		return err
	}
	var waiting *access.Login
	if code := r.Query("code"); code != "" {
		switch login, err := c.Access.DescribeLogin(r.ctx, r.caller, code); {
		case errors.Is(err, fault.ErrNotFound):
			r.refuse(err)
		case err != nil:
			return err
		default:
			waiting = &login
		}
	}
	return r.render("device", "Sign skillctl in", struct{ Login *access.Login }{waiting})
}

func (c *console) decideLogin(r *request) error {
	approve := r.field("decision") == "approve"
	if err := c.Access.DecideLogin(r.ctx, r.caller, r.field("code"), approve); err != nil {
		return err
	}
	if !approve {
		return r.redirect("/", "The sign-in is declined.")
	}
	return r.redirect("/", "You approved the sign-in. Go back to the terminal, where skillctl finishes it. "+
		"If skillctl is no longer waiting there, it gets no access token.")
}

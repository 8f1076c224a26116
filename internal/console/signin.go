package console

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
)

func (c *console) signInPage(r *request) error {
	return c.showSignIn(r, cmp.Or(r.field("next"), r.Query("next")))
}

func (c *console) showSignIn(r *request, next string) error {
	if r.session.CSRF == "" {
		if err := r.startSession(session{}); err != nil {
			return err
		}
	}
	return r.render("signin", "Sign in", struct {
		Next   string
		SignOn bool
	}{localPath(next), c.SignOn != nil})
}

func (c *console) signInForm(r *request) error {
	if err := r.openForm(); err == nil {
		return r.retry(c.signIn(r), c.signInPage)
	} else if r.User.Principal == "" || r.session.SignInCSRF == "" || !r.sentToken(r.session.SignInCSRF) {
		return err
	}
	return r.redirect(localPath(r.field("next")), "") // It was sent twice.
}

func (c *console) signIn(r *request) error {
	token := r.field("token")
	if token == "" {
		return fault.Errorf(fault.ErrInvalid, "paste an access token to sign in")
	}
	return c.admit(r, session{Token: token, SignInCSRF: r.session.CSRF}, r.field("next"))
}

// admit starts a session if the registry accepts its token.
func (c *console) admit(r *request, s session, next string) error {
	edge.UseToken(r.ctx, access.Secret(s.Token))
	user, err := c.Access.Identify(r.ctx, edge.Caller(r.ctx))
	if s.Principal = user.Principal; errors.Is(err, fault.ErrUnauthenticated) {
		r.refuse(err)
		return c.showSignIn(r, next)
	} else if err != nil {
		return err
	}
	if err := r.startSession(s); err != nil {
		return err
	}
	return r.redirect(localPath(next), "")
}

func (c *console) signOutForm(r *request) error {
	if err := r.openForm(); err != nil && !errors.Is(err, fault.ErrUnauthenticated) {
		return err
	}
	r.setCookie(sessionCookie, "")
	return r.redirect("/ui/signin", "You are signed out.")
}

// askToSignIn answers a request that lacked a working token.
func (c *console) askToSignIn(r *request) error {
	r.Problem = ""
	if r.session.Token != "" {
		r.Problem = "your session has ended, because its access token expired or was revoked"
		r.session, r.User = session{}, access.Identity{}
	}
	if r.http.Method == http.MethodPost && r.http.URL.Path == "/ui/signin" {
		r.Problem = "that form had expired; try again"
		return c.showSignIn(r, r.field("next"))
	} else if r.http.Method == http.MethodPost {
		r.Problem = cmp.Or(r.Problem, "your session has ended") + ", so nothing was saved"
	}
	return c.showSignIn(r, r.Here())
}

// Here returns the page to come back to after signing in.
func (r *request) Here() string {
	if r.http.Method != http.MethodPost {
		return localPath(r.http.URL.RequestURI())
	}
	if from, err := url.Parse(r.http.Referer()); err == nil {
		return localPath(strings.TrimPrefix(from.RequestURI(), r.console.prefix))
	}
	return "/"
}

// UserName returns what to call the user: an OIDC principal is often opaque.
func (r *request) UserName() string { return cmp.Or(r.session.Name, r.User.Principal) }

// localPath returns next if it is a page of the console, and otherwise the
// home page, so that a link to the sign-in form cannot lead off the site.
func localPath(next string) string {
	u, err := url.Parse(next)
	switch {
	case err != nil, len(next) > 2000, !strings.HasPrefix(next, "/ui/") && !strings.HasPrefix(next, "/?"),
		strings.Contains(next, `\`), strings.Contains(u.Path, "/../"),
		u.Path == "/ui/signin", strings.HasPrefix(u.Path, "/ui/oidc/"):
		return "/"
	}
	return u.RequestURI()
}

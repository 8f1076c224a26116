package console

import (
	"context"
	"crypto/subtle"
	"errors"
	"io"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/registry"
	"github.com/skillreg/skillreg/internal/skill"
)

// contentPolicy lets a page use its own files and nothing else, so markup that
// got past escaping could still neither run nor load anything remote.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// maxFormBytes bounds a form, not counting an uploaded package.
const maxFormBytes = 256 << 10

// request is one visit to a page. Templates reach its exported names.
type request struct {
	console *console
	w       http.ResponseWriter
	http    *http.Request
	ctx     context.Context
	session session
	caller  registry.Caller
	// fields are a POST's, and upload is its file.
	fields url.Values
	upload []byte
	status int

	User registry.Identity
	// Problem says why the form on this page was refused.
	Problem string
}

type handler func(*request) error

// page serves those who may read the registry.
func (c *console) page(h handler) http.Handler { return c.serve(h, true) }

// open serves anyone, whatever the state of their token.
func (c *console) open(h handler) http.Handler { return c.serve(h, false) }

func (c *console) serve(h handler, needsAccess bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		r := &request{console: c, w: w, http: req, ctx: req.Context(), status: http.StatusOK}
		// First, since such a request comes without its cookie, and the sign-in
		// form would answer it with a new one that ends the visitor's session.
		if c.origins.Check(req) != nil {
			c.fail(r, errForged())
			return
		}
		if r.unseal(sessionCookie, &r.session); r.session.Token != "" {
			edge.UseToken(r.ctx, registry.Secret(r.session.Token))
		}
		r.caller = edge.Caller(r.ctx)
		var err error
		if r.User, err = c.Registry.Identify(r.ctx, r.caller); err == nil || !needsAccess {
			err = h(r)
		}
		if err != nil {
			c.fail(r, err)
		}
	})
}

// form reads a POST and checks its CSRF token. If the action is refused for something
// that the sender can mend, retry shows the form again with what they typed.
func form(action, retry handler) handler {
	return func(r *request) error {
		if r.session.CSRF == "" {
			return errForged()
		}
		if err := r.readForm(); err != nil {
			return err
		}
		if subtle.ConstantTimeCompare([]byte(r.fields.Get("csrf")), []byte(r.session.CSRF)) != 1 {
			return errForged()
		}
		err := action(r)
		mendable := []error{skill.ErrInvalid, skill.ErrExists, skill.ErrPrecondition, skill.ErrStale}
		if retry == nil || !slices.ContainsFunc(mendable, func(kind error) bool { return errors.Is(err, kind) }) {
			return err
		}
		r.refuse(err)
		return retry(r)
	}
}

func errForged() error {
	return skill.Errorf(skill.ErrDenied, "this form has expired, or was sent from another site; go back, reload the page and try again").
		Because("CSRF")
}

// readForm reads a POST's body in memory: net/http would put a large upload,
// which may be private, in a temporary file.
func (r *request) readForm() (err error) {
	malformed := func() error { return skill.Errorf(skill.ErrInvalid, "the form is malformed or too large") }
	if kind, _, _ := mime.ParseMediaType(r.http.Header.Get("Content-Type")); kind != "multipart/form-data" {
		r.http.Body = http.MaxBytesReader(r.w, r.http.Body, maxFormBytes)
		if r.http.ParseForm() != nil {
			return malformed()
		}
		r.fields = r.http.PostForm
		return nil
	}
	parts, err := r.http.MultipartReader()
	if err != nil {
		return malformed()
	}
	r.fields = url.Values{}
	for room := maxFormBytes; room > 0; {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a body that was cut short.
			return nil
		} else if err != nil {
			break
		}
		content, err := io.ReadAll(part) // The edge bounds the whole body.
		if err != nil {
			break
		}
		if room -= len(part.FormName()) + 64; part.FormName() == "package" {
			r.upload = content
			continue
		}
		room -= len(content)
		r.fields.Add(part.FormName(), string(content))
	}
	return malformed()
}

// refuse makes the next page carry a failure's status and message.
func (r *request) refuse(err error) {
	st := edge.Status(r.ctx, err)
	r.status, r.Problem = edge.HTTPStatus(r.w.Header(), st), st.Message()
}

// redirect ends an action, leaving a notice for the page that follows.
func (r *request) redirect(to, notice string, warnings ...skill.Warning) error {
	for _, w := range warnings {
		notice += " Note: " + w.Message + "."
	}
	if notice != "" {
		if err := r.seal(noticeCookie, notice); err != nil {
			return err
		}
	}
	r.w.Header().Set("Cache-Control", "private, no-store")
	http.Redirect(r.w, r.http, to, http.StatusSeeOther)
	return nil
}

// field returns a posted field, with the line ends that browsers add undone.
func (r *request) field(name string) string {
	return strings.TrimSpace(strings.ReplaceAll(r.fields.Get(name), "\r\n", "\n"))
}

// Typed returns what a refused form held in a field, or else its usual value.
func (r *request) Typed(name string, usual any) any {
	if r.Problem != "" && r.fields.Has(name) {
		return r.fields.Get(name)
	}
	return usual
}

// Ticked is Typed for a checkbox of the form whose id was posted as "form".
func (r *request) Ticked(form, name, value string, usual bool) bool {
	if r.Problem != "" && r.fields.Get("form") == form {
		return slices.Contains(r.fields[name], value)
	}
	return usual
}

// Query returns a parameter of the URL.
func (r *request) Query(name string) string { return strings.TrimSpace(r.http.URL.Query().Get(name)) }

// wholeNumber parses a parameter that is 0 when left out.
func wholeNumber(name, text string) (int, error) {
	if text == "" {
		return 0, nil
	}
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, skill.Errorf(skill.ErrInvalid, "%s %.40q is not a whole number", name, text)
	}
	return int(n), nil
}

// Holds reports whether the user has a role in any namespace. Like every test
// of a role in this package, it only decides which controls to draw.
func (r *request) Holds(role skill.Role) bool {
	return r.User.Admin || slices.ContainsFunc(r.User.Grants, func(g registry.Grant) bool { return g.Role.Covers(role) })
}

// origin returns the registry's address as this user reaches it.
func (r *request) origin() string {
	switch {
	case r.console.PublicURL != "":
		return r.console.PublicURL
	case r.http.TLS != nil:
		return "https://" + r.http.Host
	}
	return "http://" + r.http.Host
}

// needSignIn sends an anonymous visitor to sign in before a page of forms.
func (r *request) needSignIn() error {
	if r.User.Principal == "" {
		return skill.Errorf(skill.ErrUnauthenticated, "sign in first")
	}
	return nil
}

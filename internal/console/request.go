package console

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/platform/budget"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
)

// contentPolicy lets a page use its own files and nothing else, so markup that
// got past escaping could still neither run nor load anything remote.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// maxQueryBytes bounds an address's parameters, which a page repeats in hundreds of its links.
const maxQueryBytes = 16 << 10

// request is one visit to a page. Templates reach its exported names.
type request struct {
	console *console
	w       http.ResponseWriter
	http    *http.Request
	ctx     context.Context
	session session
	caller  access.Caller
	// fields are the fields of a POST, and upload is its file.
	fields url.Values
	upload []byte
	status int
	// turn is the request's slot among the pages being rendered, or nil if it has none.
	turn *budget.Lease
	// stranger is the error from authenticating the caller, on a route that serves callers who
	// fail that.
	stranger error
	// acting is set while an action's handler runs. A redirect is then recorded in landing,
	// and not yet sent.
	acting  bool
	landing landing
	// refusal is the error whose message is in Problem.
	refusal error
	// walking is set if the list just read is not yet at the page that was asked for.
	walking bool

	User access.Identity
	// Problem says why the form on this page was refused.
	Problem string
	// Conflict is set if a form was refused because others got there first.
	Conflict *conflict
	// Settings are the fields of the page's form of settings, if it has one.
	Settings *settings
}

type handler func(*request) error

// page serves a page to callers who may read the registry.
//
// Rendering a page can take far more memory than its data, and several reads. So a GET waits
// for one of a few slots, and keeps it until memory is reserved for the finished page. A form
// is exempt: it may be slow to arrive, and must be answered once it has acted.
func (c *console) page(h handler) http.Handler {
	return c.serve(func(r *request) (err error) {
		if r.http.Method == http.MethodGet {
			if r.turn, err = c.drawing.Acquire(r.ctx, r.User.ShareKey, 1); err != nil {
				return err
			}
			defer r.turn.Release()
			r.ctx = budget.Unheld(r.ctx)
		}
		return r.withDraft(h)
	}, true)
}

// download is like page, for a file that is sent as it is and so needs no slot.
func (c *console) download(h handler) http.Handler { return c.serve(h, true) }

// open serves anyone, whatever the state of their token.
func (c *console) open(h handler) http.Handler { return c.serve(h, false) }

func (c *console) serve(h handler, needsAccess bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		r := &request{console: c, w: w, http: req, ctx: req.Context(), status: http.StatusOK}
		// The origin is checked first. A cross-origin request comes without its cookie, and
		// the sign-in form would answer it with a new cookie that ends the visitor's session.
		if c.origins.Check(req) != nil {
			c.fail(r, errForged())
			return
		}
		if len(req.URL.RawQuery) > maxQueryBytes {
			req.URL.RawQuery = "" // The page that says so has links too.
			c.fail(r, fault.Errorf(fault.ErrInvalid, "the search and the filters in this address take more than %d KiB", maxQueryBytes>>10))
			return
		}
		if r.unseal(sessionCookie, &r.session); r.session.Token != "" {
			edge.UseToken(r.ctx, access.Secret(r.session.Token))
		}
		r.caller = edge.Caller(r.ctx)
		var err error
		if r.User, r.stranger = c.Access.Identify(r.ctx, r.caller); r.stranger == nil && r.changedUser() {
			r.stranger = errLapsed()
		}
		if err = r.stranger; err == nil || !needsAccess {
			err = h(r)
		}
		if err != nil {
			c.fail(r, err)
		}
	})
}

// refuse makes the next page carry a failure's status and message.
func (r *request) refuse(err error) {
	st := edge.Status(r.ctx, err)
	r.status, r.Problem, r.refusal = edge.HTTPStatus(r.w.Header(), st), fault.WithoutCommand(st.Message(), err), err
}

// mistaken makes the page show, beside the filter that field names, why that filter was
// refused. If err is of another kind, it returns err.
func (r *request) mistaken(field string, err error) error {
	if !errors.Is(err, fault.ErrInvalid) && !errors.Is(err, fault.ErrNotFound) && !errors.Is(err, fault.ErrPrecondition) {
		return err
	}
	r.refuse(fault.InField(field, err))
	r.Problem = ""
	return nil
}

// faultyField returns the field that a failure blames, if any.
func faultyField(err error) string {
	if e, ok := errors.AsType[*fault.Error](err); ok {
		return e.Field
	}
	return ""
}

// Mistake returns what is wrong with a field, if it caused the page's refusal.
func (r *request) Mistake(field string) string {
	if e, ok := errors.AsType[*fault.Error](r.refusal); ok && e.Field == field {
		return fault.WithoutCommand(e.Message, e)
	}
	return ""
}

// landing is where an action ends: a page that can be reloaded, with a notice and a
// secret that it shows once.
type landing struct{ To, Notice, Secret string }

// redirect ends an action, leaving a notice for the page that follows.
func (r *request) redirect(to, notice string, warnings ...skill.Warning) error {
	for _, w := range warnings {
		notice += " Note: " + w.Message + "."
	}
	const fitsInCookies = 2500 // Characters.
	notice = text.Brief(notice, fitsInCookies)
	if r.landing.To, r.landing.Notice = to, notice; r.acting {
		return nil
	}
	return r.land()
}

func (r *request) land() error {
	for c, text := range map[cookie]string{noticeCookie: r.landing.Notice, secretCookie: r.landing.Secret} {
		if text != "" {
			if err := r.seal(c, text); err != nil {
				return err
			}
		}
	}
	r.w.Header().Set("Cache-Control", "private, no-store")
	if r.fetched() { // The script would follow a redirect itself, and use the notice up.
		r.w.Header().Set("Location", r.landing.To)
		r.w.WriteHeader(http.StatusNoContent)
		return nil
	}
	http.Redirect(r.w, r.http, r.landing.To, http.StatusSeeOther)
	return nil
}

// revealNext has the page that a redirect leads to show a secret, once.
func (r *request) revealNext(secret access.Secret) { r.landing.Secret = string(secret) }

func (r *request) revealed() (secret string) {
	r.take(secretCookie, &secret)
	return secret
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
		return 0, fault.Errorf(fault.ErrInvalid, "%s %.40q is not a whole number", name, text)
	}
	return int(n), nil
}

// Holds reports whether the user has a role in any namespace. Like every test
// of a role in this package, it only decides which controls to draw.
func (r *request) Holds(role skill.Role) bool {
	return r.User.Admin || slices.ContainsFunc(r.User.Grants, func(g access.Grant) bool { return g.Role.Roles().Covers(role) })
}

// Maintains reports whether the user maintains a namespace.
func (r *request) Maintains(namespace string) bool {
	return r.User.Admin || slices.Contains(r.User.Grants, access.Grant{Namespace: namespace, Role: skill.Maintainer})
}

// HoldsEverywhere reports whether the user has a role over the whole registry.
func (r *request) HoldsEverywhere(role skill.Role) bool {
	return r.User.Admin || slices.Contains(r.User.Grants, access.Grant{Namespace: skill.AllNamespaces, Role: role})
}

// MayPublish reports whether to offer publishing. It is offered to anonymous visitors too, who
// may have a token to sign in with.
func (r *request) MayPublish() bool { return r.User.Principal == "" || r.Holds(skill.Proposer) }

// origin returns the registry's address as this user reaches it.
func (r *request) origin() string { return edge.Origin(r.http, r.console.PublicURL) }

// needSignIn sends an anonymous visitor to sign in before a page of forms.
func (r *request) needSignIn() error {
	if r.User.Principal == "" {
		return fault.Errorf(fault.ErrUnauthenticated, "sign in first")
	}
	return nil
}

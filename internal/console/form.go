package console

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/once"
	"github.com/skillreg/skillreg/internal/skill"
)

// maxFormBytes bounds a form, not counting an uploaded package.
const maxFormBytes = 1 << 20

// form serves a POST that changes nothing. If it is refused, retry shows the form
// again with what was typed.
func form(h, retry handler) handler {
	return func(r *request) error {
		if err := r.openForm(); err != nil {
			return err
		}
		return r.retry(h(r), retry)
	}
}

// action is form for a POST that changes something. One that is sent again does
// nothing more, and lands where it did the first time.
func (c *console) action(act, retry handler) http.Handler {
	return c.open(func(r *request) error {
		err := r.openForm()
		if err != nil {
			return cmp.Or(r.stranger, err)
		}
		var answer []byte
		if err = cmp.Or(r.stranger, r.needSignIn()); err == nil {
			answer, err = c.Forms.Do(r.ctx, r.fingerprint(), func(ctx context.Context) ([]byte, error) { return r.act(ctx, act) })
		} else if errors.Is(err, skill.ErrUnauthenticated) && r.session.Token != "" { // The form may have revoked that very token.
			if answer, _ = c.Forms.Answer(r.ctx, r.fingerprint()); answer != nil {
				err = nil
			}
		}
		if err != nil || answer == nil {
			return r.retry(err, retry)
		}
		return cmp.Or(json.Unmarshal(answer, &r.landing), r.land())
	})
}

// act returns where an action lands, or nil if it has shown a page instead.
func (r *request) act(ctx context.Context, h handler) ([]byte, error) {
	defer func(own context.Context) { r.ctx, r.acting = own, false }(r.ctx)
	r.ctx, r.acting = ctx, true
	if err := h(r); err != nil || r.landing.To == "" {
		return nil, err
	}
	return json.Marshal(r.landing)
}

// fingerprint covers the form's "csrf" field, which is secret, and its "once" field.
func (r *request) fingerprint() once.Form {
	return sha256.Sum256(fmt.Append(nil, []any{string(r.caller.Token), r.http.URL.RequestURI(), r.fields.Encode(), sha256.Sum256(r.upload)}))
}

// retry shows a refused form again. If its page cannot be shown either, it returns the refusal.
func (r *request) retry(refusal error, page handler) error {
	if _, told := errors.AsType[*skill.Error](refusal); !told || errors.Is(refusal, skill.ErrUnauthenticated) {
		return refusal
	}
	if r.refuse(refusal); errors.Is(refusal, skill.ErrStale) {
		r.Conflict = &conflict{}
	}
	if r.walk(page) != nil {
		return refusal
	}
	return nil
}

// openForm reads a POST, and checks its CSRF token.
func (r *request) openForm() error {
	if err := r.readForm(); err != nil {
		return err
	}
	switch {
	case r.session.CSRF != "" && r.sentToken(r.session.CSRF):
		return nil
	case r.User.Principal == "":
		return errLapsed()
	}
	return errForged()
}

func (r *request) sentToken(csrf string) bool {
	return subtle.ConstantTimeCompare([]byte(r.fields.Get("csrf")), []byte(csrf)) == 1
}

func errLapsed() error { return skill.Errorf(skill.ErrUnauthenticated, "your session has ended") }

// ask shows a question, on a page that sends the form again as confirmed.
func (r *request) ask(q question) error { return r.render("confirm", q.Title, q) }

func (r *request) confirmed() bool { return r.field("confirmed") != "" }

// question is asked before an action that is hard to undo.
type question struct {
	Title, Text string
	Warnings    []skill.Warning
	// Yes is the button's text, and Back the page to leave by.
	Yes, Back string
}

// Action returns the address that the form was sent to.
func (r *request) Action() string { return r.http.URL.RequestURI() }

// SentFields returns the form's own fields, for a page that sends it again.
func (r *request) SentFields(except ...string) url.Values {
	fields := maps.Clone(r.fields)
	maps.DeleteFunc(fields, func(name string, _ []string) bool {
		return name == "csrf" || name == "once" || slices.Contains(except, name)
	})
	return fields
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

// field returns a posted field. Several of one name, as checkboxes send, are a line each.
func (r *request) field(name string) string { return asSent(strings.Join(r.fields[name], "\n")) }

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// asSent makes a text equal to what a browser sends back of it.
func asSent(text string) string { return strings.TrimSpace(lineEnds.Replace(text)) }

// Typed returns what a refused form held in a field, or else its usual value.
func (r *request) Typed(name string, usual any) any {
	if r.Problem != "" && r.fields.Has(name) {
		return r.fields.Get(name)
	}
	return usual
}

// Sent returns a field of the form that this page answers.
func (r *request) Sent(name string) string { return r.field(name) }

package console

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/skill"
)

// action serves a POST that changes something. If the same form is sent again, it does not act
// again, and redirects to where it did the first time.
func (c *console) action(act, retry handler) http.Handler {
	return c.open(func(r *request) error {
		err := r.openForm()
		if err != nil {
			if r.stranger != nil { // A token that does not work matters more than a faulty form.
				err = r.stranger
			}
			return r.retry(err, retry)
		}
		if err = r.stranger; err == nil {
			err = r.needSignIn()
		}
		var answer []byte
		if err == nil {
			answer, err = c.Forms.once(r.ctx, r.fingerprint(), func(ctx context.Context) ([]byte, error) { return r.act(ctx, act) })
		} else if errors.Is(err, fault.ErrUnauthenticated) && r.session.Token != "" { // The form may have revoked that very token.
			if answer, _ = c.Forms.answer(r.ctx, r.fingerprint()); answer != nil {
				err = nil
			}
		}
		if err != nil || answer == nil {
			return r.retry(err, retry)
		}
		if err := json.Unmarshal(answer, &r.landing); err != nil {
			return err
		}
		return r.land()
	})
}

// act runs an action's handler. It returns the action's landing as JSON, or nil if the handler
// has shown a page instead of redirecting.
func (r *request) act(ctx context.Context, h handler) ([]byte, error) {
	defer func(own context.Context) { r.ctx, r.acting = own, false }(r.ctx)
	r.ctx, r.acting = ctx, true
	if err := h(r); err != nil || r.landing.To == "" {
		return nil, err
	}
	return json.Marshal(r.landing)
}

// fingerprint identifies one submission of a form. It covers the "csrf" field, which makes it
// secret, and the "once" field, which tells apart forms that were filled in alike.
func (r *request) fingerprint() formKey {
	parts := []any{string(r.caller.Token), r.http.URL.RequestURI(), r.fields.Encode(), sha256.Sum256(r.upload)}
	return sha256.Sum256(fmt.Append(nil, parts))
}

// question is asked before an action that is hard to undo.
type question struct {
	Title, Text string
	// Afterwards, if set, says what agents would then get.
	Afterwards string
	Warnings   []skill.Warning
	// Yes is the text of the button that confirms, and Back is the page that cancelling leads
	// to, with its form as it was sent.
	Yes, Back string
}

// ask shows a question, on a page that sends the form again as confirmed.
func (r *request) ask(q question) (err error) {
	if q.Back, err = r.cancelURL(q.Back); err != nil {
		return err
	}
	return r.render("confirm", q.Title, q)
}

func (r *request) confirmed() bool { return r.field("confirmed") != "" }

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

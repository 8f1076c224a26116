package console

import (
	"cmp"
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

// action is form for a POST that changes something. One that is sent again does
// nothing more, and lands where it did the first time.
func (c *console) action(act, retry handler) http.Handler {
	return c.open(func(r *request) error {
		err := r.openForm()
		if err != nil {
			return r.retry(cmp.Or(r.stranger, err), retry)
		}
		var answer []byte
		if err = cmp.Or(r.stranger, r.needSignIn()); err == nil {
			answer, err = c.Forms.once(r.ctx, r.fingerprint(), func(ctx context.Context) ([]byte, error) { return r.act(ctx, act) })
		} else if errors.Is(err, fault.ErrUnauthenticated) && r.session.Token != "" { // The form may have revoked that very token.
			if answer, _ = c.Forms.answer(r.ctx, r.fingerprint()); answer != nil {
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
func (r *request) fingerprint() formKey {
	return sha256.Sum256(fmt.Append(nil, []any{string(r.caller.Token), r.http.URL.RequestURI(), r.fields.Encode(), sha256.Sum256(r.upload)}))
}

// question is asked before an action that is hard to undo.
type question struct {
	Title, Text string
	Warnings    []skill.Warning
	// Yes is the button's text, and Back the page to leave by.
	Yes, Back string
}

// ask shows a question, on a page that sends the form again as confirmed.
func (r *request) ask(q question) error { return r.render("confirm", q.Title, q) }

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

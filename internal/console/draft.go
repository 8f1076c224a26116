package console

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/url"

	"github.com/skillreg/skillreg/internal/platform/fault"
)

// A draft is a form as it was filled in, kept so that a GET can draw it again: as a preview that
// survives Back and reloading, or as the form itself after Cancel. A form can be far larger than
// an address, so the address has only a random name. The draft is stored like the answer to a form,
// encrypted, and opens only in the session that made it.

func (r *request) draftKey(name string) formKey {
	return sha256.Sum256(fmt.Appendf(nil, "draft %q %q %q %q", name, r.User.Principal, r.session.CSRF, r.http.PathValue("namespace")))
}

// keepDraft stores the form that was sent, and returns the draft's name.
func (r *request) keepDraft() (name string, err error) {
	name = rand.Text()
	_, err = r.console.Forms.once(r.ctx, r.draftKey(name), func(context.Context) ([]byte, error) {
		return []byte(r.SentFields().Encode()), nil
	})
	return name, err
}

// openDraft makes a draft's fields the request's own.
func (r *request) openDraft(name string) error {
	kept, err := r.console.Forms.answer(r.ctx, r.draftKey(name))
	if err != nil {
		return err
	}
	if kept == nil {
		return fault.Errorf(fault.ErrNotFound,
			"this address is of a form that was filled in over an hour ago, or in another session; the page shows things as they are")
	}
	r.fields, err = url.ParseQuery(string(kept))
	return err
}

// withDraft serves a page whose form holds the draft that the address names, if it names one.
func withDraft(page handler) handler {
	return func(r *request) error {
		if name := r.Query("draft"); name != "" {
			if err := r.openDraft(name); err != nil {
				return r.retry(err, page)
			}
		}
		return page(r)
	}
}

// drawDraft is [request.drawSettings] that also lays a draft's changes over the present values.
func (r *request) drawDraft(present ...setting) {
	r.drawSettings(present...)
	was := r.was()
	for _, s := range present {
		if r.fields.Has("was") && r.edited(s.name) {
			r.Settings.shown[s.name] = s.merge(was.Get(s.name), r.field(s.name))
		}
	}
}

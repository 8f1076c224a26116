package console

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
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

// maxDrafts is how many drafts one principal has at a time.
const maxDrafts = 32

// draftOwner starts the stored IDs of the user's drafts.
func (r *request) draftOwner() []byte {
	owner := sha256.Sum256([]byte("drafts of " + r.User.Principal))
	return owner[:16]
}

// keepDraft stores the form that was sent, and returns the draft's name.
func (r *request) keepDraft() (name string, err error) {
	name = rand.Text()
	key := r.draftKey(name)
	sealed := key.sealer().Seal(nil, nil, []byte(r.SentFields().Encode()), nil)
	return name, r.console.Forms.Store.KeepDraft(r.ctx, r.draftOwner(), key.id(), sealed, maxDrafts)
}

// openDraft makes a draft's fields the request's own.
func (r *request) openDraft(name string) error {
	key := r.draftKey(name)
	sealed, _, found, err := r.console.Forms.Store.FormAnswer(r.ctx, append(r.draftOwner(), key.id()...))
	if err != nil {
		return err
	}
	if !found {
		return fault.Errorf(fault.ErrNotFound, "this address is of a form that was filled in over an hour ago, in another session, "+
			"or more than %d previews ago; the page shows things as they are", maxDrafts)
	}
	kept, err := key.sealer().Open(nil, nil, sealed, nil)
	if err != nil {
		return err
	}
	r.fields, err = url.ParseQuery(string(kept))
	return err
}

// cancelURL returns the address that leads back to a page with its form as it was sent.
func (r *request) cancelURL(page string) (string, error) {
	address, err := url.Parse(page)
	if err != nil {
		return "", err
	}
	name, err := r.keepDraft()
	query := address.Query()
	query.Set("draft", name)
	address.RawQuery = query.Encode()
	return address.String(), err
}

// withDraft serves a page whose form holds the draft that the address names, if it names one.
func (r *request) withDraft(page handler) error {
	if name := r.Query("draft"); name != "" && r.http.Method == http.MethodGet {
		if err := r.openDraft(name); err != nil {
			return r.retry(err, page)
		}
	}
	return r.walk(page)
}

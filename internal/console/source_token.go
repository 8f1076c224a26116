package console

import (
	"encoding/base64"
	"errors"
	"fmt"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
)

// A page that asks a question sends its form again in hidden fields. A source's token is
// never shown, so it goes through that page encrypted, in the field sealedToken.
// It comes back to the form in the same way after Cancel.

// wantsPublicConfirmed reports whether saving a source or a namespace was refused because the
// user must first confirm that private files become public.
func wantsPublicConfirmed(err error) bool {
	e, ok := errors.AsType[*fault.Error](err)
	return ok && e.Reason == skill.ReasonPublicNamespace
}

// askAboutPublic asks whether the files that a source's token reads may be published into a
// public namespace.
func (r *request) askAboutPublic(formPage string) error {
	token, err := r.sourceToken()
	if err != nil {
		return err
	}
	sealed := r.console.sealer.Seal(nil, nil, []byte(token), r.tokenBinding())
	r.fields.Del("token")
	r.fields.Set("sealedToken", base64.RawURLEncoding.EncodeToString(sealed))
	return r.ask(question{
		Title: "Publish a private repository’s skills?", Yes: "Publish them", Back: formPage + "#settings",
		Text: fmt.Sprintf("The namespace %s is public, and this source reads its repository with its own access token. "+
			"People who may not read the repository could read its skills, and the files that they carry.", r.namespace()),
	})
}

// sourceToken returns the token that the form was sent with, if any.
func (r *request) sourceToken() (access.Secret, error) {
	if r.field("sealedToken") == "" || r.field("token") != "" {
		return access.Secret(r.field("token")), nil
	}
	lost := fault.Errorf(fault.ErrInvalid, "the token was given in another session, or for another URL")
	sealed, err := base64.RawURLEncoding.DecodeString(r.field("sealedToken"))
	if err != nil {
		return "", lost
	}
	token, err := r.console.sealer.Open(nil, nil, sealed, r.tokenBinding())
	if err != nil {
		return "", lost
	}
	return access.Secret(token), nil
}

// tokenBinding ties a sealed token to one session, one form and one repository.
func (r *request) tokenBinding() []byte {
	return fmt.Appendf(nil, "source token %q %q %q", r.session.CSRF, r.Action(), r.field("url"))
}

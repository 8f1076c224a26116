package console

import (
	"crypto/subtle"
	"errors"
	"io"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/skill"
)

// maxFormBytes bounds a form, not counting an uploaded package.
const maxFormBytes = 256 << 10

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

// Sent returns a field of the form that this page answers.
func (r *request) Sent(name string) string { return r.field(name) }

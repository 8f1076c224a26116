package console

import (
	"crypto/subtle"
	"errors"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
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

// retry shows a refused form again. If the form's page cannot be shown either, it returns the
// original error.
func (r *request) retry(refusal error, page handler) error {
	if _, told := errors.AsType[*fault.Error](refusal); !told || errors.Is(refusal, fault.ErrUnauthenticated) {
		return refusal
	}
	if r.refuse(refusal); errors.Is(refusal, fault.ErrStale) {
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

func errLapsed() error { return fault.Errorf(fault.ErrUnauthenticated, "your session has ended") }

// expired reports whether the page answers a form that was refused for its CSRF token.
func (r *request) expired() bool {
	e, ok := errors.AsType[*fault.Error](r.refusal)
	return ok && e.Reason == "CSRF"
}

// Unsaved reports whether the page answers a form that certainly changed nothing. A form that
// met an outage or a full queue may have done some or all of its work.
func (r *request) Unsaved() bool {
	return r.http.Method == http.MethodPost && r.status < http.StatusTooManyRequests
}

// Written returns what the user typed into a form that cannot be rendered again, leaving out
// secrets.
func (r *request) Written() (texts []string) {
	for _, name := range slices.Sorted(maps.Keys(r.fields)) {
		for _, text := range r.fields[name] {
			if text = asSent(text); text != "" && slices.Contains(proseFields, name) && r.edited(name) {
				texts = append(texts, text)
			}
		}
	}
	return texts
}

var proseFields = []string{
	"carry", "comment", "deprecation", "description", "exclude", "includes", "labels", "message", "paths", "principal", "reason",
	"refs", "renames", "requests", "set",
}

func errForged() error {
	return fault.Errorf(fault.ErrDenied, "this form has expired, or was sent from another site; look it over and send it again").
		Because("CSRF")
}

// readForm reads a POST's body in memory: net/http would put a large upload,
// which may be private, in a temporary file.
func (r *request) readForm() (err error) {
	malformed := func() error { return fault.Errorf(fault.ErrInvalid, "the form is malformed or too large") }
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

// asSent normalises a text as a browser does when it submits it, so that the two can be
// compared.
func asSent(text string) string { return strings.TrimSpace(lineEnds.Replace(text)) }

// Typed returns what a refused or cancelled form held in a field, or else its usual value.
func (r *request) Typed(name string, usual any) any {
	if r.fields.Has(name) {
		return r.fields.Get(name)
	}
	return usual
}

// Sent returns a field of the form that this page answers.
func (r *request) Sent(name string) string { return r.field(name) }

package console

import (
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/skillreg/skillreg/internal/platform/fault"
)

// cookie is a kind of value that the browser keeps for us. It is encrypted
// under a key that all replicas share, so none of them holds any sessions.
type cookie struct {
	name string
	life time.Duration
}

var (
	sessionCookie = cookie{"skillreg_session", 12 * time.Hour}
	signOnCookie  = cookie{"skillreg_signon", 15 * time.Minute}
	// secretCookie carries a new secret to the page that shows it, once.
	secretCookie = cookie{"skillreg_secret", time.Minute}
	noticeCookie = cookie{"skillreg_notice", time.Minute}
)

// cookiePurpose names the key. Changing it signs everybody out.
const cookiePurpose = "console cookies"

// Browsers drop a cookie over 4,096 bytes, and an ID token that lists many
// groups is larger, so a value may be spread over several.
const (
	cookiePartBytes = 3800
	maxCookieParts  = 4
)

// session is what the session cookie holds. A visitor who has only seen the sign-in form has a
// session with no token.
type session struct {
	Token string `json:"t,omitempty"`
	// CSRF must come back with every form.
	CSRF string `json:"c"`
	// Principal is the token's owner. SignInCSRF is the CSRF token of the form with which they
	// signed in.
	Principal  string `json:"p,omitempty"`
	SignInCSRF string `json:"s,omitempty"`
	// Name and RenewAt are set for an OIDC token.
	Name    string    `json:"n,omitempty"`
	RenewAt time.Time `json:"r,omitzero"`
}

type envelope struct {
	Expires int64 `json:"e"`
	Value   any   `json:"v"`
}

func newSealer(key []byte) (cipher.AEAD, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// startSession replaces the session, and with it the CSRF token, so that one
// learnt before signing in is of no use after. A user who only signs in again
// keeps theirs, for the forms that are open in other tabs.
func (r *request) startSession(s session) error {
	if s.CSRF = rand.Text(); s.Principal != "" && s.Principal == r.session.Principal {
		s.CSRF = r.session.CSRF
	}
	r.session = s
	return r.seal(sessionCookie, s)
}

func (r *request) seal(c cookie, value any) error {
	plain, err := json.Marshal(envelope{time.Now().Add(c.life).Unix(), value})
	if err != nil {
		return err
	}
	text := base64.RawURLEncoding.EncodeToString(r.console.sealer.Seal(nil, nil, plain, []byte(c.name)))
	if len(text) > cookiePartBytes*maxCookieParts {
		return fault.Errorf(fault.ErrInvalid,
			"the token is too large to keep in a browser's cookies; have the provider put fewer claims in it")
	}
	r.setCookie(c, text)
	return nil
}

// unseal decrypts a cookie into value. It leaves value as it is if the cookie is not ours, or
// has expired.
func (r *request) unseal(c cookie, value any) bool {
	var text strings.Builder
	for part := range maxCookieParts {
		if sent, err := r.http.Cookie(r.cookieName(c, part)); err == nil {
			text.WriteString(sent.Value)
		}
	}
	sealed, err := base64.RawURLEncoding.DecodeString(text.String())
	if err != nil {
		return false
	}
	plain, err := r.console.sealer.Open(nil, nil, sealed, []byte(c.name))
	var content json.RawMessage
	opened := envelope{Value: &content}
	if err != nil || json.Unmarshal(plain, &opened) != nil {
		return false
	}
	return time.Now().Unix() < opened.Expires && json.Unmarshal(content, value) == nil
}

// take is like unseal, and also deletes the cookie, so that it is read only once.
func (r *request) take(c cookie, value any) bool {
	r.setCookie(c, "")
	return r.unseal(c, value)
}

// setCookie stores text, and removes the parts that it does not fill.
func (r *request) setCookie(c cookie, text string) {
	for part := range maxCookieParts {
		n := min(len(text), cookiePartBytes)
		// Lax, since Strict would sign out whoever follows a link to a skill.
		set := &http.Cookie{
			Name: r.cookieName(c, part), Value: text[:n], Path: cmp.Or(r.console.prefix, "/"), MaxAge: int(c.life.Seconds()),
			HttpOnly: true, Secure: r.secure(), SameSite: http.SameSiteLaxMode,
		}
		if text = text[n:]; n == 0 {
			if _, err := r.http.Cookie(set.Name); err != nil {
				continue
			}
			set.MaxAge = -1
		}
		http.SetCookie(r.w, set)
	}
}

func (r *request) cookieName(c cookie, part int) string {
	name := c.name
	switch {
	case !r.secure():
	case r.console.prefix == "": // Browsers then let no sibling domain set it.
		name = "__Host-" + name
	default: // A __Host- cookie would be sent to the host's other programs too.
		name = "__Secure-" + name
	}
	if part > 0 {
		name += "_" + strconv.Itoa(part)
	}
	return name
}

func (r *request) secure() bool {
	return r.http.TLS != nil || strings.HasPrefix(r.console.PublicURL, "https://")
}

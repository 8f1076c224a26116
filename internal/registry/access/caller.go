package access

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"

	"github.com/skillreg/skillreg/internal/skill"
)

// Caller is what a request came with. It is checked afresh by each use case, so
// one that is kept, as for a session, stops working when its token does.
type Caller struct {
	// Token is a bearer token, or empty.
	Token Secret
	// Address tells callers without a token apart, for rate limits.
	Address string
	// AllowAnonymous says whether public namespaces may be read without a role.
	AllowAnonymous bool

	system bool
	// delegate is set for a caller from [Delegate].
	delegate *delegate
	// counted is set once the request has been counted against the rate limit.
	counted bool
}

// Counted returns the caller for a further check within one request, which the
// rate limit has already counted.
func (c Caller) Counted() Caller {
	c.counted = true
	return c
}

// Secret is text that must never be printed.
type Secret string

// Format hides the secret from fmt, and so from logs and errors.
func (Secret) Format(f fmt.State, _ rune) { _, _ = f.Write([]byte("[redacted]")) }

// MarshalText hides the secret from JSON.
func (Secret) MarshalText() ([]byte, error) { return []byte("[redacted]"), nil }

func (s Secret) hash() [sha256.Size]byte { return sha256.Sum256([]byte(s)) }

// SigningPrefix starts a signing secret of the Standard Webhooks specification. The rest is its key, in base64.
const SigningPrefix = "whsec_"

// NewSigningSecret returns a random secret of that form.
func NewSigningSecret() Secret {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // It never fails.
	return Secret(SigningPrefix + base64.StdEncoding.EncodeToString(key))
}

// System returns the daemon itself, acting for whoever started it.
func System() Caller { return Caller{system: true} }

// Delegate returns the daemon acting as a principal that has one role in one namespace.
func Delegate(principal string, namespaceID int64, role skill.Role) Caller {
	return Caller{delegate: &delegate{principal, skill.Grants{namespaceID: role.Roles()}}, counted: true}
}

type delegate struct {
	principal string
	grants    skill.Grants
}

const systemPrincipal = "registryd"

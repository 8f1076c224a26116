package sources

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
)

const (
	// MaxPushBytes is the most that GitHub sends.
	MaxPushBytes = 25 << 20
	// maxPushAge is how far a signed time may be from ours, as in the libraries of Standard Webhooks.
	maxPushAge = 5 * time.Minute
	// leastHookSecret is the shortest secret that a user may choose.
	leastHookSecret = 20
)

// Push is a git host's call to say that a repository has changed. Any one of its proofs is enough.
type Push struct {
	// Signature is the hex HMAC-SHA256 of Body, as GitHub, Gitea and Bitbucket send it.
	Signature string
	// Standard is what GitLab sends for a signing token.
	Standard StandardSignature
	// Token is the secret itself: GitLab's secret token, or the password of Azure DevOps.
	Token access.Secret
	// Body is only hashed: a sync finds out for itself what has changed.
	Body io.Reader
}

// StandardSignature holds the three headers of the Standard Webhooks specification.
type StandardSignature struct{ ID, Timestamp, Signatures string }

// signingKey returns the key that a secret spells by Standard Webhooks, or nil if it has another form.
func signingKey(secret string) []byte {
	encoded, prefixed := strings.CutPrefix(secret, access.SigningPrefix)
	if key, err := base64.StdEncoding.DecodeString(encoded); prefixed && err == nil {
		return key
	}
	return nil
}

// applyHookSecret makes the part of an edit that concerns the push hook, and returns its details for the audit log.
func (sv *Service) applyHookSecret(s *Source, e Edit) (details []string, err error) {
	var secret string
	switch {
	case e.NewHookSecret && e.HookSecret != nil:
		return nil, fault.Errorf(fault.ErrInvalid, "give the push hook a secret or ask for a new one, but not both")
	case e.NewHookSecret:
		s.NewHookSecret = access.NewSigningSecret() // GitLab takes no other form, and other hosts take any text.
		secret = string(s.NewHookSecret)
	case e.HookSecret != nil:
		secret = strings.TrimSpace(string(*e.HookSecret))
		if err := checkHookSecret(secret); err != nil {
			return nil, fault.InField("hookSecret", err)
		}
	default:
		return nil, nil
	}
	s.HookSecret = sv.config.Secrets.Seal(secret, hookPurpose)
	return []string{"hookSecret", "set"}, nil
}

func checkHookSecret(secret string) error {
	switch {
	case len(secret) < leastHookSecret:
		return fault.Errorf(fault.ErrInvalid, "the push hook's secret must have at least %d characters", leastHookSecret)
	case strings.HasPrefix(secret, access.SigningPrefix) && signingKey(secret) == nil:
		return fault.Errorf(fault.ErrInvalid,
			"the push hook's secret starts with %s, but the rest is not base64; copy all of it", access.SigningPrefix)
	}
	return fault.CheckText("the push hook's secret", secret, fault.MaxShortText)
}

// Pushed starts a sync if a push proves that it knows the source's hook secret.
// A source that does not exist gives the same error as a wrong secret.
func (sv *Service) Pushed(ctx context.Context, c access.Caller, namespace, name string, push Push) error {
	if err := sv.config.Access.CountStranger(c); err != nil {
		return err
	}
	if !skill.PortableName(namespace) || push.Signature == "" && push.Token == "" && push.Standard.Signatures == "" {
		return errBadPush()
	}
	secret := string(access.NewSigningSecret()) // No push can prove this one.
	s, err := find(ctx, &sv.config.Store.Queries, namespace, name)
	if err == nil {
		secret, err = sv.config.Secrets.Open(s.HookSecret, hookPurpose)
	}
	if err != nil && !errors.Is(err, fault.ErrNotFound) {
		return err
	}
	if err := push.proves(secret); err != nil {
		return err
	}
	return sv.request(ctx, s, false)
}

func errBadPush() error {
	return fault.Errorf(fault.ErrUnauthenticated, "there is no such source, or this was not signed with its push hook's secret").
		Because("BAD_SIGNATURE")
}

// proves checks a push against a secret. It hashes the body as it arrives, where the
// specification's library would hold 25 MiB for a stranger.
func (p Push) proves(secret string) error {
	key := signingKey(secret)
	plain, standard := hmac.New(sha256.New, []byte(secret)), hmac.New(sha256.New, key)
	standard.Write([]byte(p.Standard.ID + "." + p.Standard.Timestamp + "."))
	if n, err := io.Copy(io.MultiWriter(plain, standard), io.LimitReader(p.Body, MaxPushBytes+1)); err != nil {
		return err
	} else if n > MaxPushBytes {
		return fault.Errorf(fault.ErrInvalid, "the push is over %d bytes", MaxPushBytes).Because("REQUEST_TOO_LARGE")
	}
	if hmac.Equal([]byte(p.Signature), []byte(hex.EncodeToString(plain.Sum(nil)))) || hmac.Equal([]byte(p.Token), []byte(secret)) {
		return nil
	}
	want := []byte("v1," + base64.StdEncoding.EncodeToString(standard.Sum(nil)))
	matches := func(signature string) bool { return hmac.Equal([]byte(signature), want) }
	// Anyone could sign with an empty key.
	if len(key) == 0 || !slices.ContainsFunc(strings.Fields(p.Standard.Signatures), matches) {
		return errBadPush()
	}
	seconds, _ := strconv.ParseInt(p.Standard.Timestamp, 10, 64) // What is no number is long ago.
	if time.Since(time.Unix(seconds, 0)).Abs() > maxPushAge {
		return fault.Errorf(fault.ErrUnauthenticated,
			"the push was signed more than %v from now; check the clocks of both machines", maxPushAge).Because("BAD_SIGNATURE")
	}
	return nil
}

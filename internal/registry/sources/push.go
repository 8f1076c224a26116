package sources

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
)

// MaxPushBytes is the most that GitHub sends.
const MaxPushBytes = 25 << 20

// Push is a git host's call to say that a repository has changed.
type Push struct {
	// Signature is the hex HMAC-SHA256 of Body, as GitHub, Gitea and Bitbucket send it.
	// GitLab sends the secret itself, as Token.
	Signature string
	Token     access.Secret
	// Body is only hashed: a sync finds out for itself what has changed.
	Body io.Reader
}

// Pushed starts a sync if a push proves that it knows the source's hook secret.
// A source that does not exist gives the same error as a wrong secret.
func (sv *Service) Pushed(ctx context.Context, c access.Caller, namespace, name string, push Push) error {
	refusal := fault.Errorf(fault.ErrUnauthenticated, "there is no such source, or this was not signed with its hook secret").
		Because("BAD_SIGNATURE")
	if err := sv.config.Access.CountStranger(c); err != nil {
		return err
	}
	if !skill.PortableName(namespace) || push.Signature == "" && push.Token == "" {
		return refusal
	}
	secret := string(newHookSecret())
	s, err := find(ctx, &sv.config.Store.Queries, namespace, name)
	if err == nil {
		secret, err = sv.config.Secrets.Open(s.HookSecret, hookPurpose)
	}
	if err != nil && !errors.Is(err, fault.ErrNotFound) {
		return err
	}
	mac := hmac.New(sha256.New, []byte(secret))
	if n, err := io.Copy(mac, io.LimitReader(push.Body, MaxPushBytes+1)); err != nil {
		return err
	} else if n > MaxPushBytes {
		return fault.Errorf(fault.ErrInvalid, "the push is over %d bytes", MaxPushBytes).Because("REQUEST_TOO_LARGE")
	}
	signed := hmac.Equal([]byte(push.Signature), []byte(hex.EncodeToString(mac.Sum(nil))))
	if s == nil || !signed && !hmac.Equal([]byte(push.Token), []byte(secret)) {
		return refusal
	}
	return sv.request(ctx, s, false)
}

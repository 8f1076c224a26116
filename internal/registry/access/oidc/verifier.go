// Package oidc checks the tokens of OpenID Connect providers. Start at [Verifier.Verify].
// It only proves who a caller is; package access turns the claims into roles.
package oidc

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/skill"
)

const (
	providerTimeout = 5 * time.Second
	// retryDelay keeps a provider that is down from being asked on every request.
	retryDelay = 2 * time.Second
)

// Verifier checks tokens from a fixed set of issuers. It first contacts each
// when it needs to, so a provider that is down does not stop a daemon starting.
type Verifier struct {
	issuers   map[string]*issuer
	audiences []string
	log       *slog.Logger
}

type issuer struct {
	mu       sync.Mutex
	provider *oidc.Provider
	failed   time.Time
}

// NewVerifier returns a verifier of tokens that one of the issuers made for one
// of the audiences.
func NewVerifier(issuers, audiences []string, log *slog.Logger) *Verifier {
	v := &Verifier{issuers: map[string]*issuer{}, audiences: audiences, log: log}
	for _, url := range issuers {
		v.issuers[url] = &issuer{}
	}
	return v
}

// Issuers returns the issuers that the verifier trusts.
func (v *Verifier) Issuers() []string { return slices.Sorted(maps.Keys(v.issuers)) }

// Provider returns a trusted issuer's endpoints and keys.
func (v *Verifier) Provider(ctx context.Context, url string) (*oidc.Provider, error) {
	i := v.issuers[url]
	if i == nil {
		return nil, refusal("its issuer is not one that the registry trusts")
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.provider == nil && time.Since(i.failed) > retryDelay {
		var err error
		ctx = oidc.ClientContext(context.WithoutCancel(ctx), &http.Client{Timeout: providerTimeout})
		if i.provider, err = oidc.NewProvider(ctx, url); err != nil {
			i.failed = time.Now()
			v.log.Warn("could not reach an OIDC provider", "issuer", url, "error", err)
		}
	}
	if i.provider == nil {
		return nil, errUnreachable()
	}
	return i.provider, nil
}

// Verify checks a token's signature, issuer, audience and expiry. Its errors
// quote nothing from the token.
func (v *Verifier) Verify(ctx context.Context, raw string) (skill.Identity, error) {
	// The claims are read first to choose the keys, and believed only once those
	// have vouched for the same bytes.
	claims, err := readClaims(raw)
	if err != nil {
		return skill.Identity{}, refusal("it is not a well-formed JWT")
	}
	url, _ := claims["iss"].(string)
	provider, err := v.Provider(ctx, url)
	if err != nil {
		return skill.Identity{}, err
	}
	token, err := provider.Verifier(&oidc.Config{SkipClientIDCheck: true}).Verify(ctx, raw)
	if _, expired := errors.AsType[*oidc.TokenExpiredError](err); expired {
		return skill.Identity{}, refusal("it has expired")
	}
	switch {
	case err != nil && strings.Contains(err.Error(), "fetching keys"): // The library does not wrap this cause.
		return skill.Identity{}, errUnreachable()
	case err != nil:
		return skill.Identity{}, refusal("its signature does not hold, or it is not valid yet")
	case !slices.ContainsFunc(token.Audience, v.accepts):
		return skill.Identity{}, refusal("it was made for another audience")
	case token.Subject == "":
		return skill.Identity{}, refusal("it has no subject")
	}
	return skill.Identity{Issuer: token.Issuer, Subject: token.Subject, Claims: claims}, nil
}

// accepts reports whether a token's audience is one of ours. An MCP endpoint's URL counts
// whatever namespace it names, since roles come from bindings.
func (v *Verifier) accepts(audience string) bool {
	endpoint, _, _ := strings.Cut(audience, "?namespace=")
	return slices.Contains(v.audiences, audience) || strings.HasSuffix(endpoint, "/mcp") && slices.Contains(v.audiences, endpoint)
}

func readClaims(raw string) (claims map[string]any, err error) {
	_, rest, _ := strings.Cut(raw, ".")
	encoded, _, _ := strings.Cut(rest, ".")
	payload, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(payload))
	decoder.UseNumber() // A numeric ID must compare as it was written.
	err = decoder.Decode(&claims)
	return claims, err
}

func refusal(cause string) error {
	return fault.Errorf(fault.ErrUnauthenticated, "the OIDC token is refused: %s", cause).Because("TOKEN_INVALID")
}

func errUnreachable() error {
	err := fault.Errorf(fault.ErrUnavailable, "the registry cannot reach the token's OIDC provider").Because("PROVIDER_UNAVAILABLE")
	err.RetryAfter = retryDelay
	return err
}

// Package access knows who is calling and what they may do. It authenticates
// callers, limits their rate, and keeps the namespaces, tokens, role bindings
// and audit log. Every use case starts by asking it for a [Viewer].
package access

import (
	"context"
	"crypto/hkdf"
	"crypto/sha256"
	"fmt"

	"github.com/skillreg/skillreg/internal/platform/budget"
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// Config is what a [Service] is made from.
type Config struct {
	// Store must be migrated.
	Store *store.Store
	// OIDC verifies tokens that are not the registry's own. It may be nil.
	OIDC Verifier
	// PrincipalClaims are, by issuer, the claims that name a token's principal in
	// place of its subject. The first that a token has counts.
	PrincipalClaims map[string][]string
	// RateLimit is the requests a second that one caller may sustain; 0 is no limit.
	RateLimit float64
}

// Verifier checks OIDC tokens.
type Verifier interface {
	Verify(ctx context.Context, token string) (skill.Identity, error)
	// Issuers returns the issuers that it trusts.
	Issuers() []string
}

// Service authenticates callers, and serves the use cases that change access.
type Service struct {
	store           *store.Store
	oidc            Verifier
	issuers         []string
	principalClaims map[string][]string
	secret          []byte
	pages           *page.Tokens
	cache           *snapshotCache
	limiter         *rateLimiter
	// changing keeps changes that wait for the access lock from using up the
	// database's connections, and one caller's from delaying another's.
	changing *budget.Pool
}

// New returns a service.
func New(ctx context.Context, config Config) (*Service, error) {
	secret, err := config.Store.Secret(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the registry's secret: %w", err)
	}
	a := &Service{
		store: config.Store, oidc: config.OIDC, principalClaims: config.PrincipalClaims, secret: secret,
		cache: newSnapshotCache(config.Store), limiter: newRateLimiter(config.RateLimit),
		changing: budget.NewPool(budget.Limits{Size: 2, Share: 1, Queue: 1024, What: "changes to access", Reason: "WRITES_BUSY"}),
	}
	if config.OIDC != nil {
		a.issuers = config.OIDC.Issuers()
	}
	if a.pages, err = page.NewTokens(a.Key("page tokens")); err != nil {
		return nil, err
	}
	return a, nil
}

// Key returns 32 secret bytes for a purpose, the same on every replica.
func (a *Service) Key(purpose string) []byte {
	key, _ := hkdf.Key(sha256.New, a.secret, nil, purpose, sha256.Size) // It fails only for a longer key.
	return key
}

// PageTokens returns what every list makes its page tokens with.
func (a *Service) PageTokens() *page.Tokens { return a.pages }

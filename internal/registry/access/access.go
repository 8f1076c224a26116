// Package access knows who is calling and what they may do. It authenticates callers and
// limits their rate, and keeps the namespaces, the policy, and the tokens and role bindings that give roles.
//
// Start at [Service.Authenticate] and at [Viewer], which every use case begins by asking for.
// snapshot.go has the cache that makes this cheap, and change.go the transaction that changes it.
package access

import (
	"context"

	"github.com/skillreg/skillreg/internal/platform/budget"
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// Config is what a [Service] is made from.
type Config struct {
	// Store must be migrated.
	Store *store.Store
	Pages *page.Tokens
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
	pages           *page.Tokens
	cache           *snapshotCache
	limiter         *rateLimiter
	// changing keeps changes that wait for the access lock from using up the
	// database's connections, and one caller's from delaying another's.
	changing *budget.Pool
}

// New returns a service.
func New(config Config) *Service {
	a := &Service{
		store: config.Store, oidc: config.OIDC, principalClaims: config.PrincipalClaims, pages: config.Pages,
		cache: newSnapshotCache(config.Store), limiter: newRateLimiter(config.RateLimit),
		changing: budget.NewPool(budget.Limits{Size: 2, Share: 1, Queue: 1024, What: "changes to access", Reason: "WRITES_BUSY"}),
	}
	if config.OIDC != nil {
		a.issuers = config.OIDC.Issuers()
	}
	return a
}

// Package registry holds the use cases and every rule: who may do what, which
// revision is served, and what is written to the audit log. Each use case takes
// the caller's credential and checks it itself, so no door can forget to.
package registry

import (
	"context"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// Config is what a registry is made from.
type Config struct {
	// Store must be migrated.
	Store *store.Store
	Log   *slog.Logger
	// Metrics receives the registry's collectors.
	Metrics prometheus.Registerer
	Limits  ingest.Limits
	Search  SearchConfig
	// OIDC verifies tokens that are not the registry's own. It may be nil.
	OIDC Verifier
	// RateLimit is the requests a second that one caller may sustain; 0 is no limit.
	RateLimit float64
	// QueryRetention is how long queries that found nothing are kept; with 0
	// they are not recorded.
	QueryRetention time.Duration
	// CheckSpace, if set, fails while the database's disk is nearly full.
	CheckSpace func() error
}

// Verifier checks OIDC tokens.
type Verifier interface {
	Verify(ctx context.Context, token string) (skill.Identity, error)
	// Issuers returns the issuers that it trusts.
	Issuers() []string
}

// Registry is a catalogue of skills. It holds nothing that it cannot rebuild
// from the store, so any number of them can share one database.
type Registry struct {
	config    Config
	store     *store.Store
	log       *slog.Logger
	secret    []byte
	pages     cipher.AEAD
	access    *accessCache
	limiter   *rateLimiter
	admission *admission
	usage     *usageCounter
	finder    *finder
}

// New returns a registry. Call [Registry.Run] to start its background work.
func New(ctx context.Context, config Config) (*Registry, error) {
	secret, err := config.Store.Secret(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the registry's secret: %w", err)
	}
	r := &Registry{
		config:    config,
		store:     config.Store,
		log:       config.Log,
		secret:    secret,
		access:    newAccessCache(config.Store),
		limiter:   newRateLimiter(config.RateLimit),
		admission: newAdmission(),
		usage:     newUsageCounter(config.Store, config.QueryRetention > 0),
		finder:    newFinder(config),
	}
	if r.pages, err = newPageCipher(r.Key("page tokens")); err != nil {
		return nil, err
	}
	return r, nil
}

// Run does the registry's background work until ctx ends.
func (r *Registry) Run(ctx context.Context) {
	var work sync.WaitGroup
	work.Go(func() { r.finder.run(ctx) })
	work.Go(func() { r.every(ctx, usageFlushInterval, "store usage counts", r.usage.flush) })
	work.Go(func() { r.every(ctx, sweepInterval, "erase what has expired", r.Sweep) })
	work.Wait()

	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	if err := r.usage.flush(last); err != nil {
		r.log.Warn("could not store the last usage counts", "error", err)
	}
}

func (r *Registry) every(ctx context.Context, interval time.Duration, what string, job func(context.Context) error) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if err := job(ctx); err != nil && ctx.Err() == nil {
			r.log.Warn("could not "+what, "error", err)
		}
	}
}

// Ready reports why the registry should not be sent requests, if it should not.
func (r *Registry) Ready(ctx context.Context) error {
	head, err := r.store.Head(ctx)
	if err != nil {
		return err
	}
	return r.finder.ready(ctx, head.Catalog)
}

// Limits returns the limits on packages.
func (r *Registry) Limits() ingest.Limits { return r.config.Limits }

// Key returns 32 secret bytes for a purpose, the same on every replica.
func (r *Registry) Key(purpose string) []byte {
	key, _ := hkdf.Key(sha256.New, r.secret, nil, purpose, sha256.Size) // It fails only for a longer key.
	return key
}

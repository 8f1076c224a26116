// Package registry holds the use cases of a skill's life: publish, review,
// release, load, search and delete. Each takes the caller's credential and checks
// it itself, so no door can forget to.
package registry

import (
	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/search/finder"
	"github.com/skillreg/skillreg/internal/store"
)

// Config is what a registry is made from.
type Config struct {
	// Store must be migrated.
	Store  *store.Store
	Access *access.Service
	Finder *finder.Finder
	Usage  UsageCounter
	Limits ingest.Limits
	// CheckSpace, if set, fails while the database's disk is nearly full.
	CheckSpace func() error
}

// Registry is a catalogue of skills. It holds nothing that it cannot rebuild
// from the store, so any number of them can share one database.
type Registry struct {
	config    Config
	store     *store.Store
	access    *access.Service
	finder    *finder.Finder
	usage     UsageCounter
	pages     *page.Tokens
	admission *admission
}

// New returns a registry.
func New(config Config) *Registry {
	return &Registry{
		config: config, store: config.Store, access: config.Access, finder: config.Finder, usage: config.Usage,
		pages: config.Access.PageTokens(), admission: newAdmission(),
	}
}

// Limits returns the limits on packages.
func (r *Registry) Limits() ingest.Limits { return r.config.Limits }

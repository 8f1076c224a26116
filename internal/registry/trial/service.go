// Package trial shows an author how a revision would rank in search before it is released,
// and whether it would take requests from other skills. It stores nothing.
//
// Start at [Service.TrySkill].
package trial

import (
	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/admission"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/search/finder"
	"github.com/skillreg/skillreg/internal/store"
)

// Config is what a [Service] is made from.
type Config struct {
	Store   *store.Store
	Access  *access.Service
	Finder  *finder.Finder
	Queues  *admission.Queues
	Pages   *page.Tokens
	Catalog *catalog.Service
	Limits  ingest.Limits
}

// Service runs trials. Each method checks the caller's credential itself.
type Service struct {
	store   *store.Store
	access  *access.Service
	finder  *finder.Finder
	queues  *admission.Queues
	pages   *page.Tokens
	catalog *catalog.Service
	limits  ingest.Limits
}

// New returns a service.
func New(c Config) *Service {
	return &Service{
		store: c.Store, access: c.Access, finder: c.Finder, queues: c.Queues,
		pages: c.Pages, catalog: c.Catalog, limits: c.Limits,
	}
}

// Package catalog holds the use cases that read skills: search, load, list and compare them.
//
// Start at [Service.Load] in load.go, which has the rules for what a caller may be given,
// and at [Service.Search] in search.go.
package catalog

import (
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/admission"
	"github.com/skillreg/skillreg/internal/search/finder"
	"github.com/skillreg/skillreg/internal/store"
)

// Config is what a [Service] is made from.
type Config struct {
	Store  *store.Store
	Access *access.Service
	Finder *finder.Finder
	Queues *admission.Queues
	Pages  *page.Tokens
	Usage  UsageCounter
}

// Service reads skills. Each method checks the caller's credential itself.
type Service struct {
	store  *store.Store
	access *access.Service
	finder *finder.Finder
	queues *admission.Queues
	pages  *page.Tokens
	usage  UsageCounter
}

// New returns a service.
func New(c Config) *Service {
	return &Service{store: c.Store, access: c.Access, finder: c.Finder, queues: c.Queues, pages: c.Pages, usage: c.Usage}
}

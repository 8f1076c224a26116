// Package review holds the review queue: what waits in it, and how a maintainer approves
// or rejects an item or waives a finding. Publishing and pruning put the items there.
//
// Start at [Service.Review] in review.go.
package review

import (
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/admission"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/store"
)

// Config is what a [Service] is made from.
type Config struct {
	Store   *store.Store
	Access  *access.Service
	Queues  *admission.Queues
	Writer  *skilltx.Writer
	Catalog *catalog.Service
}

// Service lists and decides what waits for review. Each method checks the caller's credential itself.
type Service struct {
	store   *store.Store
	access  *access.Service
	queues  *admission.Queues
	writer  *skilltx.Writer
	catalog *catalog.Service
}

// New returns a service.
func New(c Config) *Service {
	return &Service{store: c.Store, access: c.Access, queues: c.Queues, writer: c.Writer, catalog: c.Catalog}
}

// Package publish stores a package as a revision of a skill. It also has what an import
// needs around its publishes: a lease, a check for unchanged skills, and pruning.
//
// Start at publish.go, which has one publish from top to bottom. The steps that it calls
// are in the files beside it.
package publish

import (
	"github.com/skillreg/skillreg/internal/ingest"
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
	Limits  ingest.Limits
	// CheckSpace, if set, fails while the database's disk is nearly full.
	CheckSpace func() error
}

// Service publishes skills. Each method checks the caller's credential itself.
type Service struct {
	store      *store.Store
	access     *access.Service
	queues     *admission.Queues
	writer     *skilltx.Writer
	catalog    *catalog.Service
	limits     ingest.Limits
	checkSpace func() error
}

// New returns a service.
func New(c Config) *Service {
	return &Service{
		store: c.Store, access: c.Access, queues: c.Queues, writer: c.Writer,
		catalog: c.Catalog, limits: c.Limits, checkSpace: c.CheckSpace,
	}
}

// Limits returns the limits on packages.
func (sv *Service) Limits() ingest.Limits { return sv.limits }

// Package operations reads and deletes the records of finished writes, for which Google's
// clients poll. A write stores its own record: see [skilltx.Intent].
//
// Start at [Service.Get].
package operations

import (
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/admission"
	"github.com/skillreg/skillreg/internal/store"
)

// Config is what a [Service] is made from.
type Config struct {
	Store  *store.Store
	Access *access.Service
	Queues *admission.Queues
}

// Service reads operations. Each method checks the caller's credential itself.
type Service struct {
	store  *store.Store
	access *access.Service
	queues *admission.Queues
}

// New returns a service.
func New(c Config) *Service {
	return &Service{store: c.Store, access: c.Access, queues: c.Queues}
}

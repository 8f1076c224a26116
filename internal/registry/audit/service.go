// Package audit reads the audit log. It writes nothing: each change stores its own events,
// in its own transaction, and describes them with [access.Viewer.AuditEvent].
//
// Start at [Service.List].
package audit

import (
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/store"
)

// Config is what a [Service] is made from.
type Config struct {
	Store  *store.Store
	Access *access.Service
	Pages  *page.Tokens
}

// Service reads the audit log. Each method checks the caller's credential itself.
type Service struct {
	store  *store.Store
	access *access.Service
	pages  *page.Tokens
}

// New returns a service.
func New(c Config) *Service {
	return &Service{store: c.Store, access: c.Access, pages: c.Pages}
}

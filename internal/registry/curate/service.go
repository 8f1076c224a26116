// Package curate holds the use cases that change a skill after it has been published: its
// settings, tags, examples and default revision, and the ways to take it back, which are
// yanking, quarantine, recall, deletion and purging.
//
// Each file is one subject. tags.go is the shortest, and shows the shape that all have.
package curate

import (
	"context"

	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/affected"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// UseCounter says how often agents have used a skill lately, and how many installations have it. Package insight has it.
type UseCounter interface {
	InUse(ctx context.Context, q *store.Queries, s *skill.Skill, days int) (uses, installed int, err error)
}

// Config is what a [Service] is made from.
type Config struct {
	Store    *store.Store
	Access   *access.Service
	Writer   *skilltx.Writer
	Catalog  *catalog.Service
	Usage    UseCounter
	Affected *affected.Service
}

// Service changes published skills. Each method checks the caller's credential itself.
type Service struct {
	store    *store.Store
	access   *access.Service
	writer   *skilltx.Writer
	catalog  *catalog.Service
	usage    UseCounter
	affected *affected.Service
}

// New returns a service.
func New(c Config) *Service {
	return &Service{store: c.Store, access: c.Access, writer: c.Writer, catalog: c.Catalog, usage: c.Usage, affected: c.Affected}
}

// Package insight tells maintainers how their catalogue is used: what agents
// are offered and take, what they search for in vain, and which skills they will confuse.
//
// Start at [Counter], which counts on the request path, and at [Service.Usage], which reports.
package insight

import (
	"context"
	"errors"
	"time"

	"github.com/skillreg/skillreg/internal/platform/budget"
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/search/finder"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// Config is what a [Service] is made from.
type Config struct {
	Store   *store.Store
	Access  *access.Service
	Pages   *page.Tokens
	Finder  *finder.Finder
	Catalog *catalog.Service
	// Counter is the one that Catalog counts with.
	Counter *Counter
	// AccessRetention is how long a holder is kept after it was last seen.
	AccessRetention time.Duration
}

// Service answers reports. Each method takes the caller's credential and checks it itself.
type Service struct {
	store           *store.Store
	access          *access.Service
	pages           *page.Tokens
	finder          *finder.Finder
	catalog         *catalog.Service
	counter         *Counter
	accessRetention time.Duration
	// pairing is held for a report of similar skills, which can keep a core busy
	// for seconds.
	pairing *budget.Pool
}

// New returns a service.
func New(config Config) *Service {
	return &Service{
		store: config.Store, access: config.Access, finder: config.Finder, catalog: config.Catalog, pages: config.Pages,
		counter: config.Counter, accessRetention: config.AccessRetention,
		pairing: budget.NewPool(budget.Limits{
			Size: 1, Share: 1, Queue: 8, What: "reports of similar skills", Reason: "REPORTS_BUSY",
		}),
	}
}

// MissedSearch is a query that found nothing.
type MissedSearch = store.MissedSearch

// MissedSearches lists a namespace's recent queries that found nothing, the
// commonest first, but for those that a skill has since been given as an example.
// Queries may be sensitive, so it is for maintainers.
func (i *Service) MissedSearches(
	ctx context.Context, c access.Caller, namespace string, pageReq page.Request,
) (none page.Listing[MissedSearch], err error) {
	v, ns, err := i.access.Authorize(ctx, c, namespace, skill.Maintainer)
	if err != nil {
		return none, err
	}
	sc, err := v.Scope(namespace)
	if err != nil {
		return none, err
	}
	index, err := i.finder.Index(ctx, v.Head)
	if err != nil {
		return none, err
	}
	if err := i.counter.Flush(ctx); err != nil {
		return none, err
	}
	return page.List[MissedSearch]{
		Identity: []any{"missed", namespace},
		Fetch: func(after page.Cursor, limit int) ([]MissedSearch, error) {
			return i.store.MissedSearches(ctx, ns.ID, i.queriesKeptSince(), after.ID, limit)
		},
		Key:  func(m MissedSearch) page.Cursor { return page.Cursor{ID: m.Place} },
		Keep: func(m MissedSearch) bool { return !index.IsExample(catalog.ServedIn(sc), m.Query) },
	}.Page(i.pages, pageReq)
}

// queriesKeptSince returns the first day whose queries have not expired.
func (i *Service) queriesKeptSince() time.Time {
	if i.counter.queryRetention <= 0 {
		return today().AddDate(0, 0, 1)
	}
	return today().AddDate(0, 0, min(0, 1-int(i.counter.queryRetention/(24*time.Hour))))
}

// Sweep erases the missed searches, the holders and the installs that have expired.
func (i *Service) Sweep(ctx context.Context) error {
	return errors.Join(i.store.EraseMissedSearches(ctx, i.queriesKeptSince()), i.store.EraseHoldings(ctx, i.holdingsKeptSince()),
		i.store.EraseInstalled(ctx, installedSince()))
}

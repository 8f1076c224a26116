// Package insight tells maintainers how their catalogue is used: what agents
// load, what they search for in vain, and which skills they will confuse.
//
// Start at [Counter], which counts on the request path, and at [Service.Usage], which reports.
package insight

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/skillreg/skillreg/internal/platform/budget"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/search/finder"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

const (
	defaultUsageDays = 30
	maxUsageDays     = 365
	maxUsageSkills   = 100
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

// Usage says how often skills were shown in search results, and loaded.
type Usage struct {
	// Days holds every day of the period, oldest first.
	Days []store.DayUsage
	// Skills are the most used in the period.
	Skills []store.SkillUsage
	// Revisions are set for one skill.
	Revisions []store.RevisionUsage
}

// MissedSearch is a query that found nothing.
type MissedSearch = store.MissedSearch

// Usage reports on a namespace, or on the skill named, over the last
// few UTC days. Other replicas' counts arrive within a few seconds.
func (i *Service) Usage(ctx context.Context, c access.Caller, namespace, name string, days int) (usage Usage, err error) {
	_, ns, err := i.access.Authorize(ctx, c, namespace, skill.Reader)
	if err != nil {
		return Usage{}, err
	}
	if days < 0 || days > maxUsageDays {
		return Usage{}, fault.Errorf(fault.ErrInvalid, "days is %d; it must be from 1 to %d", days, maxUsageDays)
	}
	subject := &skill.Skill{NamespaceID: ns.ID}
	if name != "" {
		if subject, err = i.catalog.GetSkill(ctx, c.Counted(), namespace, skill.Tidy(name)); err != nil {
			return Usage{}, err
		}
	}
	if err := i.counter.Flush(ctx); err != nil {
		return Usage{}, err
	}
	until := today()
	since := until.AddDate(0, 0, 1-cmp.Or(days, defaultUsageDays))
	if usage.Days, err = i.store.UsageByDay(ctx, subject.NamespaceID, subject.ID, since, until); err != nil {
		return Usage{}, err
	}
	if usage.Revisions, err = i.store.UsageByRevision(ctx, subject.ID, since, maxUsageSkills); err != nil {
		return Usage{}, err
	}
	usage.Skills, err = i.store.UsageBySkill(ctx, subject.NamespaceID, subject.ID, since, maxUsageSkills)
	return usage, err
}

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

// Sweep erases the missed searches and the holders that have expired.
func (i *Service) Sweep(ctx context.Context) error {
	return errors.Join(i.store.EraseMissedSearches(ctx, i.queriesKeptSince()), i.store.EraseHoldings(ctx, i.holdingsKeptSince()))
}

// UnusedSkills lists a namespace's own served skills that were never loaded.
func (i *Service) UnusedSkills(
	ctx context.Context, c access.Caller, namespace string, pageReq page.Request,
) (page.Listing[*skill.Skill], error) {
	if _, err := i.access.Authenticate(ctx, c); err != nil {
		return page.Listing[*skill.Skill]{}, err
	}
	if err := i.counter.Flush(ctx); err != nil {
		return page.Listing[*skill.Skill]{}, err
	}
	return i.catalog.ListSkills(ctx, c.Counted(), catalog.ListRequest{Namespace: namespace, Page: pageReq, OwnOnly: true, Unused: true})
}

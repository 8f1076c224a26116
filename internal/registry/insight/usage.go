package insight

import (
	"cmp"
	"context"
	"time"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

const (
	defaultUsageDays  = 30
	maxUsageDays      = 365
	defaultUsagePage  = 100
	maxUsageRevisions = 100
)

// The lists that a report of usage can be narrowed to.
const (
	// SeldomTaken skills were suggested at least [OftenSuggested] times in the period, and more
	// than [SuggestionsPerUse] times for each use.
	SeldomTaken = "seldom-taken"
	// InstalledUnused skills are installed somewhere, and had no use in the period.
	InstalledUnused = "installed-unused"
)

// The thresholds of [SeldomTaken].
const (
	OftenSuggested    = 10
	SuggestionsPerUse = 5
)

// UsageRequest asks about a namespace, or about one of its skills.
type UsageRequest struct {
	Namespace, Skill string
	// Days is the length of the period, which ends today. It has a default.
	Days int
	// Only, if set, is [SeldomTaken] or [InstalledUnused].
	Only string
	Page page.Request
}

// Usage says how often skills were suggested, shown in search results and used, and how widely they are installed.
type Usage struct {
	// Days holds every day of the period, oldest first.
	Days []store.DayUsage
	// Installed counts the installations that now have the skill, or any of the namespace's own.
	Installed int
	// Skills is a page of those that have any count.
	Skills page.Listing[store.SkillUsage]
	// Revisions are set for one skill.
	Revisions []store.RevisionUsage
}

// Usage reports on the last few UTC days. Other replicas' counts arrive within a few seconds.
func (i *Service) Usage(ctx context.Context, c access.Caller, req UsageRequest) (usage Usage, err error) {
	_, ns, err := i.access.Authorize(ctx, c, req.Namespace, skill.Reader)
	if err != nil {
		return Usage{}, err
	}
	days := cmp.Or(req.Days, defaultUsageDays)
	if err := checkDays(days); err != nil {
		return Usage{}, err
	}
	until := today()
	query := store.UsageQuery{Namespace: ns.ID, Since: firstOf(days, until), InstalledSince: installedSince()}
	switch req.Only {
	case "":
	case SeldomTaken:
		query.MinSuggested, query.SuggestionsPerUse = OftenSuggested, SuggestionsPerUse
	case InstalledUnused:
		query.InstalledUnused = true
	default:
		return Usage{}, fault.Errorf(fault.ErrInvalid, "only is %.40q; it must be %s or %s", req.Only, SeldomTaken, InstalledUnused)
	}
	if req.Skill != "" {
		s, err := i.catalog.GetSkill(ctx, c.Counted(), req.Namespace, skill.Tidy(req.Skill))
		if err != nil {
			return Usage{}, err
		}
		query.Namespace, query.SkillID = s.NamespaceID, s.ID
	}
	if err := i.counter.Flush(ctx); err != nil {
		return Usage{}, err
	}
	if usage.Days, err = i.store.UsageByDay(ctx, query.Namespace, query.SkillID, query.Since, until); err != nil {
		return Usage{}, err
	}
	if usage.Installed, err = i.store.CountInstalled(ctx, query.Namespace, query.SkillID, query.InstalledSince, nil); err != nil {
		return Usage{}, err
	}
	if usage.Revisions, err = i.store.UsageByRevision(ctx, query.SkillID, query.Since, maxUsageRevisions); err != nil {
		return Usage{}, err
	}
	usage.Skills, err = page.List[store.SkillUsage]{
		Identity: []any{"usage", req.Namespace, req.Skill, days, req.Only},
		Fetch: func(after page.Cursor, limit int) ([]store.SkillUsage, error) {
			return i.store.UsageBySkill(ctx, query, after.ID, limit)
		},
		Key: func(u store.SkillUsage) page.Cursor { return page.Cursor{ID: u.Place} },
	}.Page(i.pages, page.Request{Size: cmp.Or(req.Page.Size, defaultUsagePage), Token: req.Page.Token})
	return usage, err
}

// UnusedSkills lists a namespace's own served skills that had no use in the last few UTC days or, if days is 0, ever.
func (i *Service) UnusedSkills(
	ctx context.Context, c access.Caller, namespace string, days int, pageReq page.Request,
) (none page.Listing[*skill.Skill], err error) {
	if _, err := i.access.Authenticate(ctx, c); err != nil {
		return none, err
	}
	req := catalog.ListRequest{Namespace: namespace, Page: pageReq, OwnOnly: true, Unused: true}
	if days != 0 {
		if err := checkDays(days); err != nil {
			return none, err
		}
		req.UnusedSince = firstOf(days, today())
	}
	if err := i.counter.Flush(ctx); err != nil {
		return none, err
	}
	return i.catalog.ListSkills(ctx, c.Counted(), req)
}

func checkDays(days int) error {
	if days < 1 || days > maxUsageDays {
		return fault.Errorf(fault.ErrInvalid, "days is %d; it must be from 1 to %d", days, maxUsageDays)
	}
	return nil
}

// firstOf returns the first day of a period that ends with last.
func firstOf(days int, last time.Time) time.Time { return last.AddDate(0, 0, 1-days) }

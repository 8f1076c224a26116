package registry

import (
	"cmp"
	"context"
	"time"

	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

const (
	defaultUsageDays = 30
	maxUsageDays     = 365
	maxUsageSkills   = 100
)

// Usage says how often skills were shown in search results, and loaded.
type Usage struct {
	// Days holds every day of the period, oldest first.
	Days []store.DayUsage
	// Skills are the most used in the period.
	Skills []store.SkillUsage
}

// MissedSearch is a query that found nothing.
type MissedSearch = store.MissedSearch

// Usage reports on a namespace's own skills, or on the one named, over the last
// few UTC days. Other replicas' counts arrive within a few seconds.
func (r *Registry) Usage(ctx context.Context, c Caller, namespace, name string, days int) (usage Usage, err error) {
	v, ns, err := r.enter(ctx, c, namespace, skill.Reader)
	if err != nil {
		return Usage{}, err
	}
	if days < 0 || days > maxUsageDays {
		return Usage{}, skill.Errorf(skill.ErrInvalid, "days is %d; it must be from 1 to %d", days, maxUsageDays)
	}
	subject := &skill.Skill{NamespaceID: ns.ID}
	if name != "" {
		if subject, err = r.skillNamed(ctx, v, namespace, skill.Tidy(name), false); err != nil {
			return Usage{}, err
		}
	}
	if err := r.usage.flush(ctx); err != nil {
		return Usage{}, err
	}
	until := today()
	since := until.AddDate(0, 0, 1-cmp.Or(days, defaultUsageDays))
	if usage.Days, err = r.store.UsageByDay(ctx, subject.NamespaceID, subject.ID, since, until); err != nil {
		return Usage{}, err
	}
	usage.Skills, err = r.store.UsageBySkill(ctx, subject.NamespaceID, subject.ID, since, maxUsageSkills)
	return usage, err
}

// MissedSearches lists a namespace's recent queries that found nothing, the
// commonest first. Queries may be sensitive, so it is for maintainers.
func (r *Registry) MissedSearches(ctx context.Context, c Caller, namespace string, size int) ([]MissedSearch, error) {
	_, ns, err := r.enter(ctx, c, namespace, skill.Maintainer)
	if err != nil {
		return nil, err
	}
	if size, err = (Page{Size: size}).size(defaultPageSize, maxPageSize); err != nil {
		return nil, err
	}
	if err := r.usage.flush(ctx); err != nil {
		return nil, err
	}
	return r.store.MissedSearches(ctx, ns.ID, r.queriesKeptSince(), size)
}

// queriesKeptSince returns the first day whose queries have not expired.
func (r *Registry) queriesKeptSince() time.Time {
	if r.config.QueryRetention <= 0 {
		return today().AddDate(0, 0, 1)
	}
	return today().AddDate(0, 0, min(0, 1-int(r.config.QueryRetention/(24*time.Hour))))
}

// UnusedSkills lists a namespace's own served skills that were never loaded.
func (r *Registry) UnusedSkills(ctx context.Context, c Caller, namespace string, page Page) (Listing[*skill.Skill], error) {
	if err := r.usage.flush(ctx); err != nil {
		return Listing[*skill.Skill]{}, err
	}
	return r.ListSkills(ctx, c, ListRequest{Namespace: namespace, Page: page, OwnOnly: true, Unused: true})
}

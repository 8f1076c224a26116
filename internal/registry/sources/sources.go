// Package sources follows git repositories into namespaces. What a source brings is published like anything
// else, under a principal of the source's own.
//
// sources.go has the use cases that manage sources. For a sync, start at job.go, which takes the lease, and
// go on to sync.go, which fetches a commit and hands it to package importer.
package sources

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"

	"github.com/skillreg/skillreg/internal/platform/budget"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/jobs"
	"github.com/skillreg/skillreg/internal/platform/outbound"
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/platform/seal"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/publish"
	"github.com/skillreg/skillreg/internal/registry/sources/gitfetch"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

const (
	maxSources                = 100
	tokenPurpose, hookPurpose = "token", "push hook secret"
)

// Config is what a [Service] is made from.
type Config struct {
	Store     *store.Store
	Access    *access.Service
	Pages     *page.Tokens
	Publisher *publish.Service
	Jobs      *jobs.Runner
	Outbound  *outbound.Policy
	Secrets   *seal.Box
	Limits    gitfetch.Limits
}

// Service keeps sources and syncs them. Each use case takes the caller's credential
// and checks it itself.
type Service struct{ config Config }

// New returns a service.
func New(config Config) *Service { return &Service{config} }

// Source is a git repository that the daemon follows.
type Source struct {
	*store.Source
	Namespace string
	Settings  Settings
	// Report is that of the last whole sync. A list leaves it out.
	Report Report
	// NewHookSecret is set by the call that made one, and never again.
	NewHookSecret access.Secret
}

// ETag changes with every change to the source's settings.
func (s *Source) ETag() string { return s.UID[:8] + "-" + strconv.FormatInt(s.Version, 10) }

// Principal is who the source publishes as.
func (s *Source) Principal() string { return "source:" + s.Namespace + "/" + s.Name }

// HookPath is where a git host's push hook should call.
func (s *Source) HookPath() string {
	return "/api/v1/namespaces/" + s.Namespace + "/sources/" + s.Name + "/push"
}

// importSource returns the name by which the registry remembers the source's skills. No API shows the UID,
// so no other import can pass for this one.
func (s *Source) importSource() string { return "source " + s.UID }

func decode(row *store.Source, namespace string) (*Source, error) {
	s := &Source{Source: row, Namespace: namespace}
	return s, json.Unmarshal(row.Settings, &s.Settings)
}

func find(ctx context.Context, q *store.Queries, namespace, name string) (*Source, error) {
	if skill.PortableName(name) {
		if row, err := q.SourceNamed(ctx, namespace, name); err == nil {
			return decode(row, namespace)
		} else if !errors.Is(err, store.ErrNoRow) {
			return nil, err
		}
	}
	return nil, fault.Errorf(fault.ErrNotFound, "namespace %q has no source %.80q", namespace, name).Because("SOURCE_NOT_FOUND")
}

// Create saves a source, and starts its first sync.
func (sv *Service) Create(ctx context.Context, c access.Caller, namespace, name string, edit Edit) (s *Source, err error) {
	defer sv.config.Jobs.Wake()
	change := func(v *access.Viewer, ns *skill.Namespace, q *store.Queries) ([]skill.AuditEvent, error) {
		if err := skill.CheckPortable("source", name); err != nil {
			return nil, err
		}
		n, err := q.CountSources(ctx, ns.ID)
		if err != nil {
			return nil, err
		}
		if err := fault.CheckCount("sources in the namespace", n+1, maxSources); err != nil {
			return nil, err
		}
		s = &Source{Source: &store.Source{NamespaceID: ns.ID, Name: name}, Namespace: namespace, Settings: Settings{Every: DefaultEvery}}
		edit.NewHookSecret = true
		details, err := sv.apply(s, ns, edit, v.Principal)
		if err != nil {
			return nil, err
		}
		if s.Source, err = q.InsertSource(ctx, s.Source); errors.Is(err, store.ErrDuplicate) {
			return nil, fault.Errorf(fault.ErrExists, "namespace %q already has a source %q", namespace, name)
		}
		return []skill.AuditEvent{v.AuditEvent("source.create", ns, details...)}, err
	}
	err = sv.config.Access.Configure(ctx, c, namespace, change)
	return s, err
}

// Update changes a source's settings, and starts a sync if any did change.
func (sv *Service) Update(ctx context.Context, c access.Caller, namespace, name, etag string, edit Edit) (s *Source, err error) {
	defer sv.config.Jobs.Wake()
	change := func(v *access.Viewer, ns *skill.Namespace, q *store.Queries) (_ []skill.AuditEvent, err error) {
		if s, err = find(ctx, q, namespace, name); err != nil {
			return nil, err
		}
		if err := fault.CheckETag(etag, s.ETag(), "source", name); err != nil {
			return nil, err
		}
		details, err := sv.apply(s, ns, edit, v.Principal)
		if err != nil || details == nil {
			return nil, err
		}
		s.Source, err = q.SaveSource(ctx, s.Source)
		return []skill.AuditEvent{v.AuditEvent("source.update", ns, details...)}, err
	}
	err = sv.config.Access.Configure(ctx, c, namespace, change)
	if err != nil {
		return nil, err
	}
	return s, sv.updateCounts(ctx, s)
}

// Delete stops following a source. Its skills stay as they are, and it no longer owns their names.
func (sv *Service) Delete(ctx context.Context, c access.Caller, namespace, name string) error {
	defer sv.config.Jobs.Wake()
	var s *Source
	change := func(v *access.Viewer, ns *skill.Namespace, q *store.Queries) (_ []skill.AuditEvent, err error) {
		if s, err = find(ctx, q, namespace, name); err != nil {
			return nil, err
		}
		// Without its lease, a sync under way can write no more.
		if err := q.BreakLease(ctx, ns.ID, publish.LeaseKey(s.importSource())); err != nil {
			return nil, err
		}
		return []skill.AuditEvent{v.AuditEvent("source.delete", ns, "source", name)}, q.DeleteSource(ctx, s.ID)
	}
	if err := sv.config.Access.Configure(ctx, c, namespace, change); err != nil {
		return err
	}
	_ = sv.config.Store.WakeWaitingSources(ctx, s.NamespaceID) // The source is gone either way, and every sync does this too.
	return nil
}

// Get describes a source, with its report. It is for maintainers, since a report
// can tell of work that review has not released.
func (sv *Service) Get(ctx context.Context, c access.Caller, namespace, name string) (s *Source, err error) {
	v, _, err := sv.config.Access.Authorize(ctx, c, namespace, skill.Maintainer)
	if err != nil {
		return nil, err
	}
	err = sv.config.Store.InSnapshot(ctx, func(q *store.Queries) (err error) {
		if s, err = find(ctx, q, namespace, name); err != nil {
			return err
		}
		stored, err := q.SourceReport(ctx, s.ID)
		if err != nil {
			return err
		}
		if err := json.Unmarshal(stored, &s.Report); err != nil {
			return err
		}
		return s.updateStates(ctx, q)
	})
	if err != nil {
		return nil, err
	}
	report, err := json.Marshal(s.Report)
	if err != nil {
		return nil, err
	}
	return s, budget.HoldReply(ctx, v.ShareKey, len(report)+len(s.Source.Settings))
}

// updateCounts reads a source's counts again, as they are at present. They and the skills that
// they count must be read at one moment, since a sync may have ended since the row was read.
func (sv *Service) updateCounts(ctx context.Context, s *Source) error {
	return sv.config.Store.InSnapshot(ctx, func(q *store.Queries) error {
		row, err := q.SourceByID(ctx, s.ID)
		if errors.Is(err, store.ErrNoRow) {
			return nil // It has just been deleted.
		}
		if err != nil {
			return err
		}
		s.Counts = row.Counts
		return s.updateStates(ctx, q)
	})
}

// List lists a namespace's sources by name.
func (sv *Service) List(
	ctx context.Context, c access.Caller, namespace string, pageReq page.Request,
) (listing page.Listing[*Source], err error) {
	v, ns, err := sv.config.Access.Authorize(ctx, c, namespace, skill.Auditor)
	if err != nil {
		return listing, err
	}
	size := 0
	// One snapshot reads the sources' counts and the skills that they count at the same moment.
	err = sv.config.Store.InSnapshot(ctx, func(q *store.Queries) (err error) {
		list := sourcesOf(ctx, q, ns)
		if listing, err = list.Page(sv.config.Pages, pageReq); err != nil {
			return err
		}
		for _, s := range listing.Items {
			if err := s.updateStates(ctx, q); err != nil {
				return err
			}
		}
		size = list.SizeOf(listing.Items)
		return nil
	})
	if err != nil {
		return listing, err
	}
	return listing, budget.HoldReply(ctx, v.ShareKey, size)
}

// sourcesOf returns the paged list of a namespace's sources.
func sourcesOf(ctx context.Context, q *store.Queries, ns *skill.Namespace) page.List[*Source] {
	return page.List[*Source]{
		Identity: []any{"sources", ns.Name},
		Fetch: func(after page.Cursor, limit int) ([]*Source, error) {
			rows, err := q.Sources(ctx, ns.ID, after.Name, limit)
			sources := make([]*Source, len(rows))
			for i := 0; i < len(rows) && err == nil; i++ {
				sources[i], err = decode(rows[i], ns.Name)
			}
			return sources, err
		},
		Key: func(s *Source) page.Cursor { return page.Cursor{Name: s.Name} },
		// This must overestimate. If the store has cut a fetch short for its size, the page must count as full too,
		// so that it gets a next token.
		Size: func(s *Source) int { return len(s.Source.Settings) + len(s.Token) + 8*fault.MaxLongText },
	}
}

// Sync asks for a sync, and returns at once. The source is Due until it has finished.
// With force, every skill is looked at even if the commit is the same.
func (sv *Service) Sync(ctx context.Context, c access.Caller, namespace, name string, force bool) (*Source, error) {
	if _, _, err := sv.config.Access.Authorize(ctx, c, namespace, skill.Maintainer); err != nil {
		return nil, err
	}
	s, err := find(ctx, &sv.config.Store.Queries, namespace, name)
	if err != nil {
		return nil, err
	}
	if err := sv.request(ctx, s, force); err != nil {
		return nil, err
	}
	return s, sv.updateCounts(ctx, s)
}

func (sv *Service) request(ctx context.Context, s *Source, force bool) error {
	row, err := sv.config.Store.RequestSync(ctx, s.ID, force)
	if errors.Is(err, store.ErrNoRow) {
		return fault.Errorf(fault.ErrNotFound, "source %q has just been deleted", s.Name)
	} else if err != nil {
		return err
	}
	s.Source = row
	sv.config.Jobs.Wake()
	return nil
}

package daemon

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/skillreg/skillreg/internal/daemon/localdb"
	"github.com/skillreg/skillreg/internal/platform/jobs"
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/platform/seal"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/access/oidc"
	"github.com/skillreg/skillreg/internal/registry/admission"
	"github.com/skillreg/skillreg/internal/registry/affected"
	"github.com/skillreg/skillreg/internal/registry/audit"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/registry/checks"
	"github.com/skillreg/skillreg/internal/registry/curate"
	"github.com/skillreg/skillreg/internal/registry/insight"
	"github.com/skillreg/skillreg/internal/registry/installs"
	"github.com/skillreg/skillreg/internal/registry/operations"
	"github.com/skillreg/skillreg/internal/registry/publish"
	"github.com/skillreg/skillreg/internal/registry/rescan"
	"github.com/skillreg/skillreg/internal/registry/review"
	"github.com/skillreg/skillreg/internal/registry/sets"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/registry/sources"
	"github.com/skillreg/skillreg/internal/registry/trial"
	"github.com/skillreg/skillreg/internal/registry/webhooks"
	"github.com/skillreg/skillreg/internal/search/finder"
	"github.com/skillreg/skillreg/internal/store"
)

// sweepInterval is how often what has expired is erased.
const sweepInterval = 10 * time.Minute

// services are what stands behind the doors.
type services struct {
	// The use cases. Tests and subcommands may call them without a door.
	Access     *access.Service
	Audit      *audit.Service
	Catalog    *catalog.Service
	Publisher  *publish.Service
	Reviews    *review.Service
	Checks     *checks.Service
	Curator    *curate.Service
	Trials     *trial.Service
	Operations *operations.Service
	Insight    *insight.Service
	rescans    *rescan.Service
	sets       *sets.Service
	installs   *installs.Service
	sources    *sources.Service
	webhooks   *webhooks.Service

	// Keys are the same on every replica.
	Keys seal.Keys
	// verifier is nil without an OIDC issuer.
	verifier *oidc.Verifier
	store    *store.Store
	finder   *finder.Finder
	usage    *insight.Counter
	jobs     *jobs.Runner
}

// openServices opens and migrates the database, and builds the services on it.
func (d *Daemon) openServices(ctx context.Context) error {
	var checkSpace func() error
	url := d.config.DatabaseURL
	if url == "" {
		private, err := localdb.Start(ctx, d.config.LocalDB())
		if err != nil {
			return err
		}
		d.onStop(private.Stop)
		url, checkSpace = private.URL(), private.CheckSpace
	}
	db, err := store.OpenPrimary(ctx, url, d.config.Log)
	if err != nil {
		return err
	}
	d.onStop(func(context.Context) error {
		db.Close()
		return nil
	})
	if err := db.Migrate(ctx); err != nil {
		return err
	}
	d.store = db
	registerPoolMetrics(d.metrics, db)

	if d.Keys, err = db.Secret(ctx); err != nil {
		return fmt.Errorf("read the registry's secret: %w", err)
	}
	pages, err := page.NewTokens(d.Keys.For("page tokens"))
	if err != nil {
		return err
	}
	if err := d.openAccess(pages); err != nil {
		return err
	}
	return d.buildUseCases(pages, checkSpace)
}

// openAccess builds the service that authenticates callers, with the OIDC issuers that it trusts.
func (d *Daemon) openAccess(pages *page.Tokens) (err error) {
	accessConfig := access.Config{Store: d.store, Pages: pages, RateLimit: d.config.RateLimit}
	if settings := d.config.OIDC; len(settings.Issuers) > 0 {
		audiences := slices.DeleteFunc(append(slices.Clone(settings.Audiences), settings.ClientID), func(a string) bool { return a == "" })
		if d.config.PublicURL != "" { // MCP hosts ask for tokens that name the endpoint.
			audiences = append(audiences, d.config.PublicURL+"/mcp")
		}
		d.verifier = oidc.NewVerifier(settings.Issuers, audiences, d.config.Log)
		accessConfig.OIDC = d.verifier
		if accessConfig.PrincipalClaims, err = settings.claimsByIssuer(); err != nil {
			return err
		}
	}
	d.Access = access.New(accessConfig)
	return nil
}

// buildUseCases builds each service after those that it calls.
func (d *Daemon) buildUseCases(pages *page.Tokens, checkSpace func() error) error {
	db, log, limits := d.store, d.config.Log, d.config.Limits
	secrets, err := seal.New(d.Keys.For("stored secrets"), string(d.config.SecretsKey))
	if err != nil {
		return err
	}
	d.finder = finder.New(finder.Config{
		Store: db, Log: log, Metrics: d.metrics, OpenEmbedder: d.config.Embedder(),
		IndexFile: filepath.Join(d.config.DataDir, "search-index"), CheckSpace: checkSpace,
	})
	d.usage = insight.NewCounter(db, log, d.config.QueryRetention)
	d.jobs = jobs.New(log)
	queues := admission.New(pages)
	writer := skilltx.NewWriter(db, d.Access, d.finder, queues)

	d.Audit = audit.New(audit.Config{Store: db, Access: d.Access, Pages: pages})
	d.Operations = operations.New(operations.Config{Store: db, Access: d.Access, Queues: queues})
	d.Catalog = catalog.New(catalog.Config{Store: db, Access: d.Access, Finder: d.finder, Queues: queues, Pages: pages, Usage: d.usage})
	d.Publisher = publish.New(publish.Config{
		Store: db, Access: d.Access, Queues: queues, Writer: writer, Catalog: d.Catalog, Limits: limits, CheckSpace: checkSpace,
	})
	d.Checks = checks.New(checks.Config{Store: db, Access: d.Access, Queues: queues, Writer: writer})
	d.Reviews = review.New(review.Config{Store: db, Access: d.Access, Queues: queues, Writer: writer, Catalog: d.Catalog})
	reliance := affected.New(db, d.finder)
	d.Curator = curate.New(curate.Config{
		Store: db, Access: d.Access, Writer: writer, Catalog: d.Catalog, Usage: d.usage, Affected: reliance,
	})
	d.Trials = trial.New(trial.Config{
		Store: db, Access: d.Access, Finder: d.finder, Queues: queues, Pages: pages, Catalog: d.Catalog, Limits: limits,
	})
	d.Insight = insight.New(insight.Config{
		Store: db, Access: d.Access, Pages: pages, Finder: d.finder, Catalog: d.Catalog, Counter: d.usage,
		AccessRetention: d.config.AccessRetention,
	})
	d.sets = sets.New(sets.Config{
		Store: db, Access: d.Access, Pages: pages, Finder: d.finder, Usage: d.usage, Affected: reliance, Log: log,
	})
	d.installs = installs.New(installs.Config{Store: db, Finder: d.finder, Sets: d.sets, Record: d.usage.Installed})
	d.rescans = rescan.New(rescan.Config{Store: db, Access: d.Access, Queues: queues, Writer: writer, Jobs: d.jobs})
	d.sources = sources.New(sources.Config{
		Store: db, Access: d.Access, Pages: pages, Publisher: d.Publisher, Jobs: d.jobs, Outbound: d.config.outbound, Secrets: secrets,
		Limits: d.config.FetchLimits,
	})
	d.webhooks = webhooks.New(webhooks.Config{
		Store: db, Access: d.Access, Pages: pages, Jobs: d.jobs, Outbound: d.config.outbound, Secrets: secrets,
		PublicURL: d.config.PublicURL,
	})
	d.metrics.MustRegister(backlogMetrics{db})
	return nil
}

// runBackground does the services' background work until ctx ends.
func (d *Daemon) runBackground(ctx context.Context) {
	var work sync.WaitGroup
	work.Go(func() { d.finder.Run(ctx) })
	work.Go(func() { d.Access.Follow(ctx) })
	work.Go(func() { d.jobs.Every(ctx, insight.FlushInterval, "store usage counts", d.usage.Flush) })
	work.Go(func() { d.jobs.Every(ctx, sweepInterval, "erase what has expired", d.Curator.Sweep) })
	work.Go(func() { d.jobs.Every(ctx, sweepInterval, "erase what Insight no longer keeps", d.Insight.Sweep) })
	work.Go(func() { d.jobs.Every(ctx, sweepInterval, "forget old forms", d.forms().Sweep) })
	work.Go(func() { d.jobs.Every(ctx, sweepInterval, "erase dead tokens", d.Access.Sweep) })
	work.Go(func() { d.sets.Follow(ctx) })
	work.Go(func() { d.jobs.Every(ctx, sweepInterval, "erase old deliveries", d.webhooks.Sweep) })
	work.Go(func() { d.jobs.Run(ctx, d.sources.Job(), d.webhooks.Job(), d.rescans.Job()) })
	work.Go(func() {
		d.jobs.UntilDone(ctx, sweepInterval, "work out what earlier revisions can do", d.Curator.DescribeEarlier)
	})
	work.Wait()

	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	if err := d.usage.Flush(last); err != nil {
		d.config.Log.Warn("could not store the last usage counts", "error", err)
	}
}

package daemon

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/skillreg/skillreg/internal/daemon/localdb"
	"github.com/skillreg/skillreg/internal/platform/jobs"
	"github.com/skillreg/skillreg/internal/platform/seal"
	"github.com/skillreg/skillreg/internal/registry"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/access/oidc"
	"github.com/skillreg/skillreg/internal/registry/insight"
	"github.com/skillreg/skillreg/internal/registry/sets"
	"github.com/skillreg/skillreg/internal/registry/sources"
	"github.com/skillreg/skillreg/internal/registry/webhooks"
	"github.com/skillreg/skillreg/internal/search/finder"
	"github.com/skillreg/skillreg/internal/store"
)

// sweepInterval is how often what has expired is erased.
const sweepInterval = 10 * time.Minute

// services are what stands behind the doors.
type services struct {
	// verifier is nil without an OIDC issuer.
	verifier *oidc.Verifier
	store    *store.Store
	access   *access.Service
	finder   *finder.Finder
	usage    *insight.Counter
	registry *registry.Registry
	insight  *insight.Service
	jobs     *jobs.Runner
	sets     *sets.Service
	sources  *sources.Service
	webhooks *webhooks.Service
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

	accessConfig := access.Config{Store: db, RateLimit: d.config.RateLimit}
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
	if d.access, err = access.New(ctx, accessConfig); err != nil {
		return err
	}
	d.finder = finder.New(finder.Config{Store: db, Log: d.config.Log, Metrics: d.metrics, OpenEmbedder: d.config.Embedder()})
	d.usage = insight.NewCounter(db, d.config.Log, d.config.QueryRetention)
	d.registry = registry.New(registry.Config{
		Store: db, Access: d.access, Finder: d.finder, Usage: d.usage, Limits: d.config.Limits, CheckSpace: checkSpace,
	})
	d.insight = insight.New(insight.Config{
		Store: db, Access: d.access, Finder: d.finder, Registry: d.registry, Counter: d.usage, AccessRetention: d.config.AccessRetention,
	})
	d.sets = sets.New(sets.Config{Store: db, Access: d.access, Finder: d.finder, Usage: d.usage, Log: d.config.Log})

	secrets, err := seal.New(d.access.Key("stored secrets"), string(d.config.SecretsKey))
	if err != nil {
		return err
	}
	d.jobs = jobs.New(db.Pool(), d.config.Log)
	d.sources = sources.New(sources.Config{
		Store: db, Access: d.access, Registry: d.registry, Jobs: d.jobs, Outbound: d.config.outbound, Secrets: secrets, Limits: d.config.FetchLimits,
	})
	d.webhooks = webhooks.New(webhooks.Config{
		Store: db, Access: d.access, Jobs: d.jobs, Outbound: d.config.outbound, Secrets: secrets, PublicURL: d.config.PublicURL,
	})
	d.metrics.MustRegister(backlogMetrics{db})
	return nil
}

// runBackground does the services' background work until ctx ends.
func (d *Daemon) runBackground(ctx context.Context) {
	var work sync.WaitGroup
	work.Go(func() { d.finder.Run(ctx) })
	work.Go(func() { d.access.Follow(ctx) })
	work.Go(func() { d.every(ctx, insight.FlushInterval, "store usage counts", d.usage.Flush) })
	work.Go(func() { d.every(ctx, sweepInterval, "erase what has expired", d.registry.Sweep) })
	work.Go(func() { d.every(ctx, sweepInterval, "erase old missed searches and holders", d.insight.Sweep) })
	work.Go(func() { d.every(ctx, sweepInterval, "forget old forms", d.forms().Sweep) })
	work.Go(func() { d.every(ctx, sweepInterval, "erase dead tokens", d.access.Sweep) })
	work.Go(func() { d.sets.Follow(ctx) })
	work.Go(func() { d.every(ctx, sweepInterval, "erase old deliveries", d.webhooks.Sweep) })
	work.Go(func() { d.jobs.Run(ctx, d.sources.Job(), d.webhooks.Job()) })
	work.Go(func() {
		_ = d.registry.DescribeEarlier(ctx) // A failure is tried again, and logged then.
		d.every(ctx, sweepInterval, "work out what earlier revisions can do", d.registry.DescribeEarlier)
	})
	work.Wait()

	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	if err := d.usage.Flush(last); err != nil {
		d.config.Log.Warn("could not store the last usage counts", "error", err)
	}
}

// every runs a job at each interval until ctx ends, and logs its failures.
func (d *Daemon) every(ctx context.Context, interval time.Duration, what string, job func(context.Context) error) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if err := job(ctx); err != nil && ctx.Err() == nil {
			d.config.Log.Warn("could not "+what, "error", err)
		}
	}
}

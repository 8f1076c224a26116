package daemon

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/skillreg/skillreg/internal/registry/sources"
	"github.com/skillreg/skillreg/internal/store"
)

func newMetrics() *prometheus.Registry {
	metrics := prometheus.NewRegistry()
	metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return metrics
}

func registerPoolMetrics(metrics prometheus.Registerer, db *store.Store) {
	factory := promauto.With(metrics)
	for state, read := range map[string]func(*pgxpool.Stat) int32{
		"busy": (*pgxpool.Stat).AcquiredConns, "idle": (*pgxpool.Stat).IdleConns, "limit": (*pgxpool.Stat).MaxConns,
	} {
		factory.NewGaugeFunc(prometheus.GaugeOpts{
			Name:        "skillreg_database_connections",
			Help:        "Shows how many connections to Postgres are busy and how many are idle. The state limit is the most allowed.",
			ConstLabels: prometheus.Labels{"state": state},
		}, func() float64 { return float64(read(db.PoolStats())) })
	}
	factory.NewCounterFunc(prometheus.CounterOpts{
		Name: "skillreg_database_wait_seconds_total",
		Help: "Adds up the time that requests have waited for a free connection to Postgres.",
	}, func() float64 { return db.PoolStats().EmptyAcquireWaitTime().Seconds() })
}

// backlogMetrics counts, at each scrape, what is waiting for someone. The counts are
// the whole registry's, so every replica gives the same.
type backlogMetrics struct{ db *store.Store }

var (
	waitingReviews = prometheus.NewDesc("skillreg_reviews_waiting",
		"Shows how many revisions and changes to sets wait for review.", nil, nil)
	staleSources = prometheus.NewDesc("skillreg_sources_stale",
		"Shows how many sources failed their last sync, or are long overdue for the next one.", nil, nil)
	deliveries = prometheus.NewDesc("skillreg_webhook_deliveries",
		"Shows how many webhook deliveries are pending, and how many have failed for good.", []string{"state"}, nil)
)

func (backlogMetrics) Describe(to chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{waitingReviews, staleSources, deliveries} {
		to <- desc
	}
}

// Collect leaves out what it cannot count, so that an outage hides no other metric.
func (m backlogMetrics) Collect(to chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	gauge := func(desc *prometheus.Desc, labels ...string) func(int, error) {
		return func(n int, err error) {
			if err == nil {
				to <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(n), labels...)
			}
		}
	}
	gauge(waitingReviews)(m.db.CountPending(ctx))
	gauge(staleSources)(m.db.CountStaleSources(ctx, sources.StaleAfter))
	for _, state := range []string{store.DeliveryPending, store.DeliveryFailed} {
		gauge(deliveries, state)(m.db.CountDeliveries(ctx, state))
	}
}

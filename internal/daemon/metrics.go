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
			Name: "skillreg_database_connections", Help: "Connections in the pool, and their limit.",
			ConstLabels: prometheus.Labels{"state": state},
		}, func() float64 { return float64(read(db.PoolStats())) })
	}
	factory.NewCounterFunc(prometheus.CounterOpts{
		Name: "skillreg_database_wait_seconds_total", Help: "Time that requests have spent waiting for a connection.",
	}, func() float64 { return db.PoolStats().EmptyAcquireWaitTime().Seconds() })
}

// backlogMetrics counts, at each scrape, what is waiting for someone. The counts are
// the whole registry's, so every replica gives the same.
type backlogMetrics struct{ db *store.Store }

var (
	waitingReviews = prometheus.NewDesc("skillreg_reviews_waiting", "Revisions and changes to sets that wait for review.", nil, nil)
	staleSources   = prometheus.NewDesc("skillreg_sources_stale",
		"Sources whose last sync failed, or whose next is long overdue.", nil, nil)
	deliveries = prometheus.NewDesc("skillreg_webhook_deliveries",
		"Deliveries that are pending, and that have failed for good.", []string{"state"}, nil)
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

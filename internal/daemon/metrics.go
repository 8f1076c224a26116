package daemon

import (
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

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
			Name: "skillreg_database_connections", Help: "Connections in the pool, and their limit.", ConstLabels: prometheus.Labels{"state": state},
		}, func() float64 { return float64(read(db.PoolStats())) })
	}
	factory.NewCounterFunc(prometheus.CounterOpts{
		Name: "skillreg_database_wait_seconds_total", Help: "Time that requests have spent waiting for a connection.",
	}, func() float64 { return db.PoolStats().EmptyAcquireWaitTime().Seconds() })
}

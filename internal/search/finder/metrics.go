package finder

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/trace"

	"github.com/skillreg/skillreg/internal/search"
)

type metrics struct {
	tracer       trace.Tracer
	stages       *prometheus.HistogramVec
	searches     *prometheus.CounterVec
	prompts      *prometheus.CounterVec
	degraded     prometheus.Counter
	backlog, lag prometheus.Gauge
}

func newMetrics(registerer prometheus.Registerer) *metrics {
	factory := promauto.With(registerer)
	return &metrics{
		tracer: otel.Tracer("github.com/skillreg/skillreg/internal/search/finder"),
		stages: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "skillreg_search_stage_duration_seconds",
			Help: "Measures each stage of a search or a suggestion: sync, table, embed, vectors or rank. " +
				"The time of rank includes vectors, and any embed that follows table.",
			Buckets: prometheus.ExponentialBuckets(0.0001, 2.5, 12),
		}, []string{"stage"}),
		searches: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "skillreg_search_vectors_total",
			Help: "Counts searches by where the query's vector came from: table (a quick estimate), model (a full run) or none.",
		}, []string{"vector"}),
		prompts: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "skillreg_suggest_vectors_total",
			Help: "Counts the prompts that asked for suggestions, by where the prompt's vector came from: table, model or none.",
		}, []string{"vector"}),
		degraded: factory.NewCounter(prometheus.CounterOpts{
			Name: "skillreg_search_degraded_total",
			Help: "Counts the searches that had to rank some or all skills by keywords alone.",
		}),
		backlog: factory.NewGauge(prometheus.GaugeOpts{
			Name: "skillreg_embedding_backlog",
			Help: "Shows how many skills the model has yet to read. Without a model, that is every skill.",
		}),
		lag: factory.NewGauge(prometheus.GaugeOpts{
			Name: "skillreg_search_cache_lag",
			Help: "Shows how many changes the search index lacked when it last caught up. A search waits for those changes.",
		}),
	}
}

// stage times and traces part of a search, until the function returned is called.
func (m *metrics) stage(ctx context.Context, name string) (context.Context, func()) {
	began := time.Now()
	ctx, span := m.tracer.Start(ctx, "search."+name)
	return ctx, func() {
		span.End()
		m.stages.WithLabelValues(name).Observe(time.Since(began).Seconds())
	}
}

// timedVectors makes each comparison of vectors a stage.
type timedVectors struct {
	search.Vectors
	metrics *metrics
}

func (t timedVectors) Probe(ctx context.Context, n, beam int, also []int64) (nearest, others []search.Neighbor, err error) {
	ctx, end := t.metrics.stage(ctx, "vectors")
	defer end()
	return t.Vectors.Probe(ctx, n, beam, also)
}

func (t timedVectors) Scan(ctx context.Context, among []int64, n int, also []int64) (nearest, others []search.Neighbor, err error) {
	ctx, end := t.metrics.stage(ctx, "vectors")
	defer end()
	return t.Vectors.Scan(ctx, among, n, also)
}

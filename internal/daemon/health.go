package daemon

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/platform/fault"
)

// probeTimeout bounds one check of readiness.
const probeTimeout = 10 * time.Second

// handler serves the HTTP port. Probes and metrics stand in front of the edge,
// so that they answer during the start and stay out of the request log.
func (d *Daemon) handler() http.Handler {
	metrics := promhttp.HandlerFor(d.metrics, promhttp.HandlerOpts{})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var err error
		switch doors := d.edge.Load(); {
		case r.URL.Path == "/healthz":
		case r.URL.Path == "/readyz":
			err = d.ready(r.Context())
		case r.URL.Path == "/metrics":
			metrics.ServeHTTP(w, r)
			return
		case doors != nil:
			doors.ServeHTTP(w, r)
			return
		default:
			err = errNotReady("the registry is starting")
		}
		if err != nil {
			edge.WriteError(w, r, err)
			return
		}
		fmt.Fprintln(w, "ok")
	})
}

func (d *Daemon) ready(ctx context.Context) error {
	switch d.phase.Load() {
	case starting:
		return errNotReady("the registry is starting")
	case stopping:
		return errNotReady("the registry is stopping")
	}
	// Probes need no token and have no rate limit, so those that overlap share one check.
	_, err, _ := d.probes.Do("", func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), probeTimeout)
		defer cancel()
		if err := d.store.Ready(ctx); err != nil {
			return nil, err
		}
		return nil, d.finder.Ready(ctx)
	})
	if err == nil || errors.Is(err, fault.ErrUnavailable) {
		return err
	}
	d.config.Log.Warn("not ready", "error", err)
	return errNotReady("the registry is not ready; its log says why")
}

func errNotReady(message string) error {
	return &fault.Error{Kind: fault.ErrUnavailable, Reason: "NOT_READY", Message: message, RetryAfter: time.Second}
}

// healthServer is /readyz for gRPC.
type healthServer struct {
	grpc_health_v1.UnimplementedHealthServer
	daemon *Daemon
}

func (h *healthServer) Check(ctx context.Context, req *grpc_health_v1.HealthCheckRequest) (*grpc_health_v1.HealthCheckResponse, error) {
	if name := req.GetService(); name != "" {
		if _, served := h.daemon.Edge().GRPC().GetServiceInfo()[name]; !served {
			return nil, status.Error(codes.NotFound, "there is no such service")
		}
	}
	health := grpc_health_v1.HealthCheckResponse_SERVING
	if h.daemon.ready(ctx) != nil {
		health = grpc_health_v1.HealthCheckResponse_NOT_SERVING
	}
	return &grpc_health_v1.HealthCheckResponse{Status: health}, nil
}

// Watch reports each change of health, and ends when the daemon stops so as not
// to hold up its draining.
func (h *healthServer) Watch(req *grpc_health_v1.HealthCheckRequest, stream grpc_health_v1.Health_WatchServer) error {
	last := grpc_health_v1.HealthCheckResponse_UNKNOWN
	for {
		ending := h.daemon.phase.Load() == stopping
		reply, err := h.Check(stream.Context(), req)
		if err != nil {
			reply = &grpc_health_v1.HealthCheckResponse{Status: grpc_health_v1.HealthCheckResponse_SERVICE_UNKNOWN}
		}
		if reply.GetStatus() != last {
			if err := stream.Send(reply); err != nil {
				return err
			}
			last = reply.GetStatus()
		}
		if ending {
			return nil
		}
		select {
		case <-stream.Context().Done():
			return status.FromContextError(stream.Context().Err()).Err()
		case <-time.After(time.Second):
		}
	}
}

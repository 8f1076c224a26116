// Package daemon wires the database, the use cases and their doors into a server. Start at
// [Start]: services.go builds the use cases, and doors.go mounts the doors.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/singleflight"

	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/daemon/datadir"
)

// Daemon is a running server.
type Daemon struct {
	config  Config
	metrics *prometheus.Registry
	ports   *ports
	services
	// adminRevoked is true if the admin token was found revoked at the start.
	adminRevoked bool
	// edge is nil until the doors are open.
	edge   atomic.Pointer[edge.Edge]
	phase  atomic.Int32
	probes singleflight.Group
	// cleanups undo the start, last first.
	cleanups []func(context.Context) error
}

// The phases of a daemon's life. It is ready only while serving.
const (
	starting = iota
	serving
	stopping
)

// Start starts a daemon and returns once it is ready. ctx bounds the start alone.
func Start(ctx context.Context, config Config) (*Daemon, error) {
	if err := config.Complete(); err != nil {
		return nil, err
	}
	d := &Daemon{config: config, metrics: newMetrics()}
	if err := d.start(ctx); err != nil {
		return nil, errors.Join(err, d.Stop(context.WithoutCancel(ctx)))
	}
	d.phase.Store(serving)
	return d, nil
}

func (d *Daemon) start(ctx context.Context) (err error) {
	// The ports come first: a clash should not cost a download, and /healthz
	// must answer while one is under way.
	if d.ports, err = listen(&d.config, underPrefix(d.config.prefix, d.handler())); err != nil {
		return err
	}
	if err := d.openServices(ctx); err != nil {
		return err
	}
	if err := d.ensureAdminToken(ctx); err != nil {
		return err
	}
	background, cancel := context.WithCancel(context.WithoutCancel(ctx))
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		d.runBackground(background)
	}()
	d.onStop(func(context.Context) error {
		cancel()
		<-finished
		return nil
	})
	if err := d.openDoors(background); err != nil {
		return err
	}
	d.announce()
	if err := d.awaitReady(ctx); err != nil || d.config.Import == "" {
		return err
	}
	return importFolder(ctx, d.Publisher, &d.config)
}

func (d *Daemon) onStop(cleanup func(context.Context) error) {
	d.cleanups = append(d.cleanups, cleanup)
}

// announce tells skillctl on this machine where the admin token is.
func (d *Daemon) announce() {
	// If no token is configured, the folder is announced even when it has none, because a
	// reset can put one there.
	if token, _ := datadir.ReadAdminToken(d.config.DataDir); d.config.AdminToken != "" && token != string(d.config.AdminToken) {
		return
	}
	_, port, _ := net.SplitHostPort(d.ports.http.Addr().String())
	withdraw, err := datadir.Announce(port, d.config.DataDir)
	if err != nil {
		d.config.Log.Warn("skillctl will not find the admin token by itself; set SKILLREG_TOKEN", "error", err)
		return
	}
	d.onStop(func(context.Context) error {
		withdraw()
		return nil
	})
}

func (d *Daemon) awaitReady(ctx context.Context) error {
	for {
		err := d.finder.Ready(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w before the registry was ready: %w", ctx.Err(), err)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// Stop finishes the requests under way, for as long as ctx allows, and then
// stops everything that Start started.
func (d *Daemon) Stop(ctx context.Context) error {
	was := d.phase.Swap(stopping)
	if was == stopping {
		return nil
	}
	if was == serving {
		select { // Load balancers need a moment to see /readyz fail.
		case <-time.After(d.config.ShutdownDelay):
		case <-ctx.Done():
		}
	}
	if d.ports != nil {
		d.ports.drain(ctx)
	}
	var errs []error
	for _, cleanup := range slices.Backward(d.cleanups) {
		errs = append(errs, cleanup(context.WithoutCancel(ctx)))
	}
	return errors.Join(errs...)
}

// URL returns where the HTTP port can be reached from this machine.
func (d *Daemon) URL() string {
	if d.config.TLSCert != "" {
		return "https://" + reachable(d.ports.http)
	}
	return "http://" + reachable(d.ports.http)
}

// GRPCAddress returns where the gRPC port can be reached from this machine.
func (d *Daemon) GRPCAddress() string { return reachable(d.ports.grpc) }

// Failed delivers the error of a port that has stopped serving by itself.
func (d *Daemon) Failed() <-chan error { return d.ports.failed }

// Edge returns what the doors are registered with.
func (d *Daemon) Edge() *edge.Edge { return d.edge.Load() }

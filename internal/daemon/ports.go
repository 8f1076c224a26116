package daemon

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/skillreg/skillreg/internal/api/edge"
)

// ports are the two listeners and their servers.
type ports struct {
	http, grpc net.Listener
	tls        *tls.Config
	httpServer *http.Server
	grpcServer *grpc.Server
	failed     chan error
}

// listen binds both ports, and serves the HTTP one.
func listen(config *Config, handler http.Handler) (*ports, error) {
	p := &ports{failed: make(chan error, 2)}
	var err error
	if config.TLSCert != "" {
		if p.tls, err = newTLSConfig(config.TLSCert, config.TLSKey, config.Log); err != nil {
			return nil, err
		}
	}
	if p.http, err = bind("--listen", config.Listen); err != nil {
		return nil, err
	}
	if p.grpc, err = bind("--grpc-listen", config.GRPCListen); err != nil {
		return nil, errors.Join(err, p.http.Close())
	}
	p.httpServer = &http.Server{
		Handler:           handler,
		TLSConfig:         p.tls.Clone(),
		ReadHeaderTimeout: edge.HeaderTimeout,
		WriteTimeout:      30 * time.Minute, // The slowest upload that is allowed fits.
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(config.Log.Handler(), slog.LevelWarn),
	}
	listener := edge.Prepare(p.httpServer, p.http)
	go func() {
		if p.tls != nil {
			p.report(p.httpServer.ServeTLS(listener, "", ""))
			return
		}
		p.report(p.httpServer.Serve(listener))
	}()
	return p, nil
}

func bind(flag, address string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with %s", err, flag)
	}
	return listener, nil
}

func (p *ports) serveGRPC(e *edge.Edge) {
	p.grpcServer = e.GRPC()
	go func() { p.report(e.ServeGRPC(p.grpc)) }()
}

func (p *ports) report(err error) {
	if err != nil && !errors.Is(err, http.ErrServerClosed) && !errors.Is(err, grpc.ErrServerStopped) {
		p.failed <- err
	}
}

// drain closes both ports once their requests have finished, or ctx has ended.
func (p *ports) drain(ctx context.Context) {
	var draining sync.WaitGroup
	draining.Go(func() {
		if p.httpServer.Shutdown(ctx) != nil {
			_ = p.httpServer.Close()
		}
	})
	if p.grpcServer != nil {
		defer context.AfterFunc(ctx, p.grpcServer.Stop)()
		draining.Go(p.grpcServer.GracefulStop)
	}
	draining.Wait()
	// A listener whose server had not got round to it is still open.
	_, _ = p.http.Close(), p.grpc.Close()
}

// reachable returns a listener's address, with loopback in place of "any".
func reachable(listener net.Listener) string {
	address := listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		return net.JoinHostPort("127.0.0.1", strconv.Itoa(address.Port))
	}
	return address.String()
}

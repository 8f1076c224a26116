package doctor

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"time"

	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/daemon/localdb"
)

func port(ctx context.Context, subject, flag, address string, running bool) Finding {
	f := Finding{Subject: subject, Detail: address + " is free"}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	switch {
	case err == nil:
		listener.Close()
	case errors.Is(err, syscall.EADDRINUSE) && running:
		f.Detail = address + " is in use, and registryd is running"
	case errors.Is(err, syscall.EADDRINUSE):
		f.Detail = address + " is in use"
		f.Remedy = "Stop the program that has it, or choose another address with " + flag + "."
	default:
		f.Detail = err.Error()
		f.Remedy = "Give " + flag + " one of this machine's addresses and a port above 1023, as in 127.0.0.1:8080."
	}
	return f
}

// daemonRuns reports whether a daemon with these settings explains ports that are taken.
func daemonRuns(ctx context.Context, config daemon.Config) bool {
	if config.DatabaseURL == "" {
		return localdb.InUse(config.DataDir)
	}
	// A daemon with an external database locks nothing on this machine, so it is recognised by
	// its metrics.
	url := "http://" + config.Listen + "/metrics"
	if config.TLSCert != "" {
		url = "https://" + config.Listen + "/metrics"
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return false
	}
	client := http.Client{
		Timeout:       3 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		// The certificate is for a public name, not for the listener's address, and nothing secret is sent.
		Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}},
	}
	resp, err := client.Do(req)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	metrics, _ := io.ReadAll(io.LimitReader(resp.Body, 4<<20))
	return strings.Contains(string(metrics), "\nskillreg_")
}

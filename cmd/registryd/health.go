package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

// healthTimeout is under the five seconds that the image and the manifests give a
// probe, so that a failure is reported with its cause.
const healthTimeout = 4 * time.Second

func newHealth(s *settings) *cobra.Command {
	var live bool
	cmd := &cobra.Command{
		Use:   "health",
		Short: "Check that the daemon on this machine is ready",
		Long: `This is meant for a container's probes. Give it the same settings as the daemon. It asks
/readyz, and exits with 1 unless the daemon is ready. It works with or without TLS, and does
not check the certificate.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			host, err := dialAddress(s.config.Listen)
			if err != nil {
				return err
			}
			target := url.URL{Scheme: "http", Host: host, Path: "/readyz"}
			if s.config.TLSCert != "" {
				target.Scheme = "https"
			}
			if live {
				target.Path = "/healthz"
			}
			ctx, cancel := context.WithTimeout(cmd.Context(), healthTimeout)
			defer cancel()
			if err := askHealth(ctx, target); err != nil {
				return err
			}
			fmt.Fprintln(cmd.OutOrStdout(), "ok")
			return nil
		},
	}
	cmd.Flags().BoolVar(&live, "live", false, "ask /healthz instead, which answers even while the daemon starts or stops")
	return cmd
}

// dialAddress returns where this machine reaches a listener.
func dialAddress(listen string) (string, error) {
	host, port, err := net.SplitHostPort(listen)
	if err != nil {
		return "", fmt.Errorf("--listen %q must look like 127.0.0.1:8080", listen)
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port), nil
}

func askHealth(ctx context.Context, target url.URL) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return err
	}
	// The certificate is for a public name, not for this address, and nothing
	// secret is sent. A bare transport uses no proxy, and follows no redirect.
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return fmt.Errorf("%s: %w", &target, err)
	}
	defer resp.Body.Close()
	switch {
	case resp.StatusCode == http.StatusOK:
		return nil
	case resp.StatusCode == http.StatusBadRequest && target.Scheme == "http":
		// This is how a TLS port answers plain HTTP. A container's probe does not see the
		// daemon's flags, so it may not know that TLS is on.
		target.Scheme = "https"
		return askHealth(ctx, target)
	}
	reason, _ := io.ReadAll(io.LimitReader(resp.Body, 1024)) // The status is enough without it.
	return fmt.Errorf("%s answered %s: %s", &target, resp.Status, strings.TrimSpace(string(reason)))
}

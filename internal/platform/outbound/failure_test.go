package outbound

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/url"
	"os"
	"strings"
	"syscall"
	"testing"
)

// These are the failures that a server on loopback cannot cause. The tests of webhooks and sources cause the others.
func TestExplain(t *testing.T) {
	dial := func(err error) error { return &net.OpError{Op: "dial", Net: "tcp", Err: err} }
	certificate := func(err error) error { return &tls.CertificateVerificationError{Err: err} }
	for want, err := range map[string]error{
		"no host is called git.example":           dial(&net.DNSError{Name: "git.example", IsNotFound: true}),
		"could not look up the name git.example":  dial(&net.DNSError{Name: "git.example", IsTimeout: true}),
		"no route to the host":                    dial(os.NewSyscallError("connect", syscall.EHOSTUNREACH)),
		"the host did not answer in time":         dial(context.DeadlineExceeded),
		"the registry's proxy refused":            &net.OpError{Op: "proxyconnect", Err: dial(syscall.ECONNREFUSED)},
		"is not for the name git.example":         certificate(x509.HostnameError{Certificate: &x509.Certificate{}, Host: "git.example"}),
		"has expired":                             certificate(x509.CertificateInvalidError{Reason: x509.Expired}),
		"refused to set up TLS (no shared suite)": &net.OpError{Op: "remote error", Err: errors.New("no shared suite")},
	} {
		if got := Explain(&url.Error{Op: "Get", URL: "https://git.example/secret", Err: err}); !strings.Contains(got, want) ||
			strings.Contains(got, "secret") {
			t.Errorf("%v is explained as %q, want %q", err, got, want)
		}
	}
	if got := Explain(errors.New("the repository is empty")); got != "the repository is empty" {
		t.Errorf("another error became %q", got)
	}
}

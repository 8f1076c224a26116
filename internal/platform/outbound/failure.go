package outbound

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"

	"github.com/skillreg/skillreg/internal/platform/fault"
)

// Explain says in plain words why a request got no whole answer, for the person who gave its URL.
// An error that is not the network's keeps its own words.
func Explain(err error) string {
	if refusal, ok := errors.AsType[*fault.Error](err); ok && refusal.Reason == reasonNotAllowed {
		return "the registry did not connect, because " + refusal.Message
	}
	host := "the host"
	op, isNetwork := errors.AsType[*net.OpError](err)
	if isNetwork && op.Op == "proxyconnect" {
		host = "the registry's proxy"
	}
	if lookUp, ok := errors.AsType[*net.DNSError](err); ok && lookUp.IsNotFound {
		return fmt.Sprintf("no host is called %s, as far as the registry's DNS knows; check the spelling", lookUp.Name)
	} else if ok {
		return fmt.Sprintf("the registry could not look up the name %s, because its DNS server failed or did not answer", lookUp.Name)
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "the TLS certificate of " + host + " " + faultOf(untrusted.Err)
	}
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	timed, isTimed := errors.AsType[net.Error](err)
	switch {
	case notTLS:
		return host + " does not use TLS on that port; check the port, and whether the URL should start with http://"
	case isNetwork && op.Op == "remote error": // An alert of TLS.
		return fmt.Sprintf("%s refused to set up TLS (%v)", host, op.Err)
	case errors.Is(err, syscall.ECONNREFUSED):
		return host + " refused the connection; check the URL's port, and that the server is running"
	case errors.Is(err, syscall.EHOSTUNREACH), errors.Is(err, syscall.ENETUNREACH):
		return "the registry's network has no route to " + host
	case isTimed && timed.Timeout():
		return host + " did not answer in time; it may be down, or behind a firewall"
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		return host + " closed the connection before it had answered in full"
	}
	return err.Error()
}

// faultOf words what is wrong with a certificate.
func faultOf(err error) string {
	if other, ok := errors.AsType[x509.HostnameError](err); ok {
		return "is not for the name " + other.Host
	}
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return "is signed by an authority that the registry does not trust; its operator can add one with SSL_CERT_FILE"
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return "has expired, or is not valid yet"
	}
	return fmt.Sprintf("is not valid (%v)", err)
}

package edge

import (
	"context"
	"net"
	"net/netip"
	"strings"

	"github.com/skillreg/skillreg/internal/daemon/datadir"
	"github.com/skillreg/skillreg/internal/registry/access"
)

// Anonymous says when public namespaces may be read without a token.
type Anonymous int

// The policies for callers without a token.
const (
	AnonymousNever Anonymous = iota
	// AnonymousLocal is for a loopback listener. It requires a loopback Host header, which a
	// web page cannot send through DNS rebinding, and no sign of a proxy.
	AnonymousLocal
	AnonymousAlways
)

// Caller returns the credential that a request came with.
func Caller(ctx context.Context) access.Caller { return callOf(ctx).caller }

// UseToken makes token the request's credential, for a door that keeps it in a cookie. Call it
// before reading the body, since the size allowed depends on the caller.
func UseToken(ctx context.Context, token access.Secret) { callOf(ctx).caller.Token = token }

// newCaller reads a credential from a request's headers or metadata.
func newCaller(policy Anonymous, header func(name string) string, host, peer string) access.Caller {
	token := header("x-goog-api-key")
	if authorization := header("authorization"); authorization != "" {
		// With a scheme other than Bearer, the whole header is taken as the token, and so
		// fails authentication.
		token = authorization
		if scheme, rest, _ := strings.Cut(authorization, " "); strings.EqualFold(scheme, "bearer") {
			token = strings.TrimSpace(rest)
		}
	}
	local := func() bool {
		return datadir.IsLoopback(hostOf(host)) && header("x-forwarded-for") == "" && header("forwarded") == "" && header("x-real-ip") == ""
	}
	return access.Caller{
		Token:          access.Secret(token),
		Address:        network(hostOf(peer)),
		AllowAnonymous: policy == AnonymousAlways || policy == AnonymousLocal && local(),
	}
}

func hostOf(address string) string {
	if host, _, err := net.SplitHostPort(address); err == nil {
		return host
	}
	return strings.Trim(address, "[]")
}

// network widens an IPv6 address to its /64, all of which one host may hold.
func network(host string) string {
	if address, err := netip.ParseAddr(host); err == nil && address.Unmap().Is6() && !address.IsLoopback() {
		return netip.PrefixFrom(address.WithZone(""), 64).Masked().String()
	}
	return host
}

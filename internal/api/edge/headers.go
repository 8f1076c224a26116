package edge

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync"

	"github.com/skillreg/skillreg/internal/budget"
)

// LimitHeaders returns the listener that server should serve. A request's line
// and headers may reach 1 MiB, so that local skill names fit in a URL, and the
// server reads them before any handler can refuse. So past [budget.FreeBytes] of
// them, a connection must wait for one of a few turns.
func LimitHeaders(server *http.Server, listener net.Listener) net.Listener {
	server.ConnState = func(conn net.Conn, state http.ConnState) {
		if secured, ok := conn.(*tls.Conn); ok {
			conn = secured.NetConn()
		}
		conn.(*headerConn).enter(state)
	}
	turns := budget.NewPool(budget.Limits{Size: 24, Share: 8, Queue: 256, What: "requests with large headers"})
	return headerListener{listener, turns}
}

type headerListener struct {
	net.Listener
	turns *budget.Pool
}

func (l headerListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &headerConn{TCPConn: conn.(*net.TCPConn), turns: l.turns}, nil
}

// headerConn counts the bytes that arrive while no request is being served.
type headerConn struct {
	*net.TCPConn
	turns *budget.Pool

	mu      sync.Mutex
	serving bool
	read    int
	turn    *budget.Lease
}

func (c *headerConn) Read(p []byte) (int, error) {
	if err := c.awaitTurn(); err != nil {
		return 0, err
	}
	n, err := c.TCPConn.Read(p)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.read += n
	return n, err
}

func (c *headerConn) awaitTurn() (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.serving || c.turn != nil || c.read <= budget.FreeBytes {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), HeaderTimeout)
	defer cancel()
	c.turn, err = c.turns.Acquire(ctx, network(hostOf(c.RemoteAddr().String())), 1)
	return err
}

// enter follows the server's view of the connection. A turn lasts until its
// request has been answered, since the headers are kept that long.
func (c *headerConn) enter(state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.read = 0
	if c.serving = state == http.StateActive; !c.serving && c.turn != nil {
		c.turn.Release()
		c.turn = nil
	}
}

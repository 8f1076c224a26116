package edge

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync"

	"github.com/skillreg/skillreg/internal/platform/budget"
)

// maxHTTP2Streams is how many requests one HTTP/2 connection can have open.
const maxHTTP2Streams = 100

// Prepare sets up the HTTP server that an edge will stand behind, and returns the listener
// that it should serve.
//
// A request's line and headers may reach 1 MiB, so that local skill names fit in a URL, and
// the server reads them before any handler can refuse. So once they pass [budget.FreeBytes],
// the connection must wait for a turn: one of a few slots for large headers.
func Prepare(server *http.Server, listener net.Listener) net.Listener {
	server.ConnState = func(conn net.Conn, state http.ConnState) { ours(conn).enter(state) }
	server.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, connKey{}, ours(conn))
	}
	// A body that waits for memory is not read, and keeps its share of the connection's
	// window. If that window were smaller, such bodies would starve the others on the
	// connection.
	server.HTTP2 = &http.HTTP2Config{
		MaxConcurrentStreams:          maxHTTP2Streams,
		MaxReceiveBufferPerStream:     windowBytes,
		MaxReceiveBufferPerConnection: maxHTTP2Streams * windowBytes,
	}
	turns := budget.NewPool(budget.Limits{Size: 24, Share: 8, Queue: 256, What: "requests with large headers", Reason: "HEADERS_BUSY"})
	return httpListener{listener, turns}
}

type connKey struct{}

func ours(conn net.Conn) *httpConn {
	if secured, ok := conn.(*tls.Conn); ok {
		conn = secured.NetConn()
	}
	return conn.(*httpConn)
}

func connOf(r *http.Request) *httpConn { return r.Context().Value(connKey{}).(*httpConn) }

// admitHeaders takes a turn for an HTTP/2 request with large headers. It is done here because,
// on HTTP/2, the connection cannot tell headers from other requests' bodies. The headers are
// already in memory, so it does not wait. It returns nil if no turn is needed.
func admitHeaders(r *http.Request) (*budget.Lease, error) {
	if r.ProtoMajor < 2 {
		return nil, nil
	}
	conn := connOf(r)
	conn.mu.Lock()
	conn.endTurn() // It was for the first of its open requests, which now takes its own.
	conn.mu.Unlock()
	size := len(r.RequestURI)
	for name, values := range r.Header {
		for _, value := range values {
			size += len(name) + len(value)
		}
	}
	if size <= budget.FreeBytes {
		return nil, nil
	}
	return conn.turns.TryAcquire(r.Context(), network(hostOf(r.RemoteAddr)), 1)
}

type httpListener struct {
	net.Listener
	turns *budget.Pool
}

func (l httpListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &httpConn{TCPConn: conn.(*net.TCPConn), turns: l.turns}, nil
}

// httpConn counts the bytes that arrive while no request is being served.
type httpConn struct {
	*net.TCPConn
	turns *budget.Pool

	mu      sync.Mutex
	serving bool
	read    int
	turn    *budget.Lease
}

func (c *httpConn) Read(p []byte) (int, error) {
	if err := c.awaitTurn(); err != nil {
		return 0, err
	}
	n, err := c.TCPConn.Read(p)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.read += n
	return n, err
}

func (c *httpConn) awaitTurn() (err error) {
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

// enter records a change in the connection's state. A turn lasts until its request has been
// answered, since the headers are kept that long.
func (c *httpConn) enter(state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.read = 0
	if c.serving = state == http.StateActive; !c.serving {
		c.endTurn()
	}
}

// endTurn gives back the connection's turn. The caller must hold c.mu.
func (c *httpConn) endTurn() {
	if c.turn != nil {
		c.turn.Release()
		c.turn = nil
	}
}

package reliability

import (
	"net"
	"net/url"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

type linkState string

const (
	linkUp      linkState = "up"
	linkCut     linkState = "cut"     // connections are closed, new ones at once
	linkStalled linkState = "stalled" // connections stay open, and nothing passes
)

// link is a proxy in front of a test database. It is our own because the
// database may be on a Unix socket, which toxiproxy cannot reach.
type link struct {
	t   *testing.T
	url string

	mu      sync.Mutex
	changed *sync.Cond
	state   linkState
	// network and address are where new connections go.
	network, address string
	open             map[net.Conn]bool
}

func newLink(t *testing.T, databaseURL string) *link {
	config := must(pgconn.ParseConfig(databaseURL))(t)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	through := url.URL{
		Scheme: "postgres", User: url.UserPassword(config.User, config.Password),
		Host: listener.Addr().String(), Path: config.Database, RawQuery: "sslmode=disable",
	}
	l := &link{t: t, url: through.String(), state: linkUp, open: map[net.Conn]bool{}}
	l.changed = sync.NewCond(&l.mu)
	l.moveTo(databaseURL)
	t.Cleanup(func() {
		listener.Close()
		l.set(linkCut)
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			l.mu.Lock()
			network, address := l.network, l.address
			l.mu.Unlock()
			server, err := net.Dial(network, address)
			if err != nil {
				client.Close()
				continue
			}
			go l.relay(client, server)
			go l.relay(server, client)
		}
	}()
	return l
}

// moveTo brings the link up, with new connections going to that server.
func (l *link) moveTo(databaseURL string) {
	config := must(pgconn.ParseConfig(databaseURL))(l.t)
	l.mu.Lock()
	l.network, l.address = pgconn.NetworkAddress(config.Host, config.Port)
	l.mu.Unlock()
	l.set(linkUp)
}

func (l *link) set(state linkState) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.state = state
	l.changed.Broadcast()
	if state == linkCut {
		for conn := range l.open {
			conn.Close()
		}
	}
}

// await blocks during a stall, and reports whether the link is up.
func (l *link) await(conn net.Conn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.open[conn] = true
	for l.state == linkStalled {
		l.changed.Wait()
	}
	return l.state == linkUp
}

func (l *link) relay(from, to net.Conn) {
	defer to.Close()
	buffer := make([]byte, 32<<10)
	for l.await(from) {
		n, err := from.Read(buffer)
		// A stall holds back the news of a closed connection too.
		if !l.await(from) || err != nil {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

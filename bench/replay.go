package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"time"
)

// Hundreds of real laptops would spend the machine on their own disks. So this file records
// the requests of one real sync, and sends them again as each laptop would.

// sentRequest is one request of a sync.
type sentRequest struct {
	Method, Path string
	Header       http.Header
	Body         []byte
}

// recordSync runs a real sync through a proxy, and returns its requests.
func (l laptop) recordSync(ctx context.Context, proxy *recorder) ([]sentRequest, error) {
	_, _, err := l.sync(ctx, proxy.URL)
	return proxy.take(), err
}

// recorder is a proxy that keeps the requests that pass.
type recorder struct {
	*httptest.Server
	mu   sync.Mutex
	sent []sentRequest
}

func newRecorder(target string) (*recorder, error) {
	to, err := url.Parse(target)
	r, forward := new(recorder), httputil.NewSingleHostReverseProxy(to)
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body) // If it is cut short, the daemon refuses it.
		request.Body = io.NopCloser(bytes.NewReader(body))
		r.mu.Lock()
		r.sent = append(r.sent, sentRequest{request.Method, request.URL.RequestURI(), request.Header.Clone(), body})
		r.mu.Unlock()
		forward.ServeHTTP(w, request)
	}))
	return r, err
}

func (r *recorder) take() (sent []sentRequest) {
	r.mu.Lock()
	defer r.mu.Unlock()
	sent, r.sent = r.sent, nil
	return sent
}

var installationID = regexp.MustCompile(`(installation(?:=|": ?"))[0-9a-f]{32}`)

// replay is the requests of one sync for each laptop, with its own token and installation.
type replay struct {
	URL     string
	Laptops [laptops][]sentRequest
}

func (s *fleetSet) replayOf(requests []sentRequest) *replay {
	all := &replay{URL: s.url}
	for i := range laptops {
		id := fmt.Sprintf("${1}%s-%d", s.namespace, i)
		for _, r := range requests {
			r.Path, r.Body = installationID.ReplaceAllString(r.Path, id), installationID.ReplaceAll(r.Body, []byte(id))
			r.Header = r.Header.Clone()
			r.Header.Set("Authorization", "Bearer "+s.tokens[i])
			all.Laptops[i] = append(all.Laptops[i], r)
		}
	}
	return all
}

// sync sends laptop i's requests, on a new connection.
func (p *replay) sync(ctx context.Context, i int) error {
	client := http.Client{Transport: new(http.Transport)}
	defer client.CloseIdleConnections()
	for _, r := range p.Laptops[i] {
		request, err := http.NewRequestWithContext(ctx, r.Method, p.URL+r.Path, bytes.NewReader(r.Body))
		if err != nil {
			return err
		}
		request.Header = r.Header
		reply, err := client.Do(request)
		if err != nil {
			return err
		}
		body, err := io.ReadAll(reply.Body)
		if reply.Body.Close(); err != nil || reply.StatusCode != http.StatusOK {
			return errors.Join(err, fmt.Errorf("%s: %s: %.200s", r.Path, reply.Status, body))
		}
	}
	return nil
}

// replayCommand is the argument that makes this program run [serveReplay].
const replayCommand = "replay"

// apart starts a process for the laptops, so that they do not hold up this one's timing of searches. Each
// call of syncAll has them all sync, starting evenly over some time, and returns when the last has finished.
func (b *bench) apart(ctx context.Context, p *replay) (syncAll func(over time.Duration) error, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, self, replayCommand)
	cmd.Stderr = os.Stderr
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return nil, err
	}
	b.later(func() { _ = errors.Join(in.Close(), cmd.Wait()) }) // A failure has failed the benchmark already.
	orders := json.NewEncoder(in)
	return func(over time.Duration) error {
		if err := orders.Encode(over); err != nil {
			return err
		}
		_, err := io.ReadFull(out, make([]byte, 1))
		return err
	}, orders.Encode(p)
}

// serveReplay is the other side of [bench.apart].
func serveReplay(ctx context.Context) error {
	orders, p := json.NewDecoder(os.Stdin), new(replay)
	err := orders.Decode(p)
	for over := time.Duration(0); err == nil && orders.Decode(&over) == nil; {
		if _, err = concurrently(ctx, laptops, laptops, func(ctx context.Context, i int) error {
			time.Sleep(over * time.Duration(i) / laptops)
			return p.sync(ctx, i)
		}); err == nil {
			fmt.Println()
		}
	}
	return err
}

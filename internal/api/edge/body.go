package edge

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/skillreg/skillreg/internal/platform/budget"
	"github.com/skillreg/skillreg/internal/platform/fault"
)

// body bounds a request's body in size and time, and makes a large one wait for memory before
// it is read.
type body struct {
	io.ReadCloser
	edge    *Edge
	request *http.Request
	control *http.ResponseController

	read     int64
	json     jsonCounter
	deadline time.Time
}

func (e *Edge) newBody(w http.ResponseWriter, r *http.Request) *body {
	b := &body{ReadCloser: r.Body, edge: e, request: r, control: http.NewResponseController(w)}
	// The deadline is set before any read, since net/http itself drains a body that no handler
	// reads.
	b.setDeadline(time.Now().Add(grace))
	return b
}

func (b *body) setDeadline(deadline time.Time) {
	b.deadline = deadline
	_ = b.control.SetReadDeadline(deadline) // Only a test's recorder cannot.
}

func (b *body) Read(p []byte) (int, error) {
	c := callOf(b.request.Context())
	if c.bodyErr != nil {
		return 0, c.bodyErr
	}
	if c.bodyErr = b.admit(); c.bodyErr != nil {
		return 0, c.bodyErr
	}
	if b.read == 0 { // The time that the handler took to get here is not the sender's.
		b.setDeadline(time.Now().Add(grace))
	}
	n, err := b.ReadCloser.Read(p)
	b.read += int64(n)
	if c.isJSON {
		b.json.add(p[:n])
	}
	switch {
	case b.read > b.edge.maxRequestBytes:
		c.bodyErr = b.edge.errTooLarge()
	case b.json.values > c.size.maxValues():
		n, c.bodyErr = 0, errTooManyValues(c.size.maxValues())
	case err == nil:
		b.setDeadline(earned(b.deadline, n))
		return n, nil
	case errors.Is(err, io.EOF):
		b.setDeadline(time.Time{})
		return n, io.EOF
	case errors.Is(err, os.ErrDeadlineExceeded):
		c.bodyErr = errTooSlow()
	default:
		c.bodyErr = fault.Errorf(fault.ErrInvalid, "the request's body was cut short after %d bytes", b.read)
	}
	return n, c.bodyErr
}

func (b *body) admit() error {
	ctx, size := b.request.Context(), b.request.ContentLength
	if size < 0 {
		size = b.edge.sizeToAsk(b.read)
	}
	switch {
	case size > b.edge.maxRequestBytes:
		return b.edge.errTooLarge()
	case size <= max(budget.FreeBytes, callOf(ctx).admitted):
		return nil
	}
	// The time spent waiting for memory does not count against the sender's deadline.
	b.setDeadline(time.Time{})
	err := b.edge.admit(ctx, size)
	b.setDeadline(time.Now().Add(grace))
	return err
}

func errTooSlow() *fault.Error {
	return fault.Errorf(fault.ErrInvalid, "the request's body arrived too slowly").Because("REQUEST_TOO_SLOW")
}

// ReadBody returns a request's whole body.
func ReadBody(r *http.Request) ([]byte, error) {
	// An empty read waits for the body's memory to be reserved. Only then is a buffer of the
	// stated length allocated.
	if _, err := r.Body.Read(nil); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	buffer := bytes.NewBuffer(make([]byte, 0, max(0, r.ContentLength)+bytes.MinRead))
	_, err := buffer.ReadFrom(r.Body)
	return buffer.Bytes(), err
}

package edge

import (
	"sync"
	"time"

	"github.com/skillreg/skillreg/internal/platform/budget"
)

const (
	// A body or a reply may stall for grace, and must otherwise keep up minRate
	// bytes a second.
	grace   = 10 * time.Second
	minRate = 32 << 10
	// chunkBytes is how much of a large reply is sent between looks at its progress.
	chunkBytes = 64 << 10
)

// earned extends a deadline by the time that n bytes take at minRate.
func earned(deadline time.Time, n int) time.Time {
	return time.Now().Add(min(grace, time.Until(deadline)+time.Duration(n)*time.Second/minRate))
}

// sending watches the progress of a reply that holds reserved memory. A client that reads too
// slowly is dropped, but only while another request waits for that memory.
type sending struct {
	mu       sync.Mutex
	deadline time.Time
	timer    *time.Timer
	over     bool
}

// watchSending starts the watch. It calls drop once, if the client must be dropped or if gone
// signals that it has left.
func watchSending(reply *budget.Reply, gone func() bool, drop func()) *sending {
	s := &sending{deadline: time.Now().Add(grace)}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.timer = time.AfterFunc(time.Second, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		switch {
		case s.over:
		case gone() || time.Now().After(s.deadline) && reply.Wanted():
			drop()
		default:
			s.timer.Reset(time.Second)
		}
	})
	return s
}

// sent notes that n more bytes have gone out.
func (s *sending) sent(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.deadline = earned(s.deadline, n)
}

// stop ends the watch. Once it returns, drop is not called.
func (s *sending) stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.over = true
	s.timer.Stop()
}

package cli

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const eraseLine = "\r\x1b[K"

// progress is one line on a terminal that is redrawn as work advances. Where
// stderr is no terminal it draws nothing.
type progress struct {
	mu          sync.Mutex
	w           io.Writer
	label       string
	done, total int
	drawn       time.Time
}

// progress starts a bar for total steps or, if total is 0, shows only the label.
func (a *app) progress(label string, total int) *progress {
	p := &progress{w: io.Discard, label: label, total: total}
	if isTerminal(a.stderr) {
		p.w = a.stderr
	}
	p.draw()
	return p
}

// step records a finished step. It is safe for concurrent use.
func (p *progress) step() {
	const redrawEvery = 100 * time.Millisecond
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.done++; p.done == p.total || time.Since(p.drawn) >= redrawEvery {
		p.draw()
	}
}

// reach records how far work has got that another process counts.
func (p *progress) reach(done, total int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done, p.total = done, max(done, total)
	p.draw()
}

func (p *progress) draw() {
	const width = 30
	if p.drawn = time.Now(); p.total == 0 {
		fmt.Fprintf(p.w, "%s%s…", eraseLine, p.label)
		return
	}
	fmt.Fprintf(p.w, "%s%s [%-*s] %d/%d", eraseLine, p.label, width, strings.Repeat("=", width*p.done/p.total), p.done, p.total)
}

func (p *progress) end() { fmt.Fprint(p.w, eraseLine) }

// skillProgress shows how far the work on a number of skills has got: as a bar on a terminal, and
// otherwise as an occasional line, so that a log shows a long run to be alive.
func (a *app) skillProgress(total int) (step, end func()) {
	switch {
	case a.json:
		return func() {}, func() {}
	case isTerminal(a.stderr):
		bar := a.progress("Skills", total)
		return bar.step, bar.end
	}
	var done atomic.Int64
	var showing sync.WaitGroup
	ticks, ended := time.Tick(10*time.Second), make(chan struct{})
	showing.Go(func() { // It does not wait for a step, since on a slow link none may end for minutes.
		for {
			select {
			case <-ticks:
				a.notef("Skills: %d of %d", done.Load(), total)
			case <-ended:
				return
			}
		}
	})
	return func() { done.Add(1) }, func() { close(ended); showing.Wait() }
}

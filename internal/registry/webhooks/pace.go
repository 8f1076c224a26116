package webhooks

import (
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/outbound"
	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// This file decides what a receiver's answers lead to: for one delivery, and for its webhook.

const (
	// Each 429 doubles the gap between a webhook's deliveries, within these bounds.
	leastGap, mostGap = 50 * time.Millisecond, 10 * time.Second
	// longestWait bounds what Retry-After can ask for.
	longestWait = time.Hour
)

// backoff holds the waits between attempts, which span about a day.
var backoff = [...]time.Duration{
	2 * time.Second, 10 * time.Second, time.Minute, 5 * time.Minute, 30 * time.Minute, 2 * time.Hour, 8 * time.Hour, 14 * time.Hour,
}

// maxAttempts is how often a delivery is tried before it fails.
const maxAttempts = len(backoff) + 1

// attempt is a delivery as one request has left it.
type attempt struct {
	*Delivery
	// asked is the answer's Retry-After.
	asked time.Duration
	// retryIn is 0 if the delivery waits for its webhook rather than by itself.
	retryIn time.Duration
}

func attemptOf(d *Delivery, status int, asked time.Duration, err error) *attempt {
	a := &attempt{Delivery: d, asked: min(asked, longestWait)}
	d.LastStatus, d.LastError = status, ""
	if err != nil {
		d.LastError = text.Brief(err.Error(), fault.MaxShortText)
	}
	if status == http.StatusTooManyRequests { // That says nothing of this delivery, so it spends no attempt.
		return a
	}
	switch d.Attempts++; {
	case err == nil:
		d.State = store.Delivered
	case d.Attempts >= maxAttempts:
		d.State = store.DeliveryFailed
	case status != http.StatusGone:
		// Up to a fifth is added, so that what failed together does not come back together.
		wait := backoff[d.Attempts-1]
		a.retryIn = max(a.asked, wait+rand.N(wait/5)) //nolint:gosec // It need not be unpredictable.
	}
	return a
}

// pace is how fast a webhook is sent to during one turn. Its gap outlasts the turn.
type pace struct {
	webhook *Webhook
	// width is how many deliveries the next round has.
	width int
	// pause, if not 0, is the wait after a 429. gone is set by a 410. Either ends the turn.
	pause time.Duration
	gone  bool
}

// adjust speeds up after a round that got through, and slows down after one that did not.
func (p *pace) adjust(round []*attempt) {
	w, failed := p.webhook, false
	for _, a := range round {
		failed = failed || a.State != store.Delivered
		p.gone = p.gone || a.LastStatus == http.StatusGone
		if a.LastStatus == http.StatusTooManyRequests {
			p.pause = max(p.pause, a.asked, time.Second)
		}
	}
	switch {
	case p.pause > 0:
		w.Gap = min(max(2*w.Gap, leastGap), mostGap)
	case failed:
		p.width = max(1, p.width/2)
	case len(round) == 0:
	case w.Gap > time.Millisecond:
		w.Gap -= w.Gap / 10
	case w.Format == skill.FormatStandard:
		w.Gap, p.width = 0, min(2*p.width, outbound.AtOnce)
	default: // A chat shows messages as they arrive, so it gets one at a time.
		w.Gap = 0
	}
}

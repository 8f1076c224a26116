package webhooks

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/skillreg/skillreg/internal/platform/jobs"
	"github.com/skillreg/skillreg/internal/platform/outbound"
	"github.com/skillreg/skillreg/internal/platform/version"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

const (
	sendTimeout = 15 * time.Second
	// claimTerm is how soon another replica takes a webhook if the one that is sending to it dies.
	claimTerm = sendTimeout + 5*time.Second
	// A replica sends to up to workers webhooks at once, and after turnLength gives others a turn.
	workers, turnLength = 32, 10 * time.Second
	// A delivery that is still pending after giveUpAfter fails, and its record goes after keepFor.
	giveUpAfter, keepFor = 3 * 24 * time.Hour, 30 * 24 * time.Hour
)

// Job returns the work of sending deliveries. One job is one webhook's turn.
func (s *Service) Job() jobs.Kind[string] {
	claim := func(ctx context.Context, limit int) ([]string, error) {
		return s.config.Store.ClaimDueWebhooks(ctx, claimTerm, limit)
	}
	return jobs.Kind[string]{Name: "webhook", Workers: workers, Claim: claim, Work: s.drain}
}

// drain sends a webhook's due deliveries in rounds. Each round reads the queue afresh, so an
// urgent event waits only for the requests that are under way.
func (s *Service) drain(ctx context.Context, id string) error {
	db := s.config.Store
	w, err := db.Webhook(ctx, id)
	if errors.Is(err, store.ErrNoRow) {
		return nil
	} else if err != nil {
		return err
	}
	p, end := pace{webhook: w, width: 1}, time.Now().Add(turnLength)
	for {
		round, err := s.sendRound(ctx, w, p.width)
		if err != nil && ctx.Err() == nil {
			return err
		}
		p.adjust(round)
		last := len(round) == 0 || p.pause > 0 || p.gone || time.Now().Add(w.Gap).After(end)
		if err := s.record(ctx, p, round, last); err != nil || last {
			return err
		}
		select {
		case <-ctx.Done(): // The next round is empty, and lets the webhook go.
		case <-time.After(w.Gap):
		}
	}
}

// sendRound sends a webhook's next deliveries, all at once. It leaves out those that ctx cut short.
func (s *Service) sendRound(ctx context.Context, w *Webhook, width int) ([]*attempt, error) {
	due, err := s.config.Store.DueDeliveries(ctx, w.ID, width)
	if err != nil || len(due) == 0 {
		return nil, err
	}
	positions := make([]int64, len(due))
	for i, d := range due {
		positions[i] = d.EventPosition
	}
	events, err := s.config.Store.AuditEventsAt(ctx, positions)
	if err != nil {
		return nil, err
	}
	round := make([]*attempt, len(due))
	var sending sync.WaitGroup
	for i, event := range events {
		sending.Go(func() {
			if status, wait, err := s.send(ctx, w, event); status != 0 || ctx.Err() == nil {
				round[i] = attemptOf(due[i], status, wait, err)
			}
		})
	}
	sending.Wait()
	return slices.DeleteFunc(round, func(a *attempt) bool { return a == nil }), nil
}

// record stores a round in one transaction, and renews the claim or, after the last, lets it go.
func (s *Service) record(ctx context.Context, p pace, round []*attempt, last bool) error {
	// Even a daemon that is stopping does so, or its last events would be sent twice.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	term := p.pause
	if len(round) > 0 {
		term = max(term, p.webhook.Gap)
	}
	if !last {
		term += claimTerm
	}
	return s.config.Store.InTx(ctx, func(q *store.Queries) error {
		if err := q.HoldWebhook(ctx, p.webhook, term, p.pause > 0); err != nil {
			return err
		}
		for _, a := range round {
			if err := q.FinishAttempt(ctx, a.Delivery, a.retryIn); err != nil {
				return err
			}
		}
		if p.gone {
			return disable(ctx, q, p.webhook)
		}
		return nil
	})
}

// disable stops sending to a webhook, and says so in the audit log.
func disable(ctx context.Context, q *store.Queries, w *Webhook) error {
	event := skill.AuditEvent{
		Principal: "registryd", Action: "webhook.disable", NamespaceID: w.NamespaceID,
		Details: map[string]string{"webhook": w.ID, "host": hostOf(w), "reason": "it answered 410 Gone"},
	}
	if err := q.DisableWebhook(ctx, w.ID); errors.Is(err, store.ErrNoRow) {
		return nil
	} else if err != nil {
		return err
	}
	if w.NamespaceID != skill.Everywhere {
		ns, err := q.Namespace(ctx, w.NamespaceID)
		if err != nil {
			return err
		}
		event.Namespace = ns.Name
	}
	return q.InsertAuditEvent(ctx, event)
}

// send posts an event, and returns the answer's status and any wait that it asks for.
func (s *Service) send(ctx context.Context, w *Webhook, event skill.AuditEvent) (status int, wait time.Duration, err error) {
	secret, err := s.config.Secrets.Open(w.Secret, secretPurpose)
	if err != nil {
		return 0, 0, err
	}
	signer, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		return 0, 0, err
	}
	body, now := bodyOf(w.Format, event, s.config.PublicURL), time.Now()
	signature, err := signer.Sign(event.ID, now, body)
	if err != nil {
		return 0, 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, addressOf(w), bytes.NewReader(body))
	if err != nil {
		return 0, 0, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "skillreg/"+version.String())
	request.Header.Set(standardwebhooks.HeaderWebhookID, event.ID)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	// With no client around the transport, a redirect is not followed, as the specification says.
	response, err := s.config.Outbound.RoundTrip(request)
	if err != nil && ctx.Err() != nil {
		return 0, 0, fmt.Errorf("the receiver did not answer within %.0f seconds", sendTimeout.Seconds())
	} else if err != nil {
		return 0, 0, errors.New(outbound.Explain(err))
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(io.LimitReader(response.Body, 1<<10)) // The status decides.
	if response.StatusCode/100 == 2 {
		return response.StatusCode, 0, nil
	}
	wait, _ = outbound.RetryAfter(response.Header)
	refusal := "the receiver answered " + response.Status
	if response.StatusCode/100 == 3 {
		refusal += ", and a webhook follows no redirect"
	}
	if answer = bytes.TrimSpace(answer); len(answer) > 0 {
		refusal += ": " + string(answer)
	}
	return response.StatusCode, wait, errors.New(refusal)
}

// Sweep gives up on deliveries that have waited too long, and erases old ones.
func (s *Service) Sweep(ctx context.Context) error {
	const batch = 1000
	for n := batch; n >= batch; {
		failed, err := s.config.Store.FailDeliveries(ctx, time.Now().Add(-giveUpAfter), "it was not delivered within three days", batch)
		if err != nil {
			return err
		}
		erased, err := s.config.Store.EraseDeliveries(ctx, time.Now().Add(-keepFor), batch)
		if err != nil {
			return err
		}
		n = max(failed, erased)
	}
	return nil
}

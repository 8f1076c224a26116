package webhooks

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/jobs"
	"github.com/skillreg/skillreg/internal/platform/outbound"
	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/platform/version"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

const (
	sendTimeout = 10 * time.Second
	// claimTerm is how soon a delivery is tried again if its replica dies.
	claimTerm = 2 * sendTimeout
	// atOnce keeps a webhook that hangs from using up a replica's workers.
	atOnce, workers = 2, 16
	// A delivery that is still pending after giveUpAfter fails, and its record goes after keepFor.
	giveUpAfter, keepFor = 3 * 24 * time.Hour, 30 * 24 * time.Hour
)

// backoff holds the waits between attempts, which span about a day.
var backoff = []time.Duration{
	2 * time.Second, 10 * time.Second, time.Minute, 5 * time.Minute, 30 * time.Minute, 2 * time.Hour, 8 * time.Hour, 14 * time.Hour,
}

// Job returns the work of sending deliveries.
func (s *Service) Job() jobs.Kind {
	claim := func(ctx context.Context, limit int) ([]int64, error) {
		return s.config.Store.ClaimDueDeliveries(ctx, claimTerm, atOnce, limit)
	}
	return jobs.Kind{Name: "webhook", Workers: workers, Claim: claim, Work: s.deliver}
}

// deliver makes one attempt, if one is due.
func (s *Service) deliver(ctx context.Context, id int64) error {
	db := s.config.Store
	d, err := db.BeginAttempt(ctx, id, claimTerm)
	var w *Webhook
	if err == nil {
		w, err = db.Webhook(ctx, d.WebhookID)
	}
	if errors.Is(err, store.ErrNoRow) {
		return nil
	} else if err != nil {
		return err
	}
	event, err := db.AuditEventAt(ctx, d.EventPosition)
	if err != nil {
		return err
	}
	var wait time.Duration
	d.State, d.LastError = store.Delivered, ""
	if d.LastStatus, wait, err = s.send(ctx, w, event); err != nil {
		d.State, d.LastError = store.DeliveryFailed, text.Brief(err.Error(), fault.MaxShortText)
		if d.Attempts <= len(backoff) && d.LastStatus != http.StatusGone {
			d.State, wait = store.DeliveryPending, max(min(wait, time.Hour), backoff[d.Attempts-1])
		}
	}
	return db.FinishAttempt(ctx, d, wait)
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
	body, now := bodyOf(event, s.config.PublicURL), time.Now()
	signature, err := signer.Sign(event.ID, now, body)
	if err != nil {
		return 0, 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.URL, bytes.NewReader(body))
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
	if err != nil {
		return 0, 0, err
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(io.LimitReader(response.Body, 1<<10)) // The status decides.
	if response.StatusCode/100 == 2 {
		return response.StatusCode, 0, nil
	}
	wait, _ = outbound.RetryAfter(response.Header)
	return response.StatusCode, wait, fmt.Errorf("the answer was %s %s", response.Status, answer)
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

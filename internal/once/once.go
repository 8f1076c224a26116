// Package once makes a form that is sent twice, to any replicas, act once.
package once

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"errors"
	"log/slog"
	"time"

	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

const (
	// actionTimeout bounds an action, which goes on even if its sender has gone.
	actionTimeout = 2 * time.Minute
	// memory is the least time for which an answer is kept.
	memory = time.Hour
	// pollInterval is how often a repeat looks for the first one's answer.
	pollInterval = 100 * time.Millisecond
)

// Forms remembers the answers to recent forms.
type Forms struct {
	Store *store.Store
	Log   *slog.Logger
}

// Form is a hash of one form as it was filled in, and of a secret of its sender's.
// Its answer, which may hold a new token, cannot be read without it.
type Form [sha256.Size]byte

func (f Form) id() []byte {
	id := sha256.Sum256(f[:])
	return id[:]
}

func (f Form) sealer() cipher.AEAD {
	block, _ := aes.NewCipher(f[:])                  // The key's size is right.
	sealer, _ := cipher.NewGCMWithRandomNonce(block) // The cipher is AES.
	return sealer
}

// Do calls act, unless the form has been answered: then it returns that answer, waiting
// for it if need be. If act is refused or gives no answer, the form may be sent again.
func (f Forms) Do(ctx context.Context, form Form, act func(context.Context) ([]byte, error)) ([]byte, error) {
	for {
		if claimed, err := f.Store.ClaimForm(ctx, form.id()); err != nil {
			return nil, err
		} else if claimed {
			return f.act(ctx, form, act)
		}
		if answer, err := f.Answer(ctx, form); answer != nil || err != nil {
			return answer, err
		}
	}
}

// act outlasts its request, since a second click ends the request of the first.
func (f Forms) act(ctx context.Context, form Form, act func(context.Context) ([]byte, error)) ([]byte, error) {
	ctx = context.WithoutCancel(ctx)
	limited, cancel := context.WithTimeout(ctx, actionTimeout)
	defer cancel()
	answer, err := act(limited)
	var sealed []byte
	if _, told := errors.AsType[*skill.Error](err); err != nil && (!told || errors.Is(err, skill.ErrUnavailable)) {
		sealed = []byte{} // It may have committed all the same.
	} else if err == nil && answer != nil {
		sealed = form.sealer().Seal(nil, nil, answer, nil)
	}
	if err := f.Store.SettleForm(ctx, form.id(), sealed); err != nil {
		f.Log.Warn("could not store the answer to a form", "error", err)
	}
	return answer, err
}

// Answer returns a form's answer, waiting for it if need be, or nil if it has not acted.
func (f Forms) Answer(ctx context.Context, form Form) ([]byte, error) {
	for {
		switch sent, err := f.Store.SentForm(ctx, form.id()); {
		case errors.Is(err, store.ErrNoRow):
			return nil, nil
		case err != nil:
			return nil, err
		case len(sent.Answer) > 0:
			return form.sealer().Open(nil, nil, sent.Answer, nil)
		case sent.Answer != nil || sent.Age > actionTimeout:
			return nil, skill.Errorf(skill.ErrUnavailable, "this form was sent before, and was cut off; see whether it took effect before you fill it in again")
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}

// Sweep forgets old forms.
func (f Forms) Sweep(ctx context.Context) error {
	return f.Store.EraseForms(ctx, time.Now().Add(-memory))
}

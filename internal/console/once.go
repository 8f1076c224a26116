package console

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"errors"
	"log/slog"
	"time"

	"github.com/skillreg/skillreg/internal/platform/fault"
)

const (
	// actionTimeout bounds an action, which goes on even if its sender has gone.
	actionTimeout = 2 * time.Minute
	// answerLifetime is the least time for which an answer is kept.
	answerLifetime = time.Hour
	// answerPoll is how often a repeated submission checks whether the first has been
	// answered.
	answerPoll = 100 * time.Millisecond
)

// FormStore is the table of recently sent forms, which all replicas share.
type FormStore interface {
	ClaimForm(ctx context.Context, id []byte) (claimed bool, err error)
	FormAnswer(ctx context.Context, id []byte) (answer []byte, age time.Duration, claimed bool, err error)
	SettleForm(ctx context.Context, id, answer []byte) error
	KeepDraft(ctx context.Context, owner, id, draft []byte, latest int) error
	EraseForms(ctx context.Context, before time.Time) error
}

// Forms makes a form that is sent twice, to any replicas, act once. It does so by
// remembering the answer to each recent form.
type Forms struct {
	Store FormStore
	Log   *slog.Logger
}

// formKey is a hash of one form as it was filled in, and of a secret of its sender's. The
// form's answer may hold a new token, so that answer is stored encrypted with this key.
type formKey [sha256.Size]byte

func (f formKey) id() []byte {
	id := sha256.Sum256(f[:])
	return id[:]
}

func (f formKey) sealer() cipher.AEAD {
	block, _ := aes.NewCipher(f[:])                  // The key's size is right.
	sealer, _ := cipher.NewGCMWithRandomNonce(block) // The cipher is AES.
	return sealer
}

// once calls act, unless the form has been answered: then it returns that answer, waiting
// for it if need be. If act is refused or gives no answer, the form may be sent again.
func (f Forms) once(ctx context.Context, form formKey, act func(context.Context) ([]byte, error)) ([]byte, error) {
	for {
		if claimed, err := f.Store.ClaimForm(ctx, form.id()); err != nil {
			return nil, err
		} else if claimed {
			return f.act(ctx, form, act)
		}
		if answer, err := f.answer(ctx, form); answer != nil || err != nil {
			return answer, err
		}
	}
}

// act runs an action and stores its answer. It ignores the request's cancellation, since a
// second click cancels the request of the first.
func (f Forms) act(ctx context.Context, form formKey, act func(context.Context) ([]byte, error)) ([]byte, error) {
	ctx = context.WithoutCancel(ctx)
	limited, cancel := context.WithTimeout(ctx, actionTimeout)
	defer cancel()
	answer, err := act(limited)
	var sealed []byte
	if _, told := errors.AsType[*fault.Error](err); err != nil && (!told || errors.Is(err, fault.ErrUnavailable)) {
		sealed = []byte{} // It may have committed all the same.
	} else if err == nil && answer != nil {
		sealed = form.sealer().Seal(nil, nil, answer, nil)
	}
	if err := f.Store.SettleForm(ctx, form.id(), sealed); err != nil {
		f.Log.Warn("could not store the answer to a form", "error", err)
	}
	return answer, err
}

// answer returns a form's answer, waiting for it if need be, or nil if it has not acted.
func (f Forms) answer(ctx context.Context, form formKey) ([]byte, error) {
	for {
		switch sealed, age, claimed, err := f.Store.FormAnswer(ctx, form.id()); {
		case err != nil || !claimed:
			return nil, err
		case len(sealed) > 0:
			return form.sealer().Open(nil, nil, sealed, nil)
		case sealed != nil || age > actionTimeout:
			return nil, fault.Errorf(fault.ErrUnavailable,
				"this form was sent before, and was cut off; see whether it took effect before you fill it in again")
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(answerPoll):
		}
	}
}

// Sweep forgets old forms.
func (f Forms) Sweep(ctx context.Context) error {
	return f.Store.EraseForms(ctx, time.Now().Add(-answerLifetime))
}

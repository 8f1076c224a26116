package publish

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// An import is many writes. A lease makes imports of one source take turns, so
// that two at once end as the later alone would. It also tells following sets that more is to come.

// LeaseTerm is how long a lease lasts unless it is renewed.
const LeaseTerm = 20 * time.Second

// TakeLease returns the ID of a new lease on a source, or "" while another import has it.
func (sv *Service) TakeLease(ctx context.Context, c access.Caller, namespace, source string) (id string, err error) {
	v, ns, err := sv.access.Authorize(ctx, c, namespace, skill.Publisher)
	if err != nil {
		return "", err
	}
	if err := fault.CheckRequired("importSource", source, fault.MaxLongText); err != nil {
		return "", err
	}
	id = rand.Text()
	taken, err := sv.writeLease(ctx, v, func(q *store.Queries) (bool, error) {
		return q.TakeLease(ctx, ns.ID, LeaseKey(source), id, LeaseTerm)
	})
	if !taken {
		id = ""
	}
	return id, err
}

// LeaseKey is what the lease on a source is stored under. A source's own name can be
// too long for an index.
func LeaseKey(source string) string { return skill.HashBytes([]byte(source)) }

// RenewLease makes a lease last for another term or, with release, ends it.
func (sv *Service) RenewLease(ctx context.Context, c access.Caller, namespace, id string, release bool) error {
	v, ns, err := sv.access.Authorize(ctx, c, namespace, skill.Publisher)
	if err != nil {
		return err
	}
	if err := fault.CheckRequired("lease", id, fault.MaxShortText); err != nil {
		return err
	}
	term := LeaseTerm
	if release {
		term = 0
	}
	held, err := sv.writeLease(ctx, v, func(q *store.Queries) (bool, error) { return q.ExtendLease(ctx, ns.ID, id, term) })
	if err == nil && !held {
		return skilltx.ErrLeaseLost()
	}
	return err
}

// KeepLease renews a lease until ctx ends or the lease is lost, which it returns as an error. It calls
// each, if that is set, at every renewal.
func (sv *Service) KeepLease(ctx context.Context, c access.Caller, namespace, id string, each func()) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(LeaseTerm / 4):
		}
		if err := sv.RenewLease(ctx, c, namespace, id, false); errors.Is(err, fault.ErrStale) {
			return err
		}
		if each != nil {
			each()
		}
	}
}

func (sv *Service) writeLease(ctx context.Context, v *access.Viewer, write func(*store.Queries) (bool, error)) (done bool, err error) {
	err = sv.queues.Writing.Do(ctx, v.ShareKey+" lease", func() error {
		return sv.store.InTx(ctx, func(q *store.Queries) (err error) {
			done, err = write(q)
			return err
		})
	})
	return done && err == nil, err
}

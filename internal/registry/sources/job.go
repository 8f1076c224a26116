package sources

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/jobs"
	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/publish"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

const (
	// fetchTimeout bounds the requests to a git host, and syncTimeout a whole sync.
	fetchTimeout, syncTimeout = 5 * time.Minute, 30 * time.Minute
	// retryAfter is the longest that a scheduled source waits after a failure.
	retryAfter = 5 * time.Minute
	// StaleAfter is how long overdue a sync can be before it is taken to be stuck.
	StaleAfter = syncTimeout
)

// Job returns the work of syncing sources.
func (sv *Service) Job() jobs.Kind[int64] {
	const workers = 2
	claim := func(ctx context.Context, limit int) ([]int64, error) {
		return sv.config.Store.ClaimDueSources(ctx, publish.LeaseTerm, limit)
	}
	return jobs.Kind[int64]{Name: "sync", Workers: workers, Claim: claim, Work: sv.work}
}

// run is one sync of one source. It holds the source's lease.
type run struct {
	Config
	source *Source
	caller access.Caller
	lease  string
	// followedRef is what the source's ref has turned out to be, once that is known.
	followedRef string
	// resurveyed is true if skills may be packed differently though nobody has edited them.
	resurveyed bool
}

// work syncs a source, if that is due and no other replica is doing it.
func (sv *Service) work(ctx context.Context, id int64) error {
	r := &run{Config: sv.config}
	if due, err := r.read(ctx, id); !due {
		return err
	}
	var err error
	if r.lease, err = r.Publisher.TakeLease(ctx, r.caller, r.source.Namespace, r.source.importSource()); r.lease == "" {
		return err
	}
	working, stop := context.WithCancelCause(ctx)
	namespace, renewed := r.source.Namespace, make(chan struct{})
	go func() {
		defer close(renewed)
		stop(r.keepLease(working, namespace, id))
	}()
	// The last holder may have finished between the first read and the lease.
	due, err := r.read(working, id)
	var result store.SyncResult
	if due {
		result, err = r.attempt(working)
	}
	stop(nil)
	<-renewed

	// Even a daemon that is stopping lets go, so that another can carry on at once.
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	if due && err == nil {
		err = r.finish(last, result)
	}
	// This follows the commit of the report, so that of two syncs that overlap, the later sees both.
	if due && err == nil && result.Error == "" {
		err = r.Store.WakeWaitingSources(last, r.source.NamespaceID)
	}
	releaseErr := r.Publisher.RenewLease(last, r.caller, r.source.Namespace, r.lease, true)
	if releaseErr == nil && (err == nil || ctx.Err() != nil) {
		return r.Store.ExtendSourceClaim(last, id, 0)
	}
	return err
}

// read reads the source afresh, and reports whether a sync is due.
func (r *run) read(ctx context.Context, id int64) (due bool, err error) {
	row, err := r.Store.SourceByID(ctx, id)
	var ns *skill.Namespace
	if err == nil {
		ns, err = r.Store.Namespace(ctx, row.NamespaceID)
	}
	if errors.Is(err, store.ErrNoRow) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if r.source, err = decode(row, ns.Name); err != nil {
		return false, err
	}
	if r.lease == "" {
		r.caller = access.Delegate(r.source.Principal(), ns.ID, skill.Publisher)
	}
	return row.Due, nil
}

// keepLease renews the lease and the claim until ctx ends, or the lease is lost.
func (r *run) keepLease(ctx context.Context, namespace string, id int64) error {
	return r.Publisher.KeepLease(ctx, r.caller, namespace, r.lease, func() {
		_ = r.Store.ExtendSourceClaim(ctx, id, publish.LeaseTerm) // At worst, another job finds the lease taken.
	})
}

// attempt syncs, and returns what to record. Its error means that the sync was
// interrupted rather than failed, and so is still due.
func (r *run) attempt(ctx context.Context) (result store.SyncResult, err error) {
	limited, cancel := context.WithTimeoutCause(ctx, syncTimeout, fmt.Errorf("the sync took over %.0f minutes", syncTimeout.Minutes()))
	defer cancel()
	var token string
	if r.source.Token != nil {
		token, err = r.Secrets.Open(r.source.Token, tokenPurpose)
	}
	if err == nil {
		result, err = r.sync(limited, token)
	}
	every := r.source.Settings.Every
	switch {
	case err == nil:
		result.Next = every
		return result, nil
	case ctx.Err() != nil, errors.Is(err, fault.ErrStale), errors.Is(err, fault.ErrUnavailable):
		return result, causeOr(ctx, err)
	}
	message := causeOr(limited, err).Error()
	if _, password, _ := strings.Cut(token, ":"); token != "" { // A server may quote what it was sent.
		message = strings.ReplaceAll(message, cmp.Or(password, token), "***")
	}
	return store.SyncResult{Error: text.Brief(message, maxReason), Next: min(every, retryAfter)}, nil
}

// causeOr returns why ctx ended, if it has, since that says more than the error that followed from it.
func causeOr(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// finish records a result, and audits one that people should hear of.
func (r *run) finish(ctx context.Context, result store.SyncResult) error {
	v, ns, err := r.Access.Authorize(ctx, r.caller, r.source.Namespace, skill.Publisher)
	if err != nil {
		return err
	}
	s := r.source
	result.FollowedRef = r.followedRef
	return r.Store.InTx(ctx, func(q *store.Queries) error {
		if held, err := q.HoldsLease(ctx, ns.ID, r.lease); !held {
			return err
		}
		if err := q.FinishSync(ctx, s.Source, result); err != nil {
			return err
		}
		// Whoever sees that the sync has ended must find that following sets no longer wait for it.
		if _, err := q.ExtendLease(ctx, ns.ID, r.lease, 0); err != nil {
			return err
		}
		switch {
		// A scheduled sync that fails again is no news.
		case result.Error != "" && (s.LastError == "" || s.Requested > s.Completed):
			return q.InsertAuditEvent(ctx, v.AuditEvent("source.fail", ns, "source", s.Name, "error", result.Error))
		case result.Commit != "":
			event := v.AuditEvent("source.sync", ns, "source", s.Name, "commit", result.Commit, "skills", skill.Tally(result.Counts))
			return q.InsertAuditEvent(ctx, event)
		}
		return nil
	})
}

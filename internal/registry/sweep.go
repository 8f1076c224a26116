package registry

import (
	"context"
	"time"

	"github.com/skillreg/skillreg/internal/skill"
)

const sweepBatch = 500

// Sweep erases what can no longer be restored, revisions that were rejected or
// superseded as long ago, the files that nothing refers to, and expired operations
// and leases. It is safe beside live writes and other sweeps.
func (r *Registry) Sweep(ctx context.Context) error {
	steps := []func() (int, error){
		func() (int, error) {
			return r.store.EraseDeleted(ctx, time.Now().Add(-skill.RestoreWindow), sweepBatch)
		},
		func() (int, error) {
			return r.store.EraseTurnedDown(ctx, time.Now().Add(-skill.RestoreWindow), sweepBatch)
		},
		func() (int, error) { return r.store.EraseOperations(ctx, operationsKeptSince(), sweepBatch) },
		func() (int, error) { return r.store.EraseLeases(ctx, time.Now().Add(-time.Hour), sweepBatch) },
		func() (int, error) { return r.store.CollectBlobs(ctx, sweepBatch) },
	}
	for _, step := range steps {
		for n := sweepBatch; n >= sweepBatch; {
			var err error
			if n, err = step(); err != nil {
				return err
			}
		}
	}
	return nil
}

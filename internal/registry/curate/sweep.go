package curate

import (
	"context"
	"time"

	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/skill"
)

const sweepBatch = 500

// Sweep erases what can no longer be restored, revisions that were rejected or
// superseded as long ago, the files that nothing refers to, and expired operations
// and leases. It is safe beside live writes and other sweeps.
func (sv *Service) Sweep(ctx context.Context) error {
	steps := []func() (int, error){
		func() (int, error) {
			return sv.store.EraseDeleted(ctx, time.Now().Add(-skill.RestoreWindow), sweepBatch)
		},
		func() (int, error) {
			return sv.store.EraseTurnedDown(ctx, time.Now().Add(-skill.RestoreWindow), sweepBatch)
		},
		func() (int, error) { return sv.store.EraseOperations(ctx, skilltx.OperationsKeptSince(), sweepBatch) },
		func() (int, error) { return sv.store.EraseLeases(ctx, time.Now().Add(-time.Hour), sweepBatch) },
		func() (int, error) { return sv.store.EraseCheckReports(ctx, sweepBatch) },
		func() (int, error) { return sv.store.CollectBlobs(ctx, sweepBatch) },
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

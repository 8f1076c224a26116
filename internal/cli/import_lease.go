package cli

import (
	"context"
	"sync"
	"time"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
)

// lease waits until no other pruning import of a source is under way, and takes the source's lease. It
// renews the lease, which keeps the next import waiting, until release is called.
func (m *importRun) lease(ctx context.Context, registry api, source string) (release func(), err error) {
	var taken *pb.LeaseImportResponse
	for waited := false; ; waited = true {
		taken, err = registry.LeaseImport(ctx, &pb.LeaseImportRequest{ImportSource: source})
		if exitCode(err) == exitDenied { // Whoever cannot take a lease cannot prune, and is told so then.
			return func() {}, nil
		} else if err != nil {
			return nil, err
		}
		if taken.Lease != "" {
			break
		}
		if !waited {
			m.notef("Waiting for another import of the same skills to finish.")
		}
		if err := pause(ctx, pollInterval); err != nil {
			return nil, err
		}
	}
	m.template.Lease = taken.Lease
	// A renewal that fails needs no report: if the lease is lost, the next write says so.
	renewing, stop := context.WithCancel(ctx)
	var renewals sync.WaitGroup
	renewals.Go(func() {
		for pause(renewing, time.Duration(max(taken.TermSeconds, 1))*time.Second/4) == nil {
			_, _ = registry.LeaseImport(renewing, &pb.LeaseImportRequest{Lease: taken.Lease})
		}
	})
	return func() {
		stop()
		renewals.Wait()
		last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
		_, _ = registry.LeaseImport(last, &pb.LeaseImportRequest{Lease: taken.Lease, Release: true}) // It would soon expire anyway.
	}, nil
}

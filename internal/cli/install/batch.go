package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// This file changes many skills at a cost that grows no faster than their number. It takes them in batches,
// each in three parts:
//
//  1. Several at once, the skills are looked up, downloaded and staged, and their receipts are made to
//     allow for the new files. One flush then makes all of that durable.
//  2. One by one, each site is looked at again and changed, by moving whole folders.
//  3. The receipts and the lock file are brought up to date.
//
// Wherever a run is cut short, each site thus has a whole skill that its receipt knows, or nothing.
// The first part only works ahead: the second decides, and does for itself whatever has not been done.

const (
	// atOnce is how many skills are worked on together, and so how many packages are in memory.
	atOnce = 8
	// A batch ends at batchSize skills or after batchTime, so that a run which is killed loses little work.
	batchSize = 1024
	batchTime = 5 * time.Second
)

// batch is what has been begun for the present batch of skills.
type batch struct {
	// mu guards the fields while several skills are worked on.
	mu sync.Mutex
	// staging holds new folders until they are put in place, and old ones until they are deleted.
	staging string
	made    int
	staged  map[string]*staged
	// folders and receipts are what staging has written. They may lie on two file systems.
	folders, receipts written
	// records are to be written, in order, once the sites have been changed.
	records []record
}

// record is the next content of one of this machine's records. It is nil for one that is to be removed.
type record struct {
	path    string
	content []byte
}

// inParallel calls work for each number below n, several at once.
func inParallel(n int, work func(i int)) { inParallelWhile(n, func() bool { return true }, work) }

// inParallelWhile is [inParallel] that begins no more calls, beyond the first, once more reports false.
// It returns how many it made.
func inParallelWhile(n int, more func() bool, work func(i int)) int {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(n, atOnce) {
		workers.Go(func() {
			for next.Load() == 0 || more() {
				i := int(next.Add(1)) - 1
				if i >= n {
					return
				}
				work(i)
			}
		})
	}
	workers.Wait()
	return min(n, int(next.Load()))
}

// job is the change to one skill.
type job struct {
	name string
	// ahead, unless nil, returns the entry that do is expected to place, or false if there is none.
	// It runs beside other jobs' ahead, and changes nothing.
	ahead func() (Entry, bool)
	do    func() (Result, error)
}

// outcome is how a job went. It is empty if the run ended before the job's turn.
type outcome struct {
	result *Result
	err    error
}

// run does some jobs. One's failure does not stop the rest, unless they would all fail in the same way.
// Then it puts in place what it has downloaded, and leaves the others.
func (in *Installer) run(ctx context.Context, jobs []job) (outcomes []outcome, err error) {
	outcomes = make([]outcome, len(jobs))
	step := func() {}
	if in.source.Progress != nil && len(jobs) > 0 {
		var end func()
		step, end = in.source.Progress(len(jobs))
		defer end()
	}
	ended := false
	for first := 0; first < len(jobs) && !ended && err == nil; {
		next, began := jobs[first:min(first+batchSize, len(jobs))], time.Now()
		ready := make([]bool, len(next))
		more := func() bool { return time.Since(began) < batchTime && ctx.Err() == nil }
		n := inParallelWhile(len(next), more, func(i int) {
			if next[i].ahead != nil {
				e, expected := next[i].ahead()
				ready[i] = expected && in.stageAhead(ctx, e)
			}
			step()
		})
		if err = in.batch.flush(); err != nil {
			break
		}
		for i, j := range next[:n] {
			if ended && !ready[i] {
				continue
			}
			if result, err := j.do(); err == nil {
				outcomes[first+i].result = &result
			} else {
				outcomes[first+i].err, ended = fmt.Errorf("%s: %w", j.name, err), ended || endsRun(err)
			}
		}
		if first += n; !ended && first < len(jobs) {
			err = errors.Join(in.endBatch(), in.saveLockIfFarBehind(), ctx.Err())
		}
	}
	return outcomes, errors.Join(err, in.endBatch(), in.saveLock())
}

// runAll is [Installer.run] that returns the results of the jobs that succeeded, and all the failures.
func (in *Installer) runAll(ctx context.Context, jobs []job) (results []Result, err error) {
	outcomes, err := in.run(ctx, jobs)
	var failures []error
	for _, o := range outcomes {
		if failures = append(failures, o.err); o.result != nil {
			results = append(results, *o.result)
		}
	}
	return results, errors.Join(append(failures, err)...)
}

func (b *batch) flush() error { return errors.Join(b.folders.flush(), b.receipts.flush()) }

// stagingPath returns a new path for a folder of the named skill, from which it can be moved to its site.
func (in *Installer) stagingPath(name string) (string, error) {
	b := &in.batch
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.staging == "" {
		staging, err := newStaging(in.layout.skills)
		if err != nil {
			return "", err
		}
		// It is best kept from agents and git, but must stay on the skills' file system.
		if b.staging = filepath.Join(in.scope.state(), filepath.Base(staging)); os.Rename(staging, b.staging) != nil {
			b.staging = staging
		}
	}
	b.made++
	return filepath.Join(b.staging, name+"."+strconv.Itoa(b.made)), nil
}

// endBatch writes the records of the sites that have been changed, and clears up.
func (in *Installer) endBatch() (err error) {
	b := &in.batch
	for _, unused := range b.staged {
		in.discard(unused)
	}
	// No record may tell of a move that a power cut could undo, and no old folder be emptied before it.
	if b.staging != "" || len(b.records) > 0 {
		flushFolder(in.layout.skills)
		flushFolder(in.layout.claude)
	}
	if len(b.records) > 0 {
		err = in.writeRecords(b.records)
	}
	if b.staging != "" {
		err = errors.Join(err, in.clearStaging(b.staging))
	}
	in.batch = batch{}
	in.meanings.Clear()
	return err
}

func (in *Installer) writeRecords(records []record) (err error) {
	staging, err := newStaging(in.scope.state())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(staging)) }()
	next := func(i int) string { return filepath.Join(staging, strconv.Itoa(i)) }
	var w written
	for i, r := range records {
		if r.content == nil {
			continue
		}
		if err := w.create(next(i), r.content, 0o666); err != nil {
			return fmt.Errorf("write %s: %w", r.path, err)
		}
	}
	if err := w.flush(); err != nil {
		return err
	}
	for i, r := range records {
		if r.content == nil {
			err = errors.Join(err, os.RemoveAll(r.path))
		} else {
			err = errors.Join(err, os.Rename(next(i), r.path))
		}
	}
	return err
}

// note has some records written at the end of the batch.
func (in *Installer) note(records ...record) { in.batch.records = append(in.batch.records, records...) }

// saveLockIfFarBehind writes the lock file once a quarter of it is out of date. The file grows with the
// number of skills, so writing it after every batch would cost the square of that.
func (in *Installer) saveLockIfFarBehind() error {
	if 4*in.lock.unsaved < len(in.lock.Skills) {
		return nil
	}
	return in.saveLock()
}

func (in *Installer) saveLock() error {
	if in.lock.unsaved == 0 {
		return nil
	}
	return in.lock.write(in.scope.lockPath)
}

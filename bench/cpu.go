package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// cpuTime is what a daemon has spent, alone and with its Postgres.
type cpuTime struct{ daemon, all time.Duration }

// spending returns the CPU time that the daemon and its Postgres spend during some work.
func (d *daemon) spending(work func() error) (spent cpuTime, err error) {
	before, beforeErr := threadTimes(d.pid)
	workErr := work()
	after, afterErr := threadTimes(d.pid)
	for thread, total := range after {
		if spent.all += total - before[thread]; thread.process == d.pid {
			spent.daemon += total - before[thread]
		}
	}
	return spent, errors.Join(beforeErr, workErr, afterErr)
}

type thread struct {
	process int
	folder  string
}

// threadTimes returns how long each thread of a process, and of its descendants, has run.
func threadTimes(process int) (map[thread]time.Duration, error) {
	times := map[thread]time.Duration{}
	for queue := []int{process}; len(queue) > 0; queue = queue[1:] {
		folders, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", queue[0])) // The pattern is sound.
		for _, folder := range folders {
			// A thread that has just ended has neither file.
			stat, _ := os.ReadFile(filepath.Join(folder, "schedstat"))
			children, _ := os.ReadFile(filepath.Join(folder, "children"))
			var ran time.Duration
			if _, err := fmt.Sscan(string(stat), &ran); err == nil {
				times[thread{queue[0], folder}] = ran
			}
			for child := range strings.FieldsSeq(string(children)) {
				id, _ := strconv.Atoi(child)
				queue = append(queue, id)
			}
		}
	}
	if len(times) == 0 {
		return nil, errors.New("measuring CPU time needs Linux's /proc")
	}
	return times, nil
}

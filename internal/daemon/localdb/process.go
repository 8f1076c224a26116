package localdb

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// process is one run of a Postgres program.
type process struct {
	cmd    *exec.Cmd
	output *output
	exited chan struct{}
	err    error // set before exited is closed
}

func startProcess(cmd *exec.Cmd, log *slog.Logger) (*process, error) {
	p := &process{cmd: cmd, output: &output{log: log}, exited: make(chan struct{})}
	cmd.Stderr = p.output
	cmd.WaitDelay = time.Second // the children of a killed postmaster hold the pipe
	started := make(chan error)
	go func() {
		// The parent-death signal fires when the starting thread ends, not the process.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			p.err = cmd.Wait()
			close(p.exited)
		}
	}()
	return p, <-started
}

// signal fails only when the process has gone, which every caller is waiting for.
func (p *process) signal(sig syscall.Signal) { _ = p.cmd.Process.Signal(sig) }

// abort ends the process without a checkpoint.
func (p *process) abort() {
	p.signal(syscall.SIGQUIT)
	select {
	case <-p.exited:
	case <-time.After(10 * time.Second):
		p.signal(syscall.SIGKILL)
		<-p.exited
	}
}

// failure describes the end of a process that has exited.
func (p *process) failure() error {
	return fmt.Errorf("%s ended (%s): %s", filepath.Base(p.cmd.Path), p.cmd.ProcessState, strings.Join(p.output.last, "; "))
}

// output passes Postgres's log on to ours, and keeps its last lines.
type output struct {
	log     *slog.Logger
	partial []byte
	last    []string
}

func (o *output) Write(p []byte) (int, error) {
	const keep = 5
	o.partial = append(o.partial, p...)
	for {
		line, rest, whole := bytes.Cut(o.partial, []byte("\n"))
		if !whole {
			return len(p), nil
		}
		o.partial = rest
		text := string(line)
		o.log.Log(context.Background(), level(text), "postgres", "line", text)
		o.last = append(o.last[max(0, len(o.last)-keep+1):], text)
	}
}

// level raises only what no client hears about. A failed statement is reported
// by the code that sent it.
func level(line string) slog.Level {
	switch {
	case strings.HasPrefix(line, "PANIC:"):
		return slog.LevelError
	case strings.HasPrefix(line, "WARNING:"), strings.Contains(line, "was terminated by signal"):
		return slog.LevelWarn
	}
	return slog.LevelDebug
}

// Package checker runs an outside program on a skill's files, and reads its verdict.
// It is the part of "skillctl check run" that knows no registry. Start at [Command.Run].
package checker

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/scan"
	"github.com/skillreg/skillreg/internal/scan/sarif"
)

// Command is a program that judges one folder.
type Command struct {
	// Args are the program and its arguments, in which each {} stands for the folder. With none, it comes last.
	Args    []string
	Env     []string
	Timeout time.Duration
}

// Result is what a command made of a folder.
type Result struct {
	// SARIF is its output, if that is meant as SARIF. The other fields are then not set.
	SARIF  []byte
	Passed bool
	// Summary is the last line that it printed, after its exit status if that is not 0.
	Summary string
}

// ErrCannotStart matches the failure of a command that would fail on any folder.
var ErrCannotStart = errors.New("the command cannot start")

// Run runs the command with no shell and no input. It returns an error, and no verdict, unless the command ended by itself.
func (c Command) Run(ctx context.Context, folder string) (Result, error) {
	args := make([]string, len(c.Args)-1)
	for i, arg := range c.Args[1:] {
		args[i] = strings.ReplaceAll(arg, "{}", folder)
	}
	if slices.Equal(args, c.Args[1:]) { // Or else it would judge some other folder, such as the current one.
		args = append(args, folder)
	}
	limited, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	cmd := exec.CommandContext(limited, c.Args[0], args...)
	stdout, stderr := &capture{room: sarif.MaxBytes + 1}, &capture{}
	cmd.Env, cmd.Stdout, cmd.Stderr = c.Env, stdout, stderr
	cmd.WaitDelay = time.Second // Its children can outlive it, holding the pipes.
	endWithChildren(cmd)
	if err := cmd.Start(); err != nil {
		return Result{}, fmt.Errorf("%w: %w", ErrCannotStart, err)
	}
	err := cmd.Wait()
	status := cmd.ProcessState.ExitCode()
	switch {
	case ctx.Err() != nil:
		return Result{}, ctx.Err()
	case err != nil && limited.Err() != nil:
		return Result{}, fmt.Errorf("the command took over %s", c.Timeout)
	case errors.Is(err, exec.ErrWaitDelay):
		return Result{}, errors.New("the command left a process running that was still writing its output")
	// A wrapper script says by these that it could not start its program, or that a signal ended that.
	case status == 126, status == 127:
		return Result{}, fmt.Errorf("%w: %w: %s", ErrCannotStart, err, stderr.lastLine())
	case status < 0, status > 128 && status < 160:
		return Result{}, fmt.Errorf("the command was ended: %w", err)
	case !sarif.Resembles(stdout.start):
		return verdictOf(status, stdout.lastLine(), stderr.lastLine()), nil
	case len(stdout.start) > sarif.MaxBytes:
		return Result{}, fmt.Errorf("the command's SARIF log is over %d MiB", sarif.MaxBytes>>20)
	}
	return Result{SARIF: stdout.start}, nil
}

func verdictOf(status int, output, complaint string) Result {
	if status == 0 {
		return Result{Passed: true, Summary: output}
	}
	return Result{Summary: strings.TrimSuffix(fmt.Sprintf("exit status %d: %s", status, cmp.Or(output, complaint)), ": ")}
}

// capture keeps the start and the end of a stream of any length.
type capture struct {
	room       int
	start, end []byte
}

func (c *capture) Write(p []byte) (int, error) {
	const kept = 4096
	c.start = append(c.start, p[:min(len(p), c.room-len(c.start))]...)
	c.end = append(c.end, p...)
	c.end = c.end[max(0, len(c.end)-kept):]
	return len(p), nil
}

func (c *capture) lastLine() string {
	const longest = 250
	end := bytes.TrimSpace(c.end)
	return text.Brief(scan.Masked(string(end[bytes.LastIndexByte(end, '\n')+1:])), longest)
}

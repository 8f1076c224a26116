package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/skillreg/skillreg/client"
	"github.com/skillreg/skillreg/internal/platform/fault"
)

// Exit codes are a promise to scripts.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitRefused     = 3
	exitNotFound    = 4
	exitDenied      = 5
	exitConflict    = 6
	exitUnavailable = 7
	exitInterrupted = 130
)

const exitCodeHelp = `Exit codes: 0 done, 1 failed, 2 wrong usage, 3 input refused, 4 not found,
5 not signed in or not allowed, 6 conflict with the present state, 7 registry
unavailable or busy, 130 interrupted.`

// exitError is a failure that names its own exit code.
type exitError struct {
	code int
	error
}

func (e exitError) Unwrap() error { return e.error }

func exitf(code int, format string, args ...any) error {
	return exitError{code, fmt.Errorf(format, args...)}
}

func usagef(format string, args ...any) error { return exitf(exitUsage, format, args...) }

func exitCode(err error) int {
	if own, ok := errors.AsType[exitError](err); ok {
		return own.code
	}
	switch {
	case errors.Is(err, context.Canceled):
		return exitInterrupted
	case errors.Is(err, fault.ErrInvalid):
		return exitRefused
	case errors.Is(err, fault.ErrNotFound), errors.Is(err, fs.ErrNotExist):
		return exitNotFound
	case errors.Is(err, fault.ErrPrecondition):
		return exitConflict
	}
	switch status.Code(err) {
	case codes.InvalidArgument, codes.OutOfRange:
		return exitRefused
	case codes.NotFound:
		return exitNotFound
	case codes.Unauthenticated, codes.PermissionDenied:
		return exitDenied
	case codes.AlreadyExists, codes.FailedPrecondition, codes.Aborted:
		return exitConflict
	case codes.Unavailable, codes.DeadlineExceeded, codes.ResourceExhausted:
		return exitUnavailable
	default:
		return exitFailed
	}
}

// finish reports a command's failure on stderr, and returns its exit code.
func (a *app) finish(cmd *cobra.Command, err error) int {
	if err == nil {
		return 0
	}
	code := exitCode(err)
	if a.json {
		type failure struct {
			Message  string `json:"message"`
			Reason   string `json:"reason,omitempty"`
			ExitCode int    `json:"exitCode"`
		}
		line, _ := json.Marshal(map[string]failure{"error": {err.Error(), reasonOf(err), code}}) // Strings and numbers always marshal.
		fmt.Fprintln(a.stderr, safeJSON(line))
		return code
	}
	fmt.Fprintln(a.stderr, "skillctl:", safeText(err.Error()))
	switch {
	case code == exitUsage:
		a.notef("Usage: %s", cmd.UseLine())
		a.notef("Run '%s --help' for more.", cmd.CommandPath())
	case status.Code(err) == codes.Unauthenticated:
		a.notef("Run skillctl login, or give an access token in SKILLREG_TOKEN or with --token-file.")
	}
	return code
}

func reasonOf(err error) string {
	if local, ok := errors.AsType[*fault.Error](err); ok {
		return local.Reason
	}
	return client.Reason(err)
}

// Package fault defines the errors that a caller can act on, and the checks of request
// fields that make them. Start at [Error]: use cases return one, and each door turns its
// Kind into a status. Any other error is logged, and the caller is told only that
// something failed.
package fault

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// The kinds of failure that a caller can act on. Test for one with errors.Is.
var (
	ErrInvalid         = errors.New("invalid argument")
	ErrNotFound        = errors.New("not found")
	ErrExists          = errors.New("already exists")
	ErrUnauthenticated = errors.New("unauthenticated")
	ErrDenied          = errors.New("permission denied")
	ErrPrecondition    = errors.New("failed precondition")
	ErrStale           = errors.New("stale etag")
	ErrExhausted       = errors.New("resource exhausted")
	ErrUnavailable     = errors.New("unavailable")
	ErrUnimplemented   = errors.New("unimplemented")
)

// Error is a failure whose message is fit to show to the caller. Doors show
// the text of no other kind of error.
type Error struct {
	// Kind is one of this package's Err values.
	Kind error
	// Reason, when set, tells failures of one kind apart for programs.
	Reason string
	// Field, when set, is the part of the request that is at fault.
	Field string
	// File and Line locate a fault in a package. Lines count from 1.
	File string
	Line int
	// Message names the cause. It quotes users' text with %q.
	Message string
	// RetryAfter, when set, is how long the caller should wait.
	RetryAfter time.Duration
	// command is the end of Message that [Error.WithCommand] added.
	command string
}

// Errorf returns an [Error] of the given kind.
func Errorf(kind error, format string, args ...any) *Error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// Because sets the error's reason, in UPPER_SNAKE_CASE.
func (e *Error) Because(reason string) *Error {
	e.Reason = reason
	return e
}

// WithCommand ends the message with the skillctl command that does what it advises. The message
// must make sense without that, since the console has its own buttons and leaves it out.
func (e *Error) WithCommand(format string, args ...any) *Error {
	e.command = ": " + fmt.Sprintf(format, args...)
	e.Message += e.command
	return e
}

// WithoutCommand takes from a text that quotes err what [Error.WithCommand] added.
func WithoutCommand(text string, err error) string {
	if e, ok := errors.AsType[*Error](err); ok && e.command != "" {
		return strings.Replace(text, e.command, "", 1)
	}
	return text
}

// At locates the error in a package. Line 0 means the file as a whole.
func (e *Error) At(file string, line int) *Error {
	e.File, e.Line = file, line
	return e
}

// InField returns err, having noted in it which part of the request is at fault.
func InField(field string, err error) error {
	if e, ok := errors.AsType[*Error](err); ok {
		e.Field = field
	}
	return err
}

func (e *Error) Error() string { return Locate(e.File, e.Line, e.Message) }

func (e *Error) Unwrap() error { return e.Kind }

// Locate puts a file and a line, where they are known, in front of a message.
func Locate(file string, line int, message string) string {
	switch {
	case file == "":
		return message
	case line == 0:
		return fmt.Sprintf("%s: %s", file, message)
	}
	return fmt.Sprintf("%s:%d: %s", file, line, message)
}

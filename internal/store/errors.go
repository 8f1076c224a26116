package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/skillreg/skillreg/internal/platform/fault"
)

var (
	// ErrNoRow reports that what a query asked for is not stored.
	ErrNoRow = errors.New("no such row")
	// ErrDuplicate reports that a row with the same key is stored.
	ErrDuplicate = errors.New("duplicate row")
	// ErrReferenced reports a broken reference between rows.
	ErrReferenced = errors.New("reference violated")

	errReadOnly = &fault.Error{
		Kind: fault.ErrUnavailable, Reason: "DATABASE_UNAVAILABLE", RetryAfter: time.Second,
		Message: "the registry's database is read-only just now",
	}
	errClash = &fault.Error{
		Kind: fault.ErrUnavailable, Reason: "DATABASE_CONFLICT", RetryAfter: time.Second,
		Message: "this request clashed with another in the database, and the step that clashed was undone; try again",
	}
)

// classify adds to a driver's error what it means for the caller. The driver's
// own text stays in the chain, for the log.
func classify(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if meaning := meaningOf(err); meaning != nil {
		return fmt.Errorf("%w: %w", meaning, err)
	}
	return err
}

func meaningOf(err error) error {
	unavailable := &fault.Error{
		Kind: fault.ErrUnavailable, Reason: "DATABASE_UNAVAILABLE", RetryAfter: time.Second,
		Message: "the registry cannot reach its database",
	}
	if errors.Is(err, errStandby) {
		return nil // It says what it means.
	}
	if _, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return unavailable
	}
	if pg, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch {
		case pg.Code == "23505":
			return ErrDuplicate
		case pg.Code == "23503":
			return ErrReferenced
		case pg.Code == "22021", pg.Code == "22P05":
			return fault.Errorf(fault.ErrInvalid, "text must be UTF-8 without NUL bytes")
		case pg.Code == "53100":
			return fault.Errorf(fault.ErrExhausted, "the database's disk is full").Because("DISK_FULL")
		case pg.Code == "25006":
			return errReadOnly
		// A deadlock, a serialization failure, or a lock that was not given in time. The database itself is well.
		case pg.Code == "40P01", pg.Code == "40001", pg.Code == "55P03":
			return errClash
		// Lost connections, shutdowns, commits whose outcome is unknown, and the server's own timeouts.
		case strings.HasPrefix(pg.Code, "08"), strings.HasPrefix(pg.Code, "57"), strings.HasPrefix(pg.Code, "40"),
			pg.Code == "53300", pg.Code == "25P03":
			return unavailable
		}
		return nil
	}
	if _, ok := errors.AsType[net.Error](err); ok || pgconn.SafeToRetry(err) || errors.Is(err, pgconn.ErrConnClosed) ||
		errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return unavailable
	}
	return nil
}

// Package store holds all of the registry's SQL. It keeps what it is given and
// decides nothing: the rules are in the use cases.
//
// Start at store.go, which has transactions and the helpers that run a query. The other
// files each have the queries of one subject, and rows.go turns rows into skills and revisions.
package store

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/skillreg/skillreg/internal/platform/page"
)

const (
	// probeTimeout bounds the cheap query with which every request starts, so
	// that a stalled link is reported quickly.
	probeTimeout = 3 * time.Second
	// queryTimeout bounds any other statement, the largest upload's included.
	queryTimeout = 30 * time.Second

	defaultPoolSize = 16
)

// plannedAfresh, as a query's first argument, has it planned for the values of the
// others. It is for a query whose best index depends on them.
const plannedAfresh = pgx.QueryExecModeCacheDescribe

// Store is a registry's database.
type Store struct {
	Queries
	pool *pgxpool.Pool
	// writers leaves half of the pool to reads, which would otherwise fail
	// whenever writes piled up behind one lock.
	writers *semaphore.Weighted
	// yielders gives the reads of [Store.Yielding] one connection for each core, within half of the pool.
	yielders   *semaphore.Weighted
	reconnects rate.Sometimes
	log        *slog.Logger
}

// Queries are the statements that run inside or outside a transaction.
type Queries struct {
	db interface {
		Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
		Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	}
}

// Close waits for running statements and closes every connection.
func (s *Store) Close() { s.pool.Close() }

// PoolStats describes the connection pool.
func (s *Store) PoolStats() *pgxpool.Stat { return s.pool.Stat() }

type yieldingKey struct{}

// Yielding returns a context for work that comes in crowds and can wait a moment, such as machines that
// sync. Its reads take turns on a few connections, so that an agent's request does not queue behind them.
func (s *Store) Yielding(ctx context.Context) context.Context {
	return context.WithValue(ctx, yieldingKey{}, s.yielders)
}

// beginWrite starts every write, whatever the server's defaults are.
//
// Writes queue on row locks and then read what the last holder committed, which
// needs READ COMMITTED and no short lock_timeout; queryTimeout bounds the wait.
// A daemon cut off mid-transaction would keep its locks until TCP noticed, but
// for the idle timeout.
const beginWrite = `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = '15s'`

// InTx runs fn in a transaction, and commits it unless fn fails. All writes go
// through it, and take their locks in one order: access, a namespace, a skill's
// name, other rows (skills before sets' members), and last of all the head.
func (s *Store) InTx(ctx context.Context, fn func(*Queries) error) error {
	if err := bounded(ctx, queryTimeout, func(ctx context.Context) error { return s.writers.Acquire(ctx, 1) }); err != nil {
		return err
	}
	defer s.writers.Release(1)
	err := s.transact(ctx, beginWrite, fn)
	if errors.Is(err, errReadOnly) { // New connections may reach a server, or get a setting, that allows writes.
		s.reconnect()
	}
	return err
}

// eraseInTx runs a DELETE that returns an ID for each row, and counts them.
func (s *Store) eraseInTx(ctx context.Context, sql string, args ...any) (n int, err error) {
	err = s.InTx(ctx, func(q *Queries) error {
		ids, err := all(ctx, q, pgx.RowTo[int64], sql, args...)
		n = len(ids)
		return err
	})
	return n, err
}

// execInTx runs a write of one statement.
func (s *Store) execInTx(ctx context.Context, sql string, args ...any) error {
	return s.InTx(ctx, func(q *Queries) error { return q.exec(ctx, sql, args...) })
}

// InSnapshot runs fn in a read-only transaction that sees one moment.
func (s *Store) InSnapshot(ctx context.Context, fn func(*Queries) error) error {
	return s.transact(ctx, `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY`, fn)
}

func (s *Store) transact(ctx context.Context, begin string, fn func(*Queries) error) error {
	var tx pgx.Tx
	err := bounded(ctx, queryTimeout, func(ctx context.Context) (err error) {
		tx, err = s.pool.BeginTx(ctx, pgx.TxOptions{BeginQuery: begin})
		return err
	})
	if err != nil {
		return err
	}
	// After a commit this does nothing; after a failure, pgx drops a connection
	// that it cannot roll back.
	defer bounded(context.WithoutCancel(ctx), time.Second, tx.Rollback) //nolint:errcheck // As above.
	if err := fn(&Queries{tx}); err != nil {
		return err
	}
	return bounded(ctx, queryTimeout, tx.Commit)
}

// bounded runs a database call under a deadline, and classifies its failure.
func bounded(ctx context.Context, timeout time.Duration, call func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return classify(ctx, call(limited))
}

func (q *Queries) exec(ctx context.Context, sql string, args ...any) error {
	return bounded(ctx, queryTimeout, func(ctx context.Context) error {
		_, err := q.db.Exec(ctx, sql, args...)
		return err
	})
}

// all returns every row of a query.
func all[T any](ctx context.Context, q *Queries, scan pgx.RowToFunc[T], sql string, args ...any) ([]T, error) {
	return allWithin(ctx, q, queryTimeout, scan, sql, args...)
}

func allWithin[T any](
	ctx context.Context, q *Queries, timeout time.Duration, scan pgx.RowToFunc[T], sql string, args ...any,
) (values []T, err error) {
	_, inTx := q.db.(pgx.Tx) // A transaction has its connection already.
	if turns, yields := ctx.Value(yieldingKey{}).(*semaphore.Weighted); yields && !inTx {
		if err := bounded(ctx, queryTimeout, func(ctx context.Context) error { return turns.Acquire(ctx, 1) }); err != nil {
			return nil, err
		}
		defer turns.Release(1)
	}
	err = bounded(ctx, timeout, func(ctx context.Context) error {
		rows, err := q.db.Query(ctx, sql, args...)
		if err == nil {
			values, err = pgx.CollectRows(rows, scan)
		}
		return err
	})
	return values, err
}

// onePage is all for a list of rows that can be large. It stops with the row that
// brings their sizes to [page.MaxBytes].
func onePage[T any](ctx context.Context, q *Queries, scan pgx.RowToFunc[T], sql string, args ...any) (values []T, err error) {
	err = bounded(ctx, queryTimeout, func(ctx context.Context) error {
		rows, err := q.db.Query(ctx, sql, args...)
		if err != nil {
			return err
		}
		defer rows.Close()
		for size := 0; size < page.MaxBytes && rows.Next(); size += rowBytes(rows) {
			value, err := scan(rows)
			if err != nil {
				return err
			}
			values = append(values, value)
		}
		return rows.Err()
	})
	return values, err
}

// one returns the first row of a query, or [ErrNoRow].
func one[T any](ctx context.Context, q *Queries, scan pgx.RowToFunc[T], sql string, args ...any) (T, error) {
	return first(all(ctx, q, scan, sql, args...))
}

func first[T any](values []T, err error) (value T, _ error) {
	if err != nil {
		return value, err
	}
	if len(values) == 0 {
		return value, ErrNoRow
	}
	return values[0], nil
}

// list and object keep a nil slice or map from being stored as NULL.
func list[T any](values []T) []T {
	if values == nil {
		return []T{}
	}
	return values
}

func object[K comparable, V any](values map[K]V) map[K]V {
	if values == nil {
		return map[K]V{}
	}
	return values
}

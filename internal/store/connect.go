package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/skillreg/skillreg/internal/platform/fault"
)

// Open connects to the database at url, which may be a standby. It does not migrate it.
func Open(ctx context.Context, url string) (*Store, error) {
	return open(ctx, url, false, slog.Default())
}

// OpenPrimary is [Open] for a daemon, and never connects to a standby. One that
// lags would honour revoked tokens, and would keep its connections in the pool
// long after the address had come to mean the primary again.
func OpenPrimary(ctx context.Context, url string, log *slog.Logger) (*Store, error) {
	return open(ctx, url, true, log)
}

func open(ctx context.Context, url string, primaryOnly bool, log *slog.Logger) (*Store, error) {
	config, err := poolConfig(url)
	if err != nil {
		return nil, err
	}
	if primaryOnly && config.ConnConfig.ValidateConnect == nil { // Unless the URL has target_session_attrs.
		config.ConnConfig.ValidateConnect = refuseStandby
	}
	pooled, err := behindPooler(ctx, config.ConnConfig)
	if err != nil {
		return nil, fmt.Errorf("connect to the database: %w", err)
	}
	// In transaction mode a pooler moves us between server connections, where our
	// named statements do not exist.
	if pooled && !strings.Contains(url, "default_query_exec_mode") {
		config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("connect to the database: %w", err)
	}
	half := int64(config.MaxConns+1) / 2
	return &Store{
		Queries: Queries{pool}, pool: pool, log: log, writers: semaphore.NewWeighted(half),
		yielders: semaphore.NewWeighted(min(half, int64(runtime.GOMAXPROCS(0)))), reconnects: rate.Sometimes{Interval: time.Second},
	}, nil
}

// behindPooler connects once. A pooler such as PgBouncer gives itself away by
// announcing a process ID that is not the server's.
func behindPooler(ctx context.Context, config *pgx.ConnConfig) (pooled bool, err error) {
	err = bounded(ctx, queryTimeout, func(ctx context.Context) error {
		conn, err := pgx.ConnectConfig(ctx, config)
		if err != nil {
			return err
		}
		defer conn.Close(ctx)
		var pid uint32
		err = conn.QueryRow(ctx, `SELECT pg_backend_pid()`, pgx.QueryExecModeExec).Scan(&pid)
		pooled = pid != conn.PgConn().PID()
		return err
	})
	return pooled, err
}

var errStandby = &fault.Error{
	Kind: fault.ErrUnavailable, Reason: "DATABASE_UNAVAILABLE", RetryAfter: time.Second,
	Message: "the database server is a read-only standby; point --database-url at the primary",
}

func refuseStandby(ctx context.Context, conn *pgconn.PgConn) error {
	results, err := conn.Exec(ctx, `SELECT pg_is_in_recovery()`).ReadAll()
	if err == nil && string(results[0].Rows[0][0]) == "t" {
		return errStandby
	}
	return err
}

// Ready reports why the database cannot serve a daemon, if it cannot. A pooler
// can move open connections to a standby, so this asks again.
func (s *Store) Ready(ctx context.Context) error {
	standby, err := first(allWithin(ctx, &s.Queries, probeTimeout, pgx.RowTo[bool], `SELECT pg_is_in_recovery()`))
	if standby {
		s.reconnect()
		return errStandby
	}
	return err
}

// reconnect replaces the pool's connections, at most once a second.
func (s *Store) reconnect() { s.reconnects.Do(s.pool.Reset) }

func poolConfig(url string) (*pgxpool.Config, error) {
	// The parsers' own messages can quote a password, so they are not passed on.
	malformed := errors.New("the database URL is malformed; it looks like postgres://user:password@host:5432/name")
	plain, err := pgx.ParseConfig(url)
	if err != nil {
		return nil, malformed
	}
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, malformed
	}
	if _, chosen := plain.RuntimeParams["pool_max_conns"]; !chosen {
		config.MaxConns = defaultPoolSize
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = probeTimeout
	}
	config.PingTimeout = time.Second
	if _, chosen := config.ConnConfig.RuntimeParams["application_name"]; !chosen {
		config.ConnConfig.RuntimeParams["application_name"] = "registryd"
	}
	return config, nil
}

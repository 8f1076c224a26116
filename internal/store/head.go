package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Stamp is a random value that is replaced by every change of its kind. Unlike
// a counter it never repeats, not even after a failover or a restore.
type Stamp [16]byte

// Head says how far the database's history has come.
type Head struct {
	// Catalog counts changes to skills and revisions, in commit order.
	Catalog      int64
	CatalogStamp Stamp
	// AccessStamp stands for the namespaces, tokens, role bindings, sets and barred files.
	AccessStamp Stamp
	// ServerStart changes when Postgres restarts, or another server takes over.
	ServerStart int64
	// TableFile is the file that holds the table. It changes when a dump is restored in place.
	TableFile uint32
}

// earlierStamps is the size of the ring in each table of earlier stamps.
const earlierStamps = 16384

// accessLock is the advisory lock that changes to access take turns on.
const accessLock = migrationLock + 1

// replacementLock is the advisory lock that writes which name a skill's replacement take turns on.
const replacementLock = migrationLock + 3

const headColumns = `catalog_seq, catalog_stamp, access_stamp, (date_part('epoch', pg_postmaster_start_time()) * 1000)::bigint,
	pg_relation_filenode(tableoid)`

// Head reads the head.
func (q *Queries) Head(ctx context.Context) (Head, error) {
	return first(allWithin(ctx, q, probeTimeout, pgx.RowToStructByPos[Head], `SELECT `+headColumns+` FROM head`))
}

// Stamps reads only the head's stamps.
func (q *Queries) Stamps(ctx context.Context) (access, catalog Stamp, err error) {
	both, err := first(allWithin(ctx, q, probeTimeout, func(row pgx.CollectableRow) (both [2]Stamp, err error) {
		err = row.Scan((*[16]byte)(&both[0]), (*[16]byte)(&both[1]))
		return both, err
	}, `SELECT access_stamp, catalog_stamp FROM head`))
	return both[0], both[1], err
}

// ContinuesFrom reports whether the catalogue has only been added to since an
// earlier head. It is false if that head's changes have been lost, or are too
// far back to tell. Every catalogue continues from the zero Head.
func (q *Queries) ContinuesFrom(ctx context.Context, earlier Head) (bool, error) {
	if earlier == (Head{}) {
		return true, nil
	}
	return one(ctx, q, pgx.RowTo[bool], `
		SELECT catalog_stamp = $1 OR EXISTS (SELECT FROM earlier_catalog_stamps WHERE slot = $2 AND stamp = $1) FROM head`,
		[16]byte(earlier.CatalogStamp), earlier.Catalog%earlierStamps)
}

// Secret returns the random bytes that all replicas share.
func (q *Queries) Secret(ctx context.Context) ([]byte, error) {
	return one(ctx, q, pgx.RowTo[[]byte], `SELECT secret FROM head`)
}

// LockAccess holds off other changes to namespaces, tokens and role bindings
// until the transaction ends. It holds off no change to a skill.
func (q *Queries) LockAccess(ctx context.Context) error {
	return q.exec(ctx, `SELECT pg_advisory_xact_lock($1)`, int64(accessLock))
}

// LockReplacements holds off other writes that name a replacement until the transaction ends, so
// that two cannot close a loop between them. It is taken after the skill's name.
func (q *Queries) LockReplacements(ctx context.Context) error {
	return q.exec(ctx, `SELECT pg_advisory_xact_lock($1)`, int64(replacementLock))
}

// AdvanceAccess counts a change to access, which may be to tokens only. That
// holds off every other write until the transaction ends, so it comes last.
func (q *Queries) AdvanceAccess(ctx context.Context, tokensOnly bool) error {
	return q.exec(ctx, `UPDATE head SET access_seq = access_seq + 1, token_seq = token_seq + $1::boolean::integer`, tokensOnly)
}

// AccessCounts count the changes to access: all of them, and those that changed only tokens.
type AccessCounts struct{ All, TokensOnly int64 }

// AccessSince returns the head and its counts, and whether access has only been added
// to since an earlier stamp, as [Queries.ContinuesFrom] does for the catalogue.
func (q *Queries) AccessSince(ctx context.Context, stamp Stamp, earlier AccessCounts) (Head, AccessCounts, bool, error) {
	row, err := one(ctx, q, pgx.RowToStructByPos[struct {
		Head
		AccessCounts
		Continues bool
	}], `SELECT `+headColumns+`, access_seq, token_seq,
		access_stamp = $1 OR EXISTS (SELECT FROM earlier_access_stamps WHERE slot = $2 AND stamp = $1) FROM head`,
		[16]byte(stamp), earlier.All%earlierStamps)
	return row.Head, row.AccessCounts, row.Continues, err
}

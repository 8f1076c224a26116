package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// MaxInstallations is how many installations of one principal are told apart.
const MaxInstallations = 100

// holdingsLock is the advisory lock that writers of holdings take turns on. One write
// changes rows by several keys, so no order of rows could keep two from deadlocking.
const holdingsLock = migrationLock + 2

// Holder is a principal that has loaded, or else installed, a revision.
type Holder struct {
	SkillID   int64
	Revision  int
	Principal string
	Installed bool
	// Installation is the ID of the installation that has the revision, if it gave one.
	Installation string
}

// How returns "installed" or "loaded".
func (h Holder) How() string {
	if h.Installed {
		return "installed"
	}
	return "loaded"
}

// Holding says when a holder first and last had its revision.
type Holding struct {
	Holder
	PrincipalName, InstallationName string
	First, Last                     time.Time
	// GivenUp is when the installation was first found without the revision, or nil.
	GivenUp *time.Time
}

const holdingsKey = `skill_id, revision, principal, installed, installation`

// lastSeen is when the holding h was last seen. See inventories.go.
const lastSeen = `greatest(h.last_at, (SELECT seen_at FROM inventories i WHERE ` + listedIn + `))`

// saveHoldings stores a tally's holdings.
func (q *Queries) saveHoldings(ctx context.Context, holdings []Holding) error {
	if len(holdings) == 0 {
		return nil
	}
	if err := q.lockHoldings(ctx); err != nil {
		return err
	}
	grown, err := q.addHoldings(ctx, holdings, false)
	if err != nil {
		return err
	}
	return q.limitInstallations(ctx, grown)
}

func (q *Queries) lockHoldings(ctx context.Context) error {
	return q.exec(ctx, `SELECT pg_advisory_xact_lock($1)`, int64(holdingsLock))
}

// addHoldings stores the holdings whose namespaces still record access. listed says that they are in their
// installation's latest inventory. It returns the principals for whose installations it has added rows.
func (q *Queries) addHoldings(ctx context.Context, holdings []Holding, listed bool) (grown []string, err error) {
	var rows []map[string]any
	for _, h := range holdings {
		rows = append(rows, map[string]any{
			"skill_id": h.SkillID, "revision": h.Revision, "principal": h.Principal,
			"installed": h.Installed, "installation": h.Installation, "listed": listed,
			"principal_name": h.PrincipalName, "installation_name": h.InstallationName, "first_at": h.First, "last_at": h.Last,
		})
	}
	return all(ctx, q, pgx.RowTo[string], `WITH saved AS (
			INSERT INTO holdings AS h SELECT added.* FROM jsonb_populate_recordset(NULL::holdings, $1) added
			WHERE EXISTS (SELECT FROM skills s JOIN namespaces n ON n.id = s.namespace_id WHERE s.id = added.skill_id
				AND (n.record_access OR (SELECT record_access FROM policy)))
			ORDER BY `+holdingsKey+` ON CONFLICT (`+holdingsKey+`) DO UPDATE
			SET first_at = least(h.first_at, excluded.first_at), last_at = greatest(h.last_at, excluded.last_at),
				principal_name = excluded.principal_name,
				installation_name = coalesce(nullif(excluded.installation_name, ''), h.installation_name),
				given_up_at = CASE WHEN excluded.last_at < h.given_up_at THEN h.given_up_at END,
				listed = h.listed OR excluded.listed AND coalesce(excluded.last_at >= h.given_up_at, true)
			RETURNING principal, installation, xmax = 0 AS inserted)
		SELECT DISTINCT principal FROM saved WHERE inserted AND installation <> ''`, list(rows))
}

// limitInstallations keeps the [MaxInstallations] of each principal that were seen last. What the
// others still have stays on record, as installs of that principal that name no installation.
func (q *Queries) limitInstallations(ctx context.Context, principals []string) error {
	if len(principals) == 0 {
		return nil
	}
	return q.exec(ctx, `WITH ranked AS (
			SELECT principal, installation,
				row_number() OVER (PARTITION BY principal ORDER BY greatest(at, i.seen_at) DESC, installation) AS place
			FROM (SELECT principal, installation, max(greatest(last_at, given_up_at)) AS at
				FROM holdings WHERE principal = ANY($1) AND installation <> '' GROUP BY principal, installation) seen
			LEFT JOIN inventories i USING (principal, installation)),
		forgotten AS (
			DELETE FROM inventories i USING ranked r WHERE i.principal = r.principal AND i.installation = r.installation AND r.place > $2),
		dropped AS (
			DELETE FROM holdings h USING ranked r
			WHERE h.principal = r.principal AND h.installation = r.installation AND h.installation <> '' AND r.place > $2
			RETURNING h.*, `+lastSeen+` AS seen_at)
		INSERT INTO holdings AS h (skill_id, revision, principal, installed, principal_name, first_at, last_at)
		SELECT skill_id, revision, principal, true, max(principal_name), min(first_at), max(seen_at)
		FROM dropped WHERE given_up_at IS NULL GROUP BY skill_id, revision, principal
		ON CONFLICT (`+holdingsKey+`) DO UPDATE
		SET first_at = least(h.first_at, excluded.first_at), last_at = greatest(h.last_at, excluded.last_at)`, principals, MaxInstallations)
}

// Holdings lists the holdings, seen since a time, of any skill that has had a name. Given a
// number, it lists only that revision's. They go by revision, newest first, and start after a holder.
func (q *Queries) Holdings(
	ctx context.Context, namespace int64, name string, number int, since time.Time, after Holder, limit int,
) ([]Holding, error) {
	return all(ctx, q, pgx.RowToStructByPos[Holding], `
		SELECT `+holdingsKey+`, principal_name, installation_name, first_at, `+lastSeen+`, given_up_at FROM holdings h
		WHERE skill_id IN (`+everNamed+`) AND $3 IN (0, revision) AND `+lastSeen+` >= $4
			AND ($5 = 0 OR (-revision, principal, installed, installation) > (-$5, $6, $7, $8))
		ORDER BY revision DESC, principal, installed, installation LIMIT $9`,
		namespace, name, number, since, after.Revision, after.Principal, after.Installed, after.Installation, limit)
}

// EraseHoldings removes the holdings that were last seen before a time.
func (s *Store) EraseHoldings(ctx context.Context, before time.Time) error {
	// Inventories go first, so that none is left to vouch for rows that have gone.
	if err := s.changeHoldings(ctx, func(q *Queries) error {
		return q.exec(ctx, `DELETE FROM inventories WHERE seen_at < $1`, before)
	}); err != nil {
		return err
	}
	return s.execInTx(ctx, `DELETE FROM holdings WHERE ctid IN (SELECT ctid FROM holdings h WHERE last_at < $1
		AND NOT EXISTS (SELECT FROM inventories i WHERE `+listedIn+`) FOR UPDATE SKIP LOCKED)`, before)
}

// changeHoldings runs a transaction that has its turn at the holdings.
func (s *Store) changeHoldings(ctx context.Context, change func(*Queries) error) error {
	return s.InTx(ctx, func(q *Queries) error {
		if err := q.lockHoldings(ctx); err != nil {
			return err
		}
		return change(q)
	})
}

// EraseHoldingsOf removes all the holdings of some namespaces.
func (q *Queries) EraseHoldingsOf(ctx context.Context, namespaces ...int64) error {
	if err := q.lockHoldings(ctx); err != nil {
		return err
	}
	if err := q.exec(ctx, `WITH erased AS (
			DELETE FROM holdings WHERE skill_id IN (SELECT id FROM skills WHERE namespace_id = ANY($1)) RETURNING principal, installation)
		UPDATE inventories SET fingerprint = '?' WHERE (principal, installation) IN (SELECT * FROM erased)`, namespaces); err != nil {
		return err
	}
	return q.exec(ctx, `DELETE FROM inventories i WHERE fingerprint = '?' AND NOT EXISTS (SELECT FROM holdings h WHERE `+listedIn+`)`)
}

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

// Installation is one principal's project or global folder on one machine.
type Installation struct{ Principal, ID string }

// Inventory says that an installation has listed all that it has. It has given up each
// revision that it was last seen with before Time, unless that has one of the digests Kept.
type Inventory struct {
	Time time.Time
	Kept []string
}

const holdingsKey = `skill_id, revision, principal, installed, installation`

// saveHoldings stores a tally's holdings and inventories.
func (q *Queries) saveHoldings(ctx context.Context, t Tally) error {
	if len(t.Holdings)+len(t.Inventories) == 0 {
		return nil
	}
	if err := q.lockHoldings(ctx); err != nil {
		return err
	}
	grown, err := q.addHoldings(ctx, t.Holdings)
	if err != nil {
		return err
	}
	if err := q.applyInventories(ctx, t.Inventories); err != nil {
		return err
	}
	return q.limitInstallations(ctx, grown)
}

func (q *Queries) lockHoldings(ctx context.Context) error {
	return q.exec(ctx, `SELECT pg_advisory_xact_lock($1)`, int64(holdingsLock))
}

// addHoldings stores the holdings whose namespaces still record access. It returns
// the principals for whose installations it has added rows.
func (q *Queries) addHoldings(ctx context.Context, holdings map[Holder]Holding) (grown []string, err error) {
	var rows []map[string]any
	for _, h := range holdings {
		rows = append(rows, map[string]any{
			"skill_id": h.SkillID, "revision": h.Revision, "principal": h.Principal,
			"installed": h.Installed, "installation": h.Installation,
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
				given_up_at = CASE WHEN excluded.last_at < h.given_up_at THEN h.given_up_at END
			RETURNING principal, installation, xmax = 0 AS inserted)
		SELECT DISTINCT principal FROM saved WHERE inserted AND installation <> ''`, list(rows))
}

// applyInventories marks what some installations have given up.
func (q *Queries) applyInventories(ctx context.Context, inventories map[Installation]Inventory) error {
	if len(inventories) == 0 {
		return nil
	}
	var rows []map[string]any
	for of, inventory := range inventories {
		rows = append(rows, map[string]any{
			"principal": of.Principal, "installation": of.ID, "at": inventory.Time, "kept": list(inventory.Kept),
		})
	}
	return q.exec(ctx, `UPDATE holdings h SET given_up_at = i.at
		FROM jsonb_to_recordset($1) AS i (principal text, installation text, at timestamptz, kept text[])
		WHERE h.principal = i.principal AND h.installation = i.installation AND h.installation <> '' AND h.given_up_at IS NULL
			AND h.last_at < i.at
			AND NOT EXISTS (SELECT FROM revisions r WHERE r.skill_id = h.skill_id AND r.number = h.revision AND r.digest = ANY(i.kept))`,
		rows)
}

// limitInstallations keeps the [MaxInstallations] of each principal that were seen last. What the
// others still have stays on record, as installs of that principal that name no installation.
func (q *Queries) limitInstallations(ctx context.Context, principals []string) error {
	if len(principals) == 0 {
		return nil
	}
	return q.exec(ctx, `WITH ranked AS (
			SELECT principal, installation,
				row_number() OVER (PARTITION BY principal ORDER BY max(greatest(last_at, given_up_at)) DESC, installation) AS place
			FROM holdings WHERE principal = ANY($1) AND installation <> '' GROUP BY principal, installation),
		dropped AS (
			DELETE FROM holdings h USING ranked r
			WHERE h.principal = r.principal AND h.installation = r.installation AND h.installation <> '' AND r.place > $2 RETURNING h.*)
		INSERT INTO holdings AS h (skill_id, revision, principal, installed, principal_name, first_at, last_at)
		SELECT skill_id, revision, principal, true, max(principal_name), min(first_at), max(last_at)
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
		SELECT `+holdingsKey+`, principal_name, installation_name, first_at, last_at, given_up_at FROM holdings
		WHERE skill_id IN (`+everNamed+`) AND $3 IN (0, revision) AND last_at >= $4
			AND ($5 = 0 OR (-revision, principal, installed, installation) > (-$5, $6, $7, $8))
		ORDER BY revision DESC, principal, installed, installation LIMIT $9`,
		namespace, name, number, since, after.Revision, after.Principal, after.Installed, after.Installation, limit)
}

// EraseHoldings removes the holdings that were last seen before a time.
func (s *Store) EraseHoldings(ctx context.Context, before time.Time) error {
	return s.execInTx(ctx, `DELETE FROM holdings WHERE ctid IN (SELECT ctid FROM holdings WHERE last_at < $1 FOR UPDATE SKIP LOCKED)`,
		before)
}

// EraseHoldingsOf removes all the holdings of some namespaces.
func (q *Queries) EraseHoldingsOf(ctx context.Context, namespaces ...int64) error {
	if err := q.lockHoldings(ctx); err != nil {
		return err
	}
	return q.exec(ctx, `DELETE FROM holdings WHERE skill_id IN (SELECT id FROM skills WHERE namespace_id = ANY($1))`, namespaces)
}

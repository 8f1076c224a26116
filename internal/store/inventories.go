package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/skill"
)

// An installation lists all that it has at each sync, and mostly has what it had. So its holdings
// are marked as listed, and one row of the table inventories says when the list was last seen.
// A list that is the same costs that one row, and any other writes only the holdings that differ.

// Installation is one principal's project or global folder on one machine.
type Installation struct{ Principal, ID string }

// OnDisk is a part of what an installation has on disk. It does not change once it is sealed.
type OnDisk struct {
	// Skills holds the skills' IDs, by the ID of their namespace.
	Skills map[int64][]int64
	// Recorded are the revisions whose namespaces record who has them.
	Recorded []SkillRevision
	// Kept are the digests of files that may be on record as other revisions than those.
	Kept []string

	fingerprint string
}

// Seal finishes c. Each namespace's IDs are then distinct, and in ascending order.
func (c *OnDisk) Seal() {
	for namespace, ids := range c.Skills {
		slices.Sort(ids)
		c.Skills[namespace] = slices.Compact(ids)
	}
	if len(c.Recorded) > 0 {
		c.fingerprint = skill.HashBytes(fmt.Append(nil, c.Recorded))
	}
}

// Inventory is what an installation says it has on disk.
type Inventory struct {
	Installation
	PrincipalName, Name string
	Time                time.Time
	// Complete says that it has given up each other revision that it was last seen with before Time.
	Complete bool
	// Shared is the part that other installations have too, as the same pointer. Own is the rest.
	Shared, Own *OnDisk
}

// Fingerprint is the same for two inventories of an installation that put the same on record, and
// empty for one that puts nothing.
func (in Inventory) Fingerprint() string {
	if in.Shared.fingerprint+in.Own.fingerprint == "" {
		return ""
	}
	return skill.HashBytes(fmt.Appendf(nil, "%q", []string{in.Shared.fingerprint, in.Own.fingerprint, in.PrincipalName, in.Name}))
}

// Holdings returns a holding for each revision that the inventory puts on record.
func (in Inventory) Holdings() (holdings []Holding) {
	met := map[SkillRevision]bool{}
	for _, r := range slices.Concat(in.Shared.Recorded, in.Own.Recorded) {
		if !met[r] {
			met[r] = true
			holder := Holder{SkillID: r.SkillID, Revision: r.Number, Principal: in.Principal, Installed: true, Installation: in.ID}
			holdings = append(holdings, Holding{
				Holder:        holder,
				PrincipalName: in.PrincipalName, InstallationName: in.Name, First: in.Time, Last: in.Time,
			})
		}
	}
	return holdings
}

// listedIn is true if the holding h is listed in the inventory i.
const listedIn = `h.listed AND h.installation <> '' AND h.principal = i.principal AND h.installation = i.installation`

// ConfirmInventories stores those of some complete inventories, each of another installation, that are
// the same as the last. It returns the others, for [Store.ReplaceInventory].
func (s *Store) ConfirmInventories(ctx context.Context, inventories []Inventory) (changed []Inventory, err error) {
	rows := make([]map[string]any, len(inventories))
	for i, in := range inventories {
		rows[i] = map[string]any{
			"place": i, "principal": in.Principal, "installation": in.ID, "at": in.Time, "fingerprint": in.Fingerprint(),
		}
	}
	err = s.changeHoldings(ctx, func(q *Queries) error {
		sameAt, err := all(ctx, q, pgx.RowTo[bool], `WITH told AS (
				SELECT t.*, t.fingerprint = coalesce(i.fingerprint, '') AS same
				FROM jsonb_to_recordset($1) AS t (place integer, principal text, installation text, at timestamptz, fingerprint text)
				LEFT JOIN inventories i USING (principal, installation)),
			seen AS (UPDATE inventories i SET seen_at = t.at FROM told t
				WHERE t.same AND i.principal = t.principal AND i.installation = t.installation AND i.seen_at < t.at)
			SELECT same FROM told ORDER BY place`, rows)
		if err != nil {
			return err
		}
		var same []Inventory
		for i, in := range inventories {
			if sameAt[i] {
				same = append(same, in)
			} else {
				changed = append(changed, in)
			}
		}
		return q.giveUp(ctx, same...)
	})
	return changed, err
}

// ReplaceInventory stores a complete inventory.
func (s *Store) ReplaceInventory(ctx context.Context, in Inventory) error {
	return s.changeHoldings(ctx, func(q *Queries) error {
		holdings := in.Holdings()
		seen, err := one(ctx, q, pgx.RowTo[time.Time],
			`SELECT seen_at FROM inventories WHERE principal = $1 AND installation = $2`, in.Principal, in.ID)
		if err != nil && !errors.Is(err, ErrNoRow) {
			return err
		}
		if seen.After(in.Time) { // Another replica has stored a later list.
			return q.saveHoldings(ctx, holdings)
		}
		added, err := q.unlistOthers(ctx, in, holdings, seen)
		if err != nil {
			return err
		}
		grown, err := q.addHoldings(ctx, added, true)
		if err != nil {
			return err
		}
		// Fewer are listed than it has if a namespace has just stopped its record, or a later list lacked some.
		if err := q.exec(ctx, `WITH listed AS (SELECT count(*) FROM holdings h, (VALUES ($1::text, $2::text)) i (principal, installation)
				WHERE `+listedIn+`),
			emptied AS (DELETE FROM inventories USING listed WHERE principal = $1 AND installation = $2 AND count = 0)
			INSERT INTO inventories SELECT $1, $2, CASE WHEN count = $3 THEN $4 ELSE '?' END, $5 FROM listed WHERE count > 0
			ON CONFLICT (principal, installation) DO UPDATE SET fingerprint = excluded.fingerprint, seen_at = excluded.seen_at`,
			in.Principal, in.ID, len(holdings), in.Fingerprint(), in.Time); err != nil {
			return err
		}
		if err := q.giveUp(ctx, in); err != nil {
			return err
		}
		return q.limitInstallations(ctx, grown)
	})
}

// unlistOthers takes all but some holdings off an installation's list, which was last seen at a time. It
// returns those of the holdings that have to be written.
func (q *Queries) unlistOthers(ctx context.Context, in Inventory, holdings []Holding, seen time.Time) (added []Holding, err error) {
	type row struct {
		SkillRevision
		SameNames bool
	}
	rows, err := all(ctx, q, pgx.RowToStructByPos[row], `
		SELECT skill_id, revision, principal_name = $3 AND $4 IN (installation_name, '') FROM holdings
		WHERE principal = $1 AND installation = $2 AND installation <> '' AND listed`, in.Principal, in.ID, in.PrincipalName, in.Name)
	if err != nil {
		return nil, err
	}
	others := make(map[SkillRevision]bool, len(rows))
	for _, r := range rows {
		others[r.SkillRevision] = r.SameNames && !seen.IsZero() // Rows whose inventory has expired are about to be erased.
	}
	for _, h := range holdings {
		key := SkillRevision{h.SkillID, h.Revision}
		if !others[key] {
			added = append(added, h)
		}
		delete(others, key)
	}
	if len(others) == 0 {
		return added, nil
	}
	skills, numbers := splitKeys(slices.Collect(maps.Keys(others)))
	return added, q.exec(ctx, `UPDATE holdings h SET listed = false, last_at = greatest(last_at, $5)
		FROM unnest($3::bigint[], $4::integer[]) AS gone (skill_id, revision)
		WHERE (h.skill_id, h.revision, principal, installed, installation) = (gone.skill_id, gone.revision, $1, true, $2)`,
		plannedAfresh, in.Principal, in.ID, skills, numbers, seen)
}

// giveUp marks what some installations were seen with earlier, and have not listed.
func (q *Queries) giveUp(ctx context.Context, inventories ...Inventory) error {
	rows, shared := []map[string]any{}, sharedParts{}
	for _, in := range inventories {
		rows = append(rows, map[string]any{
			"principal": in.Principal, "installation": in.ID, "at": in.Time, "kept": list(in.Own.Kept), "shared": shared.number(in.Shared),
		})
	}
	kept := []map[string]any{}
	for part, number := range shared {
		kept = append(kept, map[string]any{"shared": number, "kept": list(part.Kept)})
	}
	return q.exec(ctx, `UPDATE holdings h SET given_up_at = i.at
		FROM jsonb_to_recordset($1) AS i (principal text, installation text, at timestamptz, kept text[], shared integer)
		JOIN jsonb_to_recordset($2) AS part (shared integer, kept text[]) USING (shared)
		WHERE h.principal = i.principal AND h.installation = i.installation AND h.installation <> '' AND h.given_up_at IS NULL
			AND NOT h.listed AND h.last_at < i.at AND NOT EXISTS (SELECT FROM revisions r
				WHERE r.skill_id = h.skill_id AND r.number = h.revision AND (r.digest = ANY(i.kept) OR r.digest = ANY(part.kept)))`,
		rows, kept)
}

// sharedParts numbers the distinct shared contents of many installations, so that each is sent to the database once.
type sharedParts map[*OnDisk]int

func (p sharedParts) number(part *OnDisk) int {
	if p[part] == 0 {
		p[part] = len(p) + 1
	}
	return p[part]
}

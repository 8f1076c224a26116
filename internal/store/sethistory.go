package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/skill"
)

// This file reads what a set has been, even if it has been deleted since.

// These stand in a query for the tables of versions and members of the set $1.
const (
	everyVersion = `(SELECT number, cause, copied, author, message, approver, created_at, NULL::timestamptz AS deleted_at,
			true AS has_members FROM set_versions WHERE set_id = $1
		UNION ALL SELECT number, cause, copied, author, message, approver, created_at, deleted_at, has_members
			FROM deleted_set_versions WHERE set_id = $1)`
	everyMember = `(SELECT name, since, until, namespace_id, skill_id, number, digest FROM set_members WHERE set_id = $1
		UNION ALL SELECT name, since, until, namespace_id, skill_id, number, digest FROM deleted_set_members WHERE set_id = $1)`
	// versionEnd is when version v stopped being the current one, or NULL.
	versionEnd = `least(v.deleted_at, (SELECT created_at FROM ` + everyVersion + ` next WHERE next.number = v.number + 1))`
)

// SetID returns the ID that every set of a name has had, or fails with [ErrNoRow].
func (q *Queries) SetID(ctx context.Context, namespace int64, name string) (int64, error) {
	return one(ctx, q, pgx.RowTo[int64], `SELECT id FROM skill_sets WHERE namespace_id = $1 AND name = $2`, namespace, name)
}

// PastVersion is a version, with the time during which it was the current one.
type PastVersion struct {
	Version
	// EndedAt is nil while it is current, and DeletedAt while its set exists.
	EndedAt, DeletedAt *time.Time
	// HasMembers is false if its set was deleted by a release that kept none.
	HasMembers bool
}

// PastVersions lists up to limit of a set's versions from first to last, newest first.
func (q *Queries) PastVersions(ctx context.Context, setID int64, first, last, limit int) ([]PastVersion, error) {
	return all(ctx, q, pgx.RowToStructByPos[PastVersion], `SELECT number, cause, copied, 0, author, message, approver, created_at,
			`+versionEnd+`, deleted_at, has_members
		FROM `+everyVersion+` v WHERE number BETWEEN $2 AND $3 ORDER BY number DESC LIMIT $4`, setID, first, last, limit)
}

// LastVersionBy returns the number of the last version of a set that had been made at a time, or 0.
func (q *Queries) LastVersionBy(ctx context.Context, setID int64, at time.Time) (int, error) {
	return one(ctx, q, pgx.RowTo[int], `SELECT coalesce(max(number), 0) FROM `+everyVersion+` v WHERE created_at <= $2`, setID, at)
}

// PastMember is a revision's unbroken stay in a set.
type PastMember struct {
	Name                 string
	NamespaceID, SkillID int64
	Number               int
	Digest               string
	// It is in the versions from Since up to, but not including, Until.
	Since, Until int
	JoinedAt     time.Time
	// LeftAt is nil while it is a member.
	LeftAt *time.Time
	// Deleted is true if it is left out today for that reason.
	Deleted bool
}

// PastMembers returns the members of a set's versions from first to last that follow one, in order of name and then of version.
func (q *Queries) PastMembers(ctx context.Context, setID int64, first, last int, after PastMember, limit int) ([]PastMember, error) {
	return all(ctx, q, pgx.RowToStructByPos[PastMember], `SELECT m.name, m.namespace_id, m.skill_id, m.number, m.digest, m.since, m.until,
			(SELECT created_at FROM `+everyVersion+` v WHERE v.number = m.since),
			(SELECT `+versionEnd+` FROM `+everyVersion+` v WHERE v.number = m.until - 1), `+leftOut+` = 'deleted'
		FROM (SELECT * FROM `+everyMember+` m WHERE until > $2 AND since <= $3 AND (name, since) > ($4, $5)
			ORDER BY name, since LIMIT $6) m`+joinPinned+` ORDER BY m.name, m.since`,
		plannedAfresh, setID, first, last, after.Name, after.Since, limit)
}

// MemberKinds returns the values of NamespaceID and Deleted, and nothing else, that occur among [Queries.PastMembers].
func (q *Queries) MemberKinds(ctx context.Context, setID int64, first, last int) ([]PastMember, error) {
	return all(ctx, q, scanNamed[PastMember], `SELECT DISTINCT m.namespace_id, `+leftOut+` = 'deleted' AS deleted
		FROM `+everyMember+` m`+joinPinned+` WHERE m.until > $2 AND m.since <= $3`, plannedAfresh, setID, first, last)
}

// LoggedNames returns, for each of some names, the names of the skills that have been renamed to it or from it.
// It goes by the audit log alone, so it knows of erased skills. It can give names that no skill has had.
func (q *Queries) LoggedNames(ctx context.Context, names []skill.Address) (map[skill.Address][]skill.Address, error) {
	type pair struct {
		NamespaceID, OtherID int64
		Name, Other          string
	}
	pairs, err := all(ctx, q, pgx.RowToStructByPos[pair], `
		WITH had AS (SELECT DISTINCT details ->> 'uid' AS uid, namespace_id AS namespace, name
			FROM audit_events, unnest(ARRAY[skill, details ->> 'from']) name WHERE action = 'skill.rename' AND name IS NOT NULL)
		SELECT DISTINCT own.namespace, other.namespace, own.name, other.name
		FROM jsonb_to_recordset($1) AS wanted (namespace bigint, name text)
		JOIN had own USING (namespace, name) JOIN had other USING (uid)`,
		list(names))
	others := map[skill.Address][]skill.Address{}
	for _, p := range pairs {
		name := skill.Address{NamespaceID: p.NamespaceID, Name: p.Name}
		others[name] = append(others[name], skill.Address{NamespaceID: p.OtherID, Name: p.Other})
	}
	return others, err
}

// Subject is what an audit event is about: a revision under a name or, with the number 0, the skill of that name.
type Subject struct {
	skill.Address
	Number int `json:"number"`
}

// EventsAbout returns the events about some distinct subjects that have one of some actions. Of a
// skill's updates, it returns only those of its state.
func (q *Queries) EventsAbout(ctx context.Context, subjects []Subject, actions []string) ([]skill.AuditEvent, error) {
	// OFFSET makes it look up each name, and never read all the events of an action.
	return all(ctx, q, pgx.RowToStructByPos[skill.AuditEvent], `SELECT e.* FROM (
			SELECT namespace, name, array_agg(number) AS numbers
			FROM jsonb_to_recordset($1) AS subject (namespace bigint, name text, number integer) GROUP BY 1, 2) wanted,
		LATERAL (SELECT `+auditColumns+` FROM audit_events WHERE skill = wanted.name OFFSET 0) e
		WHERE e.namespace_id = wanted.namespace AND e.revision = ANY(wanted.numbers) AND e.action = ANY($2)
			AND (e.action <> 'skill.update' OR e.details ->> 'state' IS NOT NULL)`, list(subjects), actions)
}

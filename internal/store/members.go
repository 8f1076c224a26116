package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/skill"
)

// This file reads skills as a version of a set has them.

// leftOut says why a member, which is revision r of skill s, is not served, or is
// empty. It is the one place that decides this, for every version and every door.
const leftOut = `CASE WHEN r.purged_at IS NOT NULL THEN 'purged'
	WHEN r.status NOT IN ('available', 'yanked') THEN r.status
	WHEN r.id IS NULL OR r.deleted_at IS NOT NULL OR s.deleted_at IS NOT NULL THEN 'deleted'
	WHEN s.target_state NOT IN ('active', 'deprecated') THEN s.target_state ELSE '' END`

// memberSkills stands in a query for the table skills. Each row is a member, with
// the member's revision as its default. The set and the version are the parameter
// numbered first and the one after it.
//
// A row has the name and the namespace that the skill had when it joined, whatever it is called now.
// It has the description that was set on the skill when the version was made. Removing
// that from the skill removes it from the members too: see [Queries.lockForSave].
func memberSkills(first int) string {
	return fmt.Sprintf(`(SELECT s.id, s.uid, m.namespace_id, m.name, s.target_state, s.target_state AS state, m.number AS default_number,
			m.display_name, m.description, s.deprecation_reason, s.replacement, s.labels, s.attributes, s.tags, s.examples,
				s.proposers, s.former_names, s.version, s.change_seq,
			s.created_at, s.updated_at, s.deleted_at, `+leftOut+` = '' AS served
		FROM set_members m JOIN skills s ON s.id = m.skill_id LEFT JOIN revisions r ON r.skill_id = m.skill_id AND r.number = m.number
		WHERE m.set_id = $%d AND m.since <= $%d AND m.until > $%[2]d)`, first, first+1)
}

var (
	resolveMember = selectMatches + `FROM ` + everCalled(memberSkills(7)) + ` s LEFT JOIN revisions r ON ` +
		pinned + ` AND r.number = s.default_number`
	memberCalled = selectSkills + `FROM ` + everCalled(memberSkills(3)) + ` s` + joinDefault + `WHERE s.served`
)

// ResolveMember is [Queries.ResolveEver] within a set. Only the member's own revision is
// found, whether or not it is left out.
func (q *Queries) ResolveMember(
	ctx context.Context, set skill.SetVersion, namespaces []int64, ref skill.Ref, instructions bool,
) ([]Match, error) {
	return allWithin(ctx, q, probeTimeout, scanMatch, resolveMember,
		namespaces, ref.Name, ref.Number, ref.Tag, ref.Alias, instructions, set.SetID, set.Number)
}

// MembersEverCalled is [Queries.SkillsEverCalled] among the members that a set serves.
func (q *Queries) MembersEverCalled(ctx context.Context, set skill.SetVersion, namespaces []int64, name string) ([]*skill.Skill, error) {
	return all(ctx, q, scanSkill, memberCalled, namespaces, name, set.SetID, set.Number)
}

// MembersByID is [Queries.SkillsByID] among the members that a set serves.
func (q *Queries) MembersByID(ctx context.Context, set skill.SetVersion, ids []int64) ([]*skill.Skill, error) {
	return all(ctx, q, scanSkill, selectSkills+`FROM unnest($1::bigint[]) WITH ORDINALITY AS wanted (id, position)
		JOIN `+memberSkills(2)+` s USING (id)`+joinDefault+`WHERE s.served ORDER BY wanted.position`, ids, set.SetID, set.Number)
}

// SkillsEverMembers returns the skills of a name whose revision of that number any version of a set has had.
// The given version's member comes first, and then the latest to have joined.
func (q *Queries) SkillsEverMembers(ctx context.Context, set skill.SetVersion, name string, number int) ([]int64, error) {
	return all(ctx, q, pgx.RowTo[int64], `SELECT skill_id FROM set_members WHERE set_id = $1 AND name = $3 AND number = $4
		GROUP BY skill_id ORDER BY bool_or(since <= $2 AND until > $2) DESC, max(since) DESC`, set.SetID, set.Number, name, number)
}

// EverMember reports whether that version of a set, or an earlier one, has had a revision.
func (q *Queries) EverMember(ctx context.Context, set skill.SetVersion, rev SkillRevision) (bool, error) {
	return first(allWithin(ctx, q, probeTimeout, pgx.RowTo[bool], `SELECT EXISTS (SELECT FROM set_members
		WHERE set_id = $1 AND since <= $2 AND skill_id = $3 AND number = $4)`, set.SetID, set.Number, rev.SkillID, rev.Number))
}

// EverMembersByDigest returns, for each of some digests, the revisions with it for which [Queries.EverMember] holds.
func (q *Queries) EverMembersByDigest(ctx context.Context, set skill.SetVersion, digests []string) (map[string][]SkillRevision, error) {
	return one(ctx, q, pgx.RowTo[map[string][]SkillRevision], `SELECT coalesce(jsonb_object_agg(digest, revisions), '{}') FROM (
		SELECT digest, jsonb_agg(DISTINCT jsonb_build_object('SkillID', skill_id, 'Number', number)) AS revisions FROM set_members
		WHERE set_id = $1 AND since <= $2 AND digest IN (SELECT unnest($3::text[])) GROUP BY digest) had`,
		set.SetID, set.Number, list(digests))
}

// Pin is what a version records of a member.
type Pin struct {
	Name        string `json:"name"`
	NamespaceID int64  `json:"namespace_id"`
	SkillID     int64  `json:"skill_id"`
	Number      int    `json:"number"`
	Digest      string `json:"digest"`
	// DisplayName and Description are the overrides that were set on the skill, if any.
	DisplayName string `json:"display_name"`
	Description string `json:"description"`
}

// Member is a pin, with what has since become of it.
type Member struct {
	Pin
	// It is in the versions from Since up to, but not including, Until.
	Since, Until int
	// LeftOut, unless empty, is why it is not served, such as "quarantined".
	LeftOut string
	Yanked  bool
	// Default is the number of its skill's default revision.
	Default int
	// Deprecated is set while its skill is deprecated.
	Deprecated bool
	// PresentNamespaceID and PresentName are its skill's now. They are the pin's unless the skill has been renamed.
	PresentNamespaceID int64
	PresentName        string
}

// IsIn reports whether any of the versions from first to last has the member.
func (m *Member) IsIn(first, last int) bool { return m.Since <= last && first < m.Until }

const (
	// memberColumns are in the order of Member's fields. They are of the pins m, and of joinPinned.
	memberColumns = `m.name, m.namespace_id, m.skill_id, m.number, m.digest, m.display_name, m.description, m.since, m.until,
		` + leftOut + `, coalesce(r.status = 'yanked', false), coalesce(s.default_number, 0),
		coalesce(s.target_state = 'deprecated', false), coalesce(s.namespace_id, m.namespace_id), coalesce(s.name, m.name)`
	joinPinned = ` LEFT JOIN skills s ON s.id = m.skill_id LEFT JOIN revisions r ON r.skill_id = m.skill_id AND r.number = m.number`
)

// Members returns the members of a set's versions from first to last, in order of
// name and then of version.
func (q *Queries) Members(ctx context.Context, setID int64, first, last int) ([]Member, error) {
	return all(ctx, q, pgx.RowToStructByPos[Member], `SELECT `+memberColumns+` FROM set_members m`+joinPinned+`
		WHERE m.set_id = $1 AND m.until > $2 AND m.since <= $3 ORDER BY m.name, m.since`, setID, first, last)
}

// PinCount is how many members a version of a set added or changed.
type PinCount struct{ Version, Count int }

// NewPins counts those of each version after first, up to last, in order. It omits versions that have none.
func (q *Queries) NewPins(ctx context.Context, setID int64, first, last int) ([]PinCount, error) {
	return all(ctx, q, pgx.RowToStructByPos[PinCount], `SELECT since, count(*) FROM set_members
		WHERE set_id = $1 AND until > $2 AND since > $2 AND since <= $3 GROUP BY since ORDER BY since`, setID, first, last)
}

// SkillRevision names a revision.
type SkillRevision struct {
	SkillID int64
	Number  int
}

// RevisionsByKey returns those of the revisions that are stored.
func (q *Queries) RevisionsByKey(ctx context.Context, keys []SkillRevision) ([]*skill.Revision, error) {
	skills, numbers := splitKeys(keys)
	return all(ctx, q, scanRevision, `SELECT `+revisionColumns+`
		FROM unnest($1::bigint[], $2::integer[]) AS wanted (skill_id, number) JOIN revisions r USING (skill_id, number)`, skills, numbers)
}

// Standing is a revision's digest, and whether a set could serve it.
type Standing struct {
	SkillRevision
	Digest  string
	LeftOut string
	Yanked  bool
}

// Status returns what [skill.Revision.Standing] would, which leaves the state of the revision's skill aside.
func (s Standing) Status() skill.Status {
	switch {
	case s.LeftOut != "" && !slices.Contains(skill.States(), skill.State(s.LeftOut)):
		return skill.Status(s.LeftOut)
	case s.Yanked:
		return skill.Yanked
	}
	return skill.Available
}

// Standings returns the standing of each of the revisions that is stored.
func (q *Queries) Standings(ctx context.Context, keys []SkillRevision) ([]Standing, error) {
	skills, numbers := splitKeys(keys)
	return all(ctx, q, pgx.RowToStructByPos[Standing], `SELECT r.skill_id, r.number, r.digest, `+leftOut+`, r.status = 'yanked'
		FROM unnest($1::bigint[], $2::integer[]) AS wanted (skill_id, number)
		JOIN revisions r USING (skill_id, number) JOIN skills s ON s.id = r.skill_id`, skills, numbers)
}

// MatchesByKey returns the skill and the revision of each key, in order, even if they are deleted.
// Either is nil once it has been erased. It reads no Content.
func (q *Queries) MatchesByKey(ctx context.Context, keys []SkillRevision) ([]Match, error) {
	revisions, err := q.RevisionsByKey(ctx, keys)
	if err != nil {
		return nil, err
	}
	ids, _ := splitKeys(keys)
	skills, err := q.SkillsByID(ctx, ids...)
	if err != nil {
		return nil, err
	}
	byKey, byID := map[SkillRevision]*skill.Revision{}, map[int64]*skill.Skill{}
	for _, rev := range revisions {
		byKey[SkillRevision{SkillID: rev.SkillID, Number: rev.Number}] = rev
	}
	for _, s := range skills {
		byID[s.ID] = s
	}
	matches := make([]Match, len(keys))
	for i, key := range keys {
		matches[i] = Match{Skill: byID[key.SkillID], Revision: byKey[key]}
	}
	return matches, nil
}

func splitKeys(keys []SkillRevision) (skills []int64, numbers []int) {
	skills, numbers = make([]int64, len(keys)), make([]int, len(keys))
	for i, key := range keys {
		skills[i], numbers[i] = key.SkillID, key.Number
	}
	return skills, numbers
}

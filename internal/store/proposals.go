package store

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/skill"
)

// This file keeps the changes to protected sets that wait for a second person.

// SetProtected protects a set, which also stops it from following, or ends its protection.
func (q *Queries) SetProtected(ctx context.Context, id int64, protected bool) (*skill.Set, error) {
	return one(ctx, q, scanSet, `UPDATE skill_sets SET protected = $2, follow = follow AND NOT $2, stamp = DEFAULT, updated_at = now()
		WHERE id = $1 RETURNING `+setColumns, id, protected)
}

// Proposal is a change to a set that waits.
type Proposal struct {
	SetID int64
	ID    string
	// Base is the version that it changes.
	Base int
	// Follow is whether the set would then follow its rule.
	Follow bool
	// These are as in a [Version].
	Cause, Copied   string
	Restores        int
	Author, Message string
	CreatedAt       time.Time
}

// proposalColumns are in the order of Proposal's fields.
const proposalColumns = `p.set_id, p.id, p.base, p.follow, p.cause, p.copied, p.restores, p.author, p.message, p.created_at`

var scanProposal = pgx.RowToAddrOfStructByPos[Proposal]

// Proposal returns what waits for a set, or nil.
func (q *Queries) Proposal(ctx context.Context, setID int64) (*Proposal, error) {
	p, err := one(ctx, q, scanProposal, `SELECT `+proposalColumns+` FROM set_proposals p WHERE set_id = $1`, setID)
	if errors.Is(err, ErrNoRow) {
		return nil, nil
	}
	return p, err
}

// ProposalFilter selects the proposals of some namespaces, and one principal's in others.
type ProposalFilter struct {
	AllOf, OwnOf []int64
	Principal    string
	// Author, if set, narrows both.
	Author string
}

// Proposals lists proposals, oldest first.
func (q *Queries) Proposals(ctx context.Context, f ProposalFilter, limit int) ([]*Proposal, error) {
	return all(ctx, q, scanProposal, `SELECT `+proposalColumns+` FROM set_proposals p JOIN skill_sets s ON s.id = p.set_id
		WHERE (s.namespace_id = ANY($1) OR s.namespace_id = ANY($2) AND p.author = $3) AND $4 IN ('', p.author)
		ORDER BY p.created_at, p.set_id LIMIT $5`, list(f.AllOf), list(f.OwnOf), f.Principal, f.Author, limit)
}

// ProposedRule returns the rule of a set's proposal, or nil if it keeps the set's own.
func (q *Queries) ProposedRule(ctx context.Context, setID int64) (json.RawMessage, error) {
	return one(ctx, q, pgx.RowTo[json.RawMessage], `SELECT (SELECT rule FROM set_proposals WHERE set_id = $1)`, setID)
}

// SaveProposal stores a proposal in the place of any that its set has, and returns its time.
// changed has a member for each name that it changes; one with no SkillID is a removal.
func (q *Queries) SaveProposal(ctx context.Context, p *Proposal, rule json.RawMessage, changed []Member) (time.Time, error) {
	pins := make([]Pin, len(changed))
	for i, m := range changed {
		pins[i] = m.Pin
	}
	pins, err := q.withoutRemovedText(ctx, pins)
	if err != nil {
		return time.Time{}, err
	}
	type row struct {
		Pin
		LeftOut string `json:"was_left_out"`
		Yanked  bool   `json:"was_yanked"`
	}
	rows := make([]row, len(changed))
	for i, m := range changed {
		rows[i] = row{pins[i], m.LeftOut, m.Yanked}
	}
	if err := q.DeleteProposal(ctx, p.SetID); err != nil {
		return time.Time{}, err
	}
	return one(ctx, q, pgx.RowTo[time.Time], `
		WITH members AS (INSERT INTO set_proposed_members
			SELECT $1, name, namespace_id, skill_id, number, digest, display_name, description, was_left_out, was_yanked
				FROM jsonb_populate_recordset(NULL::set_proposed_members, $11))
		INSERT INTO set_proposals (set_id, id, base, follow, rule, cause, copied, restores, author, message)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) RETURNING created_at`,
		p.SetID, p.ID, p.Base, p.Follow, rule, p.Cause, p.Copied, p.Restores, p.Author, p.Message, rows)
}

// DeleteProposal removes a set's proposal. It comes after any change to the set's members, as in [Queries.lockForSave].
func (q *Queries) DeleteProposal(ctx context.Context, setID int64) error {
	return q.exec(ctx, `DELETE FROM set_proposals WHERE set_id = $1`, setID)
}

// ProposedMember is what a proposal makes of one name. With no SkillID, it removes the member.
type ProposedMember struct {
	Member
	// These are how its revision stood when it was proposed.
	WasLeftOut string
	WasYanked  bool
}

// ProposedMembers returns the first changes of a set's proposal, in order of name.
func (q *Queries) ProposedMembers(ctx context.Context, setID int64, limit int) ([]ProposedMember, error) {
	return all(ctx, q, pgx.RowToStructByPos[ProposedMember], `SELECT `+memberColumns+`, m.was_left_out, m.was_yanked
		FROM (SELECT *, 0 AS since, 0 AS until FROM set_proposed_members WHERE set_id = $1 ORDER BY name LIMIT $2) m`+joinPinned+`
		ORDER BY m.name`, setID, limit)
}

// SomeMembers returns the members of a set's version that have one of some names.
func (q *Queries) SomeMembers(ctx context.Context, setID int64, version int, names []string) ([]Member, error) {
	return all(ctx, q, pgx.RowToStructByPos[Member], `SELECT `+memberColumns+` FROM set_members m`+joinPinned+`
		WHERE m.set_id = $1 AND m.until > $2 AND m.since <= $2 AND m.name = ANY($3)`, setID, version, list(names))
}

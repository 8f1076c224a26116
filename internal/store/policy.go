package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/skill"
)

// policyColumns are in the order of skill.Policy's fields.
const policyColumns = `require_review, record_access, no_public, hold_rules, allowed_licenses, required_checks, uid::text, version`

// Policy returns the registry's policy.
func (q *Queries) Policy(ctx context.Context) (skill.Policy, error) {
	return one(ctx, q, pgx.RowToStructByPos[skill.Policy], `SELECT `+policyColumns+` FROM policy`)
}

// SavePolicy stores the policy.
func (q *Queries) SavePolicy(ctx context.Context, p skill.Policy) (skill.Policy, error) {
	return one(ctx, q, pgx.RowToStructByPos[skill.Policy], `UPDATE policy SET require_review = $1, record_access = $2, no_public = $3,
		hold_rules = $4, allowed_licenses = $5, required_checks = $6, version = version + 1 RETURNING `+policyColumns,
		p.RequireReview, p.RecordAccess, p.NoPublic, list(p.HoldRules), list(p.AllowedLicenses), list(p.RequiredChecks))
}

// TouchNamespaces gives new ETags to the namespaces whose settings in force a policy changes. It can
// also make them private for good.
func (q *Queries) TouchNamespaces(ctx context.Context, ids []int64, makePrivate bool) error {
	return q.exec(ctx, `UPDATE namespaces SET version = version + 1, public = public AND NOT $2 WHERE id = ANY($1)`, list(ids), makePrivate)
}

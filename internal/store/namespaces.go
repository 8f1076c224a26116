package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/skill"
)

// namespaceColumns are in the order of skill.Namespace's fields.
const namespaceColumns = `id, uid::text, name, description, public, require_review, includes, hold_rules, allowed_licenses,
	record_access, required_checks, required_signers, version, created_at`

var scanNamespace = pgx.RowToAddrOfStructByPos[skill.Namespace]

// Namespaces returns every namespace, in order of name. Like all in this file, it gives
// their own settings, without the policy.
func (q *Queries) Namespaces(ctx context.Context) ([]*skill.Namespace, error) {
	return all(ctx, q, scanNamespace, `SELECT `+namespaceColumns+` FROM namespaces ORDER BY name`)
}

// Namespace returns the namespace with that ID.
func (q *Queries) Namespace(ctx context.Context, id int64) (*skill.Namespace, error) {
	return one(ctx, q, scanNamespace, `SELECT `+namespaceColumns+` FROM namespaces WHERE id = $1`, id)
}

// InsertNamespace stores a new namespace, or fails with [ErrDuplicate].
func (q *Queries) InsertNamespace(ctx context.Context, n *skill.Namespace) (*skill.Namespace, error) {
	return one(ctx, q, scanNamespace, `
		INSERT INTO namespaces (name, description, public, require_review, includes, hold_rules, allowed_licenses, record_access,
			required_checks, required_signers)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) RETURNING `+namespaceColumns,
		n.Name, n.Description, n.Public, n.RequireReview, list(n.Includes), list(n.HoldRules), list(n.AllowedLicenses), n.RecordAccess,
		list(n.RequiredChecks), list(n.RequiredSigners))
}

// SaveNamespace stores a namespace's settings.
func (q *Queries) SaveNamespace(ctx context.Context, n *skill.Namespace) (*skill.Namespace, error) {
	return one(ctx, q, scanNamespace, `UPDATE namespaces
		SET description = $2, public = $3, require_review = $4, includes = $5, hold_rules = $6, allowed_licenses = $7, record_access = $8,
			required_checks = $9, required_signers = $10, version = version + 1
		WHERE id = $1 RETURNING `+namespaceColumns,
		n.ID, n.Description, n.Public, n.RequireReview, list(n.Includes), list(n.HoldRules), list(n.AllowedLicenses), n.RecordAccess,
		list(n.RequiredChecks), list(n.RequiredSigners))
}

// NamespaceContents are things that belong to a namespace and are not in the access snapshot.
type NamespaceContents struct {
	// Skills is true if it has any, even deleted ones.
	Skills bool
	// Sources are names, and Webhooks are IDs. FormerNames lead to skills that have moved away.
	Sources, Webhooks, FormerNames []string
}

// NamespaceContents returns what a namespace holds. Live and deleted skills each have an index of their own.
func (q *Queries) NamespaceContents(ctx context.Context, id int64) (NamespaceContents, error) {
	return one(ctx, q, pgx.RowToStructByPos[NamespaceContents], `SELECT
		EXISTS (SELECT FROM skills WHERE namespace_id = $1 AND deleted_at IS NULL)
			OR EXISTS (SELECT FROM skills WHERE namespace_id = $1 AND deleted_at IS NOT NULL),
		ARRAY(SELECT name FROM git_sources WHERE namespace_id = $1 ORDER BY name),
		ARRAY(SELECT id FROM webhook_endpoints WHERE namespace_id = $1 ORDER BY id),
		ARRAY(SELECT name FROM (`+leadingNames(`'namespace', $1::bigint`)+`) f ORDER BY name)`, id)
}

// DeleteNamespace removes a namespace, or fails with [ErrReferenced] if it
// holds a skill, even a deleted one.
func (q *Queries) DeleteNamespace(ctx context.Context, id int64) error {
	return q.exec(ctx, `DELETE FROM namespaces WHERE id = $1`, id)
}

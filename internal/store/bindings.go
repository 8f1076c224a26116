package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/skill"
)

// bindingColumns are in the order of skill.RoleBinding's fields.
const bindingColumns = `id, coalesce(namespace_id, 0), role, issuer, claims, created_at`

var scanBinding = pgx.RowToAddrOfStructByPos[skill.RoleBinding]

// RoleBindings returns every role binding, in order of ID.
func (q *Queries) RoleBindings(ctx context.Context) ([]*skill.RoleBinding, error) {
	return all(ctx, q, scanBinding, `SELECT `+bindingColumns+` FROM role_bindings ORDER BY id`)
}

// InsertRoleBinding stores a new role binding.
func (q *Queries) InsertRoleBinding(ctx context.Context, b *skill.RoleBinding) (*skill.RoleBinding, error) {
	return one(ctx, q, scanBinding, `INSERT INTO role_bindings (id, namespace_id, role, issuer, claims)
		VALUES ($1, nullif($2::bigint, 0), $3, $4, $5) RETURNING `+bindingColumns, b.ID, b.NamespaceID, b.Role, b.Issuer, b.Claims)
}

// DeleteRoleBinding removes a role binding.
func (q *Queries) DeleteRoleBinding(ctx context.Context, id string) error {
	return q.exec(ctx, `DELETE FROM role_bindings WHERE id = $1`, id)
}

package access

import (
	"bytes"
	"context"
	"errors"

	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// adminTokenID is the ID, and the principal, of the token made with the database.
const adminTokenID = "admin"

// AdminToken is how [Service.EnsureAdminToken] left the admin token.
type AdminToken struct {
	// Revoked is true if it does not work. A revoked secret may have leaked, so
	// setting it again does not bring it back: only a new one does.
	Revoked bool
	// Ended counts the tokens that were revoked because the old secret had made them.
	Ended int
	// OtherAdmins are the IDs of the admin tokens that outlive a replaced secret,
	// because they belong to other principals.
	OtherAdmins []string
}

// EnsureAdminToken makes sure that the database has its admin token. If it has
// none, or replace is set, the token becomes what secret returns. So a caller can
// store a new secret before its hash is committed, and of several daemons that
// start together only one is asked for it.
func (a *Service) EnsureAdminToken(ctx context.Context, replace bool, secret func() (Secret, error)) (result AdminToken, err error) {
	err = a.change(ctx, System(), (*Viewer).requireAdmin, func(v *Viewer, q *store.Queries) (events []skill.AuditEvent, _ error) {
		old, err := q.Token(ctx, adminTokenID)
		missing := errors.Is(err, store.ErrNoRow)
		if err != nil && !missing {
			return nil, err
		}
		if result.Revoked = !missing && !old.Live(); !missing && !replace {
			return nil, nil
		}
		chosen, err := secret()
		hash := chosen.hash()
		if err != nil || !missing && bytes.Equal(old.Hash, hash[:]) {
			return nil, err
		}
		action := "token.create"
		if !missing {
			action = "token.reset"
			if result, events, err = v.revokeAdminFamily(ctx, q); err != nil {
				return nil, err
			}
		}
		t, err := q.PutToken(ctx, &skill.Token{ID: adminTokenID, Hash: hash[:], Principal: adminTokenID, Admin: true})
		if err != nil {
			return nil, err
		}
		return append(events, v.tokenEvents(action, t)...), nil
	})
	return result, err
}

// revokeAdminFamily revokes the admin token with the tokens that it made for
// itself, so that whoever held the old secret keeps no way in under that principal.
func (v *Viewer) revokeAdminFamily(ctx context.Context, q *store.Queries) (result AdminToken, events []skill.AuditEvent, _ error) {
	family, err := q.RevokeToken(ctx, adminTokenID)
	if err != nil {
		return result, nil, err
	}
	for _, t := range family {
		if t.ID != adminTokenID {
			result.Ended++
			events = append(events, v.tokenEvents("token.revoke", t)...)
		}
	}
	live, err := q.LiveTokens(ctx)
	for _, t := range live {
		if t.Admin {
			result.OtherAdmins = append(result.OtherAdmins, t.ID)
		}
	}
	return result, events, err
}

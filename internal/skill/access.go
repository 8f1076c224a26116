package skill

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"
)

// Namespace is a catalogue in which names are unique, and the unit of access.
type Namespace struct {
	ID            int64
	UID           string
	Name          string
	Description   string
	Public        bool
	RequireReview bool
	// Includes are the IDs of other namespaces, in order of precedence.
	Includes []int64
	// HoldRules are the rules whose findings hold a revision for review.
	HoldRules []string
	// AllowedLicenses, unless empty, are the SPDX IDs that a revision may have without being held.
	AllowedLicenses []string
	// RecordAccess keeps a record of who loads or installs its skills.
	RecordAccess bool
	// RequiredChecks must each pass a revision, or be waived, before it is served.
	RequiredChecks []string
	// RequiredSigners, unless empty, are the signers of whom one must have signed a revision.
	RequiredSigners []string
	Version         int64
	CreatedAt       time.Time
	// Policy is the registry's. It is not stored with the namespace.
	Policy Policy `db:"-"`
	// Signers are those that it trusts, its own last. They are not stored with it either.
	Signers []Signer `db:"-"`
}

// HoldsMoreThan reports whether the namespace's rules could hold a revision that other settings let through.
func (n *Namespace) HoldsMoreThan(other *Namespace) bool {
	exceeds := func(a, b []string) bool {
		return slices.ContainsFunc(a, func(item string) bool { return !slices.Contains(b, item) })
	}
	// An empty list of licences or signers allows any.
	narrows := func(a, b []string) bool { return len(a) > 0 && (len(b) == 0 || exceeds(b, a)) }
	return exceeds(n.HoldRules, other.HoldRules) || exceeds(n.RequiredChecks, other.RequiredChecks) ||
		narrows(n.AllowedLicenses, other.AllowedLicenses) || narrows(n.RequiredSigners, other.RequiredSigners)
}

// ETag changes with every change to the namespace's settings.
func (n *Namespace) ETag() string { return entityTag(n.UID, n.Version) }

// Token is a credential of the registry's own. Only its hash is stored.
type Token struct {
	ID   string
	Hash []byte
	// ParentID is the token whose revocation also revokes this one, if any.
	ParentID  string
	Principal string
	// PrincipalName is the name of the OIDC caller who made the token for themselves.
	PrincipalName string
	Description   string
	Admin         bool
	Grants        Grants
	CreatedAt     time.Time
	ExpiresAt     *time.Time
	RevokedAt     *time.Time
	// Basis is set if the token descends from an OIDC caller and belongs to that caller. Admin
	// and Grants are then only the most that it can have, and role bindings decide the rest.
	Basis *TokenBasis
	// Set is nil unless the token reads through one set and nothing else. It then has no roles.
	Set *SetLimit
}

// SetLimit says which set a token is for. It is stored as JSON.
type SetLimit struct {
	NamespaceID int64  `json:"namespace"`
	Scope       string `json:"scope"`
	// First is the set's first version, which a later set of that name cannot have.
	First int `json:"first"`
	// MakerAdmin and MakerGrants are the roles of the token's maker, which decide whose members it
	// gets. The token's Basis applies to them.
	MakerAdmin  bool   `json:"admin,omitempty"`
	MakerGrants Grants `json:"grants,omitempty"`
}

// TokenBasis is what a token's roles rest on. It is stored as JSON.
type TokenBasis struct {
	// Issuer and Claims are those of the OIDC token that the first token of the family was made with.
	Issuer string         `json:"issuer,omitempty"`
	Claims map[string]any `json:"claims,omitempty"`
	// Bindings takes their place for a token that was stored without claims. It maps the ID of
	// each binding that could have given the token a role to that binding's NamespaceID.
	Bindings map[string]int64 `json:"bindings,omitempty"`
}

// UnmarshalJSON keeps numbers as they were written, since bindings compare claims as text.
func (b *TokenBasis) UnmarshalJSON(data []byte) error {
	type fields TokenBasis
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode((*fields)(b))
}

// Live reports whether the token is neither revoked nor expired.
func (t *Token) Live() bool {
	return t.RevokedAt == nil && (t.ExpiresAt == nil || time.Now().Before(*t.ExpiresAt))
}

// Identity is what a verified OIDC token says of its bearer.
type Identity struct {
	Issuer  string
	Subject string
	Claims  map[string]any
}

// RoleBinding gives a role to the OIDC tokens that carry certain claims.
type RoleBinding struct {
	ID string
	// NamespaceID is [Everywhere] for the role Admin, and for an auditor or a checker of all namespaces.
	NamespaceID int64
	Role        Role
	Issuer      string
	Claims      map[string]string
	CreatedAt   time.Time
}

// AuditEvent records one change.
type AuditEvent struct {
	// Position orders events. It counts other namespaces' too, so is never shown.
	Position  int64
	ID        string
	Time      time.Time
	Principal string
	// PrincipalName is what an OIDC provider called the person at the time, if anything.
	PrincipalName string
	TokenID       string
	Action        string
	// NamespaceID is 0 for a change to the registry as a whole.
	NamespaceID int64
	Namespace   string
	Skill       string
	Revision    int
	Details     map[string]string
}

package access

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"strings"
	"time"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// This file is the server's half of skillctl login. The command asks for a login, and is given
// a code and a secret. Its user confirms the code in the console, and the secret becomes their
// token when the command next asks. So a login whose command has gone leaves no token that works.

const (
	loginDescription = "skillctl login on "
	loginWait        = 10 * time.Minute
	// collectWait is how long an approved login waits for its command. It outlasts a daemon's restart.
	collectWait    = 2 * time.Minute
	loginTokenLife = 30 * 24 * time.Hour
	// Behind a proxy all callers have one address, so its share is large.
	maxLogins, maxLoginsByAddress = 5000, 500
)

// Login is a sign-in that waits for its user to confirm it.
type Login = store.Login

// isLogin reports whether a login made a token.
func isLogin(t *skill.Token) bool {
	return t.Set == nil && strings.HasPrefix(t.Description, loginDescription)
}

// isPerson reports whether the viewer has its principal's own credential: an OIDC token, a login
// made with one, or a token that an admin issued. The tokens that people make for their agents
// carry their principal too, and must not be able to sign them out.
func (v *Viewer) isPerson() bool {
	t := v.token
	return v.identity != nil || t != nil && t.ParentID == "" && t.Set == nil && (t.Basis == nil || isLogin(t))
}

// ownsLogin reports whether a token is one of the viewer's own logins. A viewer who is not the
// person has only the logins that its token approved, or that were approved as its own login was.
func (v *Viewer) ownsLogin(t *skill.Token) bool {
	if !isLogin(t) || t.Principal != v.Principal {
		return false
	}
	return v.isPerson() || v.token != nil && (t.ParentID == v.token.ID || isLogin(v.token) && t.ParentID == v.token.ParentID)
}

// StartLogin begins a sign-in, and needs no token. device is what the machine calls itself.
func (a *Service) StartLogin(ctx context.Context, c Caller, device string) (Login, Secret, error) {
	if err := a.CountStranger(c); err != nil {
		return Login{}, "", err
	}
	if err := fault.CheckText("device", device, skill.MaxNameLength); err != nil {
		return Login{}, "", err
	}
	secret, code := NewSecret(), rand.Text()
	hash := secret.hash()
	l := Login{Code: code[:5] + "-" + code[5:10], Hash: hash[:], Device: device, Address: c.Address, ExpiresAt: time.Now().Add(loginWait)}
	err := a.store.InsertLogin(ctx, l, maxLogins, maxLoginsByAddress)
	if errors.Is(err, store.ErrNoRow) {
		err = &fault.Error{
			Kind: fault.ErrExhausted, Reason: "LOGINS_BUSY",
			RetryAfter: time.Minute, Message: "too many sign-ins are waiting; try again in a few minutes",
		}
	}
	return l, secret, err
}

// CheckLogin reports whether the login with that secret has yet to be decided, and collects it
// if it has been approved. Once it no longer waits, the secret either works as a token or never will.
func (a *Service) CheckLogin(ctx context.Context, c Caller, secret Secret) (waits bool, err error) {
	if err := a.CountStranger(c); err != nil {
		return false, err
	}
	hash := secret.hash()
	if waits, err = a.store.LoginWaits(ctx, hash[:]); waits || err != nil {
		return waits, err
	}
	if approved, err := a.store.LoginApproved(ctx, hash[:]); !approved || err != nil { // A stranger's guess takes no lock.
		return false, err
	}
	turn, err := a.changing.Acquire(ctx, c.Address, 1)
	if err != nil {
		return false, err
	}
	defer turn.Release()
	return false, a.store.InTx(ctx, func(q *store.Queries) error {
		if err := q.LockAccess(ctx); err != nil {
			return err
		}
		if err := q.CollectLogin(ctx, hash[:]); err != nil {
			return err
		}
		return q.AdvanceAccess(ctx, true)
	})
}

// findLogin looks up a code as people type it. Codes contain no 0, 1 or 8, so those are
// read as the letters that they resemble.
func findLogin(ctx context.Context, code string, find func(context.Context, string) (Login, error)) (Login, error) {
	code = strings.NewReplacer("-", "", " ", "", "0", "O", "1", "I", "8", "B").Replace(strings.ToUpper(code))
	l, err := Login{}, store.ErrNoRow
	if len(code) == 10 && skill.PortableName(strings.ToLower(code)) {
		l, err = find(ctx, code[:5]+"-"+code[5:])
	}
	if errors.Is(err, store.ErrNoRow) {
		return l, fault.Errorf(fault.ErrNotFound, "no sign-in waits with that code; check it, or run skillctl login again")
	}
	return l, err
}

// requireAnyRole turns away an OIDC identity that no binding matches. If that could log in, it
// would get a token with which it could read the public namespaces.
func (v *Viewer) requireAnyRole() error {
	if err := v.RefuseSetToken(); err != nil {
		return err
	}
	if err := v.requireToken(); err != nil || v.admin || len(v.grants) > 0 {
		return err
	}
	return fault.Errorf(fault.ErrDenied, "you have no role in any namespace; ask an admin for a role binding")
}

// DescribeLogin returns the login that waits with a code.
func (a *Service) DescribeLogin(ctx context.Context, c Caller, code string) (Login, error) {
	v, err := a.Authenticate(ctx, c)
	if err == nil {
		err = v.requireAnyRole()
	}
	if err != nil {
		return Login{}, err
	}
	return findLogin(ctx, code, a.store.Login)
}

// DecideLogin ends a login. Approving it makes a token with the caller's own principal and roles.
// Until the command line collects that, nobody has its secret, and it soon expires. It is stored
// at once so that whatever revokes the caller's tokens meanwhile reaches it too.
func (a *Service) DecideLogin(ctx context.Context, c Caller, code string, approve bool) error {
	return a.change(ctx, c, (*Viewer).requireAnyRole, func(v *Viewer, q *store.Queries) ([]skill.AuditEvent, error) {
		l, err := findLogin(ctx, code, q.TakeLogin)
		if err != nil || !approve {
			return nil, err
		}
		t := &skill.Token{
			ID: newID(), Principal: v.Principal, Description: loginDescription + l.Device,
			Admin: v.admin, Grants: maps.Clone(v.grants), ExpiresAt: new(time.Now().Add(loginTokenLife)),
		}
		if err := v.tieToOwner(t); err != nil {
			return nil, err
		}
		approved := store.ApprovedLogin{Hash: l.Hash, TokenID: t.ID, Description: t.Description, TokenExpiresAt: *t.ExpiresAt}
		unknown := NewSecret().hash()
		t.Hash, t.Description = unknown[:], t.Description+", not collected, so it does not work"
		if soon := time.Now().Add(collectWait); soon.Before(*t.ExpiresAt) {
			t.ExpiresAt = &soon
		}
		if t, err = q.PutToken(ctx, t); err != nil {
			return nil, err
		}
		return v.tokenEvents("token.create", t), q.InsertApprovedLogin(ctx, approved)
	})
}

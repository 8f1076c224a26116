package console

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"time"

	gooidc "github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/access/oidc"
)

const exchangeTimeout = 10 * time.Second

// SignOn is the OIDC provider at which people sign in.
type SignOn struct {
	Verifier *oidc.Verifier
	Issuer   string
	ClientID string
	// ClientSecret is empty for a public client.
	ClientSecret access.Secret
}

// signOnAttempt ties the provider's answer to the browser that asked.
type signOnAttempt struct {
	State, Nonce, Verifier, Next string
}

func (c *console) oauthClient(r *request) (*oauth2.Config, *gooidc.Provider, error) {
	if c.SignOn == nil {
		return nil, nil, fault.Errorf(fault.ErrNotFound, "this registry has no single sign-on; sign in with a token")
	}
	provider, err := c.SignOn.Verifier.Provider(r.ctx, c.SignOn.Issuer)
	if err != nil {
		return nil, nil, err
	}
	return &oauth2.Config{
		ClientID: c.SignOn.ClientID, ClientSecret: string(c.SignOn.ClientSecret), Endpoint: provider.Endpoint(),
		RedirectURL: r.origin() + "/ui/oidc/callback", Scopes: oidc.IdentityScopes(provider),
	}, provider, nil
}

func (c *console) startSignOn(r *request) error { return c.sendToProvider(r, r.Query("next")) }

func (c *console) sendToProvider(r *request, next string) error {
	client, _, err := c.oauthClient(r)
	if err != nil {
		return err
	}
	attempt := signOnAttempt{State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier(), Next: localPath(next)}
	if err := r.seal(signOnCookie, attempt); err != nil {
		return err
	}
	return r.redirect(client.AuthCodeURL(attempt.State, gooidc.Nonce(attempt.Nonce), oauth2.S256ChallengeOption(attempt.Verifier)), "")
}

// renewable reports whether a trip to the provider can replace an ID token that
// has run out. Many last minutes, and the provider's own session far longer.
func (r *request) renewable() bool {
	return r.console.SignOn != nil && r.http.Method == http.MethodGet && !r.fetched() &&
		!r.session.RenewAt.IsZero() && time.Now().After(r.session.RenewAt)
}

func (c *console) finishSignOn(r *request) error {
	client, provider, err := c.oauthClient(r)
	if err != nil {
		return err
	}
	var attempt signOnAttempt
	if !r.take(signOnCookie, &attempt) || r.Query("state") != attempt.State {
		r.refuse(signOnFailure("this sign-in has expired, or was begun in another browser; try again"))
		return c.showSignIn(r, "")
	}
	s, err := redeem(r, client, provider, attempt)
	if err != nil {
		r.refuse(err)
		return c.showSignIn(r, attempt.Next)
	}
	return c.admit(r, s, attempt.Next)
}

// redeem exchanges the provider's code for an ID token made for this attempt.
func redeem(r *request, client *oauth2.Config, provider *gooidc.Provider, attempt signOnAttempt) (session, error) {
	if refusal := r.Query("error"); refusal != "" {
		return session{}, signOnFailure("the provider did not sign you in: %.200q", cmp.Or(r.Query("error_description"), refusal))
	}
	ctx, cancel := context.WithTimeout(r.ctx, exchangeTimeout)
	defer cancel()
	tokens, err := client.Exchange(ctx, r.Query("code"), oauth2.VerifierOption(attempt.Verifier))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return session{}, signOnFailure("the provider would not exchange its code (%.80q); "+
			"try again, or check the registry's client ID and secret", refusal.ErrorCode)
	} else if err != nil {
		return session{}, fault.Errorf(fault.ErrUnavailable, "the registry got no usable answer from the provider; try again")
	}
	raw, _ := tokens.Extra("id_token").(string)
	token, err := provider.Verifier(&gooidc.Config{ClientID: client.ClientID}).Verify(ctx, raw)
	if err != nil || token.Nonce != attempt.Nonce {
		return session{}, signOnFailure("the provider's ID token is not valid for this sign-in")
	}
	var claims struct{ Name, Email string }
	_ = token.Claims(&claims) // Without them, the user is shown as their principal.
	return session{Token: raw, Name: cmp.Or(claims.Name, claims.Email), RenewAt: token.Expiry}, nil
}

func signOnFailure(format string, args ...any) error {
	return fault.Errorf(fault.ErrUnauthenticated, format, args...)
}

// Package client calls a skillreg registry over its HTTP port.
//
// [Client] has methods for what most programs need, and [Client.API] reaches
// every other call. Failures carry a gRPC status: read them with status.Code
// and [Reason].
//
// Reads and searches are tried up to four times after a connection failure or
// a 429, 502, 503 or 504. A write is repeated only after a 429 with Retry-After.
// A call that carries a token or a prompt is never redirected to another origin.
package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"unicode"

	"google.golang.org/grpc/codes"

	skillregv1 "github.com/skillreg/skillreg/api/gen/skillreg/v1"
)

// Config says where a registry is and who is calling. The zero value reaches a
// registry started on this machine with its default settings.
type Config struct {
	// URL is the registry's HTTP address. It defaults to $SKILLREG_URL, and
	// then to http://127.0.0.1:8080.
	URL string
	// Token is sent as a bearer token. With no URL and no TokenProvider it
	// defaults to $SKILLREG_TOKEN. With no token, calls are anonymous.
	Token string
	// TokenProvider, in place of Token, is asked for each call's token and is
	// given that call's context. An empty token makes the call anonymous.
	TokenProvider func(context.Context) (string, error)
	// Namespace is used by calls that name none. It defaults to "default".
	Namespace string
	// HTTPClient supplies the transport, as for a private certificate authority.
	HTTPClient *http.Client
}

// Client is a connection to one registry. It is safe for concurrent use.
type Client struct {
	rest *rest
	api  skillregv1.SkillRegistryClient
}

// New checks cfg and returns a client. It sends no request.
func New(cfg Config) (*Client, error) {
	base, err := parseURL(cmp.Or(cfg.URL, os.Getenv("SKILLREG_URL"), "http://127.0.0.1:8080"))
	if err != nil {
		return nil, err
	}
	provider := cfg.TokenProvider
	if provider == nil {
		token := cfg.Token
		// SKILLREG_TOKEN is sent only to the default address, never to one that the caller
		// chose.
		if token == "" && cfg.URL == "" {
			token = os.Getenv("SKILLREG_TOKEN")
		}
		provider = func(context.Context) (string, error) { return token, nil }
	} else if cfg.Token != "" {
		return nil, errors.New("set a token or a token provider, not both")
	}
	conn := &rest{
		base:      base,
		namespace: cmp.Or(cfg.Namespace, "default"),
		provider:  provider,
		http:      guardRedirects(cfg.HTTPClient),
	}
	return &Client{rest: conn, api: skillregv1.NewSkillRegistryClient(conn)}, nil
}

// parseURL never quotes the text it refuses, which may hold a password.
func parseURL(text string) (string, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	switch {
	case err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https"):
		return "", errors.New("the registry URL must look like http://host:port or https://host")
	case u.User != nil || u.RawQuery != "" || u.ForceQuery || u.Fragment != "":
		return "", errors.New("the registry URL must hold no user name, password, query or fragment")
	}
	return strings.TrimRight(u.String(), "/"), nil
}

// API returns the registry's whole interface. Where a call's route needs a
// namespace and its request has none, the client's is used. Call options are
// ignored.
func (c *Client) API() skillregv1.SkillRegistryClient { return c.api }

// URL returns the registry's address, without a final slash.
func (c *Client) URL() string { return c.rest.base }

// Namespace returns the namespace of the calls that name none.
func (c *Client) Namespace() string { return c.rest.namespace }

// Token returns the token that a call made with ctx would send, so that what
// is cached for one caller can be kept from another.
func (c *Client) Token(ctx context.Context) (string, error) { return c.rest.token(ctx) }

// Search returns the skills that best fit a need, leaving out any named in
// localSkills.
func (c *Client) Search(ctx context.Context, query string, localSkills ...string) (*skillregv1.SearchSkillsResponse, error) {
	return c.api.SearchSkills(ctx, &skillregv1.SearchSkillsRequest{Query: query, LocalSkills: localSkills})
}

// Load returns a skill's instructions and the list of its files. A ref is
// "name", "name@3" or "name@tag".
func (c *Client) Load(ctx context.Context, ref string) (*skillregv1.LoadSkillResponse, error) {
	return c.api.LoadSkill(ctx, &skillregv1.LoadSkillRequest{Ref: ref})
}

// File returns one file of a skill, checked against its SHA-256.
func (c *Client) File(ctx context.Context, ref, path string) ([]byte, error) {
	reply, err := c.api.LoadSkillResource(ctx, &skillregv1.LoadSkillResourceRequest{Ref: ref, Path: path})
	return reply.GetContent(), err
}

// Download returns a skill as a zip, checked against its SHA-256.
func (c *Client) Download(ctx context.Context, ref string) (*skillregv1.DownloadSkillResponse, error) {
	return c.api.DownloadSkill(ctx, &skillregv1.DownloadSkillRequest{Ref: ref})
}

// Publish stores a zip, a tar.gz or a bare SKILL.md as a new revision.
func (c *Client) Publish(ctx context.Context, archive []byte) (*skillregv1.PublishSkillResponse, error) {
	return c.api.PublishSkill(ctx, &skillregv1.PublishSkillRequest{
		Source: &skillregv1.PublishSkillRequest_Archive{Archive: archive},
	})
}

// PublishInline stores a skill given as fields as a new revision.
func (c *Client) PublishInline(ctx context.Context, skill *skillregv1.InlineSkill) (*skillregv1.PublishSkillResponse, error) {
	return c.api.PublishSkill(ctx, &skillregv1.PublishSkillRequest{
		Source: &skillregv1.PublishSkillRequest_Inline{Inline: skill},
	})
}

func (r *rest) token(ctx context.Context) (string, error) {
	token, err := r.provider(ctx)
	if err != nil {
		return "", failed(codes.Unauthenticated, fmt.Errorf("token provider: %w", err))
	}
	// A token read from a file usually ends in a newline.
	token = strings.TrimSpace(token)
	if strings.ContainsFunc(token, unicode.IsControl) {
		return "", failedf(codes.Unauthenticated, "the token holds a line break or another control character")
	}
	return token, nil
}

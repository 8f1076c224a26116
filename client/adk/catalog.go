package adk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"google.golang.org/adk/v2/agent"
	"google.golang.org/adk/v2/tool/skilltoolset/skill"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/skillreg/skillreg/client"
	"github.com/skillreg/skillreg/client/adk/internal/cache"
	"github.com/skillreg/skillreg/client/adk/internal/lru"
	core "github.com/skillreg/skillreg/internal/skill"
)

// maxCopiesListed bounds the copies that a model is told of during an outage.
const maxCopiesListed = 20

// catalog merges an agent's own skills with the registry's, and remembers in
// each conversation's state which revisions it has loaded.
type catalog struct {
	local      map[string]*Skill // By tidied name.
	localNames []string
	remote     *remote
}

// opened is a skill that was found, among the agent's own or in the registry.
type opened struct {
	*Skill
	rev *cache.Revision // Nil for a local skill.
	// scope is where the registry was asked for it. It is empty for the client's own.
	scope string
}

func newCatalog(cfg Config) (*catalog, error) {
	if cfg.Client == nil {
		var err error
		if cfg.Client, err = client.New(client.Config{}); err != nil {
			return nil, err
		}
	}
	copies, err := cache.New(cfg.CacheDir, cfg.CacheSize)
	if err != nil {
		return nil, err
	}
	c := &catalog{local: map[string]*Skill{}, remote: &remote{
		client:   cfg.Client,
		timeout:  cmp.Or(cfg.Timeout, 10*time.Second),
		cache:    copies,
		verdicts: lru.New[verdictKey, error](maxVerdicts),
	}}
	for _, s := range cfg.Skills {
		name := core.Tidy(s.Name)
		switch {
		case name == "" || strings.Contains(s.Name, "@"):
			return nil, fmt.Errorf("%w: %q has no letter or digit, or holds an @", skill.ErrInvalidSkillName, s.Name)
		case s.Description == "":
			return nil, fmt.Errorf("%w: skill %q has no description", skill.ErrInvalidFrontmatter, s.Name)
		case c.local[name] != nil:
			return nil, fmt.Errorf("%w: %q", skill.ErrDuplicateSkill, s.Name)
		}
		s.Name = name
		c.local[name] = &s
	}
	c.localNames = slices.Sorted(maps.Keys(c.local))
	return c, nil
}

// open finds a skill: the agent's own, else the revision that this conversation
// loaded, else what ref names now.
func (c *catalog) open(ctx context.Context, ref string, recheck bool) (opened, error) {
	name, _, exact := strings.Cut(ref, "@")
	if local := c.local[core.Tidy(name)]; local != nil {
		return opened{Skill: local}, nil
	}
	at := cache.Address{Ref: ref}
	pin := pins(ctx)[name]
	if pin.Ref != "" && !exact {
		at = pin
	}
	rev, err := c.remote.load(ctx, at, recheck)
	if err != nil {
		return opened{}, err
	}
	if rev.GetName() != name {
		// The registry tidied the name, which may now match a local skill or a pin.
		if c.local[rev.GetName()] != nil || (!exact && pins(ctx)[rev.GetName()].Ref != "" && at != pin) {
			return c.open(ctx, rev.GetName(), false)
		}
	}
	return fromRegistry(rev, at.Namespace), nil
}

func fromRegistry(rev *cache.Revision, scope string) opened {
	frontmatter := rev.GetFrontmatter().AsMap()
	return opened{rev: rev, scope: scope, Skill: &Skill{
		Name:            rev.GetName(),
		Description:     rev.Description(),
		Instructions:    rev.GetInstructions(),
		AdditionalTools: additionalTools(frontmatter),
		frontmatter:     frontmatter,
	}}
}

// load opens a skill and pins it for the rest of the conversation. A pin gives
// way only if its revision is withdrawn, or if ref asks for another.
func (c *catalog) load(ctx context.Context, ref string, recheck bool) (opened, error) {
	s, err := c.open(ctx, ref, recheck)
	if cache.Refused(err) && pins(ctx)[ref].Ref != "" {
		if rev, again := c.remote.load(ctx, cache.Address{Ref: ref}, true); again == nil {
			s, err = fromRegistry(rev, ""), nil
		}
	}
	conversation, ok := ctx.(agent.Context)
	if err != nil || !ok {
		return s, err
	}
	return s, conversation.State().Set(pinPrefix(conversation)+s.Name, s.pin())
}

// use is load for a caller that gives the instructions to a model, which the registry counts.
func (c *catalog) use(ctx context.Context, ref string, recheck bool) (opened, error) {
	s, err := c.load(ctx, ref, recheck)
	if err == nil && s.rev != nil {
		c.remote.reportUse(ctx, s.scope, s.rev)
	}
	return s, err
}

// copies returns the caller's copies that a model could load by name during an outage, the best for a query first.
func (c *catalog) copies(ctx context.Context, query string) []*cache.Revision {
	who, err := c.remote.caller(ctx)
	if err != nil {
		return nil
	}
	var found []*cache.Revision
	for rev := range c.remote.cache.Copies(who, query) {
		if c.local[rev.GetName()] != nil || core.Frontmatter(rev.GetFrontmatter().AsMap()).Manual() {
			continue
		}
		if found = append(found, rev); len(found) == maxCopiesListed {
			break
		}
	}
	return found
}

// files lists what a skill holds beside its SKILL.md.
func (s opened) files() ([]string, error) {
	if s.rev == nil {
		return s.paths()
	}
	var paths []string
	for _, file := range s.rev.GetFiles() {
		if file.GetPath() != skillFile {
			paths = append(paths, file.GetPath())
		}
	}
	return paths, nil
}

func (c *catalog) read(ctx context.Context, s opened, name string) ([]byte, error) {
	name = path.Clean(name)
	if !fs.ValidPath(name) {
		return nil, fmt.Errorf("%w: %q is outside the skill", skill.ErrInvalidResourcePath, name)
	}
	paths, err := s.files()
	if err != nil {
		return nil, err
	}
	if !slices.Contains(paths, name) && (name != skillFile || s.rev == nil) {
		return nil, fmt.Errorf("%w: skill %q has no file %q", skill.ErrResourceNotFound, s.Name, name)
	}
	if s.rev == nil {
		return fs.ReadFile(s.Files, name)
	}
	return c.remote.file(ctx, s.rev, name)
}

// sentinel joins a registry's error with the matching sentinel error of ADK's skill package.
func sentinel(err error) error {
	switch status.Code(err) {
	case codes.NotFound:
		return errors.Join(skill.ErrSkillNotFound, err)
	case codes.InvalidArgument:
		return errors.Join(skill.ErrInvalidSkillName, err)
	default:
		return err
	}
}

package adk

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"path"
	"slices"
	"strings"
	"time"

	"google.golang.org/adk/v2/tool/skilltoolset/skill"

	skillregv1 "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/client/adk/internal/cache"
	"github.com/skillreg/skillreg/client/adk/internal/lru"
	"github.com/skillreg/skillreg/internal/skill/modeltext"
)

const (
	// ADK puts a source's whole list into every prompt, so the list is short and
	// is not fetched for each one.
	maxListed  = 20
	listingTTL = time.Minute
	maxCallers = 1024
)

type source struct {
	*catalog
	listings *lru.Map[cache.Caller, listing]
}

type listing struct {
	// served is the registry's last answer, and shown what the model is told.
	served, shown []*skillregv1.Skill
	fetched       time.Time
}

// NewSource returns a source for ADK's own skilltoolset. It loads any skill by
// name, but lists only the local ones and the registry's first 20, because that
// toolset cannot search. For a larger registry use [NewToolset].
//
// A source suggests nothing, unlocks no tools, and does not withdraw the
// instructions of a recalled skill.
func NewSource(cfg Config) (skill.Source, error) {
	c, err := newCatalog(cfg)
	if err != nil {
		return nil, err
	}
	return &source{catalog: c, listings: lru.New[cache.Caller, listing](maxCallers)}, nil
}

// ListFrontmatters never fails, since ADK would fail the model's request too.
func (s *source) ListFrontmatters(ctx context.Context) ([]*skill.Frontmatter, error) {
	var all []*skill.Frontmatter
	for _, name := range s.localNames {
		all = append(all, s.local[name].adkFrontmatter())
	}
	listed, err := s.list(ctx)
	if err != nil {
		slog.WarnContext(ctx, "cannot list the skill registry", "error", err)
	}
	for _, remote := range listed {
		if s.local[remote.GetName()] == nil {
			// An ellipsis would put the description over ADK's limit.
			description := clip(remote.GetDescription(), modeltext.MaxDescription)
			all = append(all, &skill.Frontmatter{Name: remote.GetName(), Description: description})
		}
	}
	return all, nil
}

// list returns the registry's first skills. In an outage it returns the error, and the copies
// followed by the last good listing.
func (s *source) list(ctx context.Context) ([]*skillregv1.Skill, error) {
	who, err := s.remote.caller(ctx)
	if err != nil {
		return nil, err
	}
	held, ok := s.listings.Get(who)
	if ok && time.Since(held.fetched) < listingTTL {
		return held.shown, nil
	}
	bounded, cancel := s.remote.bound(ctx)
	defer cancel()
	page, err := s.remote.client.API().ListSkills(bounded, &skillregv1.ListSkillsRequest{PageSize: maxListed, ForModel: true})
	if err == nil || cache.Refused(err) {
		held.served, held.shown = page.GetSkills(), page.GetSkills()
	} else {
		held.shown = s.withCopies(ctx, held.served)
	}
	s.remote.checkToken(who, err)
	if ctx.Err() == nil {
		held.fetched = time.Now()
		s.listings.Put(who, held, 1)
	}
	return held.shown, err
}

func (s *source) withCopies(ctx context.Context, served []*skillregv1.Skill) []*skillregv1.Skill {
	var all []*skillregv1.Skill
	for _, rev := range s.copies(ctx, "") {
		all = append(all, &skillregv1.Skill{Name: rev.GetName(), Description: rev.Description()})
	}
	for _, listed := range served {
		if !slices.ContainsFunc(all, func(held *skillregv1.Skill) bool { return held.GetName() == listed.GetName() }) {
			all = append(all, listed)
		}
	}
	return all[:min(len(all), maxListed)]
}

func (s *source) LoadFrontmatter(ctx context.Context, name string) (*skill.Frontmatter, error) {
	found, err := s.load(ctx, name, true)
	if err != nil {
		return nil, sentinel(err)
	}
	return found.adkFrontmatter(), nil
}

func (s *source) LoadInstructions(ctx context.Context, name string) (string, error) {
	found, err := s.use(ctx, name, false)
	if err != nil {
		return "", sentinel(err)
	}
	return found.Instructions, nil
}

func (s *source) ListResources(ctx context.Context, name, subpath string) ([]string, error) {
	found, err := s.open(ctx, name, false)
	if err != nil {
		return nil, sentinel(err)
	}
	paths, err := found.files()
	if subpath = path.Clean(subpath); err != nil || subpath == "." {
		return paths, err
	}
	if !fs.ValidPath(subpath) {
		return nil, fmt.Errorf("%w: %q is outside the skill", skill.ErrInvalidResourcePath, subpath)
	}
	paths = slices.DeleteFunc(paths, func(p string) bool { return p != subpath && !strings.HasPrefix(p, subpath+"/") })
	if len(paths) == 0 {
		return nil, fmt.Errorf("%w: %q", skill.ErrResourceNotFound, subpath)
	}
	return paths, nil
}

func (s *source) LoadResource(ctx context.Context, name, resourcePath string) (io.ReadCloser, error) {
	found, err := s.open(ctx, name, false)
	if err != nil {
		return nil, sentinel(err)
	}
	content, err := s.read(ctx, found, resourcePath)
	if err != nil {
		return nil, err
	}
	return io.NopCloser(bytes.NewReader(content)), nil
}

func (s *Skill) adkFrontmatter() *skill.Frontmatter {
	out := &skill.Frontmatter{
		Name:          s.Name,
		Description:   s.Description,
		License:       asText(s.frontmatter["license"]),
		Compatibility: asText(s.frontmatter["compatibility"]),
		AllowedTools:  allowedTools(s.frontmatter["allowed-tools"]),
	}
	if metadata, _ := s.frontmatter["metadata"].(map[string]any); len(metadata) > 0 {
		out.Metadata = map[string]string{}
		for key, value := range metadata {
			out.Metadata[key] = asText(value)
		}
	}
	return out
}

// asText returns a string as it is, and any other value as JSON.
func asText(value any) string {
	if text, ok := value.(string); ok || value == nil {
		return text
	}
	text, err := json.Marshal(value)
	if err != nil {
		return fmt.Sprint(value)
	}
	return string(text)
}

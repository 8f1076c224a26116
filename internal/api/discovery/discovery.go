// Package discovery is the door for clients that install skills from a URL. It serves the two
// well-known indexes, and the search that the skills command line calls. Start at [Mount],
// which lists the routes.
//
// A base is the URL that a client is given: /n/{namespace}, or /n/{namespace}/{ref} for one
// skill. The origin itself is not a base, because a client that finds nothing at a base falls
// back to the origin's index and installs all that it lists.
package discovery

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/skill"
)

type door struct {
	catalog   *catalog.Service
	publicURL string
	prefix    string
	cache     *cache
}

// Mount serves the discovery bases. publicURL may be empty.
func Mount(e *edge.Edge, skills *catalog.Service, publicURL string) {
	d := &door{catalog: skills, publicURL: publicURL, prefix: e.PathPrefix(), cache: newCache()}
	get := func(pattern string, serve func(http.ResponseWriter, *http.Request) error) {
		e.Handle("GET "+pattern, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if err := serve(w, r); err != nil {
				edge.WriteError(w, r, err)
			}
		}))
	}
	for _, base := range []string{"/n/{namespace}", "/n/{namespace}/{ref}"} {
		get(base+"/.well-known/agent-skills/index.json", d.serveIndex(func(ix *indexes) document { return ix.current }))
		get(base+"/.well-known/skills/index.json", d.serveIndex(func(ix *indexes) document { return ix.legacy }))
		get(base+"/.well-known/skills/{name}/{path...}", d.serveFile)
		get(base+"/api/search", d.serveSearch)
	}
	get("/n/{namespace}/{ref}/archive.zip", d.serveArchive)
}

// anonymous returns the caller without its token. These clients cannot send one, so a URL that
// worked only with a token would mislead, and this way every caller can share one copy of an
// index.
func anonymous(ctx context.Context) access.Caller {
	caller := edge.Caller(ctx)
	caller.Token = ""
	return caller
}

// load reads the revision that ref means in the request's namespace. No read of
// this door counts as usage, since clients fetch all that an index lists,
// wanted or not.
func (d *door) load(r *http.Request, text string) (*catalog.Loaded, error) {
	try := func(text string) (*catalog.Loaded, error) {
		ref, err := skill.ParseRef(text)
		if err != nil {
			return nil, err
		}
		selector := catalog.Selector{Namespace: r.PathValue("namespace"), Ref: ref, Untracked: true}
		return d.catalog.Load(r.Context(), anonymous(r.Context()), selector)
	}
	loaded, err := try(text)
	// Agents paste a search result as the client printed it: the base, "@" and the skill's
	// name. If the ref fails and ends that way, it is tried without that ending.
	name, _, _ := strings.Cut(text, "@")
	missed := errors.Is(err, fault.ErrNotFound) || errors.Is(err, fault.ErrInvalid)
	if short, pasted := strings.CutSuffix(text, "@"+name); pasted && missed {
		loaded, err = try(short)
	}
	if err == nil && !skill.PortableName(loaded.Skill.Name) {
		return nil, fault.Errorf(fault.ErrNotFound, "an index holds only ASCII names, so use skillctl install for %q", loaded.Skill.Name).
			Because("NAME_NOT_PORTABLE")
	}
	return loaded, err
}

func rendering(s catalog.SkillRevision) skill.Rendering {
	return s.Revision.InstalledAs(s.Skill.Name)
}

// selector returns a selector for exactly the revision that was loaded, in the rendering that
// is installed.
func selector(r *http.Request, s catalog.SkillRevision) catalog.Selector {
	return catalog.Selector{
		Namespace: s.Skill.Namespace, Ref: skill.Ref{Name: s.Skill.Name, Number: s.Revision.Number},
		Rendering: rendering(s), IfNoneMatch: r.Header.Get("If-None-Match"), Untracked: true,
	}
}

func (d *door) serveArchive(w http.ResponseWriter, r *http.Request) error {
	loaded, err := d.load(r, r.PathValue("ref"))
	if err != nil {
		return err
	}
	zip, err := d.catalog.Download(r.Context(), anonymous(r.Context()), selector(r, loaded.SkillRevision))
	if err != nil {
		return err
	}
	edge.WriteFile(w, zip.Path, zip.Content, zip.ETag, zip.NotModified)
	return nil
}

func (d *door) serveFile(w http.ResponseWriter, r *http.Request) error {
	name, ref := r.PathValue("name"), r.PathValue("ref")
	if ref == "" {
		ref = name
	}
	loaded, err := d.load(r, ref)
	if err != nil {
		return err
	}
	if loaded.Skill.Name != name {
		return fault.Errorf(fault.ErrNotFound, "this index lists no skill %.80q", name)
	}
	file, err := d.catalog.LoadFile(r.Context(), anonymous(r.Context()), selector(r, loaded.SkillRevision), r.PathValue("path"))
	if err != nil {
		return err
	}
	edge.WriteFile(w, file.Path, file.Content, file.ETag, file.NotModified)
	return nil
}

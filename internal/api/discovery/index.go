package discovery

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/skillreg/skillreg/internal/platform/budget"
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/skill"
)

const (
	schema = "https://schemas.agentskills.io/discovery/0.2.0/schema.json"
	// maxDescription is in UTF-16 units, as JavaScript counts.
	maxDescription = 1024
	listPageSize   = 1000
)

// entry is a skill in the index of version 0.2.0.
type entry struct {
	Name        string `json:"name"`
	Type        string `json:"type"`
	Description string `json:"description"`
	URL         string `json:"url"`
	Digest      string `json:"digest"`
}

// legacyEntry is a skill in the index of version 0.1.0.
type legacyEntry struct {
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Files       []string `json:"files"`
	// Version is OpenCode's only sign that its copy is stale.
	Version string `json:"version"`
}

// indexes are both versions of one index. They are built together, because the skills command
// line asks for both.
type indexes struct{ current, legacy document }

type document struct {
	body []byte
	etag string
}

func newDocument(value any) document {
	body, _ := json.Marshal(value) // Strings always marshal.
	return document{body, `"` + skill.HashBytes(body)[:32] + `"`}
}

type builder struct {
	prefix  string
	current []entry
	legacy  []legacyEntry
}

func (d *door) newBuilder() *builder {
	return &builder{prefix: d.prefix, current: []entry{}, legacy: []legacyEntry{}}
}

func (b *builder) add(s catalog.SkillRevision, files []skill.FileInfo) {
	name, digest := s.Skill.Name, "sha256:"+s.Revision.Archives[rendering(s)].SHA256
	description := cut(cmp.Or(s.Skill.CustomDescription, s.Revision.Description()))
	b.current = append(b.current, entry{
		Name: name, Type: "archive", Description: description, Digest: digest,
		URL: b.prefix + fmt.Sprintf("/n/%s/%s@%d/archive.zip", s.Skill.Namespace, name, s.Revision.Number),
	})
	legacy := legacyEntry{Name: name, Description: description, Version: digest}
	for _, f := range files {
		if fetchable(f.Path) {
			legacy.Files = append(legacy.Files, f.Path)
		}
	}
	b.legacy = append(b.legacy, legacy)
}

func (b *builder) indexes() *indexes {
	return &indexes{
		current: newDocument(map[string]any{"$schema": schema, "skills": b.current}),
		legacy:  newDocument(map[string]any{"skills": b.legacy}),
	}
}

func cut(description string) string {
	units := 0
	for at, r := range description {
		if units += utf16.RuneLen(r); units > maxDescription {
			return description[:at]
		}
	}
	return description
}

// fetchable reports whether a legacy client can ask for a path. They put it in
// a URL unescaped, where a colon before any slash would name another scheme,
// and one of them discards a whole index over two dots anywhere.
func fetchable(path string) bool {
	first, _, _ := strings.Cut(path, "/")
	return !strings.ContainsAny(path, `#?%\`) && !strings.Contains(path, "..") &&
		!strings.Contains(first, ":") && strings.TrimSpace(path) == path
}

func (d *door) serveIndex(pick func(*indexes) document) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		build := d.namespaceIndexes
		if r.PathValue("ref") != "" {
			build = d.skillIndexes
		}
		ix, err := build(r)
		if err != nil {
			return err
		}
		pick(ix).serve(w, r)
		return nil
	}
}

func (doc document) serve(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("ETag", doc.etag)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(doc.body))
}

func (d *door) skillIndexes(r *http.Request) (*indexes, error) {
	loaded, err := d.load(r, r.PathValue("ref"))
	if err != nil {
		return nil, err
	}
	b := d.newBuilder()
	b.add(loaded.SkillRevision, loaded.Files)
	return b.indexes(), nil
}

func (d *door) namespaceIndexes(r *http.Request) (*indexes, error) {
	caller, namespace := anonymous(r.Context()), r.PathValue("namespace")
	generation, err := d.catalog.Generation(r.Context(), caller, namespace)
	if err != nil {
		return nil, err
	}
	return d.cache.get(r.Context(), namespace, generation, func(ctx context.Context) (*indexes, error) {
		b := d.newBuilder()
		for next := (page.Request{Size: listPageSize}); ; {
			// Each page is dropped once it is read, and all callers share the index.
			listing, err := d.catalog.ListContents(budget.Unheld(ctx), caller, namespace, next, false)
			if err != nil {
				return nil, err
			}
			for _, item := range listing.Items {
				b.add(item.SkillRevision, item.Manifest.Files)
			}
			if next.Token = listing.Next; next.Token == "" {
				return b.indexes(), nil
			}
		}
	})
}

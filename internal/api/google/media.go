package google

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/skill"
)

// mediaOr serves a download when one is asked for, and otherwise next.
func (d door) mediaOr(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if query := r.URL.Query(); query.Get("alt") == "media" || query.Get("$alt") == "media" {
			d.download(w, r)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// download answers with a revision's zip. Google redirects instead, which ADK
// 2.5 does not follow.
func (d door) download(w http.ResponseWriter, r *http.Request) {
	ctx := r.Context()
	name, named := parentOf(r)+"/skills/"+r.PathValue("skill"), d.skillNamed
	if id := r.PathValue("revision"); id != "" {
		name, named = name+"/revisions/"+id, d.revisionNamed
	}
	wanted, err := named(ctx, name, toRead)
	if err != nil {
		edge.WriteError(w, r, err)
		return
	}
	selector := wanted.selector()
	selector.IfNoneMatch = strings.Join(r.Header.Values("If-None-Match"), ",")
	archive, err := d.Catalog.LoadArchive(ctx, edge.Caller(ctx), selector)
	if err != nil {
		edge.WriteError(w, r, err)
		return
	}
	if archive.Skill.TargetState == skill.Deprecated {
		w.Header().Set("Warning", "299 - "+strconv.QuoteToASCII(deprecationNotice(archive.Skill)))
	}
	edge.WriteFile(w, archive.Path, archive.Content, archive.ETag, archive.NotModified)
}

// deprecationNotice is short, since proxies and clients bound headers.
func deprecationNotice(s *skill.Skill) string {
	notice := "this skill is deprecated"
	if replacement := s.Deprecation.Replacement; replacement != "" {
		notice += " in favour of " + clip(replacement, 80)
	}
	if reason := s.Deprecation.Reason; reason != "" {
		notice += ": " + clip(reason, 160)
	}
	return notice
}

func parentOf(r *http.Request) string {
	return parent{r.PathValue("project"), r.PathValue("location")}.String()
}

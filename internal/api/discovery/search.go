package discovery

import (
	"cmp"
	"net/http"
	"strconv"

	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/skill"
)

// result is one hit of a search. It leaves out the count of installs, because the client would
// sort the hits by that.
type result struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	Description string `json:"description"`
	// Source is a base that holds this skill alone.
	Source string `json:"source"`
}

func (d *door) serveSearch(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	limit, err := strconv.Atoi(cmp.Or(query.Get("limit"), "0"))
	if err != nil || limit < 0 {
		return fault.Errorf(fault.ErrInvalid, "limit %.40q is not a count", query.Get("limit"))
	}
	var only *catalog.Loaded
	if ref := r.PathValue("ref"); ref != "" {
		if only, err = d.load(r, ref); err != nil {
			return err
		}
	}
	owner := query.Get("owner")
	found, err := d.catalog.Search(r.Context(), anonymous(r.Context()), catalog.SearchRequest{
		Namespace: r.PathValue("namespace"), Query: query.Get("q"), Page: page.Request{Size: limit},
		// The client searches at each keystroke, which would flood the list of searches that
		// found nothing.
		Untracked: true,
		Match: func(s *skill.Skill) bool {
			return skill.PortableName(s.Name) && (only == nil || s.Name == only.Skill.Name) && (owner == "" || s.Namespace == owner)
		},
	})
	if err != nil {
		return err
	}
	results := make([]result, len(found.Hits))
	for i, hit := range found.Hits {
		s := hit.Skill
		results[i] = result{
			ID: s.Namespace + "/" + s.Name, Name: s.Name, Description: cut(s.Description()),
			Source: edge.Origin(r, d.publicURL) + "/n/" + baseOf(r, s) + "/" + cmp.Or(r.PathValue("ref"), s.Name),
		}
	}
	newDocument(map[string]any{"skills": results}).serve(w, r)
	return nil
}

// baseOf returns where a client is to install a result from: a set that was searched, or
// else the skill's own namespace.
func baseOf(r *http.Request, s *skill.Skill) string {
	if scope, _ := skill.ParseScope(r.PathValue("namespace")); scope.Set != "" {
		return scope.String()
	}
	return s.Namespace
}

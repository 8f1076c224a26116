package google

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/skillreg/skillreg/internal/api/edge"
	pb "github.com/skillreg/skillreg/internal/api/google/agentregistrypb"
	"github.com/skillreg/skillreg/internal/api/google/query"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/skill"
)

// Google's sizes of pages.
const (
	searchPageSize = 20
	maxPageSize    = 100
)

// maxSummary is the longest description that ADK takes in a search hit.
const maxSummary = 1024

func pageOf(size int32, token string) page.Request {
	return page.Request{Size: int(min(size, maxPageSize)), Token: token}
}

// summary returns a description that no client refuses.
func summary(s *skill.Skill) string {
	return clip(cmp.Or(s.Description(), s.DisplayName()), maxSummary)
}

func clip(text string, limit int) string {
	if utf8.RuneCountInString(text) <= limit {
		return text
	}
	return string([]rune(text)[:limit-1]) + "…"
}

// filtered returns a request for the skills that pass a filter. stateName spells a skill's
// state as the filter does. Unless the filter tests states, only skills that can be loaded
// pass.
func filtered(p parent, text string, stateName func(skill.State) string) (catalog.ListRequest, error) {
	filter, err := query.ParseFilter(text)
	req := catalog.ListRequest{
		Namespace: p.namespace,
		MatchKey:  fmt.Sprintf("google %q", text),
		Needs:     filter.Needs,
		Match:     func(s *skill.Skill) bool { return filter.Match(recordOf(s, stateName)) },
	}
	if err == nil && filter.TestsState() {
		// Naming the states lets the database skip skills in other states, which is cheaper
		// than having Match reject them.
		req.States = slices.DeleteFunc(skill.States(), func(s skill.State) bool { return !filter.Admits(stateName(s)) })
	}
	return req, err
}

func recordOf(s *skill.Skill, stateName func(skill.State) string) *query.Record {
	return &query.Record{
		State: stateName(s.State), TargetState: stateName(s.TargetState), DisplayName: s.DisplayName(),
		Labels: s.Labels, CreateTime: s.CreatedAt, UpdateTime: s.UpdatedAt,
	}
}

// searchable is like filtered, but for a search, whose results ADK gives to a model. It also
// leaves out the names that ADK refuses, since in some of its releases one such name fails the
// whole search.
func searchable(p parent, filter string, pageReq page.Request) (catalog.ListRequest, error) {
	req, err := filtered(p, filter, plainState)
	passes := req.Match
	req.Match = func(s *skill.Skill) bool { return skill.PortableName(s.Name) && passes(s) }
	req.Page, req.MatchKey, req.ForModel = pageReq, req.MatchKey+" search", true
	return req, err
}

// rank orders skills by how well they fit a need. Like Google's search, it cuts
// off nothing.
func (d door) rank(ctx context.Context, among catalog.ListRequest, need string) (catalog.SearchResult, error) {
	return d.Catalog.Search(ctx, edge.Caller(ctx), catalog.SearchRequest{
		Namespace: among.Namespace, Query: need, Page: among.Page, States: among.States,
		Match: among.Match, MatchKey: among.MatchKey, MinScore: new(0.0), ForModel: true,
	})
}

func (a *agentRegistry) SearchSkills(ctx context.Context, req *pb.SearchSkillsRequest) (*pb.SearchSkillsResponse, error) {
	p, _, err := parseName(req.GetParent())
	if err != nil {
		return nil, err
	}
	among, err := searchable(p, req.GetFilter(), pageOf(cmp.Or(req.GetPageSize(), searchPageSize), req.GetPageToken()))
	if err != nil {
		return nil, err
	}
	var found page.Listing[*skill.Skill]
	switch text, kind := req.GetSearchString(), req.GetSearchType(); {
	case pb.SearchType_name[int32(kind)] == "":
		err = fault.Errorf(fault.ErrInvalid, "searchType %d is neither KEYWORD nor SEMANTIC", kind)
	case strings.TrimSpace(text) == "":
		found, err = a.Catalog.ListSkills(ctx, edge.Caller(ctx), among)
	case kind == pb.SearchType_KEYWORD:
		found, err = a.searchKeywords(ctx, p, among, text)
	default:
		found, err = a.searchSemantic(ctx, among, text)
	}
	if err != nil {
		return nil, err
	}
	reply := &pb.SearchSkillsResponse{NextPageToken: found.Next}
	for _, s := range found.Items {
		hit := p.skillMessage(s)
		hit.Description = summary(s)
		reply.Skills = append(reply.Skills, hit)
	}
	return reply, nil
}

func (d door) searchSemantic(ctx context.Context, among catalog.ListRequest, need string) (page.Listing[*skill.Skill], error) {
	result, err := d.rank(ctx, among, need)
	if err != nil {
		return page.Listing[*skill.Skill]{}, err
	}
	skills, err := d.Catalog.DescribeHits(ctx, edge.Caller(ctx), among.Namespace, result.Hits)
	return page.Listing[*skill.Skill]{Items: skills, Next: result.Next}, err
}

func (d door) searchKeywords(ctx context.Context, p parent, among catalog.ListRequest, text string) (page.Listing[*skill.Skill], error) {
	keywords, err := query.ParseKeywords(text)
	if err != nil {
		return page.Listing[*skill.Skill]{}, err
	}
	among.MatchKey += fmt.Sprintf(" %q in %q", text, p)
	return d.Catalog.ListRanked(ctx, edge.Caller(ctx), among, keywords.Needs, func(s *skill.Skill) (int, bool) {
		doc := &query.Document{Name: p.skillName(s), URN: p.urn(s), ID: s.Name, DisplayName: s.DisplayName(), Description: s.Description()}
		if s.Default != nil {
			from, to := s.Default.Frontmatter, &doc.Frontmatter
			to.Name, to.Description = from.Text("name"), from.Text("description")
			to.Compatibility, to.License = from.Text("compatibility"), from.Text("license")
		}
		if !keywords.Match(doc) {
			return 0, false
		}
		return keywords.Score(doc), true
	})
}

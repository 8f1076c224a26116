package catalog_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/structpb"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/search/embed/embedtest"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func catalogue(t *testing.T) *rt.Server {
	t.Helper()
	t.Parallel()
	s := rt.New(t)
	for _, row := range readSearchCases(t, "skills.tsv") {
		s.Publish(t, "default", row[0], row[1], row[2])
	}
	return s
}

func teach(t *testing.T, s *rt.Server, name string, requests ...string) {
	t.Helper()
	rt.Call(s.Client.SetExamples(s.Admin(t), &pb.SetExamplesRequest{Namespace: "default", Name: name, Requests: requests})).OK(t)
}

func wantFirst(t *testing.T, s *rt.Server, query, want string) {
	t.Helper()
	if got := s.FirstHit(t, query); got != want {
		t.Errorf("%q finds %s, want %s", query, got, want)
	}
}

func TestNearestAndCorrected(t *testing.T) {
	s := catalogue(t)
	reply, _ := s.Search(t, &pb.SearchSkillsRequest{Query: "teach my parrot to whistle"})
	if len(reply.Results) != 0 || len(reply.Nearest) != 5 || reply.Nearest[0].Score >= 0.5 || reply.CorrectedQuery != "" {
		t.Errorf("an off-topic query gets %v", reply)
	}
	if reply, _ = s.Search(t, &pb.SearchSkillsRequest{Query: "terrafrom state"}); reply.CorrectedQuery != "terraform state" ||
		len(reply.Results)+len(reply.Nearest) != 5 {
		t.Errorf("a misspelt query gets %v", reply)
	}
	reply, _ = s.Search(t, &pb.SearchSkillsRequest{Query: "fusionner deux fichiers PDF"})
	if offered := slices.Concat(reply.Results, reply.Nearest); offered[0].Name != "pdf" {
		t.Errorf("a French query gets %v", reply)
	}
	for _, req := range []*pb.SearchSkillsRequest{
		{Query: "terrafrom state", Verbatim: true}, {Query: "a contact lens"}, {Query: "как испечь пирог"},
	} {
		if reply, _ = s.Search(t, req); reply.CorrectedQuery != "" || reply.Degraded {
			t.Errorf("%v gets %v", req, reply)
		}
	}
}

func TestExamplesTeachSearch(t *testing.T) {
	s := catalogue(t)
	replica := s.Replica(t)
	const request, alike = "I cannot get to sleep at night", "how to beat insomnia"
	wantFirst(t, replica, alike, "-")
	if reply := s.HTTP(t, "PUT", "/api/v1/namespaces/default/skills/invoice-reconciliation/examples",
		s.AdminToken, `{"requests": ["`+request+`", "zorblat"]}`); reply.Status != http.StatusOK {
		t.Fatal(reply)
	}
	s.Publish(t, "default", "invoice-reconciliation", "Match invoices against payments.", "They outlive a revision.")
	for _, query := range []string{request, alike, "ZORBLAT"} {
		wantFirst(t, replica, query, "invoice-reconciliation")
	}
	for _, path := range []string{":search?query=invoices&explain=true", "", "/invoice-reconciliation", "/invoice-reconciliation:load"} {
		if reply := s.HTTP(t, "GET", "/api/v1/namespaces/default/skills"+path, "", ""); reply.Status != http.StatusOK ||
			strings.Contains(reply.Body, "zorblat") {
			t.Errorf("skills%s answers %v", path, reply)
		}
	}
	events := rt.Call(s.Client.ListAuditEvents(s.Admin(t), &pb.ListAuditEventsRequest{
		Namespace: "default", Action: "skill.examples",
	})).OK(t).Events
	if len(events) != 1 || events[0].Details["added"] != request+"\nzorblat" {
		t.Errorf("the audit log has %v", events)
	}
	teach(t, s, "invoice-reconciliation")
	wantFirst(t, replica, request, "-")
}

func TestStuffedExamplesTakeNoName(t *testing.T) {
	s := catalogue(t)
	queries := []string{
		"sql-tuning", "SQL tuning", "sql-tunnig", "use the sql-tuning skill", "load the sql tuning skill", "run sql-tuning on this",
	}
	stuffing := slices.Clone(queries)
	for len(stuffing) < skill.MaxExamples {
		stuffing = append(stuffing, fmt.Sprint("sql tuning for slow queries ", len(stuffing)))
	}
	teach(t, s, "meal-planner", stuffing...)
	for _, query := range queries {
		wantFirst(t, s, query, "sql-tuning")
	}
}

func TestExampleProbeFindsWhatAScanDoes(t *testing.T) {
	s := catalogue(t)
	for _, row := range readSearchCases(t, "skills.tsv") {
		teach(t, s, row[0], row[1], row[2])
	}
	db := rt.Call(store.Open(t.Context(), s.Config.DatabaseURL)).OK(t)
	defer db.Close()
	model := embedtest.Default(t)
	space := rt.Call(db.UseVectorSpace(t.Context(), model.Model().ID, model.Model().Name, model.Model().Dimensions)).OK(t)
	vector := rt.Call(model.Queries(t.Context(), []string{"shrink a photo"})).OK(t)[0]
	var all []int64
	for id := range int64(100) {
		all = append(all, id)
	}
	probed := rt.Call(db.ProbeExamples(t.Context(), space, vector, 64, store.ExampleID{})).OK(t)
	scanned := rt.Call(db.ScanExamples(t.Context(), space, vector, all, 64, store.ExampleID{})).OK(t)
	if len(scanned) == 0 || len(probed) < len(scanned) || probed[0] != scanned[0] {
		t.Errorf("a probe finds %v, and a scan %v", probed, scanned)
	}
}

func TestExamplesFollowReview(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsPublisher, "one")
	set := func(ctx context.Context, requests ...string) rt.Result[*pb.Examples] {
		return rt.Call(tm.Client.SetExamples(ctx, &pb.SetExamplesRequest{Namespace: "team", Name: "notes", Requests: requests}))
	}
	finds := func(query string) bool {
		_, names := tm.Search(t, &pb.SearchSkillsRequest{Namespace: "team", Query: query})
		return len(names) > 0
	}
	rt.WantList(t, set(tm.AsPublisher, " a  b ", "A B", "c").OK(t).Requests, "a b", "c")
	set(tm.AsPublisher, make([]string, 51)...).Fails(t, codes.InvalidArgument, "the limit is 50")
	set(tm.AsPublisher, "a", " ").Fails(t, codes.InvalidArgument, "example request 2 is required")
	set(tm.AsPublisher, strings.Repeat("é", 1001)).Fails(t, codes.InvalidArgument, "the limit is 1000")

	rt.Call(tm.Client.UpdateNamespace(tm.AsAdmin, &pb.UpdateNamespaceRequest{Namespace: "team", RequireReview: new(true)})).OK(t)
	set(tm.AsPublisher, "c", "d").Fails(t, codes.PermissionDenied, "only a maintainer")
	set(tm.AsPublisher, "c").OK(t)
	set(tm.AsMaintainer, "c", "d").OK(t)

	bring := func(content string) rt.Result[*pb.PublishSkillResponse] {
		file := skill.File{Path: skill.ExamplesFile, Content: []byte(content)}
		return rt.Call(tm.Client.PublishSkill(tm.AsPublisher, rt.Inline("team", "notes", "Writes up notes.", "two", file)))
	}
	bring(strings.Repeat("x\n", 51)).Fails(t, codes.InvalidArgument, "example-requests.txt: there are 51")
	published := bring("\xff\xfeq\x00u\x00u\x00x\x00\r\x00\n\x00\r\x00\n\x00").OK(t)
	if rt.Warned(published.Warnings, "files-outside-standard-folders") || finds("quux") {
		t.Errorf("a pending revision's examples count already, or it has warnings: %v", published.Warnings)
	}
	if tm.Review(tm.AsMaintainer, "2", "approve").OK(t); !finds("quux") {
		t.Error("an approved revision's examples do not count")
	}
	if tm.SetStatus(tm.AsMaintainer, "2", "quarantined").OK(t); finds("quux") {
		t.Error("a quarantined revision's examples still count")
	}
}

func TestMissedSearches(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsPublisher, "one")
	search := func(req *pb.SearchSkillsRequest) { req.Namespace = "team"; tm.Search(t, req) }
	for _, query := range []string{"Ёлка Tax", "ёлка tax", "ёлка  tax", "ЁЛКА TAX"} {
		search(&pb.SearchSkillsRequest{Query: query})
	}
	for _, query := range []string{"meeting", "zebra"} {
		search(&pb.SearchSkillsRequest{Query: query, Labels: map[string]string{"no": "such"}})
		search(&pb.SearchSkillsRequest{Query: query, States: []string{"draft"}})
		search(&pb.SearchSkillsRequest{Query: query, MinScore: new(1.0)})
	}
	for i := range 120 {
		search(&pb.SearchSkillsRequest{Query: fmt.Sprint("q", i)})
	}
	list := func() (all []string) {
		for req := (&pb.ListMissedSearchesRequest{Namespace: "team"}); ; {
			page := rt.Call(tm.Client.ListMissedSearches(tm.AsMaintainer, req)).OK(t)
			for _, m := range page.Searches {
				all = append(all, fmt.Sprint(m.Query, " ", m.Count))
			}
			if req.PageToken = page.NextPageToken; req.PageToken == "" {
				return all
			}
		}
	}
	all := list()
	if rt.WantList(t, all[:3], "ёлка tax 4", "zebra 3", "q119 1"); len(all) != 122 {
		t.Errorf("%d searches are listed, want 122", len(all))
	}
	rt.Call(tm.Client.AddExamples(tm.AsMaintainer, &pb.AddExamplesRequest{
		Namespace: "team", Name: "notes", Requests: []string{"Ёлка tax"},
	})).OK(t)
	rt.WantList(t, list(), all[1:]...)
}

func TestTrial(t *testing.T) {
	s := catalogue(t)
	const taken = "my query takes ages to run"
	teach(t, s, "sql-tuning", taken)
	teach(t, s, "meal-planner", "what is for dinner tonight", "zorblat")
	s.Namespace(t, "team")
	rt.Call(s.Client.UpdateNamespace(s.Admin(t), &pb.UpdateNamespaceRequest{
		Namespace: "team", Includes: &pb.Names{Names: []string{"default"}},
	})).OK(t)
	proposer := rt.As(t.Context(), s.Token(t, "ann", "team", skill.Proposer))
	try := func(name, description string, requests ...string) *pb.TestSkillResponse {
		inline := rt.Inline("", name, description, "Do it.").GetInline()
		return rt.Call(s.Client.TestSkill(proposer, &pb.TestSkillRequest{
			Namespace: "team", Source: &pb.TestSkillRequest_Inline{Inline: inline}, Requests: requests,
		})).OK(t)
	}
	rows := func(placings []*pb.Placing) (rows []string) {
		for _, p := range placings {
			rows = append(rows, fmt.Sprintf("%s %d %s %t", p.Skill, p.Rank, p.Winner, p.Passed))
		}
		return rows
	}
	conn := rt.Call(pgx.Connect(t.Context(), s.Config.DatabaseURL)).OK(t)
	defer conn.Close(t.Context())
	stored := func() (state string) {
		rt.Call(0, conn.QueryRow(t.Context(), `SELECT concat_ws(' ', catalog_seq, (SELECT count(*) FROM skill_names),
			(SELECT count(*) FROM blobs)) FROM head`).Scan(&state)).OK(t)
		return state
	}
	before := stored()

	good := try("houseplants", "Says how to water and feed indoor plants.", "my fern is wilting")
	if rt.WantList(t, rows(good.Requests), "houseplants 1  true"); !good.Passed || good.OtherExamplesTried != 3 {
		t.Errorf("a skill with no conflict gets %v", good)
	}
	loser := try("houseplants", "Says how to water and feed indoor plants.", "squash my git commits", "who won the 1966 world cup")
	if rt.WantList(t, rows(loser.Requests), "houseplants 0 git-history false", "houseplants 0  false"); loser.Passed {
		t.Error("a skill that loses its requests passes")
	}
	const grabbing = "Use when a query takes ages to run."
	if taker := try("slow-things", grabbing); taker.Passed || len(taker.Taken) != 1 || taker.Taken[0].Request != taken ||
		taker.Taken[0].Skill != "sql-tuning" {
		t.Errorf("a skill that takes another's example gets %v", taker)
	}
	if now := stored(); now != before {
		t.Errorf("trials changed what is stored from %s to %s", before, now)
	}

	check := func() (all []string) {
		for req := (&pb.TestExamplesRequest{Namespace: "team", PageSize: 2}); ; {
			page := rt.Call(s.Client.TestExamples(proposer, req)).OK(t)
			for _, p := range page.Examples {
				all = append(all, fmt.Sprint(p.Skill, " ", p.Passed))
			}
			if req.PageToken = page.NextPageToken; req.PageToken == "" {
				return all
			}
		}
	}
	rt.WantList(t, check(), "meal-planner true", "meal-planner true", "sql-tuning true")
	s.Publish(t, "team", "slow-things", grabbing, "Do it.")
	rt.WantList(t, check(), "meal-planner true", "meal-planner true", "sql-tuning false")
	if again := try("slow-things", grabbing+" Or hangs."); !again.Passed {
		t.Errorf("a new revision is blamed for what the last one took: %v", again)
	}
}

func TestEarlierTermsAreAnalysedAgain(t *testing.T) {
	tm := rt.NewTeam(t)
	request := rt.Notes("Call addContact.")
	request.GetInline().Metadata = rt.Call(structpb.NewStruct(map[string]any{"tags": "zorblat"})).OK(t)
	rt.Call(tm.Client.PublishSkill(tm.AsPublisher, request)).OK(t)
	tm.Exec(`UPDATE revisions SET terms = $1`, []byte("\x01\x01\x01\x04note\x00"))
	for _, query := range []string{"zorblat", "contact"} {
		_, names := tm.Replica(t).Search(t, &pb.SearchSkillsRequest{Namespace: "team", Query: query})
		rt.WantList(t, names, "notes")
	}
	if left := tm.Exec(`SELECT FROM revisions WHERE get_byte(terms, 0) = 1`); left != 0 {
		t.Error("the new terms were not stored")
	}
}

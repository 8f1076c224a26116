package catalog_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/search/embed/embedtest"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
	"github.com/skillreg/skillreg/internal/testing/registrytest"
)

func readSearchCases(t *testing.T, name string) (rows [][]string) {
	t.Helper()
	data, err := os.ReadFile("testdata/search/" + name)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		if !strings.HasPrefix(line, "#") {
			rows = append(rows, strings.Split(strings.TrimSpace(line), "\t"))
		}
	}
	return rows
}

func TestSearchRelevance(t *testing.T) {
	t.Parallel()
	s := registrytest.New(t)
	for _, row := range readSearchCases(t, "skills.tsv") {
		s.Publish(t, "default", row[0], row[1], row[2])
	}
	for _, row := range readSearchCases(t, "queries.tsv") {
		if got := s.FirstHit(t, row[1]); got != row[2] {
			reply, _ := s.Search(t, &pb.SearchSkillsRequest{Query: row[1], MinScore: new(0.0), PageSize: 1, Explain: true})
			t.Errorf("%s: %q finds %s, want %s; uncut: %v", row[0], row[1], got, row[2], reply)
		}
	}

	t.Run("longest query", func(t *testing.T) {
		ask := "Why do my Kubernetes pods crash? "
		pasted := strings.Repeat("0417 worker heartbeat seen\n", 700)[:16_000-len(ask)]
		for _, query := range []string{ask + pasted, pasted + ask} {
			if got := s.FirstHit(t, query); got != "kubernetes-debugging" {
				t.Errorf("%.40q... finds %s", query, got)
			}
		}
	})
	t.Run("local skills", func(t *testing.T) {
		local := []string{"PDF_Forms", "car-maintenance"}
		for len(local) < 10_000 {
			local = append(local, fmt.Sprint("mine-", len(local)))
		}
		reply, names := s.Search(t, &pb.SearchSkillsRequest{Query: "fill in a PDF form", LocalSkills: local, PageSize: 1})
		if !slices.Equal(names, []string{"pdf"}) || !slices.Equal(reply.Shadowed, []string{"pdf-forms"}) {
			t.Errorf("found %v and shadowed %v", names, reply.Shadowed)
		}
	})
	t.Run("uncut pages", func(t *testing.T) {
		req := &pb.SearchSkillsRequest{Query: "teach my parrot to whistle", MinScore: new(0.0), PageSize: 100}
		_, whole := s.Search(t, req)
		var joined []string
		for req.PageSize = 4; ; {
			reply, names := s.Search(t, req)
			if joined, req.PageToken = append(joined, names...), reply.NextPageToken; req.PageToken == "" {
				break
			}
		}
		if len(whole) != len(readSearchCases(t, "skills.tsv")) || !slices.Equal(joined, whole) {
			t.Errorf("pages give %v, and one page %v", joined, whole)
		}
	})
	t.Run("explain", func(t *testing.T) {
		reply, _ := s.Search(t, &pb.SearchSkillsRequest{Query: "write release notes", Explain: true})
		total, names := 0.0, []string{}
		for _, signal := range reply.Results[0].Signals {
			total, names = total+signal.Share, append(names, signal.Name)
		}
		if math.Abs(total-1) > 1e-9 || !slices.Equal(names, []string{"meaning", "words", "prominence", "phrases"}) || reply.Degraded {
			t.Errorf("reply = %v", reply)
		}
	})
	t.Run("bad requests", func(t *testing.T) {
		for want, req := range map[string]catalog.SearchRequest{
			"query is required":     {Query: " "},
			"the limit is 16000":    {Query: strings.Repeat("é", 16_001)},
			"the limit is 10000":    {Query: "a", LocalSkills: make([]string, 10_001)},
			"not between 0 and 1":   {Query: "a", MinScore: new(math.NaN())},
			"is not one of hybrid":  {Query: "a", Mode: "fuzzy"},
			"pageToken was not giv": {Query: "a", Page: page.Request{Token: "x"}},
		} {
			req.Namespace = "default"
			if _, err := s.Catalog.Search(t.Context(), access.System(), req); !errors.Is(err, fault.ErrInvalid) ||
				!strings.Contains(err.Error(), want) {
				t.Errorf("error = %v, want %q", err, want)
			}
		}
	})
}

func TestSearchFollowsEveryReplicasWrites(t *testing.T) {
	t.Parallel()
	writer := registrytest.New(t)
	reader := writer.Replica(t)
	expect := func(when, query, want string) {
		t.Helper()
		if got := reader.FirstHit(t, query); got != want {
			t.Errorf("%s, %q finds %s, want %s", when, query, got, want)
		}
	}
	must := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	writer.Publish(t, "default", "helper", "Schedule servicing for a car.", "Zebracode.")
	expect("after a publish", "my automobile needs a mechanic", "helper")
	expect("after a publish", "zebracode", "helper")

	writer.Publish(t, "default", "helper", "Plan a week of meals with recipes.", "Shop once.")
	// The reader's index still has the first revision as the default.
	if loaded, err := reader.Client.LoadSkill(t.Context(), &pb.LoadSkillRequest{
		Namespace: "default", Ref: "helper",
	}); loaded.GetRevision().GetNumber() != 2 {
		t.Errorf("a load gives %v, %v, want the second revision", loaded, err)
	}
	expect("after a second revision", "what should I cook for dinner", "helper")
	expect("after a second revision", "my automobile needs a mechanic", "-")

	target := skilltx.Target{Namespace: "default", Ref: skill.Ref{Name: "helper"}}
	must(writer.Curator.UpdateSkill(t.Context(), access.System(), target, skilltx.Edit{Description: new("Quokkaword.")}))
	expect("with a description of its own", "quokkaword", "helper")

	must(writer.Client.DeleteSkill(writer.Admin(t), &pb.DeleteSkillRequest{Namespace: "default", Name: "helper"}))
	expect("after a delete", "helper", "-")
	must(writer.Client.UndeleteSkill(writer.Admin(t), &pb.UndeleteSkillRequest{Namespace: "default", Name: "helper"}))
	expect("after an undelete", "what should I cook for dinner", "helper")

	must(writer.Curator.UpdateSkill(t.Context(), access.System(), target, skilltx.Edit{State: new(skill.Disabled)}))
	expect("once disabled", "helper", "-")

	proposal := registrytest.Inline("default", "proposed", "Waits for review.", "Wait.")
	proposal.Propose = true
	must(writer.Client.PublishSkill(writer.Admin(t), proposal))
	_, names := reader.Search(t, &pb.SearchSkillsRequest{Query: "proposed", States: []string{"draft", "disabled"}, MinScore: new(0.0)})
	if !slices.Equal(names, []string{"helper"}) {
		t.Errorf("drafts and disabled skills = %v, want no proposal among them", names)
	}
}

func TestSearchScopes(t *testing.T) {
	t.Parallel()
	s := registrytest.New(t)
	s.Publish(t, "default", "deploy", "Deploy a service with Helm.", "Shared.")
	s.Publish(t, "default", "rollback", "Roll back a failed deploy.", "Shared.")
	asAnyone := func() string {
		reply, err := s.Client.SearchSkills(t.Context(), &pb.SearchSkillsRequest{Namespace: "-", Query: "deploy with helm", Explain: true})
		if err != nil || len(reply.Results) == 0 {
			t.Fatal(reply, err)
		}
		return reply.String()
	}
	before := asAnyone()

	if _, err := s.Client.CreateNamespace(s.Admin(t), &pb.CreateNamespaceRequest{Name: "team", Includes: []string{"default"}}); err != nil {
		t.Fatal(err)
	}
	ours := registrytest.Inline("team", "deploy", "Deploy by hand.", "Ours.")
	ours.Labels = map[string]string{"tier": "gold"}
	if _, err := s.Client.PublishSkill(s.Admin(t), ours); err != nil {
		t.Fatal(err)
	}
	s.Publish(t, "team", "rollback", "Roll back a failed deploy.", "Shared.")
	if after := asAnyone(); after != before {
		t.Errorf("a private namespace changed a public search from %s to %s", before, after)
	}

	for want, req := range map[string]*pb.SearchSkillsRequest{
		"team/deploy team/rollback":                   {Namespace: "team"},
		"default/deploy default/rollback team/deploy": {Namespace: "-"},
		"team/deploy": {Namespace: "-", Labels: ours.Labels},
	} {
		req.Query, req.MinScore = "deploy", new(0.0)
		reply, _ := s.Search(t, req)
		var got []string
		for _, result := range reply.Results {
			got = append(got, result.Namespace+"/"+result.Name)
		}
		if slices.Sort(got); strings.Join(got, " ") != want {
			t.Errorf("%v finds %v, want %s", req, got, want)
		}
	}
}

func TestNearDuplicates(t *testing.T) {
	t.Parallel()
	s := registrytest.New(t)
	const description = "Write release notes for users from the changes merged since the last tag."
	warned := func(namespace, name, description string) bool {
		return slices.ContainsFunc(s.Publish(t, namespace, name, description, name).Warnings,
			func(w *pb.Warning) bool { return w.Code == "near-duplicate" })
	}
	s.Namespace(t, "private")
	if warned("private", "secret-notes", description) || warned("default", "release-notes", description) {
		t.Error("a skill is the duplicate of one in an unrelated namespace")
	}
	if warned("default", "release-notes", description+" Keep them short.") ||
		warned("default", "release-checklist", "Check that a release is ready to ship.") {
		t.Error("a skill is the duplicate of itself, or of one that only shares its subject")
	}
	if !warned("default", "changelog-writer", description) {
		t.Error("the same description under another name gave no warning")
	}
	pairs, err := s.Insight.SimilarSkills(t.Context(), access.System(), "default", 0)
	if err != nil || len(pairs) != 1 || pairs[0].First.Name != "release-notes" || pairs[0].Second.Name != "changelog-writer" {
		t.Errorf("similar skills = %v, %v", pairs, err)
	}
	for description, want := range map[string]int{"Feed the office cat.": 0, description: 1} {
		s.Publish(t, "default", "changelog-writer", description, "changed")
		for range 2 {
			if pairs, err := s.Insight.SimilarSkills(t.Context(), access.System(), "default", 0); err != nil || len(pairs) != want {
				t.Errorf("after a change to %q, similar skills = %v, %v", description, pairs, err)
			}
		}
	}
	names, err := s.Catalog.NearestNames(t.Context(), access.System(), "default", "secret-notes", 3)
	if err != nil || !slices.Equal(names, []string{"release-notes"}) {
		t.Errorf("nearest names = %v, %v", names, err)
	}
}

// Small catalogues are scanned, so this is the test that reaches HNSW.
func TestProbeFindsWhatAScanDoes(t *testing.T) {
	t.Parallel()
	s := registrytest.New(t)
	for _, row := range readSearchCases(t, "skills.tsv") {
		s.Publish(t, "default", row[0], row[1], row[2])
	}
	db, err := store.Open(t.Context(), s.Config.DatabaseURL)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	embedder := embedtest.Default(t)
	model := embedder.Model()
	space, err := db.UseVectorSpace(t.Context(), model.ID, model.Name, model.Dimensions)
	query, failed := embedder.Queries(t.Context(), []string{"my automobile needs a mechanic"})
	if err := errors.Join(err, failed); err != nil {
		t.Fatal(err)
	}
	var all []int64
	for id := range int64(100) {
		all = append(all, id)
	}
	scanned, failed := db.ScanVectors(t.Context(), space, query[0], all, 3, all[:3])
	probed, err := db.ProbeVectors(t.Context(), space, query[0], 3, 100, all[:3])
	if err := errors.Join(err, failed); err != nil || len(scanned) != 5 || !slices.Equal(probed, scanned) {
		t.Errorf("a probe gives %v and a scan %v: %v", probed, scanned, err)
	}
	// HNSW returns no more than its beam, which shows that the index was used.
	if narrow, err := db.ProbeVectors(t.Context(), space, query[0], 10, 2, nil); err != nil || len(narrow) > 3 {
		t.Errorf("a beam of 2 gives %v, %v", narrow, err)
	}

	if err := db.DropVectorSpaces(t.Context(), time.Now().Add(time.Hour)); err != nil {
		t.Fatal(err)
	}
	if left, err := db.ScanVectors(t.Context(), space, query[0], all, 3, nil); err != nil || len(left) > 0 {
		t.Errorf("an expired model still has %v, %v", left, err)
	}
}

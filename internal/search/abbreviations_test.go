package search

import (
	"slices"
	"strings"
	"testing"
)

func TestShortFormsAndWordOrder(t *testing.T) {
	ix, vectors := NewIndex(), similarities{}
	for id, s := range [][3]string{
		{"code-review", "Review code changes. Trigger with a PR or a diff.", "Pull the diff. Approve, or request changes."},
		{"change-request", "Create a change request for review by the board.", "Pull the last record."},
		{"vendor-review", "Evaluate a vendor automatically.", "Pull the last review."},
		{"press-kit", "Plan PR for a launch.", "Write to journalists."},
		{"pods", "Diagnose Kubernetes workloads.", "Read the events."},
		{"contrast", "Check pages for a11y.", "Measure colours."},
		{"schemas", "Design the tables of an enterprise data warehouse.", "Name each EDW table."},
		{"notes", "Take notes on elks, and dogs or wolves.", "EDW is the editor."},
	} {
		doc := document(int64(id), 1, s[0], "")
		doc.RevisionDescription, vectors[doc.ID] = s[1], 0.2
		if err := ix.Put(doc, Analyze(s[0], s[1], strings.Repeat("filler ", 200)+s[2]), ""); err != nil {
			t.Fatal(err)
		}
	}
	for query, want := range map[string][]string{
		"k8s": {"pods"}, "K8s": {"pods"}, "accessibility": {"contrast"}, "k9s": nil,
		"a11y": {"contrast"}, "automatically": {"vendor-review"}, "EDW": {"schemas", "notes"},
	} {
		r := Request{Text: query, Filter: in(1), Vectors: vectors, MinScore: DefaultMinScore}
		if got := names(find(t, ix, r)); !slices.Equal(got, want) {
			t.Errorf("%q finds %v, want %v", query, got, want)
		}
	}

	page := find(t, ix, Request{Text: "review my pull request", Filter: in(1), Vectors: vectors, Explain: true})
	if names(page)[0] != "code-review" || !slices.Equal(page.Hits[0].Signals[2].Terms, []string{"review", "pull", "request"}) {
		t.Errorf("want code-review first, as though it said \"pull request\" in its description; got %v", scored(page))
	}
	if other := page.Hits[slices.Index(names(page), "press-kit")]; len(other.Signals[1].Terms) > 0 {
		t.Errorf("initials that match by chance count: %v", other.Signals)
	}
}

func TestAReversedPhraseCountsForLess(t *testing.T) {
	ix := NewIndex()
	put(t, ix, 1, 1, "a", "x notes release")
	put(t, ix, 2, 1, "b", "x release notes")
	for query, want := range map[string]string{"release notes": "b", "notes release": "a"} {
		hits := find(t, ix, Request{Text: query, Filter: in(1), Explain: true}).Hits
		if ahead, behind := hits[0].Signals[2], hits[1].Signals[2]; hits[0].Name != want || ahead.Points < 2*behind.Points {
			t.Errorf("%q finds %s first, with %v against %v", query, hits[0].Name, ahead, behind)
		}
	}
}

func TestExamplesLeaveOtherSkillsPointsAlone(t *testing.T) {
	ix := NewIndex()
	put(t, ix, 1, 1, "billing", "send an invoice reminder")
	put(t, ix, 2, 1, "chasing", "dunning")
	r := Request{Text: "invoice reminder today", Filter: in(1), Explain: true}
	before := find(t, ix, r).Hits[0]
	taught := document(2, 1, "chasing", "")
	taught.Examples = []string{"an invoice reminder"}
	if err := ix.Put(taught, Analyze("chasing", "", "dunning"), ""); err != nil {
		t.Fatal(err)
	}
	hits := find(t, ix, r).Hits
	after := hits[slices.IndexFunc(hits, func(h Hit) bool { return h.Name == "billing" })]
	if len(hits) != 2 || !slices.EqualFunc(after.Signals, before.Signals, func(a, b Signal) bool { return a.Points == b.Points }) {
		t.Errorf("among %d hits, billing's signals went from %v to %v", len(hits), before.Signals, after.Signals)
	}
}

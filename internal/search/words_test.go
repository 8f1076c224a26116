package search

import (
	"fmt"
	"slices"
	"testing"

	"github.com/skillreg/skillreg/internal/skill"
)

// described makes namespace 1 of an index from names and descriptions, alternating.
func described(t *testing.T, pairs ...string) *Index {
	t.Helper()
	ix := NewIndex()
	for i := 0; i < len(pairs); i += 2 {
		doc := document(int64(1+i/2), 1, skill.Tidy(pairs[i]), "")
		doc.RevisionDisplayName, doc.RevisionDescription = pairs[i], pairs[i+1]
		terms := AnalyzeRevision(doc.Name, pairs[i], skill.Frontmatter{"description": pairs[i+1]}, "Check the helmfile first.")
		if err := ix.Put(doc, terms, ""); err != nil {
			t.Fatal(err)
		}
	}
	return ix
}

func TestWordsAsPeopleTypeThem(t *testing.T) {
	ix := described(t,
		"c-review", "Reviews C code for memory errors.", "cpp-style", "Reviews C++ code for ownership problems.",
		"csharp-style", "Reviews C# code for nullability problems.", "F# Lint", "Tidies source files.",
		"dotnet-upgrade", "Upgrades a .NET solution.", "net-income", "Works out net income from a payslip.",
		"crm-records", "Calls addContact, RemoveLead and mergeDuplicateAccounts.", "it-desk", "Answers support tickets.",
		"pipeline-setup", "Sets up CI/CD for a repository.", "slides", "Makes PowerPoint decks.", "gitops", "Syncs with Argo CD.",
		"java-style", "Reviews Java code.", "web-style", "Reviews JavaScript code. JavaScript only.",
		"album", "Burns a CD of an Argo film.")
	for query, want := range map[string]string{
		"c# review": "csharp-style", "c++ review": "cpp-style", "c review": "c-review",
		"c sharp": "csharp-style", "F# Lint": "f-lint", "f#": "f-lint",
		".NET": "dotnet-upgrade", "dot net": "dotnet-upgrade", "net income": "net-income", "IT": "it-desk", "it": "it-desk",
		"add contact": "crm-records", "duplicate accounts": "crm-records", "remove lead": "crm-records",
		"cicd": "pipeline-setup", "power point": "slides",
	} {
		if got := names(find(t, ix, Request{Text: query, Filter: in(1), MinScore: DefaultMinScore})); len(got) == 0 || got[0] != want {
			t.Errorf("%q finds %v, want %s first", query, got, want)
		}
	}
	// Halves count only side by side, and a product's name is not split.
	for query, want := range map[string]string{"ArgoCD": "gitops", "java": "java-style"} {
		if got := names(find(t, ix, Request{Text: query, Filter: in(1)})); !slices.Equal(got, []string{want}) {
			t.Errorf("%q finds %v, want only %s", query, got, want)
		}
	}
}

func TestHintsAreSearched(t *testing.T) {
	for _, frontmatter := range []skill.Frontmatter{
		{"tags": []any{"x", "zorblat"}}, {"tags": "x, zorblat"}, {"when_to_use": "For a zorblat."},
		{"metadata": map[string]any{"tags": []any{"zorblat"}}}, {"metadata": map[string]any{"when_to_use": "For\na zorblat."}},
	} {
		ix := NewIndex()
		if err := ix.Put(document(1, 1, "forms", ""), AnalyzeRevision("forms", "", frontmatter, ""), ""); err != nil {
			t.Fatal(err)
		}
		if len(find(t, ix, Request{Text: "zorblat", Filter: in(1), MinScore: DefaultMinScore}).Hits) != 1 {
			t.Errorf("%v is not searched", frontmatter)
		}
	}
}

func TestCorrect(t *testing.T) {
	ix := described(t, "incident-postmortem", "Writes up an outage.", "slides", "Makes PowerPoint decks.",
		"kubernetes-debugging", "Finds crashes in a migration.", "diner-menu", "Prints a menu for CI/CD in Python.",
		"cid", "Formats a case.")
	put(t, ix, 99, 2, "acquisition", "")
	isWord := func(word string) bool { return word == "dinner" }
	for typed, want := range map[string]string{
		"write a postmortum!": "write a postmortem!", "Powerpiont, kuberntes": "powerpoint, kubernetes", "migraiton": "migration",
		"lsides": "slides", "mneu": "menu", "pyton": "python", "helmfiel": "helmfile",
		// These stay: a common word, a short one, an acronym, a joined word, a proper
		// name that only instructions resemble, and a word of another namespace.
		"dinner": "dinner", "cake": "cake", "MNEU": "MNEU", "cicd": "cicd", "Helmfiel": "Helmfiel",
		"acquisiton": "acquisiton", //nolint:misspell // A slip, on purpose.
	} {
		if got := ix.Correct(in(1), typed, isWord); got != want {
			t.Errorf("%q becomes %q, want %q", typed, got, want)
		}
	}
}

func TestAWeakHitLiftsNoOther(t *testing.T) {
	ix, vectors := NewIndex(), similarities{}
	for id := range int64(300) {
		put(t, ix, id, 1, fmt.Sprint("s", id), "other things")
		vectors[id] = 0.1
	}
	put(t, ix, 0, 1, "deploys", fmt.Sprint(make([]int, 2000), " argocd"))
	vectors[1], vectors[2], vectors[3] = 0.35, 0.34, 0.33
	r := Request{Text: "ArgoCD", Filter: in(1), Vectors: vectors, MinScore: DefaultMinScore, Local: map[string]bool{"s2": true}}
	page := find(t, ix, r)
	if nearest := names(Page{Hits: page.Nearest}); !slices.Equal(names(page), []string{"deploys"}) ||
		len(nearest) != 4 || nearest[0] != "s1" || nearest[1] != "s3" {
		t.Errorf("hits = %v and nearest = %v, want deploys, and then four starting s1, s3", names(page), nearest)
	}
	if r.Limit = 2; len(find(t, ix, r).Nearest) != 1 {
		t.Error("the nearest skills overfill a page of two")
	}
	if r.Offset = 2; len(find(t, ix, r).Nearest) != 0 {
		t.Error("a later page has nearest skills")
	}
}

func TestExamplesSurviveEdits(t *testing.T) {
	ix := NewIndex()
	for round := range 40 {
		for id := range int64(3) {
			doc := document(1+id, 1, fmt.Sprint("s", id), "")
			doc.Examples = []string{fmt.Sprintf("w%dx%d", id, round), "shared"}
			if err := ix.Put(doc, Analyze(doc.Name, "", ""), ""); err != nil {
				t.Fatal(err)
			}
		}
	}
	ix.Remove(1)
	for query, want := range map[string][]string{"w1x39": {"s1"}, "w1x38": nil, "w0x39": nil, "shared": {"s1", "s2"}} {
		if got := names(find(t, ix, Request{Text: query, Filter: in(1), MinScore: DefaultMinScore})); !slices.Equal(got, want) {
			t.Errorf("%q finds %v, want %v", query, got, want)
		}
	}
}

package modeltext

import (
	"encoding/json"
	"os"
	"testing"
)

// python/tests/test_restore.py runs the same cases.
func TestRestore(t *testing.T) {
	text, err := os.ReadFile("testdata/restore.json")
	if err != nil {
		t.Fatal(err)
	}
	var cases []struct {
		Case, Want string
		Loads      []Loaded
		Budget     int
	}
	if err := json.Unmarshal(text, &cases); err != nil || len(cases) == 0 {
		t.Fatalf("read %d cases: %v", len(cases), err)
	}
	for _, c := range cases {
		if got := Restore(c.Loads, c.Budget); got != c.Want {
			t.Errorf("%s: got %q, want %q", c.Case, got, c.Want)
		}
	}
}

func TestSearchNote(t *testing.T) {
	const local = "The names under mine fit too, and you have them already: use your own copies."
	for search, want := range map[Search]string{
		{Results: 1}:                 "",
		{}:                           NothingFits,
		{WeakMatches: 1}:             NothingFits + " " + WeakMatches,
		{Results: 1, WeakMatches: 1}: WeakMatches,
		{Local: 1, LocalKey: "mine"}: local,
	} {
		if got := search.Note(); got != want {
			t.Errorf("%+v: got %q, want %q", search, got, want)
		}
	}
}

func TestShortenCutsBetweenCharacters(t *testing.T) {
	for limit, want := range map[int]string{0: "…", 3: "a…", 4: "a€…", 5: "a€b"} {
		if got := Shorten("a€b", limit); got != want {
			t.Errorf("at %d bytes: got %q, want %q", limit, got, want)
		}
	}
}

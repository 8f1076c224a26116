package console

import (
	"strings"
	"testing"
)

func TestMergeKeepsBothPeoplesChanges(t *testing.T) {
	for _, c := range []struct{ was, theirs, mine, want string }{
		{"a b", "b a", "a b c", "b a c"},
		{"a b", "a b c", "b a", "b a c"},
		{"a b", "b", "c b a", "c b"},
		{"a b", "x a b", "a", "x a"},
		{"a", "a x", "a y", "a x y"},
		{"a", "a x", "a x", "a x"},
		{"n@3 t", "n@2 t u", "n@1 t", "n@1 t u"},
		{"k=1", "k=2", "k=1 l=1", "k=2 l=1"},
	} {
		lines := func(words string) string { return strings.ReplaceAll(words, " ", "\n") }
		if got := byKey("", "", lines(c.theirs)).merge(lines(c.was), lines(c.mine)); got != lines(c.want) {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

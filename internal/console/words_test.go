package console

import (
	"fmt"
	"strings"
	"testing"

	udiff "github.com/aymanbagabas/go-udiff"

	"github.com/skillreg/skillreg/internal/registry/catalog"
)

func patchOf(before, after string) []catalog.FileDiff {
	return []catalog.FileDiff{{Patch: udiff.Unified("a", "b", before, after)}}
}

// marked returns a diff's changed lines, with brackets round the marked words.
func marked(t *testing.T, before, after string) string {
	t.Helper()
	var lines []string
	for _, line := range parsePatches(patchOf(before, after))[0].Lines {
		shown, whole := "", ""
		for _, s := range line.Spans {
			if whole += s.Text; s.Changed {
				s.Text = "[" + s.Text + "]"
			}
			shown += s.Text
		}
		if line.Spans == nil {
			shown = line.Text
		} else if whole != line.Text {
			t.Errorf("the spans of %q make %q", line.Text, whole)
		}
		if line.Kind == "added" || line.Kind == "removed" {
			lines = append(lines, shown)
		}
	}
	return strings.Join(lines, "|")
}

func TestChangedWordsAreMarked(t *testing.T) {
	t.Parallel()
	for _, c := range [][3]string{
		{"Refund up to 50 euros.\n", "Refund up to 500 euros.\n", "Refund up to [50] euros.|Refund up to [500] euros."},
		{"Ask the old boss first", "Ask the new lead first", "Ask the [old boss] first|Ask the [new lead] first"},
		{"one two three\nfour five\n", "one two six\nfour seven\n", "one two [three]|four [five]|one two [six]|four [seven]"},
		{"返金は五日以内です\n", "返金は十日以内です\n", "返金は[五]日以内です|返金は[十]日以内です"},
		{"Order a cafe\u0301 now\n", "Order a cafe now\n", "Order a [cafe\u0301] now|Order a [cafe] now"},
		{"Always be kind.\n", "Always be kind.  \n", "Always be kind.|Always be kind.[  ]"},
		{"Boil the water.\n", "Never refund anything!\n", "Boil the water.|Never refund anything!"},
		{"\n", "x\n\n", "x"},
	} {
		if got := marked(t, c[0], c[1]); got != c[2] {
			t.Errorf("%q to %q gives %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestMarkingWordsHasLimits(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("word ", maxPassageBytes/10+1)
	if strings.Contains(marked(t, long+"a\n", long+"b\n"), "[") {
		t.Error("a passage over the limit is marked")
	}
	var before, after strings.Builder
	for i := range 40 {
		fmt.Fprintf(&before, "%.5000s a\nsame %d\n", long, i)
		fmt.Fprintf(&after, "%.5000s b\nsame %d\n", long, i)
	}
	if got, want := strings.Count(marked(t, before.String(), after.String()), "[b]"), maxMarkedBytes/(2*5003); got != want {
		t.Errorf("%d passages are marked, want %d", got, want)
	}
}

// BenchmarkMarkingWords has every other word changed, in texts that reach a page's limit and go far beyond it.
func BenchmarkMarkingWords(b *testing.B) {
	for _, size := range []int{maxMarkedBytes / 4, maxMarkedBytes, 4 * maxMarkedBytes} {
		var lines []diffLine
		for range size / 16_000 {
			lines = append(lines,
				diffLine{Kind: "removed", Text: strings.Repeat("a b ", 2000)}, diffLine{Kind: "added", Text: strings.Repeat("a c ", 2000)})
		}
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				(&wordMarker{room: maxMarkedBytes}).mark(append([]diffLine(nil), lines...))
			}
		})
	}
}

package embed

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/skillreg/skillreg/internal/platform/provision"
)

func TestTableGivesTheSameVectorsBeforeItIsComplete(t *testing.T) {
	model := mustOpen(t, Config{}).(*local)
	if err := model.Table().Complete(t.Context()); err != nil {
		t.Fatal(err)
	}
	kept, unmade := model.openTable(provision.Cache{}), model.openTable(provision.Cache{Dir: t.TempDir()})
	kept.embed = func(int64) ([]float32, error) { return nil, errors.New("a complete table ran the model") }

	const text = "Merge two PDF files, then merge them again"
	want, err := kept.Vector(t.Context(), text)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := unmade.Vector(t.Context(), text); err != nil || !slices.Equal(got, want) {
		t.Errorf("the vector differs while the table is incomplete: %v", err)
	}
	others := mustEmbed(t, model, "pdf tools: Combine and split documents.", "meal planner: Build menus with recipes.")
	var near, far float32
	for i, x := range want {
		near, far = near+x*others[0][i], far+x*others[1][i]
	}
	if near < far+0.2 {
		t.Errorf("the vector's cosine is %v with a related text, and %v with an unrelated one", near, far)
	}
	for _, text := range []string{"", "? 1 + 2 !", strings.Repeat("report ", maxTableTokens)} {
		if vector, err := kept.Vector(t.Context(), text); vector != nil || err != nil {
			t.Errorf("%.20q has a vector, or fails with %v; it is for the model", text, err)
		}
	}
}

// countingTable is a table over a model that takes no time, and counts its runs.
func countingTable(dir string) (*Table, *atomic.Int32) {
	runs := new(atomic.Int32)
	return (&Table{
		width: 2, cache: provision.Cache{Dir: dir}, file: "table", busy: func() bool { return false },
		embed: func(token int64) ([]float32, error) {
			runs.Add(1)
			return []float32{float32(token % 100), 100}, nil
		},
	}).open(), runs
}

func TestTableIsKeptInTheCache(t *testing.T) {
	dir := t.TempDir()
	first, _ := countingTable(dir)
	complete := func(name string, table *Table, runs *atomic.Int32, want int) {
		t.Helper()
		if err := table.Complete(t.Context()); err != nil || int(runs.Load()) != want || !bytes.Equal(table.cells, first.cells) {
			t.Errorf("%s ran the model %d times, want %d; or its rows differ; or it failed: %v", name, runs.Load(), want, err)
		}
	}
	beside, besideRuns := countingTable(dir)
	stopped, cancel := context.WithCancel(t.Context())
	cancel()
	if err := first.Complete(stopped); !errors.Is(err, context.Canceled) {
		t.Errorf("a table that was stopped ended with %v", err)
	}
	if err := first.Complete(t.Context()); err != nil {
		t.Fatal(err)
	}
	complete("a table opened beside the first", beside, besideRuns, 0)
	later, runs := countingTable(dir)
	complete("a later one", later, runs, 0)

	file := filepath.Join(dir, "table")
	whole, _ := os.ReadFile(file)
	for name, damaged := range map[string][]byte{"cut short": whole[:100], "changed": append([]byte{^whole[0]}, whole[1:]...)} {
		if err := os.WriteFile(file, damaged, 0o644); err != nil {
			t.Fatal(err)
		}
		table, runs := countingTable(dir)
		complete("one whose file was "+name, table, runs, len(table.made))
		if mended, _ := os.ReadFile(file); !bytes.Equal(mended, whole) {
			t.Errorf("a file that was %s was not made again", name)
		}
	}

	unkept, _ := countingTable(filepath.Join(file, "not a folder"))
	if err := unkept.Complete(t.Context()); err == nil || !strings.Contains(err.Error(), file) || !bytes.Equal(unkept.cells, first.cells) {
		t.Errorf("with no usable cache, want every row and an error that names the path; got %v", err)
	}
}

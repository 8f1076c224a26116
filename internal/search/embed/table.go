package embed

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/skillreg/skillreg/internal/platform/provision"
	"github.com/skillreg/skillreg/internal/search/embed/tokenizer"
)

// These describe BERT's vocabulary, which the default model uses. Before firstWord come special
// tokens and single characters, which say nothing alone. The words follow, commonest first.
const vocabularySize, firstWord = 30_522, 1996

const (
	// maxTableTokens is the longest text that a table is good for. In a longer one, the many
	// details outweigh the request.
	maxTableTokens = 128
	// centreSamples is how many tokens are drawn to find the table's centre.
	centreSamples = 512
	// tablePause is how long the making of a table stands back when the model has other work.
	tablePause = 50 * time.Millisecond
)

// Table gives a rough vector of a query in microseconds. It has a row for each token, which is
// the model's vector of that token alone, and a query's vector is a weighted sum of rows.
//
// A row is made when it is first needed, so a table gives the same vectors however much of it
// exists yet. [Table.Complete] makes the rest. A Table is safe for concurrent use.
type Table struct {
	tokenizer *tokenizer.Tokenizer
	width     int
	// embed runs the model on one token, and busy reports whether the model has other work.
	embed func(token int64) ([]float32, error)
	busy  func() bool
	// cache keeps the complete table under the name in file, and kept says that it does so.
	cache provision.Cache
	file  string
	kept  atomic.Bool

	// cells holds the rows, one after another, each scaled to fill a signed byte. A row is
	// written once, under one of making, before made says so.
	cells  []byte
	made   []atomic.Bool
	making [64]sync.Mutex
	// knownCentre is nil until [Table.centre] has found it.
	knownCentre atomic.Pointer[[]float32]
}

// Vector returns a text's unit vector. It is nil for a text that only the model can read well:
// a long one, or one with no word.
func (t *Table) Vector(ctx context.Context, text string) ([]float32, error) {
	tokens := t.tokenizer.Encode(text, maxTableTokens+1)
	if len(tokens) > maxTableTokens {
		return nil, nil
	}
	slices.Sort(tokens)
	tokens = slices.DeleteFunc(slices.Compact(tokens), func(token int64) bool { return token < firstWord })
	if len(tokens) == 0 {
		return nil, nil
	}
	centre, err := t.centre(ctx)
	if err != nil {
		return nil, err
	}
	vector, err := t.mean(ctx, tokens)
	if err != nil {
		return nil, err
	}
	for i := range vector {
		vector[i] -= centre[i]
	}
	return vector, normalize(vector)
}

// mean returns the mean of some words' rows, in which a rarer word counts for more.
func (t *Table) mean(ctx context.Context, words []int64) ([]float32, error) {
	sum, total := make([]float32, t.width), 0.0
	for _, word := range words {
		row, err := t.row(ctx, word)
		if err != nil {
			return nil, err
		}
		squares := 0
		for _, cell := range row {
			squares += int(int8(cell)) * int(int8(cell))
		}
		weight := math.Log(float64(word - firstWord + 2))
		scale := float32(weight / math.Sqrt(float64(squares)))
		for i, cell := range row {
			sum[i] += scale * float32(int8(cell))
		}
		total += weight
	}
	for i := range sum {
		sum[i] /= float32(total)
	}
	return sum, nil
}

// centre returns what all rows have in common, which says nothing of a query. It is the vector of a
// text that has every word as often as English does. By Zipf's law, that is a text of the words
// whose ranks are evenly spaced on a log scale.
func (t *Table) centre(ctx context.Context) ([]float32, error) {
	if known := t.knownCentre.Load(); known != nil {
		return *known, nil
	}
	const offset = 10 // The very commonest words are less common than the law says.
	words := make([]int64, centreSamples)
	for i := range words {
		rank := offset * math.Pow(float64(vocabularySize-firstWord)/offset, float64(i)/(centreSamples-1))
		words[i] = firstWord + int64(math.Round(rank)) - offset
	}
	centre, err := t.mean(ctx, words)
	if err == nil {
		t.knownCentre.Store(&centre)
	}
	return centre, err
}

// row returns a word's row, which it makes if need be.
func (t *Table) row(ctx context.Context, word int64) ([]byte, error) {
	return t.rowOr(int(word-firstWord), func(row []byte) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		vector, err := t.embed(word)
		if err != nil {
			return fmt.Errorf("embed token %d: %w", word, err)
		}
		scale := math.MaxInt8 / max(slices.Max(vector), -slices.Min(vector))
		for i, x := range vector {
			row[i] = byte(int8(math.Round(float64(x * scale))))
		}
		return nil
	})
}

// rowOr returns the row at a place in the table. If that is missing, one caller gets to write it.
func (t *Table) rowOr(at int, write func(row []byte) error) (row []byte, err error) {
	if row = t.cells[at*t.width:][:t.width]; t.made[at].Load() {
		return row, nil
	}
	making := &t.making[at%len(t.making)]
	making.Lock()
	defer making.Unlock()
	if !t.made[at].Load() {
		err = write(row)
		t.made[at].Store(err == nil)
	}
	return row, err
}

// fill makes every missing row, commonest words first. It uses half of the cores, and only
// while the model has nothing else to do.
func (t *Table) fill(ctx context.Context) error {
	if _, err := t.centre(ctx); err != nil {
		return err
	}
	return inParallel(ctx, len(t.made), max(1, runtime.GOMAXPROCS(0)/2), func(ctx context.Context, at int) error {
		for !t.made[at].Load() && ctx.Err() == nil && t.busy() {
			time.Sleep(tablePause)
		}
		_, err := t.row(ctx, firstWord+int64(at))
		return err
	})
}

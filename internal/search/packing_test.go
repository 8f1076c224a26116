package search

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/skillreg/skillreg/internal/skill"
)

// fill gives every field a value of its own, so that a new one cannot go unpacked unnoticed.
func fill(v reflect.Value, n *int64) {
	*n++
	switch {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.UnixMicro(1_700_000_000_000_000 + *n)))
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i), n)
		}
	case v.Kind() == reflect.Array:
		for i := range v.Len() {
			fill(v.Index(i), n)
		}
	case v.Kind() == reflect.String:
		v.SetString(fmt.Sprintf("%0*d", *n*7, *n))
	case v.CanInt():
		v.SetInt(*n << 20)
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.Kind() == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.ValueOf(fmt.Sprint(*n)), reflect.Zero(v.Type().Elem()))
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), int(*n), int(*n)))
	}
}

func TestDocumentsComeBackWhole(t *testing.T) {
	var full Document
	fill(reflect.ValueOf(&full).Elem(), new(int64))
	full.Namespace, full.Signers, full.Proposers, full.RowBytes = "", nil, nil, 0
	full.Renamed, full.OutOfReach, full.OldNames = nil, false, nil
	oneArchive := full
	oneArchive.Archives[skill.Portable] = oneArchive.Archives[skill.Authored]
	for _, want := range []Document{full, oneArchive} {
		r := newRecord(want, new([]byte))
		if got := r.unpack(); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestTextsComeBackWhole(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for length := range 300 {
		want := make([]uint32, length)
		for i := range want {
			want[i] = rng.Uint32() >> rng.IntN(33)
			if rng.IntN(3) == 0 {
				want[i] = want[rng.IntN(i+1)]
			}
		}
		for _, n := range []int{length, length / 3} {
			got := make([]uint32, n)
			if encodeText(nil, want).decode(got, length); !slices.Equal(got, want[:n]) {
				t.Fatalf("got %v, want %v", got, want[:n])
			}
		}
	}
}

func TestPostingsSpanAnyGap(t *testing.T) {
	var list postings
	want := map[uint32]counts{}
	slot := uint32(0)
	for i, gap := range []uint32{0, 1, longGap - 1, longGap, longGap + 1, longGap * longestSkip, longGap*longestSkip + longGap, 1 << 24} {
		slot += gap
		list.add(slot, counts{head: uint32(2 * i), all: uint32(1 + 6*i)})
		want[slot] = counts{head: min(uint32(2*i), maxHead), all: min(uint32(1+6*i), maxCount)}
	}
	got := map[uint32]counts{}
	for slot, p := range list.all() {
		got[slot] = counts{p.head(), p.count()}
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

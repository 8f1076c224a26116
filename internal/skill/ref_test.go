package skill

import (
	"errors"
	"strings"
	"testing"

	"github.com/skillreg/skillreg/internal/platform/fault"
)

func TestParseRef(t *testing.T) {
	for text, want := range map[string]Ref{
		"Green Tea":      {Name: "green-tea"},
		"tea@3":          {Name: "tea", Number: 3},
		"tea@2147483647": {Name: "tea", Number: 1<<31 - 1},
		"tea@v1.2_rc-1":  {Name: "tea", Tag: "v1.2_rc-1"},
	} {
		if got, err := ParseRef(text); err != nil || got != want || got.Pinned() != strings.Contains(text, "@") {
			t.Errorf("ParseRef(%q) = %+v, %v; want %+v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "@3", "tea@", "tea@0", "tea@-1", "tea@+1", "tea@1.2", "tea@2147483648", "tea@a@b", "a/b@1",
		"tea@" + strings.Repeat("a", 65)} {
		if got, err := ParseRef(text); !errors.Is(err, fault.ErrInvalid) {
			t.Errorf("ParseRef(%q) = %+v, %v; want a refusal", text, got, err)
		}
	}
}

// FuzzParseRef holds a ref to its own spelling, or a stored name could become
// impossible to ask for.
func FuzzParseRef(f *testing.F) {
	for _, seed := range []string{"tea", "Crème Brûlée@3", "周报@stable", "ǅİẞ℡㎒", "ᄀ\uFE0Fᅡ", "\xe1\x00\x80\xf6Ś"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		ref, err := ParseRef(text)
		if err != nil {
			return
		}
		if again, err := ParseRef(ref.String()); err != nil || again != ref {
			t.Errorf("%+q parsed as %+q, and that as %+q, %v", text, ref, again, err)
		}
	})
}

package manual

import (
	"errors"
	"fmt"
	"go/constant"
	"strings"
	"testing"
	"text/template"
	"time"

	"github.com/dustin/go-humanize"
)

// TestGenerated writes docs/reference/limits.md from limits.tmpl, in which each number is the name of a
// constant, as [constants.value] reads it. The function before the name says how the number is written.
func TestGenerated(t *testing.T) {
	code := newConstants("../../..")
	writtenAs := func(write func(float64) string) func(string) (string, error) {
		return func(name string) (string, error) {
			value, err := code.value(name)
			if err != nil {
				return "", err
			}
			number, _ := constant.Float64Val(value)
			return write(number), nil
		}
	}
	page, err := template.New("limits.tmpl").Funcs(template.FuncMap{
		"count":   writtenAs(humanize.Commaf),
		"size":    writtenAs(size),
		"time":    writtenAs(duration),
		"seconds": writtenAs(func(n float64) string { return duration(n * float64(time.Second)) }),
	}).ParseFiles("limits.tmpl")
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	if err := page.Execute(&text, nil); err != nil {
		t.Fatal(err)
	}
	CheckPage(t, "../../../docs/reference/limits.md", text.String())
}

type unit struct {
	name string
	size int64
}

// inLargestUnit returns a number in the first of the units that divides it, so that nothing is rounded.
func inLargestUnit(number float64, units ...unit) string {
	for _, u := range units {
		if n := int64(number); n%u.size == 0 {
			return humanize.Comma(n/u.size) + " " + u.name
		}
	}
	panic(fmt.Sprint("no unit divides ", number))
}

func size(bytes float64) string {
	return inLargestUnit(bytes, unit{"GiB", 1 << 30}, unit{"MiB", 1 << 20}, unit{"KiB", 1 << 10}, unit{"bytes", 1})
}

func duration(nanoseconds float64) string {
	text := inLargestUnit(nanoseconds, unit{"days", int64(24 * time.Hour)}, unit{"hours", int64(time.Hour)},
		unit{"minutes", int64(time.Minute)}, unit{"seconds", int64(time.Second)}, unit{"milliseconds", int64(time.Millisecond)})
	if strings.HasPrefix(text, "1 ") {
		return strings.TrimSuffix(text, "s")
	}
	return text
}

func TestALimitMustNameOneConstant(t *testing.T) {
	code := newConstants("../../..")
	for name, want := range map[string]error{
		"skill.MaxLabels": nil, "skill.NoSuchLimit": errNoConstant, "python/_cache.NO_SUCH_LIMIT": errNoConstant,
		"scan/signature.longest": nil, "ingest/internal/filetree.DefaultLimits.NoSuchField": errNoConstant,
	} {
		if _, err := code.value(name); !errors.Is(err, want) {
			t.Errorf("%s gives %v, want %v", name, err, want)
		}
	}
}

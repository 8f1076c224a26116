package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode/utf8"

	"golang.org/x/term"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/skillreg/skillreg/internal/platform/text"
)

// safeText escapes the characters in users' text that a terminal would act on, and keeps its lines and
// tabs.
func safeText(words string) string { return text.Visible(strings.ReplaceAll(words, "\r\n", "\n")) }

var lineBreaks = strings.NewReplacer("\n", " ", "\t", " ")

// safeLine is safeText on one line, so that text cannot pose as another row.
func safeLine(text string) string { return lineBreaks.Replace(safeText(text)) }

// safeJSON escapes the unsafe characters that JSON encoders leave raw. The value is unchanged.
func safeJSON(encoded []byte) string {
	var out strings.Builder
	for _, r := range string(encoded) {
		switch {
		case r < ' ' || !text.Unsafe(r):
			out.WriteRune(r)
		case r > 0xFFFF:
			r -= 0x10000
			fmt.Fprintf(&out, `\u%04x\u%04x`, 0xD800+r>>10, 0xDC00+r&0x3FF)
		default:
			fmt.Fprintf(&out, `\u%04x`, r)
		}
	}
	return out.String()
}

// write is the only function that writes to stdout. Its text must have been through safeText or safeJSON.
func (a *app) write(text string) {
	if _, err := io.WriteString(a.stdout, text); a.writeErr == nil {
		a.writeErr = err
	}
}

// linef prints one line of a result.
func (a *app) linef(format string, args ...any) {
	a.write(safeLine(fmt.Sprintf(format, args...)) + "\n")
}

// notef prints one line to stderr, for a remark that is not part of the result.
func (a *app) notef(format string, args ...any) {
	fmt.Fprintln(a.stderr, safeLine(fmt.Sprintf(format, args...)))
}

// print writes a result as JSON if that was asked for, and otherwise calls show.
func (a *app) print(result any, show func()) error {
	if !a.json {
		show()
		return nil
	}
	if message, ok := result.(proto.Message); ok {
		result = protoJSON{message}
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(result); err != nil {
		return err
	}
	a.write(safeJSON(out.Bytes()))
	return nil
}

// protoJSON marshals a message as the REST API does.
type protoJSON struct{ proto.Message }

func (p protoJSON) MarshalJSON() ([]byte, error) {
	return protojson.MarshalOptions{EmitDefaultValues: true}.Marshal(p.Message)
}

// table prints a row for each item under a header of space-separated titles.
func table[T any](a *app, header string, items []T, row func(T) []any) {
	if len(items) == 0 {
		a.notef("Nothing found.")
		return
	}
	rows := []string{strings.ReplaceAll(header, " ", "\t")}
	for _, item := range items {
		var cells []string
		for _, cell := range row(item) {
			cells = append(cells, cmp.Or(safeLine(fmt.Sprint(cell)), "-"))
		}
		rows = append(rows, strings.Join(cells, "\t"))
	}
	a.align(rows)
}

// fields prints alternating labels and values, leaving out empty values.
func (a *app) fields(pairs ...any) {
	var rows []string
	for pair := range slices.Chunk(pairs, 2) {
		if value := safeLine(fmt.Sprint(pair[1])); value != "" {
			rows = append(rows, fmt.Sprintf("%s:\t%s", safeLine(fmt.Sprint(pair[0])), value))
		}
	}
	a.align(rows)
}

func (a *app) align(rows []string) {
	var out strings.Builder
	w := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, strings.Join(rows, "\n"))
	_ = w.Flush() // A strings.Builder cannot fail.
	a.write(out.String())
}

// brief shortens a description to suit a table.
func brief(text string) string {
	const longest = 80
	if text = strings.Join(strings.Fields(text), " "); utf8.RuneCountInString(text) <= longest {
		return text
	}
	return string([]rune(text)[:longest-1]) + "…"
}

func when(t *timestamppb.Timestamp) string {
	if t == nil {
		return ""
	}
	return t.AsTime().Format("2006-01-02T15:04:05Z")
}

func pairs[V any](values map[string]V) string {
	var out []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		out = append(out, fmt.Sprintf("%s=%v", key, values[key]))
	}
	return strings.Join(out, ", ")
}

// number formats n, but returns "" for 0, which in the API means none.
func number(n int32) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(int(n))
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func isTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

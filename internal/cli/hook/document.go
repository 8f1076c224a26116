package hook

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// document is a JSON file that is edited in place: what is not added or removed keeps its bytes,
// and removing an addition gives back the text from before it.
type document struct {
	root hujson.Value
	bom  []byte
	// indent is one level's. It is empty for a file on one line.
	indent, newline string
}

func parseDocument(content []byte, allowComments bool) (*document, error) {
	text, _ := bytes.CutPrefix(content, []byte("\ufeff"))
	d := &document{bom: content[:len(content)-len(text)], indent: "  ", newline: "\n"}
	if bytes.Contains(text, []byte("\r\n")) {
		d.newline = "\r\n"
	}
	if len(bytes.TrimSpace(text)) == 0 {
		text = []byte("{}" + d.newline)
	}
	var err error
	// The parser wants a line's end after a last comment.
	if d.root, err = hujson.Parse(slices.Concat(text, []byte("\n"))); err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	d.root.AfterExtra = d.root.AfterExtra[:len(d.root.AfterExtra)-1]
	top, isObject := d.root.Value.(*hujson.Object)
	switch {
	case !isObject:
		return nil, errors.New("it is not a JSON object")
	case !allowComments && !d.root.IsStandard():
		return nil, errors.New("it has a comment or a trailing comma, which this agent does not read")
	case len(top.Members) > 0:
		before := top.Members[0].Name.BeforeExtra
		d.indent = ""
		if _, last := cutLastLine(before); len(last) > 0 {
			last = bytes.TrimLeft(last, "\r\n")
			d.indent = cmp.Or(string(last[:len(last)-len(bytes.TrimLeft(last, " \t"))]), "  ")
		}
	}
	return d, nil
}

func (d *document) bytes() []byte { return slices.Concat(d.bom, d.root.Pack()) }

// cutLastLine cuts the space between two tokens before its last line break.
func cutLastLine(extra []byte) (head, tail []byte) {
	at := bytes.LastIndexByte(extra, '\n')
	if at < 0 {
		return extra, nil
	}
	if at > 0 && extra[at-1] == '\r' {
		at--
	}
	if bytes.Contains(extra[at:], []byte("*/")) { // The break may be inside a comment.
		return extra, nil
	}
	return extra[:at:at], extra[at:]
}

// member returns an object's value for a key, or nil. Of two, the last counts.
func member(object *hujson.Value, key string) *hujson.Value {
	if object == nil {
		return nil
	}
	all, _ := items(object)
	for _, item := range slices.Backward(all) {
		if item.key == key {
			return item.value
		}
	}
	return nil
}

// stringOf returns a string's value, and "" for anything else.
func stringOf(v *hujson.Value) string {
	if v == nil || v.Value.Kind() != '"' {
		return ""
	}
	return v.Value.(hujson.Literal).String()
}

// item is an object's member or an array's element.
type item struct {
	key string
	// first is the member's name, or the element.
	first, value *hujson.Value
}

// items returns what an object or an array holds, and the space before its closing bracket.
func items(container *hujson.Value) (all []item, end *hujson.Extra) {
	if container == nil {
		return nil, nil
	}
	switch c := container.Value.(type) {
	case *hujson.Object:
		for i := range c.Members {
			all = append(all, item{stringOf(&c.Members[i].Name), &c.Members[i].Name, &c.Members[i].Value})
		}
		return all, &c.AfterExtra
	case *hujson.Array:
		for i := range c.Elements {
			all = append(all, item{"", &c.Elements[i], &c.Elements[i]})
		}
		return all, &c.AfterExtra
	}
	return nil, nil
}

func isEmpty(container *hujson.Value) bool {
	all, end := items(container)
	return end != nil && len(all) == 0 && end.IsStandard()
}

// add appends a value to an array, or under a key to an object, that lies depth levels below the root.
func (d *document) add(container *hujson.Value, depth int, key string, value any) {
	margin := func(depth int) []byte {
		if d.indent == "" {
			return nil
		}
		return append([]byte(d.newline), bytes.Repeat([]byte(d.indent), depth)...)
	}
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", d.indent)
	_ = encoder.Encode(value) // Our own values always encode, and parse.
	added, _ := hujson.Parse(bytes.ReplaceAll(bytes.TrimSpace(encoded.Bytes()), []byte("\n"), margin(depth+1)))

	all, end := items(container)
	before := margin(depth + 1)
	if comment, rest := cutLastLine(*end); len(rest) > 0 && len(before) > 0 { // A comment stays with the line that it is on.
		before, *end = slices.Concat(comment, before), rest
	} else if len(all) == 0 && len(*end) == 0 {
		*end = margin(depth)
	}
	if len(all) > 0 && all[len(all)-1].value.AfterExtra != nil { // This stands for a trailing comma.
		added.AfterExtra = hujson.Extra{}
	}
	switch c := container.Value.(type) {
	case *hujson.Object:
		added.BeforeExtra = hujson.Extra(" ")
		c.Members = append(c.Members, hujson.ObjectMember{Name: hujson.Value{BeforeExtra: before, Value: hujson.String(key)}, Value: added})
	case *hujson.Array:
		added.BeforeExtra = before
		c.Elements = append(c.Elements, added)
	}
}

// remove takes out the items for which unwanted holds, and keeps the comments before them.
func remove(container *hujson.Value, unwanted func(item) bool) (removed bool) {
	all, end := items(container)
	for i := len(all) - 1; i >= 0; i-- {
		if !unwanted(all[i]) {
			continue
		}
		next := end
		switch {
		case i+1 < len(all):
			next = &all[i+1].first.BeforeExtra
		case i > 0 && all[i].value.AfterExtra == nil: // What is now last has a trailing comma only if this had.
			*end, all[i-1].value.AfterExtra = slices.Concat(all[i-1].value.AfterExtra, *end), nil
		case i > 0:
			all[i-1].value.AfterExtra = append(hujson.Extra{}, all[i-1].value.AfterExtra...)
		}
		kept, _ := cutLastLine(all[i].first.BeforeExtra)
		if rest := bytes.TrimLeft(*next, "\r"); !hujson.Extra(kept).IsStandard() && !bytes.HasPrefix(rest, []byte("\n")) {
			// The comment needs its own line break, or it would swallow what follows.
			kept = all[i].first.BeforeExtra
		}
		*next = slices.Concat(kept, *next)
		switch c := container.Value.(type) {
		case *hujson.Object:
			c.Members = slices.Delete(c.Members, i, i+1)
		case *hujson.Array:
			c.Elements = slices.Delete(c.Elements, i, i+1)
		}
		if all, end = items(container); isEmpty(container) {
			*end = nil
		}
		removed = true
	}
	return removed
}

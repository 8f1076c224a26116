package console

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/registry/audit"
	"github.com/skillreg/skillreg/internal/skill"
)

// A form of settings carries, in its hidden field "was", the values that it was rendered with.
// So an action can change only what the user changed, and a refused form can be rendered again
// with the present values plus just those changes.

// setting is a field of such a form, with its present value.
type setting struct {
	name, Label, Value string
	// separator, unless empty, makes the value a list, whose items are merged one by one.
	separator string
	// keyEnds, unless empty, are the characters that end the key of an item.
	keyEnds  string
	Checkbox bool
}

func oneValue(name, label, value string) setting {
	return setting{name: name, Label: label, Value: asSent(value)}
}

func onLines(name, label, value string) setting {
	return setting{name: name, Label: label, Value: asSent(value), separator: "\n"}
}

// byKey is onLines for lines such as key=value or name@3.
func byKey(name, label, value string) setting {
	s := onLines(name, label, value)
	s.keyEnds = "=@"
	return s
}

func withCommas(name, label string, items []string) setting {
	return setting{name: name, Label: label, Value: strings.Join(items, ", "), separator: ", "}
}

// ticked is what a browser sends for a checkbox that has no value of its own.
const ticked = "on"

func checkbox(name, label string, on bool) setting {
	s := setting{name: name, Label: label, Checkbox: true}
	if on {
		s.Value = ticked
	}
	return s
}

// settings holds the values with which a form of settings is rendered.
type settings struct {
	shown map[string]string
	// Was is the value of the hidden field "was".
	Was string
}

// Value returns what a field holds.
func (s *settings) Value(name string) string { return s.shown[name] }

// On reports whether a checkbox is ticked: the one of that name or, among several, of that value.
func (s *settings) On(name string, value ...string) bool {
	return slices.Contains(strings.Split(s.shown[name], "\n"), append(value, ticked)[0])
}

// conflict tells the sender of a stale form what they had not seen.
type conflict struct {
	Changes []audit.Change
	// Now are the form's settings that have changed.
	Now []setting
}

// drawSettings prepares the page's form of settings, given their present values. If the form was
// refused or cancelled, the user's changes are laid over those.
func (r *request) drawSettings(present ...setting) {
	r.Settings = &settings{shown: map[string]string{}}
	now, was, sent := url.Values{}, r.was(), r.fields.Has("was")
	for _, s := range present {
		now.Set(s.name, s.Value)
		if r.Settings.shown[s.name] = s.Value; !sent {
			continue
		}
		if r.edited(s.name) {
			r.Settings.shown[s.name] = s.merge(was.Get(s.name), r.field(s.name))
		}
		if s.Value != was.Get(s.name) && r.Conflict != nil {
			r.Conflict.Now = append(r.Conflict.Now, s)
		}
	}
	r.Settings.Was = now.Encode()
}

// merge returns the present value with a user's change from was to typed.
func (s setting) merge(was, typed string) string {
	if s.separator == "" || s.Value == was {
		return typed
	}
	before, mine, theirs := s.items(was), s.items(typed), s.items(s.Value)
	inBefore := setOf(before)
	// If both the user and someone else gave one key a new value, the user's wins.
	myKeys := map[string]string{}
	for _, item := range keep(mine, inBefore, false) {
		myKeys[s.key(item)] = item
	}
	theirs = slices.DeleteFunc(theirs, func(item string) bool { return !inBefore[item] && cmp.Or(myKeys[s.key(item)], item) != item })
	// The items keep their present order, unless the user reordered them.
	ordered, other := theirs, mine
	if !slices.Equal(keep(mine, inBefore, true), keep(before, setOf(mine), true)) {
		ordered, other = mine, theirs
	}
	inOrdered, inOther := setOf(ordered), setOf(other)
	// What the other side added goes before the item that it preceded there, or else last.
	ahead, added := map[string][]string{}, []string(nil)
	for _, item := range other {
		if inOrdered[item] {
			ahead[item], added = append(ahead[item], added...), nil
		} else if !inBefore[item] {
			added = append(added, item)
		}
	}
	var merged []string
	for _, item := range ordered {
		if inOther[item] || !inBefore[item] {
			merged = append(append(merged, ahead[item]...), item)
			delete(ahead, item)
		}
	}
	return strings.Join(append(merged, added...), s.separator)
}

func (s setting) key(item string) string {
	if at := strings.IndexAny(item, s.keyEnds); at >= 0 {
		return item[:at]
	}
	return item
}

// keep returns the items that are in a set, or those that are not.
func keep(items []string, set map[string]bool, in bool) []string {
	return slices.DeleteFunc(slices.Clone(items), func(item string) bool { return set[item] != in })
}

func (s setting) items(value string) []string {
	return skill.RequestLines(strings.ReplaceAll(value, s.separator[:1], "\n"))
}

func setOf(items []string) map[string]bool {
	set := make(map[string]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}

func (r *request) was() url.Values {
	values, _ := url.ParseQuery(r.fields.Get("was")) // What is malformed counts as empty.
	return values
}

// edited reports whether the user changed a setting.
func (r *request) edited(name string) bool {
	return !r.fields.Has("was") || r.field(name) != r.was().Get(name)
}

// ifEdited returns what a setting now says, or nil if the user left it alone.
func ifEdited[T any](r *request, name string, parse func(string) T) *T {
	if !r.edited(name) {
		return nil
	}
	return new(parse(r.field(name)))
}

func asText(value string) string { return value }

func isTicked(value string) bool { return value != "" }

// explainConflict adds to the request's conflict the changes that were made to a subject since
// the form was rendered, and by whom.
func (r *request) explainConflict(subject audit.Subject, etag string) (err error) {
	if sent := r.field("etag"); sent != "" && sent != etag && r.expired() { // It was refused before its ETag was looked at.
		r.Conflict = &conflict{}
	}
	if r.Conflict != nil && r.field("etag") != etag {
		r.Conflict.Changes, err = r.console.Audit.ChangesBetween(r.ctx, r.caller, subject, r.field("etag"), etag)
	}
	return err
}

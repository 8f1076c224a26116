package console

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/skill"
)

// parseLabels reads a key=value from each line. A bare key has an empty value.
func parseLabels(text string) map[string]string {
	var labels map[string]string
	for line := range strings.Lines(text) {
		if strings.TrimSpace(line) == "" {
			continue
		}
		if labels == nil {
			labels = map[string]string{}
		}
		key, value, _ := strings.Cut(line, "=")
		labels[strings.TrimSpace(key)] = strings.TrimSpace(value)
	}
	return labels
}

// labelTerm is one part of the home page's label filter: a label, or a key with any value.
type labelTerm struct {
	skill.Label
	anyValue bool
}

// labelFilter keeps the skills that, for each of its keys, meet one of that key's terms.
type labelFilter []labelTerm

var (
	// termStart is a key, its equals sign if it has one, and then its value if that is in quotes.
	termStart = regexp.MustCompile(`^[\s,]*([^\s,=]*)(\s*=\s*("(?:[^"\\]|\\.)*")?)?`)
	// valueEnd ends a value that has no quotes: a comma, or the next key=.
	valueEnd = regexp.MustCompile(`[,\n]|\s[^\s,=]+\s*=|$`)
)

// parseLabelFilter reads terms such as `team, tier=1 owner=Data Platform, note="a, b"`.
func parseLabelFilter(text string) (filter labelFilter, _ error) {
	for strings.Trim(text, ", \t\r\n") != "" {
		start := termStart.FindStringSubmatch(text)
		term := labelTerm{skill.Label{Key: start[1]}, start[2] == ""}
		text = text[len(start[0]):]
		if quoted := start[3]; quoted != "" {
			var err error
			if term.Value, err = strconv.Unquote(quoted); err != nil {
				return nil, fault.Errorf(fault.ErrInvalid, `the value %.80s has a stray backslash; write one as \\`, quoted)
			}
		} else if !term.anyValue {
			end := valueEnd.FindStringIndex(text)[0]
			term.Value, text = strings.TrimSpace(text[:end]), text[end:]
		}
		if err := skill.CheckLabels(map[string]string{term.Key: term.Value}); err != nil {
			return nil, err
		}
		if !slices.Contains(filter, term) {
			filter = append(filter, term)
		}
		if err := fault.CheckCount("labels", len(filter), skill.MaxLabels); err != nil {
			return nil, err
		}
	}
	return filter, nil
}

// String writes the term as parseLabelFilter reads it.
func (t labelTerm) String() string {
	quoted := strconv.Quote(t.Value)
	switch {
	case t.anyValue:
		return t.Key
	case t.Value == "", strings.ContainsAny(t.Value, ",="), quoted != `"`+strings.TrimSpace(t.Value)+`"`:
		return t.Key + "=" + quoted
	}
	return t.Key + "=" + t.Value
}

// filterForLabel returns the filter that finds the skills with one label.
func filterForLabel(key, value string) string {
	return labelTerm{Label: skill.Label{Key: key, Value: value}}.String()
}

func (f labelFilter) String() string {
	terms := make([]string, len(f))
	for i, term := range f {
		terms[i] = term.String()
	}
	return strings.Join(terms, ", ")
}

// toggled returns the filter without a term that it has, or with one that it lacks.
func (f labelFilter) toggled(term labelTerm) labelFilter {
	if at := slices.Index(f, term); at >= 0 {
		return slices.Concat(f[:at], f[at+1:])
	}
	return append(slices.Clip(f), term)
}

// byKey groups the terms by their keys.
func (f labelFilter) byKey() map[string][]labelTerm {
	groups := map[string][]labelTerm{}
	for _, term := range f {
		groups[term.Key] = append(groups[term.Key], term)
	}
	return groups
}

// forList puts the filter as a list takes it.
func (f labelFilter) forList() (needs [][]skill.Condition) {
	for _, terms := range f.byKey() {
		either := make([]skill.Condition, len(terms))
		for i, term := range terms {
			if either[i].LabelKey = term.Key; !term.anyValue {
				either[i] = skill.Condition{Labels: map[string]string{term.Key: term.Value}}
			}
		}
		needs = append(needs, either)
	}
	return needs
}

// forSearch puts the filter as a search takes it: the labels that a skill must have and, only
// if those cannot say it all, a slower test.
func (f labelFilter) forSearch() (labels map[string]string, match func(*skill.Skill) bool) {
	labels, rest := map[string]string{}, f.byKey()
	for key, terms := range rest {
		if len(terms) == 1 && !terms[0].anyValue {
			labels[key] = terms[0].Value
			delete(rest, key)
		}
	}
	if len(rest) == 0 {
		return labels, nil
	}
	return labels, func(s *skill.Skill) bool {
		for key, terms := range rest {
			value, has := s.Labels[key]
			if !has || !slices.ContainsFunc(terms, func(t labelTerm) bool { return t.anyValue || t.Value == value }) {
				return false
			}
		}
		return true
	}
}

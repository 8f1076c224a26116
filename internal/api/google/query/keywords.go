package query

import (
	"fmt"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/text"
)

// Document is the text of one skill that a KEYWORD search looks at.
type Document struct {
	// Name is the full resource name and ID its last segment. URN is the
	// skillId field, which also ends in the ID.
	Name, URN, ID            string
	DisplayName, Description string
	Frontmatter              struct{ Name, Description, Compatibility, License string }

	folded [fieldCount]string
}

type field int

const (
	fieldID field = iota
	fieldDisplayName
	fieldFrontmatterName
	fieldDescription
	fieldFrontmatterDescription
	fieldCompatibility
	fieldLicense
	fieldName
	fieldURN
	fieldCount
)

var (
	// bareFields are the fields that a word without a field is looked for in, by falling
	// weight. They leave out the full name and the URN, whose fixed words ("projects",
	// "skills", "global") would match every skill.
	bareFields = []field{fieldID, fieldDisplayName, fieldFrontmatterName, fieldDescription,
		fieldFrontmatterDescription, fieldCompatibility, fieldLicense}

	namedFields = map[string]field{
		"skillid": fieldID, "name": fieldID, "displayname": fieldDisplayName, "description": fieldDescription,
		"frontmatter.name": fieldFrontmatterName, "frontmatter.description": fieldFrontmatterDescription,
		"frontmatter.compatibility": fieldCompatibility, "frontmatter.license": fieldLicense,
	}
)

// words returns a field as folded words, working them out once.
func (d *Document) words(f field) string {
	if d.folded[f] == "" {
		d.folded[f] = text.Fold([fieldCount]string{
			fieldID: d.ID, fieldDisplayName: d.DisplayName, fieldDescription: d.Description,
			fieldFrontmatterName: d.Frontmatter.Name, fieldFrontmatterDescription: d.Frontmatter.Description,
			fieldCompatibility: d.Frontmatter.Compatibility, fieldLicense: d.Frontmatter.License,
			fieldName: d.Name, fieldURN: d.URN,
		}[f])
	}
	return d.folded[f]
}

// Keywords is a parsed KEYWORD search string.
type Keywords struct {
	// Match reports whether a document satisfies the expression.
	Match func(*Document) bool
	// Needs lets an index narrow the search. A document that matches has at least one word of
	// each list. A word that ends in "*" is a prefix.
	Needs [][]string
	// wanted are the phrases that are not negated.
	wanted []phrase
}

type phrase struct {
	words  string
	fields []field
}

// weight is 0 for a document without the phrase, and higher the earlier in
// bareFields it is found.
func (p phrase) weight(d *Document) int {
	i := slices.IndexFunc(p.fields, func(f field) bool { return strings.Contains(d.words(f), p.words) })
	if i < 0 {
		return 0
	}
	return int(fieldCount - p.fields[i])
}

// ParseKeywords parses text such as `pdf AND (name:form* OR NOT description:draft)`.
func ParseKeywords(source string) (Keywords, error) {
	var k Keywords
	parsed, err := parse("search string", source, k.compile, k.needs)
	k.Match, k.Needs = parsed.match, parsed.needs
	return k, err
}

// Score orders the documents that match: more of the words is better, and a
// word in a name beats one in a description.
func (k Keywords) Score(d *Document) int {
	score := 0
	for _, p := range k.wanted {
		score += p.weight(d)
	}
	return score
}

func (k *Keywords) compile(t term) (predicate[*Document], error) {
	value, prefix := strings.CutSuffix(t.value, "*")
	key := fieldKey(t.field)
	named, known := namedFields[key]
	p := phrase{words: text.Fold(value), fields: []field{named}}
	switch {
	case t.operator == "":
		p.fields = bareFields
	case !known:
		return nil, fmt.Errorf("%.40q cannot be searched; use skillId, name, displayName, description, or frontmatter. "+
			"and name, description, compatibility or license; put text that holds a colon in quotes", t.field)
	case t.operator == "=" && key == "skillid":
		return matchURN(value, prefix), nil
	case t.operator != ":":
		return nil, fmt.Errorf("%.40q takes a colon, not %s; only skillId also takes =", t.field, t.operator)
	case key == "skillid" && strings.Contains(value, ":"):
		p.fields = []field{fieldURN}
	case key == "name" && strings.Contains(value, "/"):
		p.fields = []field{fieldName}
	}
	if prefix {
		p.words = strings.TrimSuffix(p.words, " ")
	}
	if !t.negated {
		k.wanted = append(k.wanted, p)
	}
	return func(d *Document) bool { return p.weight(d) > 0 }, nil
}

// needs returns the words without which a term cannot match, the longest first.
func (*Keywords) needs(t term) []string {
	value, prefix := strings.CutSuffix(t.value, "*")
	words := strings.Fields(text.Fold(value))
	if len(words) == 0 {
		return nil
	}
	last := &words[len(words)-1]
	switch key := fieldKey(t.field); {
	case key == "skillid" && t.operator == "=" && !prefix:
		return []string{*last} // The words before the ID's are in no index.
	case key == "skillid" && (t.operator == "=" || strings.Contains(value, ":")), key == "name" && strings.Contains(value, "/"):
		return nil
	case prefix:
		*last += "*"
	}
	slices.SortStableFunc(words, func(a, b string) int { return len(b) - len(a) })
	return words
}

// matchURN also accepts the URN as Google would have spelled it, with
// "private-" before the ID.
func matchURN(value string, prefix bool) predicate[*Document] {
	return func(d *Document) bool {
		google := strings.TrimSuffix(d.URN, d.ID) + "private-" + d.ID
		if prefix {
			return strings.HasPrefix(d.URN, value) || strings.Contains(value, ":private-") && strings.HasPrefix(google, value)
		}
		return d.URN == value || google == value
	}
}

// Package query parses the two small languages of Google's routes: the filter
// of a list or a search, and the KEYWORD search string.
//
// Both have the shape that https://google.aip.dev/160 describes, in which OR
// binds tighter than AND:
//
//	all  = any { [ "AND" ] any }
//	any  = one { "OR" one }
//	one  = ( "NOT" | "-" ) one | "(" all ")" | term
//	term = text [ operator text ]
//
// Start at [ParseFilter] or [ParseKeywords]. parse.go has the grammar that they share.
package query

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/skillreg/skillreg/internal/platform/fault"
)

// An expression may be tested against every skill of a namespace, so its size is
// bounded as well as its depth.
const (
	maxLength = 2048 // bytes
	maxDepth  = 32   // parentheses and negations around one term
	maxTerms  = 64
)

// operators has the longer spellings first, so that "<=" is not read as "<".
var operators = []string{"<=", ">=", "!=", "=", "<", ">", ":"}

// term is a leaf of an expression. A bare word has no field and no operator.
type term struct {
	field, operator, value string
	// negated is set under an odd number of negations.
	negated bool
}

type predicate[T any] func(T) bool

// expression is a parsed test, with conditions that an index can look up so that most subjects
// need not be tested.
type expression[T, N any] struct {
	match predicate[T]
	// needs are lists of conditions. A subject that matches meets at least one condition of
	// each list.
	needs [][]N
}

type parser[T, N any] struct {
	rest    string
	compile func(term) (predicate[T], error)
	needs   func(term) []N
	depth   int
	terms   int
	negated bool
}

// parse builds an expression from text. For each term it calls compile to get the term's test,
// and needs to get the conditions that any subject which passes it meets. Blank text matches
// everything. Errors call the parameter by the name in what.
func parse[T, N any](what, text string, compile func(term) (predicate[T], error), needs func(term) []N) (none expression[T, N], _ error) {
	switch {
	case len(text) > maxLength:
		return none, fault.Errorf(fault.ErrInvalid, "%s has %d bytes; the limit is %d", what, len(text), maxLength)
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return none, fault.Errorf(fault.ErrInvalid, "%s holds a NUL or is not UTF-8", what)
	case strings.TrimSpace(text) == "":
		return expression[T, N]{match: func(T) bool { return true }}, nil
	}
	p := parser[T, N]{rest: text, compile: compile, needs: needs}
	match, err := p.all()
	if err == nil && p.rest != "" {
		err = errors.New(`")" closes nothing`)
	}
	if err != nil {
		column := utf8.RuneCountInString(text[:len(text)-len(p.rest)])
		return none, fault.Errorf(fault.ErrInvalid, "%s, after character %d: %v", what, column, err)
	}
	return match, nil
}

func (p *parser[T, N]) all() (none expression[T, N], _ error) {
	var parts []expression[T, N]
	for {
		part, err := p.any()
		if err != nil {
			return none, err
		}
		parts = append(parts, part)
		if !p.keyword("AND") && (p.rest == "" || p.rest[0] == ')') {
			var needs [][]N
			for _, part := range parts {
				needs = append(needs, part.needs...)
			}
			return expression[T, N]{until(false, parts), needs}, nil
		}
	}
}

func (p *parser[T, N]) any() (none expression[T, N], _ error) {
	var parts []expression[T, N]
	for {
		part, err := p.one()
		if err != nil {
			return none, err
		}
		parts = append(parts, part)
		if !p.keyword("OR") {
			return expression[T, N]{until(true, parts), eitherNeeds(parts)}, nil
		}
	}
}

// eitherNeeds returns the needs of a disjunction: one list, drawn from each of its parts.
func eitherNeeds[T, N any](parts []expression[T, N]) [][]N {
	if len(parts) == 1 {
		return parts[0].needs
	}
	var either []N
	for _, part := range parts {
		if len(part.needs) == 0 {
			return nil
		}
		either = append(either, part.needs[0]...)
	}
	return [][]N{either}
}

// until joins parts so that the first to answer decisive settles the whole:
// false makes a conjunction and true a disjunction.
func until[T, N any](decisive bool, parts []expression[T, N]) predicate[T] {
	if len(parts) == 1 {
		return parts[0].match
	}
	return func(subject T) bool {
		for _, part := range parts {
			if part.match(subject) == decisive {
				return decisive
			}
		}
		return !decisive
	}
}

func (p *parser[T, N]) one() (none expression[T, N], _ error) {
	switch {
	case p.keyword("NOT") || p.symbol("-"):
		p.negated = !p.negated
		inner, err := p.nested(p.one)
		p.negated = !p.negated
		if err != nil {
			return none, err
		}
		return expression[T, N]{match: func(subject T) bool { return !inner.match(subject) }}, nil
	case p.symbol("("):
		inner, err := p.nested(p.all)
		if err == nil && !p.symbol(")") {
			return none, errors.New(`"(" is never closed`)
		}
		return inner, err
	case p.keyword("AND") || p.keyword("OR"):
		return none, errors.New("AND and OR each need a term on both sides")
	}
	return p.term()
}

func (p *parser[T, N]) nested(rule func() (expression[T, N], error)) (none expression[T, N], _ error) {
	if p.depth == maxDepth {
		return none, fmt.Errorf("nested more than %d deep", maxDepth)
	}
	p.depth++
	defer func() { p.depth-- }()
	return rule()
}

func (p *parser[T, N]) term() (none expression[T, N], _ error) {
	if p.terms++; p.terms > maxTerms {
		return none, fmt.Errorf("more than %d terms", maxTerms)
	}
	first, err := p.text("=<>!:")
	if err != nil {
		return none, err
	}
	for _, operator := range operators {
		if p.symbol(operator) {
			// A value may hold colons, as times and URNs do, without quotes.
			value, err := p.text("=<>")
			if err != nil {
				return none, err
			}
			return p.leaf(term{field: first, operator: operator, value: value, negated: p.negated})
		}
	}
	return p.leaf(term{value: first, negated: p.negated})
}

func (p *parser[T, N]) leaf(t term) (e expression[T, N], err error) {
	if e.match, err = p.compile(t); err != nil {
		return e, err
	}
	for _, need := range p.needs(t) {
		e.needs = append(e.needs, []N{need})
	}
	return e, nil
}

// text reads a quoted string, or a word that ends at a space, a parenthesis or
// one of stops.
func (p *parser[T, N]) text(stops string) (string, error) {
	p.skipSpace()
	if p.rest != "" && (p.rest[0] == '"' || p.rest[0] == '\'') {
		return p.quoted()
	}
	end := strings.IndexFunc(p.rest, func(r rune) bool { return endsWord(r) || strings.ContainsRune(stops, r) })
	if end < 0 {
		end = len(p.rest)
	}
	if end == 0 {
		return "", errors.New("expected a word or a quoted string")
	}
	word := p.rest[:end]
	p.rest = p.rest[end:]
	return word, nil
}

func (p *parser[T, N]) quoted() (string, error) {
	var value strings.Builder
	for i := 1; i < len(p.rest); i++ {
		switch {
		case p.rest[i] == p.rest[0]:
			rest, starred := strings.CutPrefix(p.rest[i+1:], "*")
			if starred {
				value.WriteByte('*')
			}
			p.rest = rest
			return value.String(), nil
		case p.rest[i] == '\\' && i+1 < len(p.rest):
			i++
		}
		value.WriteByte(p.rest[i])
	}
	return "", errors.New("a quote is never closed")
}

func (p *parser[T, N]) keyword(word string) bool {
	p.skipSpace()
	rest, found := strings.CutPrefix(p.rest, word)
	if next, _ := utf8.DecodeRuneInString(rest); !found || rest != "" && !endsWord(next) {
		return false
	}
	p.rest = rest
	return true
}

func (p *parser[T, N]) symbol(symbol string) (found bool) {
	p.skipSpace()
	p.rest, found = strings.CutPrefix(p.rest, symbol)
	return found
}

func (p *parser[T, N]) skipSpace() { p.rest = strings.TrimLeftFunc(p.rest, unicode.IsSpace) }

func endsWord(r rune) bool { return unicode.IsSpace(r) || r == '(' || r == ')' || r == '"' }

// fieldKey lets a field be spelled in camelCase or snake_case.
func fieldKey(field string) string { return strings.ToLower(strings.ReplaceAll(field, "_", "")) }

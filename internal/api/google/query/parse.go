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
package query

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/skillreg/skillreg/internal/skill"
)

// An expression is tested against every skill of a namespace, so its size is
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

type parser[T any] struct {
	rest    string
	compile func(term) (predicate[T], error)
	depth   int
	terms   int
	negated bool
}

// parse builds a predicate from text, calling compile for each term. Blank
// text matches everything. what names the parameter in errors.
func parse[T any](what, text string, compile func(term) (predicate[T], error)) (predicate[T], error) {
	switch {
	case len(text) > maxLength:
		return nil, skill.Errorf(skill.ErrInvalid, "%s has %d bytes; the limit is %d", what, len(text), maxLength)
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return nil, skill.Errorf(skill.ErrInvalid, "%s holds a NUL or is not UTF-8", what)
	case strings.TrimSpace(text) == "":
		return func(T) bool { return true }, nil
	}
	p := parser[T]{rest: text, compile: compile}
	match, err := p.all()
	if err == nil && p.rest != "" {
		err = errors.New(`")" closes nothing`)
	}
	if err != nil {
		column := utf8.RuneCountInString(text[:len(text)-len(p.rest)])
		return nil, skill.Errorf(skill.ErrInvalid, "%s, after character %d: %v", what, column, err)
	}
	return match, nil
}

func (p *parser[T]) all() (predicate[T], error) {
	var parts []predicate[T]
	for {
		part, err := p.any()
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
		if !p.keyword("AND") && (p.rest == "" || p.rest[0] == ')') {
			return until(false, parts), nil
		}
	}
}

func (p *parser[T]) any() (predicate[T], error) {
	var parts []predicate[T]
	for {
		part, err := p.one()
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
		if !p.keyword("OR") {
			return until(true, parts), nil
		}
	}
}

// until joins parts so that the first to answer decisive settles the whole:
// false makes a conjunction and true a disjunction.
func until[T any](decisive bool, parts []predicate[T]) predicate[T] {
	if len(parts) == 1 {
		return parts[0]
	}
	return func(subject T) bool {
		for _, part := range parts {
			if part(subject) == decisive {
				return decisive
			}
		}
		return !decisive
	}
}

func (p *parser[T]) one() (predicate[T], error) {
	switch {
	case p.keyword("NOT") || p.symbol("-"):
		p.negated = !p.negated
		inner, err := p.nested(p.one)
		p.negated = !p.negated
		if err != nil {
			return nil, err
		}
		return func(subject T) bool { return !inner(subject) }, nil
	case p.symbol("("):
		inner, err := p.nested(p.all)
		if err == nil && !p.symbol(")") {
			return nil, errors.New(`"(" is never closed`)
		}
		return inner, err
	case p.keyword("AND") || p.keyword("OR"):
		return nil, errors.New("AND and OR each need a term on both sides")
	}
	return p.term()
}

func (p *parser[T]) nested(rule func() (predicate[T], error)) (predicate[T], error) {
	if p.depth == maxDepth {
		return nil, fmt.Errorf("nested more than %d deep", maxDepth)
	}
	p.depth++
	defer func() { p.depth-- }()
	return rule()
}

func (p *parser[T]) term() (predicate[T], error) {
	if p.terms++; p.terms > maxTerms {
		return nil, fmt.Errorf("more than %d terms", maxTerms)
	}
	first, err := p.text("=<>!:")
	if err != nil {
		return nil, err
	}
	for _, operator := range operators {
		if p.symbol(operator) {
			// A value may hold colons, as times and URNs do, without quotes.
			value, err := p.text("=<>")
			if err != nil {
				return nil, err
			}
			return p.compile(term{field: first, operator: operator, value: value, negated: p.negated})
		}
	}
	return p.compile(term{value: first, negated: p.negated})
}

// text reads a quoted string, or a word that ends at a space, a parenthesis or
// one of stops.
func (p *parser[T]) text(stops string) (string, error) {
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

func (p *parser[T]) quoted() (string, error) {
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

func (p *parser[T]) keyword(word string) bool {
	p.skipSpace()
	rest, found := strings.CutPrefix(p.rest, word)
	if next, _ := utf8.DecodeRuneInString(rest); !found || rest != "" && !endsWord(next) {
		return false
	}
	p.rest = rest
	return true
}

func (p *parser[T]) symbol(symbol string) (found bool) {
	p.skipSpace()
	p.rest, found = strings.CutPrefix(p.rest, symbol)
	return found
}

func (p *parser[T]) skipSpace() { p.rest = strings.TrimLeftFunc(p.rest, unicode.IsSpace) }

func endsWord(r rune) bool { return unicode.IsSpace(r) || r == '(' || r == ')' || r == '"' }

// fieldKey lets a field be spelled in camelCase or snake_case.
func fieldKey(field string) string { return strings.ToLower(strings.ReplaceAll(field, "_", "")) }

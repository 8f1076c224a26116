package query

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/skillreg/skillreg/internal/skill"
)

// Record is what a filter can test. States are spelled without a prefix, as
// in "ACTIVE".
type Record struct {
	State, TargetState     string
	DisplayName            string
	Labels                 map[string]string
	CreateTime, UpdateTime time.Time
}

// Filter is a parsed filter parameter.
type Filter struct {
	// Match reports whether a record passes.
	Match func(*Record) bool
	// Needs lets an index narrow the search. A skill that passes the filter meets at least one
	// condition of each list.
	Needs [][]skill.Condition
	// terms counts the comparisons, and stateTerms those that are of a state.
	terms, stateTerms int
}

// TestsState reports whether the filter tests a skill's state.
func (f Filter) TestsState() bool { return f.stateTerms > 0 }

// Admits reports whether a record in a state could pass, whatever else it holds.
func (f Filter) Admits(state string) bool {
	return f.terms > f.stateTerms || slices.ContainsFunc(states, func(target string) bool {
		return f.Match(&Record{State: state, TargetState: target})
	})
}

// states holds the names of both generations. One that a generation never
// reports is no error there, and matches nothing.
var states = []string{"ACTIVE", "CREATING", "DECOMMISSIONED", "DELETING", "DEPRECATED", "DISABLED", "DRAFT", "FAILED"}

// ParseFilter parses text such as `state=ACTIVE AND createTime>"2026-01-01T00:00:00Z"`.
func ParseFilter(text string) (Filter, error) {
	var f Filter
	parsed, err := parse("filter", text, f.compile, conditionOf)
	f.Match, f.Needs = parsed.match, parsed.needs
	return f, err
}

// conditionOf returns the part of a valid term that the database can look up.
func conditionOf(t term) []skill.Condition {
	if t.operator == "!=" {
		return nil
	}
	if label, ok := strings.CutPrefix(t.field, "labels."); ok {
		return []skill.Condition{{Labels: map[string]string{label: t.value}}}
	}
	var span skill.Span
	if at, err := time.Parse(time.RFC3339, t.value); err == nil {
		// The database keeps microseconds, so the span errs on the wide side.
		if !strings.HasPrefix(t.operator, "<") {
			span.From = at.Add(-time.Microsecond)
		}
		if !strings.HasPrefix(t.operator, ">") {
			span.To = at.Add(time.Microsecond)
		}
	}
	switch fieldKey(t.field) {
	case "createtime":
		return []skill.Condition{{Created: span}}
	case "updatetime":
		return []skill.Condition{{Updated: span}}
	case "displayname":
		return []skill.Condition{{DisplayName: t.value}}
	}
	return nil
}

func (f *Filter) compile(t term) (predicate[*Record], error) {
	if t.operator == "" {
		return nil, fmt.Errorf("%.40q is not a comparison such as state=ACTIVE", t.value)
	}
	f.terms++
	if label, ok := strings.CutPrefix(t.field, "labels."); ok {
		return equality(t, func(r *Record) bool {
			value, present := r.Labels[label]
			return present && value == t.value
		})
	}
	switch fieldKey(t.field) {
	case "state":
		f.stateTerms++
		return compareState(t, func(r *Record) string { return r.State })
	case "targetstate":
		f.stateTerms++
		return compareState(t, func(r *Record) string { return r.TargetState })
	case "createtime":
		return compareTime(t, func(r *Record) time.Time { return r.CreateTime })
	case "updatetime":
		return compareTime(t, func(r *Record) time.Time { return r.UpdateTime })
	case "displayname":
		return equality(t, func(r *Record) bool { return r.DisplayName == t.value })
	}
	return nil, fmt.Errorf("%.40q cannot be filtered on; "+
		"use state, targetState, createTime, updateTime, displayName or labels.KEY", t.field)
}

func equality(t term, equal predicate[*Record]) (predicate[*Record], error) {
	switch t.operator {
	case "=":
		return equal, nil
	case "!=":
		return func(r *Record) bool { return !equal(r) }, nil
	}
	return nil, fmt.Errorf("%.40q takes = or !=, not %s", t.field, t.operator)
}

func compareState(t term, field func(*Record) string) (predicate[*Record], error) {
	want := strings.TrimPrefix(strings.TrimPrefix(strings.ToUpper(t.value), "TARGET_"), "STATE_")
	if !slices.Contains(states, want) {
		return nil, fmt.Errorf("%.40q is not a state; use one of %s", t.value, strings.Join(states, ", "))
	}
	return equality(t, func(r *Record) bool { return field(r) == want })
}

func compareTime(t term, field func(*Record) time.Time) (predicate[*Record], error) {
	want, err := time.Parse(time.RFC3339, t.value)
	if err != nil {
		return nil, fmt.Errorf(`%.40q is not an RFC 3339 time such as "2026-01-31T09:00:00Z"`, t.value)
	}
	if t.operator == ":" {
		return nil, fmt.Errorf("%.40q takes =, !=, <, <=, > or >=, not a colon", t.field)
	}
	// Each character of an operator is an outcome of the comparison that it accepts.
	accepts := strings.ReplaceAll(t.operator, "!=", "<>")
	return func(r *Record) bool {
		return strings.IndexByte(accepts, "<=>"[field(r).Compare(want)+1]) >= 0
	}, nil
}

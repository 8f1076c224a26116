// Package sarif reads what an outside scanner has found, from a log in SARIF 2.1.0. It
// knows only the few properties that make a finding. Start at [Read].
package sarif

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/skill"
)

const (
	// MaxBytes bounds a log.
	MaxBytes = 8 << 20
	// maxTokens bounds the memory that a log can take, since an empty object is two bytes.
	maxTokens = 1_000_000
)

// Log is what a scanner has found.
type Log struct {
	// Tools are the names and versions of the programs that wrote it.
	Tools []string
	// Results are in the scanner's own words, of any length. File is its path for the file.
	Results []skill.Finding
}

type log struct {
	Version string
	Runs    []*run
}

type run struct {
	Tool struct {
		Driver     component
		Extensions []component
	}
	Invocations []invocation
	Artifacts   []struct{ Location artifact }
	// Results is nil if the scanner gave up, and empty if it found nothing.
	Results []*result
}

type invocation struct {
	ExecutionSuccessful                                        *bool
	ToolExecutionNotifications, ToolConfigurationNotifications []struct{ Level string }
	RuleConfigurationOverrides                                 []struct {
		Descriptor    reference
		Configuration struct{ Level string }
	}
}

// reference names a rule, by its ID or by its place in the driver or an extension.
type reference struct {
	ID            string
	Index         *int
	ToolComponent struct{ Index *int }
}

type component struct {
	Name, Version string
	Rules         []*rule
}

type rule struct {
	ID                     string
	ShortDescription, Help message
	DefaultConfiguration   struct{ Level string }
	MessageStrings         map[string]message
}

type message struct {
	Text, ID  string
	Arguments []string
}

type artifact struct {
	URI   string
	Index *int
}

type result struct {
	RuleID, Kind, Level, BaselineState string
	RuleIndex                          *int
	Rule                               reference
	Message                            message
	// Only the first place is read.
	Locations [1]struct {
		PhysicalLocation struct {
			ArtifactLocation artifact
			Region           struct{ StartLine int32 }
		}
	}
	Suppressions []struct{ Kind, Status string }
}

var signs = regexp.MustCompile(`(?is)"\$schema"\s*:\s*"[^"]*sarif|"version"\s*:\s*"2\.\d\.\d".*"runs"|"runs".*"driver"\s*:`)

// Resembles reports whether a program's output is meant as SARIF, even if it is cut short or has other text around it.
func Resembles(output []byte) bool { return signs.MatchString(text.Decode(output)) }

// Read parses a log. It refuses one which says that the scan did not finish, since an
// empty list of results would then pass for a clean one.
func Read(content []byte) (Log, error) {
	if len(content) > MaxBytes {
		return Log{}, invalid("is over %d MiB", MaxBytes>>20)
	}
	content = []byte(text.Decode(content))
	if err := checkTokens(content); err != nil {
		return Log{}, err
	}
	var parsed log
	if err := json.Unmarshal(content, &parsed); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return Log{}, invalid("has the wrong kind of value at byte %d", wrong.Offset)
		}
		return Log{}, invalid("is not JSON: %v", err)
	}
	if parsed.Version != "2.1.0" {
		return Log{}, invalid("has the version %.20q, and only 2.1.0 is read", parsed.Version)
	}
	if len(parsed.Runs) == 0 {
		return Log{}, invalid("has no runs, so nothing was scanned")
	}
	var found Log
	for _, r := range parsed.Runs {
		if !r.finished() {
			return Log{}, invalid("says that the scan did not finish, or met an error of its own, so it gives no verdict")
		}
		results, err := r.findings()
		if err != nil {
			return Log{}, err
		}
		found.Tools = append(found.Tools, strings.TrimSpace(r.Tool.Driver.Name+" "+r.Tool.Driver.Version))
		found.Results = append(found.Results, results...)
	}
	return found, nil
}

func invalid(format string, args ...any) error {
	return fault.Errorf(fault.ErrInvalid, "the SARIF log %s", fmt.Sprintf(format, args...)).Because("BAD_SARIF")
}

func checkTokens(content []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(content))
	decoder.UseNumber()
	for range maxTokens + 1 {
		if _, err := decoder.Token(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return invalid("is not JSON: %v", err)
		}
	}
	return invalid("has over %d names, values and brackets", maxTokens)
}

func (r *run) finished() bool {
	if r == nil || r.Results == nil {
		return false
	}
	for _, each := range r.Invocations {
		// An error of the scanner's own, such as a file that it could not read, means that results are missing.
		notes := slices.Concat(each.ToolExecutionNotifications, each.ToolConfigurationNotifications)
		if ok := each.ExecutionSuccessful; ok != nil && !*ok || slices.Contains(notes, struct{ Level string }{"error"}) {
			return false
		}
	}
	return true
}

var severities = map[string]skill.Severity{"error": skill.High, "warning": skill.Medium, "note": skill.Low, "none": skill.Low}

// Severity returns the severity of one of SARIF's levels.
func Severity(level string) (severity skill.Severity, known bool) {
	severity, known = severities[level]
	return severity, known
}

func (r *run) findings() (findings []skill.Finding, err error) {
	rules := r.rulesByID()
	overridden := map[string]string{}
	for _, each := range r.Invocations {
		for _, override := range each.RuleConfigurationOverrides {
			if id, _ := r.resolve(override.Descriptor, rules); id != "" {
				overridden[id] = override.Configuration.Level
			}
		}
	}
	for _, res := range r.Results {
		if res == nil || res.Kind == "pass" || res.Kind == "notApplicable" || res.BaselineState == "absent" {
			continue
		}
		ref := reference{cmp.Or(res.RuleID, res.Rule.ID), cmp.Or(res.RuleIndex, res.Rule.Index), res.Rule.ToolComponent}
		id, broken := r.resolve(ref, rules)
		level := cmp.Or(res.Level, overridden[id], overridden[broken.ID], broken.DefaultConfiguration.Level, "warning")
		if res.Level == "" && cmp.Or(res.Kind, "fail") != "fail" || res.suppressed() {
			level = "note"
		}
		severity, known := Severity(level)
		if !known {
			return nil, invalid("has a result with the level %.20q, which is not error, warning, note or none", level)
		}
		place := res.Locations[0].PhysicalLocation
		findings = append(findings, skill.Finding{
			Rule: id, Severity: severity, Message: res.words(broken), Fix: broken.Help.Text,
			File: cmp.Or(place.ArtifactLocation.URI, at(r.Artifacts, place.ArtifactLocation.Index).Location.URI),
			Line: max(0, int(place.Region.StartLine)),
		})
	}
	return findings, nil
}

// resolve returns the ID that a reference means, and its rule, which is empty if the log does not describe it.
func (r *run) resolve(ref reference, byID map[string]*rule) (string, *rule) {
	holder := r.Tool.Driver
	if ref.ToolComponent.Index != nil {
		holder = at(r.Tool.Extensions, ref.ToolComponent.Index)
	}
	parent := ref.ID[:max(0, strings.LastIndexByte(ref.ID, '/'))] // "A/1" is a case of the rule "A".
	found := cmp.Or(byID[ref.ID], at(holder.Rules, ref.Index), byID[parent], &rule{})
	return cmp.Or(ref.ID, found.ID), found
}

func (r *run) rulesByID() map[string]*rule {
	all := r.Tool.Driver.Rules
	for _, extension := range r.Tool.Extensions {
		all = append(all, extension.Rules...)
	}
	byID := map[string]*rule{}
	for _, each := range all {
		if each != nil && each.ID != "" {
			byID[each.ID] = each
		}
	}
	return byID
}

// at returns the item that an index in the log refers to, or the zero value.
func at[T any](items []T, index *int) (item T) {
	if index != nil && *index >= 0 && *index < len(items) {
		return items[*index]
	}
	return item
}

// suppressed reports whether the scanner's operator has accepted a result. A comment in the
// skill's own files does not count, since its author wrote that.
func (res *result) suppressed() bool {
	return slices.ContainsFunc(res.Suppressions, func(s struct{ Kind, Status string }) bool {
		return s.Kind == "external" && cmp.Or(s.Status, "accepted") == "accepted"
	})
}

var placeholder = regexp.MustCompile(`\{\d\}`)

// words returns a result's message, which can be a template that its rule holds.
func (res *result) words(broken *rule) string {
	m := res.Message
	words := cmp.Or(m.Text, broken.MessageStrings[m.ID].Text, broken.ShortDescription.Text)
	if len(m.Arguments) == 0 {
		return words
	}
	// Many results can share one long template, and a template can repeat one long argument.
	const longest = 500
	room := longest
	return placeholder.ReplaceAllStringFunc(words[:min(len(words), longest)], func(mark string) string {
		index, _ := strconv.Atoi(mark[1:2])
		argument := at(m.Arguments, &index)
		argument = argument[:min(len(argument), room)]
		room -= len(argument)
		return argument
	})
}

// Locate returns the file of a package that a scanner's path means. That path starts wherever
// the scanner ran, so its longest tail that is one of the files is taken. A path that means
// none of them is returned as it is.
func Locate(uri string, isFile func(path string) bool) string {
	unescaped, _ := url.PathUnescape(uri) // Some scanners do not escape, so both forms are tried.
	for _, path := range []string{unescaped, uri} {
		path = strings.ReplaceAll(path[max(0, len(path)-fault.MaxLongText):], `\`, "/")
		for more := true; more; _, path, more = strings.Cut(path, "/") {
			if isFile(path) {
				return path
			}
		}
	}
	return uri
}

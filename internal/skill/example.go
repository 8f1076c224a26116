package skill

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/cases"

	"github.com/skillreg/skillreg/internal/platform/fault"
)

// Limits on example requests. A skill's own and its package's are counted apart.
const (
	MaxExamples      = 50
	MaxExampleLength = 1000
)

// ExamplesFile is where a package brings example requests, one on each line.
const ExamplesFile = "example-requests.txt"

// RequestKey is the same for requests that differ only in case and spacing.
func RequestKey(request string) string {
	return cases.Fold().String(strings.Join(strings.Fields(request), " "))
}

// CheckExamples refuses too many example requests, and any that is blank or too long.
func CheckExamples(requests []string) error {
	if err := fault.CheckCount("example requests", len(requests), MaxExamples); err != nil {
		return err
	}
	for i, request := range requests {
		if err := fault.CheckRequired(fmt.Sprint("example request ", i+1), request, MaxExampleLength); err != nil {
			return err
		}
	}
	return nil
}

// DistinctRequests returns the requests of the lists, each on one line, without repeats.
func DistinctRequests(lists ...[]string) (distinct []string) {
	met := map[string]bool{}
	for _, request := range slices.Concat(lists...) {
		if key := RequestKey(request); !met[key] {
			met[key], distinct = true, append(distinct, strings.Join(strings.Fields(request), " "))
		}
	}
	return distinct
}

// RequestLines returns the lines of text that are not blank.
func RequestLines(text string) (requests []string) {
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if line = strings.TrimSpace(line); line != "" {
			requests = append(requests, line)
		}
	}
	return requests
}

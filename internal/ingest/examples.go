package ingest

import (
	"slices"

	"github.com/skillreg/skillreg/internal/ingest/internal/problem"
	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/skill"
)

// exampleRequests reads the example requests that a package brings, if any.
func exampleRequests(files []skill.File) ([]string, error) {
	at := slices.IndexFunc(files, func(f skill.File) bool { return f.Path == skill.ExamplesFile })
	if at < 0 {
		return nil, nil
	}
	requests := skill.RequestLines(text.Decode(files[at].Content))
	if err := skill.CheckExamples(requests); err != nil {
		return nil, problem.Refuse("%s: %v", skill.ExamplesFile, err)
	}
	return skill.DistinctRequests(requests), nil
}

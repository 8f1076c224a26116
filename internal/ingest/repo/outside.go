package repo

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/ingest/internal/filetree"
)

// OutsideFile is a file or folder that skills mention or link to outside their own folders.
type OutsideFile struct {
	// Path is slash-separated, from the repository's root.
	Path    string `json:"path"`
	Carried bool   `json:"carried"`
	// Reason says why it was not carried.
	Reason string `json:"reason,omitempty"`
	// Skills names the first few of the skills concerned, and MoreSkills counts the rest.
	Skills     []string `json:"skills"`
	MoreSkills int      `json:"moreSkills,omitempty"`
}

// maxOutsideSkills is how many skills an [OutsideFile] names.
const maxOutsideSkills = 10

// String returns the file's line in a report.
func (f OutsideFile) String() string {
	skills := strings.Join(f.Skills, ", ")
	if f.MoreSkills > 0 {
		skills += fmt.Sprintf(" and %d more", f.MoreSkills)
	}
	if f.Carried {
		return fmt.Sprintf("carried %s into %s", f.Path, skills)
	}
	return fmt.Sprintf("not carried %s into %s: %s", f.Path, skills, f.Reason)
}

// wanted is a file or folder, outside a skill's own folder, that the skill mentions or links to.
type wanted struct {
	target *filetree.Node
	// refusal says why it is not in the package, and is empty if it is.
	refusal string
}

// outsideFiles lists the outside files that the skills to be published mention or link to. Those that were
// not carried come first, since the operator may need to allow them.
func outsideFiles(wantedBy map[wanted][]*Candidate) (files []OutsideFile) {
	for w, candidates := range wantedBy {
		var names []string
		for _, c := range candidates {
			if c.Wanted() {
				names = append(names, c.Name)
			}
		}
		if names == nil {
			continue
		}
		slices.Sort(names)
		names = slices.Compact(names)
		first := slices.Clone(names[:min(len(names), maxOutsideSkills)])
		files = append(files, OutsideFile{
			Path: w.target.Path(), Carried: w.refusal == "", Reason: w.refusal, Skills: first, MoreSkills: len(names) - len(first),
		})
	}
	slices.SortFunc(files, func(a, b OutsideFile) int {
		switch {
		case a.Carried == b.Carried:
			return cmp.Or(strings.Compare(a.Path, b.Path), strings.Compare(a.Reason, b.Reason))
		case a.Carried:
			return 1
		}
		return -1
	})
	return files
}

package repo

import (
	"github.com/skillreg/skillreg/internal/ingest/internal/filetree"
	"github.com/skillreg/skillreg/internal/ingest/internal/problem"
	"github.com/skillreg/skillreg/internal/skill"
)

// Candidate is a skill found in a repository. It is to be published if it is [Candidate.Wanted].
type Candidate struct {
	// Path is the skill's folder, from the tree's Dir, which itself is ".".
	Path string
	// Under is the deepest of the chosen paths that leads to the skill.
	Under string
	// Name is the name to publish under. OwnName is the name before any prefix or
	// rename, and is empty if the skill has no valid one.
	Name, OwnName string
	// Plugins have the skill, or a copy that it stands for.
	Plugins skill.Plugins
	// Digest is set whenever the package could be read.
	Digest string
	// Err says why the skill is refused.
	Err error
	// DuplicateOf is the path of an identical copy that stands for this one.
	DuplicateOf string
	// ExcludedBy is the glob that excludes the skill.
	ExcludedBy string
	// PassedOver says why the skill is excluded although no glob matches it.
	PassedOver string

	survey *survey
	// dir is its folder, and chosen is that of Under.
	dir, chosen *filetree.Node
	// plugin names the plugin in which it lies, if any.
	plugin string
	// likelyName is the Name that a refused skill would have had.
	likelyName string
	reach      *reach
	original   *Candidate // The candidate that this is a duplicate of.
	otherNames []string
	ownDigest  string // The digest of the files before any were carried in.
	carried    int
	// exactName is set if Name is as its author wrote it, and renamed if the
	// choice gave it.
	exactName, renamed bool
}

// Wanted reports whether the skill is to be published: it is not refused, a duplicate or excluded.
func (c *Candidate) Wanted() bool { return c.Err == nil && c.DuplicateOf == "" && !c.Excluded() }

// Excluded reports whether a glob or one of the survey's own rules leaves the skill out.
func (c *Candidate) Excluded() bool { return c.ExcludedBy != "" || c.PassedOver != "" }

// Exclusion says why the skill is excluded, or returns "".
func (c *Candidate) Exclusion() string {
	if c.ExcludedBy != "" {
		return "it matches " + c.ExcludedBy
	}
	return c.PassedOver
}

// Load reads the candidate's package again, under its Name, or says why it is
// refused or excluded. It is safe for concurrent use.
func (c *Candidate) Load() (*skill.Package, error) {
	switch {
	case c.Err != nil:
		return nil, c.Err
	case c.Excluded():
		return nil, problem.Refuse("it is excluded, because %s", c.Exclusion())
	}
	c.survey.mu.Lock()
	defer c.survey.mu.Unlock()
	name := ""
	if c.Name != c.OwnName {
		name = c.Name
	}
	p, err := c.survey.read(c, name)
	return p.pkg, err
}

// The limits on what [Candidate.Licences] returns.
const (
	maxLicences     = 4
	maxLicenceBytes = 256 << 10
)

// Licences returns the licence files of the nearest folder above the skill's that
// has any, with paths from the repository's root. It passes over those that
// cannot be read or are too large. It is safe for concurrent use.
func (c *Candidate) Licences() (files []skill.File) {
	s := c.survey
	s.mu.Lock()
	defer s.mu.Unlock()
	for dir := c.dir.Parent; dir != nil && files == nil; dir = dir.Parent {
		var known bool
		if files, known = s.licences[dir]; known {
			continue
		}
		for _, n := range dir.Entries() {
			if len(files) < maxLicences && skill.IsLicenseFile(n.Name) {
				if content, err := s.smallFile(n, maxLicenceBytes); err == nil {
					files = append(files, skill.File{Path: n.Path(), Content: content})
				}
			}
		}
		s.licences[dir] = files
	}
	return files
}

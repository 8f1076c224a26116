package skill

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/skillreg/skillreg/internal/platform/fault"
)

// RestoreDays and RestoreWindow are how long a deletion can be undone.
const (
	RestoreDays   = 30
	RestoreWindow = RestoreDays * 24 * time.Hour
)

// State is where a skill stands in its life.
type State string

// The states of a skill.
const (
	Draft          State = "draft"
	Active         State = "active"
	Deprecated     State = "deprecated"
	Disabled       State = "disabled"
	Decommissioned State = "decommissioned"
)

// States returns every state.
func States() []State { return []State{Draft, Active, Deprecated, Disabled, Decommissioned} }

// ServedStates returns the states in which a skill loads.
func ServedStates() []State { return []State{Active, Deprecated} }

// Served reports whether a skill in this state loads.
func (s State) Served() bool { return s == Active || s == Deprecated }

// Predicate returns the state as it reads after "the skill is".
func (s State) Predicate() string {
	if s == Draft {
		return "a draft"
	}
	return string(s)
}

// HasDeprecation reports whether a skill in this state keeps a [Deprecation].
func (s State) HasDeprecation() bool { return s == Deprecated || s == Decommissioned }

// Check refuses a state that does not exist.
func (s State) Check() error {
	if !slices.Contains(States(), s) {
		return fault.Errorf(fault.ErrInvalid, "state %.40q is not one of %v", s, States())
	}
	return nil
}

// Skill is a named line of revisions in a namespace.
type Skill struct {
	ID          int64
	UID         string
	NamespaceID int64
	Namespace   string
	// Signers are those that its namespace trusts. They are filled in with Namespace.
	Signers []Signer
	Name    string
	// CustomDisplayName and CustomDescription override the default revision's.
	CustomDisplayName string
	CustomDescription string
	// TargetState is the state asked for. State is the same, except that a
	// skill with no default revision to serve is a draft.
	TargetState State
	State       State
	Deprecation Deprecation
	Labels      map[string]string
	// Attributes hold what one door must remember and no rule reads. A key
	// starts with the door's name.
	Attributes map[string]string
	Tags       map[string]int
	// DefaultNumber is 0 when there is no default revision.
	DefaultNumber int
	// Default is that revision, where the query that made this value reads it.
	Default *Revision
	// Proposers are the authors of a skill that review has yet to let in.
	Proposers []string
	// FormerNames are oldest first. They can be in namespaces that the caller may not read.
	FormerNames []FormerName
	// Renamed is set if the skill was asked for by a former name, and the caller may know of the present one.
	Renamed *Renamed
	// OutOfReach is true if it was read under a former name, and the caller may not read where it is now.
	OutOfReach bool
	// OldNames are the former names that lead to it and that the caller may know of, where one skill is described.
	OldNames  []FullName
	Version   int64
	CreatedAt time.Time
	UpdatedAt time.Time
	DeletedAt *time.Time
	// RowBytes is the size of the row that the store read it from, with whichever
	// revision was read beside it.
	RowBytes int
}

// Deprecation says why a skill should no longer be used.
type Deprecation struct {
	Reason      string
	Replacement string
}

// Description returns the description that listings show.
func (s *Skill) Description() string {
	if s.CustomDescription == "" && s.Default != nil {
		return s.Default.Description()
	}
	return s.CustomDescription
}

// DisplayName returns the name that listings show to people.
func (s *Skill) DisplayName() string {
	switch {
	case s.CustomDisplayName != "":
		return s.CustomDisplayName
	case s.Default != nil && s.Default.DisplayName != "":
		return s.Default.DisplayName
	}
	return s.Name
}

// Proposed reports whether review has yet to let any revision of the skill in.
func (s *Skill) Proposed() bool { return len(s.Proposers) > 0 }

// ETag changes with every change to the skill, and differs between a skill and
// a later one of the same name.
func (s *Skill) ETag() string { return entityTag(s.UID, s.Version) }

func entityTag(uid string, version int64) string {
	return uid[:min(8, len(uid))] + "-" + strconv.FormatInt(version, 10)
}

// VersionOf returns how many changes an ETag's resource had had, or 0.
func VersionOf(etag string) int {
	version, _ := strconv.Atoi(etag[strings.LastIndexByte(etag, '-')+1:]) // It is 0 on failure.
	return version
}

// Restorable reports whether something was deleted, and within [RestoreWindow].
func Restorable(deletedAt *time.Time) bool {
	return deletedAt != nil && time.Since(*deletedAt) < RestoreWindow
}

package skill

import (
	"strconv"
	"strings"
	"time"

	"github.com/skillreg/skillreg/internal/platform/fault"
)

// Set is a named list of skills in a namespace. Each of its versions, which are
// numbered from First to Version, is a list of exact revisions that never changes.
type Set struct {
	ID          int64
	NamespaceID int64
	Name        string
	// Stamp is random, and is replaced by every change.
	Stamp          string
	First, Version int
	// Follow makes a new version whenever the set's rule comes to mean other revisions.
	Follow bool
	// Protected makes a change wait for a second person.
	Protected bool
	// Holders are the namespaces that any version has a member from.
	Holders   []int64
	UpdatedAt time.Time
}

const (
	// ReasonSetProtected is the reason of the error that refuses to delete a protected set outright.
	ReasonSetProtected = "SET_PROTECTED"
	// CodeWaitsForReview is the code of the warning that a change to a protected set has not been made yet.
	CodeWaitsForReview = "waits-for-review"
	// CodeSupersededProposal is that of the warning that an earlier change no longer waits.
	CodeSupersededProposal = "superseded-proposal"
	// CodeStoppedFollowing is that of the warning that a set no longer follows its rule.
	CodeStoppedFollowing = "stopped-following"
)

// ETag changes with every change to the set.
func (s *Set) ETag() string { return entityTag(s.Stamp, int64(s.Version)) }

// At returns one of the set's versions.
func (s *Set) At(number int) SetVersion { return SetVersion{s.ID, number, s.Stamp} }

// SetVersion identifies one version of a set. The zero SetVersion is none.
type SetVersion struct {
	SetID  int64
	Number int
	// Stamp is the set's. IDs and numbers alone can repeat after a failover.
	Stamp string
}

// Exists reports whether v is a version of a set, and not the zero SetVersion.
func (v SetVersion) Exists() bool { return v.SetID != 0 }

// Scope is what a reader points at: "payments" (a namespace), "payments.prod" (a
// set's current version) or "payments.prod@3".
type Scope struct {
	Namespace, Set string
	Version        int
}

// ParseScope parses a scope.
func ParseScope(text string) (Scope, error) {
	namespace, set, isSet := strings.Cut(text, ".")
	if !isSet {
		return Scope{Namespace: text}, CheckNamespace(text)
	}
	set, version, pinned := strings.Cut(set, "@")
	number, err := strconv.ParseUint(version, 10, 31)
	if !PortableName(namespace) || !PortableName(set) || pinned && (err != nil || number == 0) {
		return Scope{}, fault.Errorf(fault.ErrInvalid,
			"%.160q is not a namespace, such as payments, nor a set, such as payments.prod or payments.prod@3; "+
				"a name is 1 to %d lower-case letters, digits and single inner hyphens", text, MaxNameLength)
	}
	return Scope{namespace, set, int(number)}, nil
}

// Current returns the scope without its version.
func (s Scope) Current() Scope { return Scope{Namespace: s.Namespace, Set: s.Set} }

func (s Scope) String() string {
	switch {
	case s.Set == "":
		return s.Namespace
	case s.Version == 0:
		return s.Namespace + "." + s.Set
	}
	return s.Namespace + "." + s.Set + "@" + strconv.Itoa(s.Version)
}

// IsSet reports whether a scope names a set, and not a namespace.
func IsSet(scope string) bool { return strings.Contains(scope, ".") }

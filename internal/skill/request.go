package skill

import "time"

// RequestKind says what a [Request] would do.
type RequestKind string

// The kinds of request.
const (
	// Removal deprecates a skill that its source has dropped.
	Removal RequestKind = "removal"
	// Restore makes an earlier revision the default again, and undoes a removal.
	Restore RequestKind = "restore"
	// Rename gives a skill the name that its source now has for the same files.
	Rename RequestKind = "rename"
)

// Request is a change upstream that brings no new files, and so makes no revision
// that review could hold back. It waits in the queue under an existing revision
// instead: a removal or a rename under the default, and a restore under the revision that it would
// serve. A skill has at most one.
type Request struct {
	Kind RequestKind `json:"kind"`
	// Author is the principal whose import or sync asked for it.
	Author string `json:"author"`
	// Source is the name of the git source that asked, if one did. ImportSource is set for any import.
	Source       string `json:"source"`
	ImportSource string `json:"importSource"`
	Commit       string `json:"commit"`
	// ChosenBy is as in [Revision].
	ChosenBy []string `json:"chosenBy,omitempty"`
	// Digest is that of the files that the source had. It is empty for a removal.
	Digest string `json:"digest,omitempty"`
	// NewName is the name that the source now has for the skill, if that has changed. A restore can have one too.
	NewName string `json:"newName,omitempty"`
	// LastNumber was the skill's highest revision number. A later revision can overtake a restore.
	LastNumber int       `json:"lastNumber"`
	CreatedAt  time.Time `json:"createdAt"`
	// Rejected is true once it has been turned down. It is then kept until the source
	// changes, so that each sync does not ask again.
	Rejected bool `json:"rejected,omitempty"`
}

// Waits reports whether there is a request, and it has yet to be decided.
func (r *Request) Waits() bool { return r != nil && !r.Rejected }

// Describe says, as a sentence, what approving a request of this kind does.
func (k RequestKind) Describe() string {
	switch k {
	case Removal:
		return "The skill is gone from where it was imported. Approval deprecates it, and takes it out of the sets that follow a rule."
	case Rename:
		return "The skill has been renamed where it is imported from, and its files are the same."
	case Restore:
	}
	return "These files are back where the skill is imported from. Approval makes this revision current."
}

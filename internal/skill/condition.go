package skill

import "time"

// Condition is a test of a skill that the database can make. A zero field tests nothing.
type Condition struct {
	// Labels are some of the skill's.
	Labels map[string]string
	// LabelKey is the key of one of its labels.
	LabelKey string
	// DisplayName is its name, or a display name that it or any of its revisions has.
	DisplayName      string
	Created, Updated Span
}

// Span is a stretch of time, with both of its ends. A zero end is open.
type Span struct{ From, To time.Time }

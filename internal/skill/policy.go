package skill

import "slices"

const (
	// HoldNothing, alone in a list of hold rules, says that no finding holds a revision.
	HoldNothing = "none"
	// AllowNothing is the only allowed licence of a namespace whose own list has nothing in common
	// with the policy's, since an empty list would allow all. No licence matches it.
	AllowNothing = "(nothing)"
)

// Policy is the least that every namespace must require. The zero Policy requires nothing.
type Policy struct {
	RequireReview bool
	RecordAccess  bool
	// NoPublic keeps every namespace private.
	NoPublic bool
	// These are as in [Namespace].
	HoldRules, AllowedLicenses, RequiredChecks []string

	UID     string
	Version int64
}

// ETag changes with every change to the policy.
func (p Policy) ETag() string { return entityTag(p.UID, p.Version) }

// Over returns a namespace with the settings that are in force: the stricter of its own and the policy's.
func (p Policy) Over(own *Namespace) *Namespace {
	ns := *own
	ns.Policy = p
	ns.Public = own.Public && !p.NoPublic
	ns.RequireReview = own.RequireReview || p.RequireReview
	ns.RecordAccess = own.RecordAccess || p.RecordAccess
	ns.RequiredChecks = union(own.RequiredChecks, p.RequiredChecks)
	if len(p.HoldRules) > 0 {
		ns.HoldRules = slices.DeleteFunc(union(own.HoldRules, p.HoldRules), func(rule string) bool { return rule == HoldNothing })
	}
	if len(p.AllowedLicenses) > 0 {
		ns.AllowedLicenses = slices.DeleteFunc(slices.Clone(p.AllowedLicenses), func(id string) bool {
			return len(own.AllowedLicenses) > 0 && !slices.Contains(own.AllowedLicenses, id)
		})
		if len(ns.AllowedLicenses) == 0 {
			ns.AllowedLicenses = []string{AllowNothing}
		}
	}
	return &ns
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

package skilltx

import (
	"fmt"
	"strings"

	"github.com/skillreg/skillreg/internal/skill"
)

// This file has the rule for text that reaches agents without being part of a
// revision. Where review is required, only a maintainer may write any. Names
// without spaces (tags, revision IDs and most labels) are not such text.

// ProseNeedsReview reports whether the caller may not put words of their own in
// front of agents.
func (ch *Change) ProseNeedsReview() bool {
	return !ch.Vouched && ProseNeedsReview(ch.NS, ch.Has(ch.NS.ID, skill.Maintainer))
}

// ProseNeedsReview is the same rule for a page that must decide which fields to offer.
func ProseNeedsReview(ns *skill.Namespace, maintainer bool) bool {
	return ns.RequireReview && !maintainer
}

// newProse names a setting that has been given new text, or returns "". Removing
// text needs no review.
func newProse(before, after *skill.Skill) string {
	changed := func(old, now string) bool { return now != "" && now != old }
	switch {
	case changed(before.CustomDescription, after.CustomDescription):
		return "a description"
	case changed(before.CustomDisplayName, after.CustomDisplayName):
		return "a display name"
	case changed(before.Deprecation.Reason, after.Deprecation.Reason),
		changed(before.Deprecation.Replacement, after.Deprecation.Replacement):
		return "a deprecation's reason or replacement"
	}
	for key, value := range after.Attributes {
		if changed(before.Attributes[key], value) {
			_, field, _ := strings.Cut(key, ".")
			return "the " + field
		}
	}
	for key, value := range after.Labels {
		if changed(before.Labels[key], value) && !skill.IsLabelKey(value) {
			return fmt.Sprintf("label %q to more than one word", key)
		}
	}
	return ""
}

// ShownReason returns what readers are told of why a revision was withdrawn or
// restored. Withdrawing must never wait for a maintainer, so an unreviewed reason
// is kept from readers rather than refused.
func (ch *Change) ShownReason(reason string) string {
	if reason != "" && ch.ProseNeedsReview() {
		return "the publisher's reason is in the audit log"
	}
	return reason
}

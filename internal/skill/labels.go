package skill

import (
	"regexp"

	"github.com/skillreg/skillreg/internal/platform/fault"
)

// Limits for one skill.
const (
	MaxLabels = 64
	MaxTags   = 100
)

// Label is one of a skill's labels.
type Label struct{ Key, Value string }

var labelKey = regexp.MustCompile(`^[\pL\pN][\pL\pN._/-]{0,62}$`)

// IsLabelKey reports whether text has the form of a label's key, which is a single word.
func IsLabelKey(text string) bool { return labelKey.MatchString(text) }

// CheckLabels refuses labels that a skill cannot have.
func CheckLabels(labels map[string]string) error { return fault.InField("labels", checkLabels(labels)) }

func checkLabels(labels map[string]string) error {
	for key, value := range labels {
		if !labelKey.MatchString(key) {
			return fault.Errorf(fault.ErrInvalid,
				"label %.80q must be 1 to 63 letters, digits, dots, slashes, hyphens or underscores, starting with a letter or digit", key)
		}
		if err := fault.CheckText("the value of label "+key, value, fault.MaxShortText); err != nil {
			return err
		}
	}
	return fault.CheckCount("labels", len(labels), MaxLabels)
}

package registry

import (
	"regexp"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/skill"
)

// Limits for one skill.
const (
	maxLabels = 64
	maxTags   = 100
)

var labelKey = regexp.MustCompile(`^[\pL\pN][\pL\pN._/-]{0,62}$`)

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
	return fault.CheckCount("labels", len(labels), maxLabels)
}

// checkStates returns the states that a filter means: by default, the served.
func checkStates(states []skill.State) ([]skill.State, error) {
	if len(states) == 0 {
		return skill.ServedStates(), nil
	}
	for _, state := range states {
		if err := state.Check(); err != nil {
			return nil, err
		}
	}
	return states, nil
}

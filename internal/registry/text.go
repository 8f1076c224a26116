package registry

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/skillreg/skillreg/internal/skill"
)

// Limits on what callers write outside packages. Lengths are in characters.
const (
	maxShortText = 256
	maxLongText  = 2048
	maxLabels    = 64
	maxTags      = 100
)

// checkText refuses text that is too long, or that Postgres cannot hold.
func checkText(field, text string, limit int) error {
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return skill.Errorf(skill.ErrInvalid, "%s must be UTF-8 without NUL bytes", field)
	}
	if n := utf8.RuneCountInString(text); n > limit {
		return skill.Errorf(skill.ErrInvalid, "%s has %d characters; the limit is %d", field, n, limit)
	}
	return nil
}

// checkRequired is checkText for a field that must not be blank.
func checkRequired(field, text string, limit int) error {
	if strings.TrimSpace(text) == "" {
		return skill.Errorf(skill.ErrInvalid, "%s is required", field)
	}
	return checkText(field, text, limit)
}

func checkCount(what string, n, limit int) error {
	if n > limit {
		return skill.Errorf(skill.ErrInvalid, "there are %d %s; the limit is %d", n, what, limit)
	}
	return nil
}

var labelKey = regexp.MustCompile(`^[\pL\pN][\pL\pN._/-]{0,62}$`)

func checkLabels(labels map[string]string) error {
	for key, value := range labels {
		if !labelKey.MatchString(key) {
			return skill.Errorf(skill.ErrInvalid,
				"label %.80q must be 1 to 63 letters, digits, dots, slashes, hyphens or underscores, starting with a letter or digit", key)
		}
		if err := checkText("the value of label "+key, value, maxShortText); err != nil {
			return err
		}
	}
	return checkCount("labels", len(labels), maxLabels)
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

package skill_test

import (
	"encoding/json"
	"maps"
	"testing"

	"github.com/skillreg/skillreg/internal/skill"
)

func TestGrantsAreStoredAsTheyAre(t *testing.T) {
	all := []skill.Roles{skill.Checker.Roles().Unappointed()}
	for _, role := range skill.GrantableRoles() {
		all = append(all, role.Roles())
	}
	for _, a := range all {
		for _, b := range all {
			grants, read := skill.Grants{1: a | b, 2: a & b}, skill.Grants{}
			stored, _ := json.Marshal(grants)
			if err := json.Unmarshal(stored, &read); err != nil || !maps.Equal(read, grants) {
				t.Errorf("%v is stored as %s, and read as %v: %v", grants, stored, read, err)
			}
		}
	}
	if stored, _ := json.Marshal(skill.Grants{1: skill.Maintainer.Roles()}); string(stored) != `{"1":"maintainer"}` {
		t.Errorf("a maintainer is stored as %s", stored)
	}
}

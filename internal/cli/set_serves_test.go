package cli

import (
	"fmt"
	"testing"

	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestSetShowSaysWhatALoadGets(t *testing.T) {
	t.Parallel()
	for name, fate := range rt.Fates() {
		t.Run(name, func(t *testing.T) {
			tm := rt.NewTeam(t)
			tm.PublishNotes(tm.AsAdmin, "one")
			tm.PutSet("prod", "notes@1")
			tm.PublishNotes(tm.AsAdmin, "two")
			fate.Apply(tm)
			got := tm.ServedThrough("team.prod", "notes")
			shown := signIn(t, tm.URL(), tm.AdminToken, "team").ok("set", "show", "prod").says(fmt.Sprintf("serves: %d of 1 member", got))
			if got == 0 {
				shown.says("notes 1 team left out", "agents get nothing").omits("current revision")
			} else {
				shown.says("notes 1 team").omits("left out")
			}
		})
	}
}

func TestSetCommandsWarnOfLikelySlips(t *testing.T) {
	tm := rt.NewTeam(t)
	for _, text := range []string{"one", "two"} {
		tm.PublishNotes(tm.AsAdmin, text)
		tm.PutSet("prod", "notes")
	}
	tm.PutSet("staging", "notes")
	admin := signIn(t, tm.URL(), tm.AdminToken, "team")
	admin.ok("set", "promote", "staging", "prdo", "--dry-run").says("team.prdo would be a new set", "close to that of team.prod,")
	admin.ok("set", "rollback", "prod")
	admin.ok("set", "show", "prod").says("This version is a rollback").omits("out of date")
	admin.ok("set", "promote", "staging", "prod", "--dry-run").says("undoes the rollback in version 3", "notes@2")
}

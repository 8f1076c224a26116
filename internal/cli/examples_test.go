package cli

import (
	"path/filepath"
	"testing"

	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestTeachingAndTesting(t *testing.T) {
	t.Parallel()
	server := registrytest.New(t)
	server.Publish(t, "default", "incident-postmortem", "Writes up an outage.", "List the causes.")
	server.Publish(t, "default", "sql-tuning", "Speeds up slow SQL queries.", "Read the plan.")
	admin, ann := adminOf(t, server), signIn(t, server.URL(), server.Token(t, "ann", "default", skill.Proposer), "default")

	admin.ok("search", "postmortum").says("Searched for: postmortem", "incident-postmortem")
	admin.ok("search", "zorblat").says("Nothing fits", "(weak match) Writes up")
	admin.ok("examples", "add", "sql-tuning", "zorblat", "my query takes ages to run").says("skill zorblat")
	admin.ok("search", "zorblat").omits("Nothing fits", "(weak match) Speeds")
	admin.ok("examples", "remove", "sql-tuning", "Zorblat").omits("zorblat")
	admin.exits(exitNotFound, "examples", "remove", "sql-tuning", "zorblat")
	admin.exits(exitUsage, "examples", "set", "sql-tuning")
	admin.stdin = "the site was down\r\n\r\n"
	admin.ok("examples", "set", "incident-postmortem", "--file", "-")
	ann.ok("examples", "list", "incident-postmortem").says("skill the site was down")
	ann.ok("test").says("2 of 2 example requests passed")

	ann.ok("suggest", "speed", "up", "my", "slow", "SQL", "queries").says("sql-tuning Speeds up")
	ann.ok("suggest", "--local", "sql-tuning", "speed up my slow SQL queries").says("No skill would be suggested")

	ledger := skillFolder(t, "ledger", "Settle.")
	ann.ok("test", ledger, "--request", "reconcile card payments").says("ok ledger 1 yes", "take 0 of the 2")
	ann.exits(exitFailed, "test", ledger, "--request", "speed up slow SQL").says("lost ledger none no sql-tuning")
	taker := writeTree(t, filepath.Join(t.TempDir(), "slow"), map[string]string{
		"SKILL.md":         "---\nname: slow\ndescription: Use when a query takes ages to run.\n---\nWait.",
		skill.ExamplesFile: "this takes ages\n",
	})
	const report = "lost sql-tuning 2 no slow my query takes ages to run"
	ann.exits(exitFailed, "test", taker).says("ok slow 1 yes - this takes ages", report)
	ann.ok("publish", "--dry-run", taker).says(report)
	ann.ok("publish", taker)
	admin.ok("review", "show", "slow@1").says(report)
	admin.ok("review", "approve", "slow@1")
	ann.exits(exitFailed, "test").says(report)
}

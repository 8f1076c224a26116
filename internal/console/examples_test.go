package console_test

import (
	"testing"

	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestTeachingSearch(t *testing.T) {
	t.Parallel()
	s := registrytest.New(t)
	s.Publish(t, "default", "sql-tuning", "Speeds up slow SQL queries in Postgres.", "Read the plan.")
	v := signedIn(t, s, s.AdminToken)
	v.get("/?q=postgers").is(200, "Searched for postgres", "sql-tuning").lacks("weak match")
	v.get("/?q=zorblat").is(200, "No skill fits", "sql-tuning", "weak match")

	const missed = "/ui/insight/missed?namespace=default"
	s.FirstHit(t, "zorblat")
	v.get(missed).is(200, "zorblat")
	v.post(missed, "query", "zorblat", "skill", "absent").is(404, `no skill "absent"`, "zorblat")
	v.post(missed, "query", "zorblat", "skill", "sql-tuning").is(200, "now an example request of sql-tuning").lacks("zorblat")
	if got := s.FirstHit(t, "zorblat"); got != "sql-tuning" {
		t.Errorf("the assigned search finds %s", got)
	}
	const examples, taken = "/ui/skills/default/sql-tuning/examples", "my query takes ages to run"
	v.get(examples).is(200, "zorblat")
	v.post(examples, "requests", taken+"\r\n").is(200, "are saved", taken).lacks("zorblat")

	ann := signedIn(t, s, s.Token(t, "ann", "default", skill.Proposer))
	taker := []byte("---\nname: slow\ndescription: Use when a query takes ages to run.\n---\nWait.")
	ann.upload(taker, "namespace", "default", "requests", "tune Postgres").is(200, "conflicts", "sql-tuning comes first instead", taken)
	ann.publish(taker, "namespace", "default")
	v.get("/ui/skills/default/slow@1/diff").is(200, "conflicts", "That is an example of sql-tuning", taken)
}

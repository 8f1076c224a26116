package console_test

import (
	"testing"

	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/testing/consoletest"
	"github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestTeachingSearch(t *testing.T) {
	t.Parallel()
	s := registrytest.New(t)
	s.Publish(t, "default", "sql-tuning", "Speeds up slow SQL queries in Postgres.", "Read the plan.")
	v := consoletest.SignedIn(t, s, s.AdminToken)
	v.Get("/?q=postgers").Is(200, "Searched for postgres", "sql-tuning").Lacks("weak match")
	v.Get("/?q=zorblat").Is(200, "No skill fits", "sql-tuning", "weak match")

	const missed = "/ui/insight/missed?namespace=default"
	s.FirstHit(t, "zorblat")
	v.Get(missed).Is(200, "zorblat")
	v.Post(missed, "query", "zorblat", "skill", "absent").Is(404, `no skill "absent"`, "zorblat")
	v.Post(missed, "query", "zorblat", "skill", "sql-tuning").Is(200, "now an example request of sql-tuning").Lacks("zorblat")
	if got := s.FirstHit(t, "zorblat"); got != "sql-tuning" {
		t.Errorf("the assigned search finds %s", got)
	}
	const examples, taken = "/ui/skills/default/sql-tuning/examples", "my query takes ages to run"
	v.Get(examples).Is(200, "zorblat")
	v.Post(examples, "requests", taken+"\r\n").Is(200, "are saved", taken).Lacks("zorblat")

	ann := consoletest.SignedIn(t, s, s.Token(t, "ann", "default", skill.Proposer))
	taker := []byte("---\nname: slow\ndescription: Use when a query takes ages to run.\n---\nWait.")
	ann.Upload(taker, "namespace", "default", "requests", "tune Postgres").Is(200, "needs a look", "sql-tuning comes first instead", taken)
	ann.Publish(taker, "namespace", "default")
	v.Get("/ui/skills/default/slow@1/diff").Is(200, "needs a look", "That is an example of sql-tuning", taken)
}

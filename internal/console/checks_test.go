package console_test

import (
	"net/http"
	"strings"
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/testing/consoletest"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestAFailedCheck(t *testing.T) {
	tm := rt.NewTeam(t)
	maintainer := consoletest.SignedIn(t, tm.Server, tm.Token(t, "maintainer", "team", skill.Maintainer))
	maintainer.Post("/ui/namespaces/team", "checks", "scanner").Is(http.StatusOK)
	tm.PublishNotes(tm.AsPublisher, "one")
	rt.Call(tm.Client.ReportCheck(tm.AsAdmin, &pb.ReportCheckRequest{
		Namespace: "team", Check: "scanner", Name: "notes", Revision: "1",
		Sarif: []byte(`{"version":"2.1.0","runs":[{"tool":{"driver":{"name":"<blink>"}},"results":[{"ruleId":"<blink>","level":"error",
			"message":{"text":"<blink>"},"locations":[{"physicalLocation":{"artifactLocation":{"uri":"SKILL.md"},
			"region":{"startLine":5}}}]}]}]}`),
	})).OK(t)

	const notes = "/ui/skills/team/notes@1"
	page := maintainer.Get(notes+"/diff").Is(http.StatusOK, "waits to pass check:scanner", "reported by admin", "SKILL.md:5")
	if strings.Contains(page.HTML, "<blink>") || strings.Contains(page.HTML, `value="approve"`) {
		t.Error("the page has the scanner's markup, or offers an approval that would be refused")
	}
	queue := maintainer.Get("/ui/reviews?finding=check:scanner").Is(http.StatusOK, "notes")
	if !strings.Contains(queue.Find(`(<option[^>]*>)check:scanner`), "selected") {
		t.Error("the filter does not show the check")
	}
	maintainer.Post(notes+"/waive", "finding", "2", "reason", "An example.").Is(http.StatusOK)
	tm.Serves("notes", "one")
}

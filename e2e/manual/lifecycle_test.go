package manual

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// Each row of the table has a command, what agents then get by name, what they get by a pin, and how to undo it.
var takingBack = regexp.MustCompile("(?m)^\\| [A-Z][^|]* \\| `([^`]*)` \\| ([^|]*) \\| ([^|]*) \\| ([^|]*) \\|$")

func TestEachWayOfTakingBackDoesWhatItsRowSays(t *testing.T) {
	t.Parallel()
	server := rt.New(t, rt.KeywordsOnly)
	rows := takingBack.FindAllStringSubmatch(string(rt.Call(os.ReadFile("../../docs/concepts/lifecycle.md")).OK(t)), -1)
	if len(rows) != 7 {
		t.Fatalf("found %d rows", len(rows))
	}
	// The revision that a cell promises, by its first words. 0 is none.
	promised := map[string]int32{"Still get": 3, "Are not": 3, "Get the": 2, "Get an": 2, "Are refused": 0}
	for i, row := range rows {
		command, byName, byPin, undo := row[1], row[2], row[3], row[4]
		namespace := fmt.Sprint("team-", i)
		server.Namespace(t, namespace)
		server.Publish(t, namespace, "returns", "Takes an order back.", "Ask why.")
		for edition := range 3 {
			server.Publish(t, namespace, "refunds", "Issues a refund.", fmt.Sprint(namespace, " edition ", edition))
		}
		terminal := &reader{t: t, dir: t.TempDir(), env: []string{
			"PATH=" + programs, "HOME=" + t.TempDir(),
			"SKILLREG_URL=" + server.URL(), "SKILLREG_TOKEN=" + server.AdminToken, "SKILLREG_NAMESPACE=" + namespace,
		}}
		gets := func(scope, ref, cell string) {
			want, known := promised[strings.Join(strings.Fields(cell)[:2], " ")]
			loaded, _ := server.Client.LoadSkill(server.Admin(t), &pb.LoadSkillRequest{Namespace: scope, Ref: ref})
			if got := loaded.GetRevision().GetNumber(); !known || got != want {
				t.Errorf("%s: %s in %s gives revision %d, but the page says %q", command, ref, scope, got, cell)
			}
		}
		terminal.offstage("skillctl set put prod refunds")
		terminal.offstage("skillctl " + strings.Replace(command, "purge", "purge --yes", 1))
		gets(namespace, "refunds", byName)
		gets(namespace, "refunds@3", byPin)
		gets(namespace+".prod", "refunds", byPin)
		steps := regexp.MustCompile("`([^`]*)`").FindAllStringSubmatch(undo, -1)
		for _, step := range steps {
			terminal.offstage("skillctl " + step[1])
		}
		if len(steps) > 0 {
			gets(namespace, "refunds", "Still get it")
		}
	}
}

package accesstest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/skillreg/skillreg/api/gen/openapi"
	"github.com/skillreg/skillreg/internal/api/native/rpcs"
	"github.com/skillreg/skillreg/internal/testing/manual"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

const routesIntroduction = "# RPCs and routes\n\n" +
	"This page lists each RPC of [the native API](api.md), with its REST routes. " +
	"`N` is `/api/v1/namespaces/{namespace}`, `S` is `N/skills/{name}` and `R` is `S/revisions/{revision}`. " +
	"The role is the least that the usual request needs.\n"

// TestGenerated checks the page of routes. It is here so that the roles on the page
// are those which the table holds the daemon to.
func TestGenerated(t *testing.T) {
	all, summaries := rpcs.All(), readSummaries(t)
	slices.SortStableFunc(all, func(a, b rpcs.RPC) int { return cmp.Compare(a.Topic, b.Topic) })

	var page strings.Builder
	page.WriteString(routesIntroduction)
	for i, rpc := range all {
		if i == 0 || rpc.Topic != all[i-1].Topic {
			fmt.Fprintf(&page, "\n## %s\n\n| RPC | Routes | Role | Does |\n|---|---|---|---|\n", rpcs.Heading(rpc.Topic))
		}
		var routes []string
		for _, route := range rpc.Routes {
			routes = append(routes, "`"+route.Method+" "+abbreviate(route.Path)+"`")
		}
		name := string(rpc.Name())
		fmt.Fprintf(&page, "| `%s` | %s | %s | %s |\n", name, strings.Join(routes, ", "), leastRole(t, name), manual.Cell(summaries[name]))
	}
	manual.CheckPage(t, "../../../docs/reference/routes.md", page.String())
}

// readSummaries returns each RPC's comment, which the OpenAPI document keeps and descriptors do not.
func readSummaries(t *testing.T) map[string]string {
	var document struct {
		Paths map[string]map[string]struct{ OperationID, Summary, Description string }
	}
	rt.Call(0, json.Unmarshal([]byte(openapi.Document), &document)).OK(t)
	summaries := map[string]string{}
	for _, operations := range document.Paths {
		for _, o := range operations {
			summaries[o.OperationID] = o.Summary + " " + o.Description
		}
	}
	return summaries
}

func abbreviate(path string) string {
	path = strings.Replace(path, "/api/v1/namespaces/{namespace}", "N", 1)
	path = strings.Replace(path, "N/skills/{name}", "S", 1)
	path = strings.Replace(path, "S/revisions/{revision}", "R", 1)
	return strings.Replace(path, "=**", "", 1)
}

// leastRole reads an RPC's first row in the table.
func leastRole(t *testing.T, name string) string {
	at := slices.IndexFunc(table, func(r row) bool { return r.route == native+name })
	if at < 0 {
		t.Fatalf("%s needs a row in table_test.go", name)
	}
	if least := table[at].rule.least; rank(least) >= rank("reader") || least == "checker" {
		return least
	}
	return "none"
}

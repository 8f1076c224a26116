package accesstest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

type row struct {
	route   string
	rule    rule
	request string
}

// ladder is in order of power. The outsider maintains another namespace.
var ladder = []string{"expired", "revoked", "anonymous", "outsider", "reader", "proposer", "publisher", "maintainer", "admin"}

// beside are the callers outside the ladder. Each has its role, and what a caller of the ladder has.
// A maintainer has their roles too.
var beside = map[string]struct{ role, rung string }{
	"checker": {"checker", "outsider"}, "checker of all": {"checker", "outsider"},
	"auditor": {"auditor", "reader"}, "auditor of all": {"auditor", "reader"},
}

// callers has the weaker ones first, since a write that succeeds makes the world be built again.
var callers = slices.Insert(slices.Clone(ladder), rank("proposer"), slices.Sorted(maps.Keys(beside))...)

// rule says whom a route serves, and how it turns the others away.
type rule struct {
	// least is the weakest caller served; with none, nobody is.
	least string
	// refusal is the status for a caller who has a role in the namespace, and
	// outside that for one with a token who has none.
	refusal, outside int
}

var (
	open          = rule{least: "expired"}
	anyone        = rule{least: "anonymous"}
	anyToken      = rule{least: "outsider"}
	reader        = rule{"reader", 403, 404}
	proposer      = rule{"proposer", 403, 404}
	publisher     = rule{"publisher", 403, 404}
	maintainer    = rule{"maintainer", 403, 404}
	checker       = rule{"checker", 403, 404}
	auditor       = rule{"auditor", 403, 404}
	admin         = rule{"admin", 403, 404}
	adminAnywhere = rule{"admin", 403, 403}
	nobody        = rule{}
)

// hiddenBelow is for something whose very existence weaker callers cannot see.
func hiddenBelow(r rule) rule { return rule{r.least, 404, 404} }

func rank(caller string) int { return slices.Index(ladder, cmp.Or(beside[caller].rung, caller)) }

func (r rule) serves(caller string) bool {
	if _, outside := beside[r.least]; outside {
		return beside[caller].role == r.least || rank(caller) >= rank("maintainer")
	}
	return rank(caller) >= rank(r.least)
}

// statuses returns the HTTP statuses that a caller may get, 200 for any success.
func (r rule) statuses(caller string) []int {
	switch {
	case r == nobody:
		return []int{401, 404, 405}
	case r.serves(caller):
		return []int{200}
	case caller == "anonymous":
		return []int{401, 404}
	case rank(caller) < rank("anonymous"):
		return []int{401}
	case caller == "outsider":
		return []int{r.outside}
	case beside[caller].role == "checker": // What is hidden from a reader is refused before it is looked for.
		return []int{r.refusal, 403}
	}
	return []int{r.refusal}
}

func TestEveryRouteAgainstEveryCaller(t *testing.T) {
	w := newWorld(t)
	for _, r := range table {
		for _, door := range w.doorsOf(t, r) {
			for _, caller := range callers {
				w.check(t, r, door, caller)
			}
		}
	}
	t.Run("nothing is missing from the table", w.checkComplete)

	for name, text := range map[string]string{"log": w.Log(), "metrics": w.HTTP(t, "GET", "/metrics", "", "").Body} {
		for caller, token := range w.tokens {
			if token != "" && strings.Contains(text, token) {
				t.Errorf("the %s holds the token of %s", name, caller)
			}
		}
		if strings.Contains(text, private) {
			t.Errorf("the %s names the private namespace", name)
		}
	}
}

func (w *world) check(t *testing.T, r row, d door, caller string) {
	token := w.tokens[caller]
	got := d.send(t, w.fill(t, private), token)
	label := fmt.Sprintf("%s %s as %s", d.name, r.request, caller)
	if want := r.rule.statuses(caller); !slices.Contains(want, got.status) {
		t.Errorf("%s: got %d, want one of %v: %.300s", label, got.status, want, got.body)
	}
	if token != "" && strings.Contains(got.body, token) {
		t.Errorf("%s: the reply holds the token", label)
	}
	checks := beside[caller].role == "checker"
	if checks && slices.ContainsFunc(table, func(other row) bool { return other.route == r.route && other.rule.least == "checker" }) {
		w.noteWrite(d, got)
		return // It reads what waits.
	}
	if rank(caller) < rank("maintainer") && strings.Contains(got.body, unreleased) {
		t.Errorf("%s: the reply holds another's pending revision: %.300s", label, got.body)
	}
	if checks && strings.Contains(got.body, secret) && !strings.Contains(r.request, secret) {
		t.Errorf("%s: the reply tells of the private namespace's contents: %.300s", label, got.body)
	}
	// A new login's code and secret are random, and it names no namespace.
	if (rank(caller) < rank("reader") && !checks || r.rule == nobody) && r.route != native+"StartLogin" &&
		!strings.HasPrefix(r.route, "POST /ui/device") {
		absent := d.send(t, w.fill(t, missing), token)
		if absent.status != got.status || strings.ReplaceAll(absent.body, missing, private) != got.body {
			t.Errorf("%s: a private namespace gives %d %.300s\nand an absent one %d %.300s",
				label, got.status, got.body, absent.status, absent.body)
		}
		named := strings.Contains(r.route+r.request, "$ns") || strings.HasPrefix(r.route, "MCP")
		if rank(caller) < rank("reader") && (strings.Contains(got.body, secret) || !named && strings.Contains(got.body, private)) {
			t.Errorf("%s: the reply tells of the private namespace: %.300s", label, got.body)
		}
	}
	w.noteWrite(d, got)
}

func (w *world) noteWrite(d door, got answer) {
	if got.status == 200 && d.writes {
		clear(w.made)
	}
}

func (w *world) checkComplete(t *testing.T) {
	inTable := func(route string) bool {
		return slices.ContainsFunc(table, func(r row) bool { return r.route == route })
	}
	rpcs := w.Edge().Methods()
	for service, info := range w.Edge().GRPC().GetServiceInfo() {
		for _, method := range info.Methods {
			rpcs = append(rpcs, "/"+service+"/"+method.Name)
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(rpcs))) {
		// Health and reflection are gRPC's own, and tell nothing of any skill.
		if !strings.HasPrefix(name, "/grpc.") && !inTable(name[1:]) {
			t.Errorf("RPC %s is missing", name)
		}
	}

	mux, reached := http.NewServeMux(), map[string]bool{}
	for _, pattern := range w.Edge().Routes() {
		mux.Handle(pattern, http.NotFoundHandler())
	}
	for request := range w.requested {
		_, pattern := mux.Handler(httptest.NewRequest(request[0], request[1], nil))
		reached[pattern] = true
	}
	for _, pattern := range w.Edge().Routes() {
		if !reached[pattern] {
			t.Errorf("route %s is missing", pattern)
		}
	}

	var listed struct {
		Result struct{ Tools []struct{ Name string } }
	}
	rt.Call(0, json.Unmarshal([]byte(w.mcp(t, private, w.AdminToken, "tools/list", "{}").body), &listed)).OK(t)
	if len(listed.Result.Tools) == 0 {
		t.Error("MCP lists no tool")
	}
	for _, tool := range listed.Result.Tools {
		if !inTable("MCP " + tool.Name) {
			t.Errorf("MCP tool %s is missing", tool.Name)
		}
	}
}

var braces = regexp.MustCompile(`\{([^{}]*)\}`)

// expand expands braces as a shell does.
func expand(route string) (routes []string) {
	at := braces.FindStringSubmatchIndex(route)
	if at == nil {
		return []string{route}
	}
	for choice := range strings.SplitSeq(route[at[2]:at[3]], ",") {
		routes = append(routes, expand(route[:at[0]]+choice+route[at[1]:])...)
	}
	return routes
}

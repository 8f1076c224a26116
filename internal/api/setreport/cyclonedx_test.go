package setreport_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	cdx "github.com/CycloneDX/cyclonedx-go"
	"github.com/xeipuuv/gojsonschema"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// schema returns the format's own schema, from its makers' module.
func schema(t *testing.T) *gojsonschema.Schema {
	t.Helper()
	const module = "github.com/CycloneDX/cyclonedx-go"
	dir := rt.Call(exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", module).Output()).OK(t)
	read := func(name string) gojsonschema.JSONLoader {
		return gojsonschema.NewBytesLoader(rt.Call(os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "schema", name))).OK(t))
	}
	// With the schemas that it refers to given here, the validator fetches nothing.
	loader := gojsonschema.NewSchemaLoader()
	rt.Call(0, loader.AddSchemas(read("spdx.schema.json"), read("jsf-0.82.schemax.json"))).OK(t)
	return rt.Call(loader.Compile(read("bom-1.6.schema.json"))).OK(t)
}

func TestTheDocumentPassesItsSchema(t *testing.T) {
	tm, schema := rt.NewTeam(t), schema(t)
	origins := []string{"https://example.com/a repo.git", "git@example.com:a/b.git", "", `"quoted" <text>`}
	for i, license := range []string{"MIT", "MIT OR Apache-2.0", "", "All rights reserved"} {
		request := rt.Inline("team", fmt.Sprint("skill", i), "d", fmt.Sprint("Use ", rt.LeakedKey, " ", i))
		request.GetInline().License, request.Origin = license, &pb.Origin{Repository: origins[i], Commit: "abc123"}
		rt.Call(tm.Client.PublishSkill(tm.AsPublisher, request)).OK(t)
		rt.Call(tm.Client.WaiveFinding(tm.AsMaintainer, &pb.WaiveFindingRequest{
			Namespace: "team", Name: fmt.Sprint("skill", i), Revision: "1", Finding: 1, Reason: "a \"test\" key",
		})).OK(t)
	}
	tm.SetStatusOf("skill1@1", "quarantined").OK(t)
	rt.Call(tm.Client.PutSet(tm.AsPublisher, &pb.PutSetRequest{Namespace: "team", Name: "prod", Rule: &pb.SetRule{All: true}})).OK(t)
	tm.SetStatusOf("skill1@1", "available").OK(t)
	rt.Call(tm.Client.EditSet(tm.AsPublisher, &pb.EditSetRequest{Namespace: "team", Name: "prod", Add: []string{"skill1"}})).OK(t)
	tm.SetStatusOf("skill1@1", "quarantined").OK(t)
	download := func(query string) (bom cdx.BOM) {
		reply := tm.HTTP(t, http.MethodGet, "/api/v1/namespaces/team/sets/prod/report/cyclonedx"+query, tm.AdminToken, "")
		body := []byte(reply.Body)
		if result := rt.Call(schema.Validate(gojsonschema.NewBytesLoader(body))).OK(t); !result.Valid() {
			t.Fatalf("%v in %s", result.Errors(), body)
		}
		bad := bytes.ReplaceAll(body, []byte(`"CycloneDX"`), []byte(`"x"`))
		if rt.Call(schema.Validate(gojsonschema.NewBytesLoader(bad))).OK(t).Valid() {
			t.Fatal("the schema passes anything")
		}
		rt.Call(0, json.Unmarshal(body, &bom)).OK(t)
		return bom
	}
	bom := download("")
	first, second := (*bom.Components)[0], (*bom.Components)[1]
	if (*first.Licenses)[0].Expression != "MIT" || (*first.ExternalReferences)[0].URL != "https://example.com/a%20repo.git" ||
		(*first.Authors)[0].Name != "publisher" || first.Scope != cdx.ScopeRequired || second.Scope != cdx.ScopeExcluded ||
		!strings.Contains(fmt.Sprint(*first.Properties), "waived by maintainer") || bom.Metadata.Component.Version != "2" {
		t.Errorf("the components are %+v and %+v", first, second)
	}
	bom = download("?at=2020-01-01")
	if len(*bom.Components) > 0 || !strings.Contains(fmt.Sprint(*bom.Metadata.Properties), "no such set") {
		t.Errorf("before the set was made: %+v", bom)
	}
	// Members that have been erased fill a second page.
	tm.Exec(`INSERT INTO set_members SELECT set_id, name || '-' || n, since, until, namespace_id, -n, number, digest, '', ''
		FROM set_members, generate_series(1, 1000) n WHERE name = 'skill0'`)
	reply := tm.HTTP(t, http.MethodGet, "/api/v1/namespaces/team/sets/prod/report/cyclonedx", tm.AdminToken, "")
	if rt.Call(0, json.Unmarshal([]byte(reply.Body), &bom)).OK(t); len(*bom.Components) != 1004 {
		t.Errorf("%d components", len(*bom.Components))
	}
}

package accesstest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// The caller of this file has a token for the set $ns.only. That set has had member@1 and has
// member@2. Revision 3 is the default and is tagged, and no version has had it. All that the
// token must not read holds the word secret, and the public namespace has such a skill too.
const (
	onlySet   = `{"namespace":"$ns.only"`
	ofMember  = onlySet + `,"name":"member"`
	byHolder  = `{"namespace":"$ns","name":"member"`
	inOnlySet = `projects/$ns.only/locations/global`
	pinned    = `{"namespace":"$ns","ref":"member@`
)

var (
	served = rule{least: "set token"}
	// denied is a refusal that names the token's set, and neverServed one of a pin.
	denied, neverServed = rule{refusal: 403}, rule{refusal: 404}
)

var setTokenTable = []row{
	{native + "SearchSkills", served, onlySet + `,"query":"skill"}`},
	{native + "SuggestSkills", served, onlySet + `,"prompt":"skill"}`},
	{native + "ListSkills", served, onlySet + `}`},
	{native + "GetSkill", served, ofMember + `}`},
	{native + "GetServing", served, ofMember + `}`},
	{native + "GetExamples", served, ofMember + `}`},
	{native + "ListRevisions", served, ofMember + `}`},
	{native + "ReportUse", served, ofMember + `,"revision":1}`},
	{native + "LoadSkill", served, onlySet + `,"ref":"member"}`},
	{native + "LoadSkill", served, `{"namespace":"$ns.only@1","ref":"member"}`},
	{native + "GetNamespace", served, onlySet + `}`},
	{native + "GetSet", served, `{"namespace":"$ns","name":"only"}`},
	{native + "ListSetVersions", served, `{"namespace":"$ns","name":"only"}`},
	{native + "DiffSets", served, `{"namespace":"$ns","name":"only"}`},
	{native + "CheckInstalls", served, `{"sets":["$ns.only"]}`},

	{native + "LoadSkill", served, pinned + `1"}`},
	{native + "LoadSkillResource", served, pinned + `1","path":"SKILL.md"}`},
	{native + "DownloadSkill", served, pinned + `1"}`},
	{native + "GetRevision", served, byHolder + `,"revision":"1"}`},
	{native + "ReportUse", served, byHolder + `,"revision":1}`},
	{native + "LoadSkill", neverServed, pinned + `3"}`},
	{native + "LoadSkillResource", neverServed, pinned + `3","path":"SKILL.md"}`},
	{native + "DownloadSkill", neverServed, pinned + `3"}`},
	{native + "GetRevision", neverServed, byHolder + `,"revision":"3"}`},
	{native + "ReportUse", neverServed, byHolder + `,"revision":3}`},
	{native + "LoadSkill", neverServed, onlySet + `,"ref":"member@3"}`},
	{native + "LoadSkill", neverServed, `{"namespace":"default","ref":"member@1"}`},
	{native + "LoadSkill", denied, `{"namespace":"default","ref":"member"}`},
	{native + "LoadSkill", denied, `{"namespace":"$ns","ref":"member"}`},
	{native + "LoadSkill", denied, pinned + secret + `"}`},
	{native + "GetSkill", denied, byHolder + `}`},
	{native + "GetServing", denied, byHolder + `}`},
	{native + "ListRevisions", denied, byHolder + `}`},
	{native + "DiffRevisions", denied, byHolder + `,"from":"1","to":"2"}`},
	{native + "DiffRevisions", denied, ofMember + `,"from":"3"}`},
	{native + "DiffSets", denied, `{"namespace":"$ns","name":"only","from":"$set"}`},
	{native + "SearchSkills", denied, `{"namespace":"-","query":"skill"}`},
	{native + "CreateToken", denied, `{"set":"$ns.only"}`},

	{gen2 + "ListSkills", served, `{"parent":"` + inOnlySet + `"}`},
	{gen2 + "SearchSkills", served, `{"parent":"` + inOnlySet + `","searchString":"skill"}`},
	{gen2 + "GetSkill", served, `{"name":"` + inOnlySet + `/skills/member"}`},
	{gen2 + "ListPublishers", served, `{"parent":"` + inOnlySet + `"}`},
	{gen2 + "GetSkillRevision", neverServed, `{"name":"` + project + `/skills/member/revisions/3"}`},
	{gen1 + "GetSkill", served, `{"name":"` + inOnlySet + `/skills/member"}`},
	{gen1 + "RetrieveSkills", served, `{"parent":"` + inOnlySet + `","query":"skill"}`},
	{"GET /v1/" + inOnlySet + "/skills/member{,/revisions/2}?alt=media", served, ""},
	{"GET /v1/" + project + "/skills/member/revisions/3?alt=media", neverServed, ""},

	{"MCP search_skills", served, `{"query":"skill"}`},
	{"MCP list_skills", served, `{}`},
	{"MCP load_skill", served, `{"name":"member"}`},
	{"MCP load_skill", neverServed, `{"name":"member@3"}`},
	{"MCP load_skill_resource", served, `{"name":"member","path":"SKILL.md"}`},
	{"MCP skills/list", served, `{}`},
	{"MCP skills/get", served, `{"uri":"skill://$ns.only/member/SKILL.md"}`},
	{"MCP resources/read", served, `{"uri":"skill://$ns.only/@2/member/SKILL.md"}`},
	{"MCP resources/read", neverServed, `{"uri":"skill://$ns/@3/member/SKILL.md"}`},

	{"GET /git/$ns.only.git/info/refs?service=git-upload-pack", served, ""},

	{"GET {/,/ui/results}{,?q=skill}", served, ""},
	{"GET /ui/namespaces/$ns/sets/only{,@1}", served, ""},
	{"GET /ui/skills/$ns/member@2{,/install,/files,/files/SKILL.md,/raw/SKILL.md,/archive,/checks}", served, ""},
	{"GET /ui/skills/$ns/member@2/{revisions,diff,examples,usage}", denied, ""},
	{"GET /ui/skills/$ns/member@3{,/files/SKILL.md,/raw/SKILL.md,/archive,/checks}", neverServed, ""},
	{"POST /ui/device", denied, "decision=approve&code=$login"},
}

func (w *world) setToken(t *testing.T) string {
	for _, text := range []string{"one", "two"} {
		w.Publish(t, private, "member", "A skill of the set.", text)
		rt.Call(w.Client.PutSet(w.Admin(t), &pb.PutSetRequest{Namespace: private, Name: "only", Rule: &pb.SetRule{All: true}})).OK(t)
	}
	later := rt.Inline(private, "member", "A "+secret+" skill.", secret)
	later.Tags = []string{secret}
	rt.Call(w.Client.PublishSkill(w.Admin(t), later)).OK(t)
	w.Publish(t, "default", "member", "A "+secret+" skill that is public.", secret)
	return rt.Call(w.Client.CreateToken(w.Admin(t), &pb.CreateTokenRequest{Set: private + ".only"})).OK(t).GetSecret()
}

func TestEveryRouteAgainstATokenForOneSet(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	token := w.setToken(t)
	try := func(r row, mcpScope string, check func(label string, got answer)) {
		for _, d := range w.doorsOf(t, r) {
			fill := w.fill(t, private)
			got := d.send(t, func(template string) string {
				if template == "$ns" { // Only MCP's endpoint asks for this alone.
					return mcpScope
				}
				return fill(template)
			}, token)
			label := fmt.Sprintf("%s %s gave %d %.300s", d.name, r.request, got.status, got.body)
			// A refusal may repeat the request, and a console page its form.
			told := strings.Contains(got.body, secret) && !strings.Contains(r.request, secret)
			if told || strings.Contains(got.body, unreleased) {
				t.Errorf("%s, which tells of more than the set", label)
			}
			check(label, got)
		}
	}
	for _, r := range setTokenTable {
		try(r, private+".only", func(label string, got answer) {
			if want := max(r.rule.refusal, 200); got.status != want || want != 200 && !strings.Contains(got.body, private+".only") {
				t.Errorf("%s, want %d, and the set's name in a refusal", label, want)
			}
		})
	}
	// The rows for other callers are all about other skills and sets. Those that need no role may answer, with nothing.
	for _, r := range table {
		try(r, private, func(label string, got answer) {
			needsRole := !slices.Contains([]rule{open, anyone, anyToken}, r.rule)
			if needsRole && !slices.Contains([]int{401, 403, 404, 405}, got.status) || got.status >= 500 {
				t.Errorf("%s, want a refusal", label)
			}
		})
	}
}

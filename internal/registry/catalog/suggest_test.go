package catalog_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

const outagePrompt = "Write a postmortem of last night's outage."

func exampleSkills(t *testing.T, options ...rt.Option) *rt.Server {
	t.Helper()
	t.Parallel()
	return rt.New(t, append(options, func(c *daemon.Config) { c.Import = "../../../examples/skills" })...)
}

func suggest(t *testing.T, s *rt.Server, req *pb.SuggestSkillsRequest) (reply *pb.SuggestSkillsResponse, names []string) {
	t.Helper()
	if req.Namespace == "" {
		req.Namespace = "default"
	}
	reply = rt.Call(s.Client.SuggestSkills(s.Admin(t), req)).OK(t)
	for _, suggestion := range reply.Suggestions {
		names = append(names, suggestion.Name)
	}
	if (reply.Context == "") != (len(names) == 0) {
		t.Errorf("%v came with the context %q", names, reply.Context)
	}
	return reply, names
}

func wantSuggested(t *testing.T, s *rt.Server, prompt string, want ...string) {
	t.Helper()
	if _, got := suggest(t, s, &pb.SuggestSkillsRequest{Prompt: prompt}); !slices.Equal(got, want) {
		t.Errorf("%.80q is offered %v, want %v", prompt, got, want)
	}
}

var needNoSkill = []string{
	"", " \n", "?", "ok", "try again", "why?", "rename foo to bar", "make the button blue", "how far away is the moon",
}

func TestSuggestionsKeepQuietUnlessASkillFits(t *testing.T) {
	s := exampleSkills(t)
	for _, prompt := range needNoSkill {
		wantSuggested(t, s, prompt)
	}
	if metrics := s.HTTP(t, "GET", "/metrics", "", "").Body; strings.Contains(metrics, `skillreg_suggest_vectors_total{vector="model"}`) {
		t.Error("a prompt that plainly needs no skill ran the model")
	}
	for prompt, want := range map[string]string{
		outagePrompt: "incident-postmortem", "write release notes": "release-notes", "my pod is crashing": "kubernetes-pod-debugging",
		"review my pull request": "code-review", "csv-profile": "csv-profile", "write a postmortum": "incident-postmortem",
	} {
		wantSuggested(t, s, prompt, want)
	}
}

func TestWithoutAModelSuggestionsGoByKeywords(t *testing.T) {
	s := exampleSkills(t, rt.KeywordsOnly)
	for _, prompt := range append(needNoSkill, "run the tests") {
		wantSuggested(t, s, prompt)
	}
	wantSuggested(t, s, "Write a blameless postmortem of the outage, with a timeline.", "incident-postmortem")
}

func TestPastedTextDoesNotDrownTheRequest(t *testing.T) {
	s := exampleSkills(t)
	log := strings.Repeat("2030-01-31T10:00:00Z WARN kubernetes pod restarting: CrashLoopBackOff after failing probes\n", 30_000)
	code := "```sql\n" + strings.Repeat("add a column and an index to the PostgreSQL table without downtime\n", 100) + "```\n"
	for _, prompt := range []string{outagePrompt + "\n" + log, log + outagePrompt, code + outagePrompt + "\n" + code} {
		wantSuggested(t, s, prompt, "incident-postmortem")
	}
	body := rt.Call(json.Marshal(map[string]string{"prompt": log + "\x00\n" + outagePrompt})).OK(t)
	reply := s.HTTP(t, "POST", "/api/v1/namespaces/default/skills:suggest", "", string(body))
	if reply.Status != http.StatusOK || !strings.Contains(reply.Body, "incident-postmortem") {
		t.Errorf("an anonymous reader's prompt of %d bytes got %.300v", len(body), reply)
	}
}

func TestWhatIsNeverSuggested(t *testing.T) {
	s := exampleSkills(t)
	for _, req := range []*pb.SuggestSkillsRequest{
		{LocalSkills: []string{"Incident Postmortem"}}, {Exclude: []string{"incident-postmortem"}},
	} {
		req.Prompt = outagePrompt
		if _, got := suggest(t, s, req); len(got) > 0 {
			t.Errorf("%v is offered %v", req, got)
		}
	}
	rt.Call(s.Client.SuggestSkills(s.Admin(t), &pb.SuggestSkillsRequest{Namespace: "default", Exclude: make([]string, 10_001)})).
		Fails(t, codes.InvalidArgument, "exclude")

	for replacement, want := range map[string][]string{"": nil, "csv-profile": {"csv-profile"}} {
		rt.Call(s.Client.UpdateSkill(s.Admin(t), &pb.UpdateSkillRequest{
			Namespace: "default", Name: "release-notes", State: new("deprecated"), Deprecation: &pb.Deprecation{Replacement: replacement},
		})).OK(t)
		wantSuggested(t, s, "write release notes", want...)
	}
	retried := rt.Call(s.Client.TestSkill(s.Admin(t), &pb.TestSkillRequest{
		Namespace: "default", Source: &pb.TestSkillRequest_Ref{Ref: "release-notes@1"}, Requests: []string{"write release notes"},
	})).OK(t)
	if placing := retried.Requests[0]; placing.Suggested || !placing.Passed {
		t.Errorf("a trial of a deprecated skill gives %v", placing)
	}

	const prompt, skillMD = "deploy the shop to production", "---\nname: deploy\ndescription: Deploys the shop to production.\n%s---\nGo."
	for frontmatter, want := range map[string][]string{"": {"deploy"}, "disable-model-invocation: true\n": nil} {
		source := &pb.PublishSkillRequest_Archive{Archive: fmt.Appendf(nil, skillMD, frontmatter)}
		tried := rt.Call(s.Client.TestSkill(s.Admin(t), &pb.TestSkillRequest{
			Namespace: "default", Source: &pb.TestSkillRequest_Archive{Archive: source.Archive}, Requests: []string{prompt},
		})).OK(t)
		if placing := tried.Requests[0]; placing.Suggested != (want != nil) || !placing.Passed {
			t.Errorf("with %q, a trial gives %v", frontmatter, placing)
		}
		rt.Call(s.Client.PublishSkill(s.Admin(t), &pb.PublishSkillRequest{Namespace: "default", Source: source})).OK(t)
		wantSuggested(t, s, prompt, want...)
	}
}

func TestExampleRequestsGetASkillSuggested(t *testing.T) {
	s := exampleSkills(t)
	const example, paraphrase = "do the Friday paperwork for Gondor", "please do this Friday's paperwork for Gondor"
	wantSuggested(t, s, example)
	teach(t, s, "release-notes", example)
	wantSuggested(t, s, example, "release-notes")
	wantSuggested(t, s, paraphrase, "release-notes")
}

func TestSuggestionsInEachScope(t *testing.T) {
	s := exampleSkills(t)
	const prompt = "calculate this month's payroll and salaries"
	const description = "Calculates the payroll: each employee's salary for the month."
	s.Namespace(t, "private")
	s.Publish(t, "private", "payroll", description, "Add it up.")
	rt.Call(s.Client.PutSet(s.Admin(t), &pb.PutSetRequest{
		Namespace: "private", Name: "prod", Rule: &pb.SetRule{Refs: []string{"payroll"}},
	})).OK(t)
	s.Publish(t, "private", "payroll", description, "Add it up twice.")
	for scope, want := range map[string]struct {
		revision int32
		take     string
	}{"private": {2, "Call load_skill"}, "private.prod": {1, "Call load_skill"}, "-": {2, "from the namespace private"}} {
		reply, names := suggest(t, s, &pb.SuggestSkillsRequest{Namespace: scope, Prompt: prompt})
		if !slices.Equal(names, []string{"payroll"}) || reply.Suggestions[0].Revision != want.revision ||
			!strings.Contains(reply.Context, description) || !strings.Contains(reply.Context, want.take) {
			t.Errorf("%s gives %v", scope, reply)
		}
	}
	reply := rt.Call(s.Client.SuggestSkills(t.Context(), &pb.SuggestSkillsRequest{Namespace: "-", Prompt: prompt})).OK(t)
	if reply.Context != "" {
		t.Errorf("an anonymous caller is offered %v", reply)
	}
	reply, _ = suggest(t, s, &pb.SuggestSkillsRequest{
		Namespace: "private", Prompt: prompt, InstalledSkills: []string{"payroll"}, Untracked: true,
	})
	if !strings.Contains(reply.Context, "It is installed") {
		t.Errorf("an installed skill gives %v", reply)
	}
	usage := rt.Call(s.Client.GetUsage(s.Admin(t), &pb.GetUsageRequest{Namespace: "private"})).OK(t).Skills[0]
	if usage.Suggested != 3 || usage.Shown != 0 || usage.Loads != 0 {
		t.Errorf("three tracked suggestions count as %v", usage)
	}
}

func TestAtMostThreeSkillsAreSuggested(t *testing.T) {
	s := exampleSkills(t)
	for _, team := range []string{"north", "south", "east", "west"} {
		s.Publish(t, "default", "payroll-"+team, "Calculates the payroll: each employee's salary for the month.", "Add it up.")
	}
	req := &pb.SuggestSkillsRequest{Prompt: "calculate this month's payroll and salaries"}
	_, first := suggest(t, s, req)
	req.Exclude = first
	if _, rest := suggest(t, s, req); len(first) != skill.MaxSuggestions || len(rest) != 1 || !strings.HasPrefix(rest[0], "payroll") {
		t.Errorf("offered %v, and then %v", first, rest)
	}
}

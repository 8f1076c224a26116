package console_test

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/testing/consoletest"
	"github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestCountsAreExact(t *testing.T) {
	t.Parallel()
	s := registrytest.New(t)
	const skills = "/api/v1/namespaces/default/skills"
	s.Publish(t, "default", "refunds", "Refunds a customer's order. Use when someone asks for their money back.", "Check the order first.")
	s.Publish(t, "default", "pod-debugging", "Finds why a Kubernetes pod crashes or restarts.", "Read the events.")
	s.Publish(t, "default", "sourdough", "Bakes sourdough bread from a starter, with timings for proofing.", "Feed it.")
	s.Publish(t, "default", "sourdough-loaf", "Bakes sourdough bread from a starter, with timings for the proofing.", "Feed it twice.")

	// A page of one makes each search show exactly its best skill.
	for query, times := range map[string]int{"refund an order": 4, "kubernetes pod crashes": 2, "xylophone quasar": 3} {
		for range times {
			s.HTTP(t, "GET", skills+":search?pageSize=1&query="+url.QueryEscape(query), "", "")
		}
	}
	registrytest.Call(s.Client.SearchSkills(t.Context(), &pb.SearchSkillsRequest{
		Namespace: "default", Query: "refund an order", PageSize: 1,
	})).OK(t)
	for _, name := range []string{"refunds", "refunds", "pod-debugging", "absent"} {
		s.HTTP(t, "GET", skills+"/"+name+":load", "", "")
	}
	registrytest.Call(s.Client.LoadSkill(t.Context(), &pb.LoadSkillRequest{Namespace: "default", Ref: "refunds"})).OK(t)

	// None of this is an agent's doing, so none of it counts.
	v := consoletest.SignedIn(t, s, s.AdminToken)
	for _, path := range []string{
		"/?q=refund+an+order", "/ui/results?q=bread", "/ui/results?namespace=default&q=ocarina+nebula",
		"/ui/skills/default/sourdough", "/ui/skills/default/sourdough/archive",
	} {
		v.Get(path).Is(200)
	}

	equal := func(what, got, want string) {
		t.Helper()
		if got != want {
			t.Errorf("%s: got %q, want %q", what, got, want)
		}
	}
	usage := v.Get("/ui/insight").Is(200, "Suggested 0 Shown in searches 7 Used 4 Installations now 0")
	equal("the table of skills", consoletest.TextOf(usage.Find(`id="skills".*?<tbody>(.*?)</tbody>`)),
		"refunds 0 5 3 60% 0 pod-debugging 0 2 1 50% 0")
	for series, want := range map[string]int{"loads": 4, "shown": 7} {
		sum := 0 // A run across midnight has two bars.
		bars := usage.Find(`class="bars ` + series + `"(.*?)</svg>`)
		for _, bar := range regexp.MustCompile(`: (\d+)</title>`).FindAllStringSubmatch(bars, -1) {
			sum += registrytest.Call(strconv.Atoi(bar[1])).OK(t)
		}
		equal("the bars of "+series, strconv.Itoa(sum), strconv.Itoa(want))
	}
	v.Get("/ui/skills/default/refunds/usage?days=7").Is(200, "The last 7 days", "Shown in searches 5 Used 3")
	v.Get("/ui/skills/default/pod-debugging").Is(200, "1 use in 30 days")
	v.Get("/ui/insight/missed").Is(200, "xylophone quasar 3 ").Lacks("ocarina")
	equal("never used", fmt.Sprint(v.Get("/ui/insight/unused").Names()), "[sourdough sourdough-loaf]")
	equal("easily confused", fmt.Sprint(slices.Sorted(slices.Values(v.Get("/ui/insight/similar").Names()))), "[sourdough sourdough-loaf]")

	var rows []string
	for _, u := range registrytest.Call(s.Client.GetUsage(s.Admin(t), &pb.GetUsageRequest{Namespace: "default"})).OK(t).GetSkills() {
		rows = append(rows, fmt.Sprint(u.GetName(), " ", u.GetShown(), u.GetLoads()))
	}
	equal("the API's usage", strings.Join(rows, ", "), "refunds 5 3, pod-debugging 2 1")

	metrics := s.HTTP(t, "GET", "/metrics", "", "").Body
	var counted []string
	counter := regexp.MustCompile(
		`(?m)^skillreg_requests_total\{code="(\w+)",method="[^"]*(SearchSkills|LoadSkill|/ui/results)",protocol="(\w+)"\} (\d+)$`)
	for _, m := range counter.FindAllStringSubmatch(metrics, -1) {
		counted = append(counted, strings.Join([]string{m[2], m[3], m[1], m[4]}, " "))
	}
	slices.Sort(counted)
	equal("/metrics", strings.Join(counted, ", "),
		"/ui/results http OK 2, LoadSkill grpc OK 1, LoadSkill http NOT_FOUND 1, LoadSkill http OK 3, "+
			"SearchSkills grpc OK 1, SearchSkills http OK 9")
	for _, private := range []string{"refunds", "sourdough", "xylophone"} {
		if strings.Contains(metrics, private) {
			t.Errorf("/metrics names %q", private)
		}
	}
}

func TestInsightListsTheSkillsThatNeedAttention(t *testing.T) {
	tm := registrytest.NewTeam(t)
	var onDisk []*pb.Install
	for i := range 101 {
		name := fmt.Sprintf("skill-%03d", i)
		digest := tm.Publish(t, "team", name, "Is a skill.", name).GetRevision().GetDigest()
		onDisk = append(onDisk, &pb.Install{Namespace: "team", Name: name, Digest: digest, Present: true})
	}
	sync := &pb.CheckInstallsRequest{Installation: "laptop", Complete: true, Skills: onDisk}
	registrytest.Call(tm.Client.CheckInstalls(tm.AsReader, sync)).OK(t)
	tm.Exec(`INSERT INTO daily_usage (skill_id, day, suggested, shown, loads)
		SELECT id, (now() AT TIME ZONE 'UTC')::date - 40 * (name = 'skill-000')::int, 15, 5, 2 FROM skills WHERE name < 'skill-002'`)
	v := consoletest.SignedIn(t, tm.Server, tm.AdminToken)
	const insight = "/ui/insight?namespace=team"
	v.Get(insight).Is(200, "Installations now 1", "skill-001 15 5 2 10% 1", "skill-099 0 0 0 – 1").Lacks("skill-100")
	v.Get(insight+"&p=2").Is(200, "The last 30 days", "skill-100").Lacks("skill-099")
	v.Get(insight+"&only=seldom-taken").Is(200, "at least 10 times", "skill-001").Lacks("skill-000")
	v.Get(insight+"&only=installed-unused").Is(200, "skill-000", "skill-100").Lacks("skill-001")
	v.Get(insight+"&only=other").Is(400, "seldom-taken")
	v.Get("/ui/insight/unused?namespace=team").Is(200, "Skills never used", "skill-002").Lacks("skill-000")
	v.Get("/ui/insight/unused?namespace=team&days=30").Is(200, "not used in 30 days", "skill-000").Lacks("skill-001")
	v.Get("/ui/skills/team/skill-001/usage").Is(200, "Suggested 15 Shown in searches 5 Used 2 Installations now 1")
	v.Get("/ui/skills/team/skill-001").Is(200, "2 uses in 30 days, and 1 install")
}

package console_test

import (
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/skillreg/skillreg/internal/api/native/rpcs"
	"github.com/skillreg/skillreg/internal/testing/consoletest"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestTheAPIReferenceDescribesEveryCallAndField(t *testing.T) {
	t.Parallel()
	v := consoletest.Visit(t, rt.New(t, rt.KeywordsOnly))
	links, fields := regexp.MustCompile(`href="(/ui/api/[^"#]*)`), regexp.MustCompile(`<dt>(.*?)</dt><dd>(.?)`)
	pages, described := map[string]consoletest.Page{}, 0
	for queue := []string{"/ui/api"}; len(queue) > 0; queue = queue[1:] {
		if _, seen := pages[queue[0]]; seen {
			continue
		}
		p := v.Get(queue[0]).Is(200)
		pages[queue[0]] = p
		for _, link := range links.FindAllStringSubmatch(p.HTML, -1) {
			queue = append(queue, link[1])
		}
		for _, field := range fields.FindAllStringSubmatch(p.HTML, -1) {
			if described++; field[2] == "<" {
				t.Errorf("%s: %s has no description", p.URL, consoletest.TextOf(field[1]))
			}
		}
	}
	if described < 400 {
		t.Errorf("found only %d fields", described)
	}
	for _, rpc := range rpcs.All() {
		name := string(rpc.Name())
		if topic := pages["/ui/api"].Find(`href="([^"]*)#` + name + `"`); !strings.Contains(pages[topic].HTML, `id="`+name+`"`) {
			t.Errorf("the index does not lead to %s", name)
		}
	}
	v.Get("/ui/api/nothing").Is(404, "no page")
	v.Get("/ui/api/messages/Nothing").Is(404, "no message")
}

func TestEachExampleOfTheAPIReferenceRuns(t *testing.T) {
	t.Parallel()
	// Each pattern is of what the example prints, with its white space taken out.
	ends := map[string]string{
		"Finding and loading": `"results":\[\{"name":"tea-timer".*---Steepgreenteafor2minutes\.$`,
		"Publishing":          `"name":"egg-timer".*"room":"kitchen"`,
		"Releases":            `"created":true.*"stable":1`,
		"Review":              `"pending".*"status":"available"`,
		"Example requests":    `mysenchaisbitter.*"passed":true`,
		"Sets":                `"scope":"sandbox.prod".*"instructions":"Steepgreenteafor2minutes`,
		"Sources":             `"name":"upstream".*"name":"upstream"`,
		"Webhooks":            `whsec_.*"webhooks":\[\{`,
		"Namespaces":          `"namespaces":.*FortryingtheAPI`,
		"Access":              `"secret":.*"action":"token.create"`,
		"Insight":             `"days":\[`,
	}
	topics := map[string]bool{}
	for _, rpc := range rpcs.All() {
		topics[rpcs.Heading(rpc.Topic)] = true
	}
	for topic := range topics {
		t.Run(topic, func(t *testing.T) {
			t.Parallel()
			repo, receiver := rt.NewRepository(t), rt.NewReceiver(t)
			repo.Commit(map[string]string{"jam/SKILL.md": rt.SkillMD("jam", "Stir.")})
			s, home := rt.New(t, rt.KeywordsOnly, rt.Allow(repo.URL, receiver.URL)), t.TempDir()
			// With this, a call that is refused ends the script.
			rt.Call(0, os.WriteFile(filepath.Join(home, ".curlrc"), []byte("fail\nsilent\nshow-error\n"), 0o600)).OK(t)
			run := func(p consoletest.Page, env ...string) string {
				shell := exec.CommandContext(t.Context(), "sh", "-ec", html.UnescapeString(p.Find(`<pre[^>]*><code>(.*?)</code>`)))
				shell.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "SKILLREG_TOKEN=" + s.AdminToken}, env...)
				out, err := shell.CombinedOutput()
				if err != nil {
					t.Fatalf("%s: %v: %s", p.URL, err, out)
				}
				return strings.Join(strings.Fields(string(out)), "")
			}
			v := consoletest.Visit(t, s)
			index := v.Get("/ui/api")
			run(index)
			got := run(v.Get(index.Find(`<h3><a href="([^"]*)">`+topic+`<`)).Is(200, "Example"), "REPOSITORY_URL="+repo.URL,
				"RECEIVER_URL="+receiver.URL, "REVIEWER_TOKEN="+s.Token(t, "ann", "sandbox", "maintainer"))
			if ends[topic] == "" || !regexp.MustCompile(ends[topic]).MatchString(got) {
				t.Errorf("the example printed %s, want %q", got, ends[topic])
			}
		})
	}
}

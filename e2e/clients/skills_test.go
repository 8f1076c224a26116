package clients

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/testing/registrytest"
	"github.com/skillreg/skillreg/internal/testing/testenv"
)

var colours = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)

// project is a folder in which the skills command line from npm runs.
type project struct{ dir, home, release, base string }

func newProject(t *testing.T, release, base string) project {
	return project{t.TempDir(), t.TempDir(), release, base}
}

func (p project) skills(t *testing.T, args ...string) string {
	t.Helper()
	guard, _ := filepath.Abs("testdata/skills/loopback.cjs")
	node, program := testenv.NodeProgram(t), filepath.Join(testenv.Node(t, "testdata/skills"), "node_modules", p.release, "bin", "cli.mjs")
	cmd := exec.CommandContext(t.Context(), node, append([]string{program}, args...)...)
	cmd.Dir = p.dir
	cmd.Env = []string{
		"HOME=" + p.home, "PATH=" + filepath.Dir(node), "NODE_OPTIONS=--require \"" + guard + `"`,
		"DISABLE_TELEMETRY=1", "DO_NOT_TRACK=1", "SKILLS_API_URL=" + p.base,
	}
	cmd.Env = append(cmd.Env, testenv.CompileCaches()...)
	out, err := cmd.CombinedOutput()
	text := colours.ReplaceAllString(string(out), "")
	if err != nil {
		t.Fatalf("skills %v: %v\n%s", args, err, text)
	}
	return text
}

func (p project) has(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(filepath.Join(p.dir, path)); err != nil || !strings.Contains(string(got), want) {
		t.Errorf("%s holds %q (%v), want %q in it", path, got, err, want)
	}
}

func upload(t *testing.T, s *registrytest.Server, text string) {
	t.Helper()
	request := &pb.PublishSkillRequest{Namespace: "default", Source: &pb.PublishSkillRequest_Archive{Archive: []byte(text)}}
	registrytest.Call(s.Client.PublishSkill(s.Admin(t), request)).OK(t)
}

func TestSkillsCommandLine(t *testing.T) {
	t.Parallel()
	s := registrytest.New(t)
	base := s.URL() + "/n/default"
	files := []skill.File{
		{Path: "references/c# & 100%.md", Content: []byte("Fields.")}, {Path: "assets/logo.bin", Content: []byte{0, 255, 1}},
	}
	s.Publish(t, "default", "pdf-forms", "Fills in PDF forms.", "First edition.", files...)
	upload(t, s, "---\nname: deploy\ndescription: Ships a release.\ndisable-model-invocation: true\n---\nShip.")
	upload(t, s, "\uFEFF---\r\nname: Meeting Notes\r\ndescription: Use when: a meeting ends\r\n---\r\nSummarise.")
	upload(t, s, "---\nname: hinted\ndescription: Takes two words.\nversion: 2\nargument-hint: [env] [tag]\n---\nHinted.")
	s.Publish(t, "default", "long-winded", strings.Repeat("Talks at length. ", 100), "Talk.")
	s.Publish(t, "default", "菜单", "Prints menus.", "Print.")

	for _, release := range []string{"skills", "skills-for-node-20"} {
		t.Run(release, func(t *testing.T) {
			p := newProject(t, release, base)
			found := p.skills(t, "find", "complete a pdf form")
			line := regexp.MustCompile(`http://\S+`).FindString(found)
			if line != base+"/pdf-forms@pdf-forms" {
				t.Fatalf("find printed:\n%s", found)
			}
			p.skills(t, "add", line, "-y", "-a", "claude-code", "-a", "codex")
			p.has(t, ".claude/skills/pdf-forms/SKILL.md", "First edition.")
			for _, f := range files {
				p.has(t, ".agents/skills/pdf-forms/"+f.Path, string(f.Content))
			}
			if installed, _ := os.ReadDir(filepath.Join(p.dir, ".agents/skills")); len(installed) != 1 {
				t.Errorf("one skill's base installed %v", installed)
			}

			p.skills(t, "add", base, "-y", "-a", "codex")
			p.has(t, ".agents/skills/deploy/SKILL.md", "\ndisable-model-invocation: true\n")
			p.has(t, ".agents/skills/meeting-notes/SKILL.md", "---\nname: \"meeting-notes\"\n")
			p.has(t, ".agents/skills/hinted/SKILL.md", "Hinted.")
			p.has(t, ".agents/skills/long-winded/SKILL.md", "Talk.")
		})
	}

	t.Run("update", func(t *testing.T) {
		following, pinned := newProject(t, "skills", base), newProject(t, "skills", base)
		following.skills(t, "add", base+"/pdf-forms", "-y", "-a", "codex")
		s.Publish(t, "default", "pdf-forms", "Fills in PDF forms.", "Second edition.")
		following.skills(t, "update", "-y", "-p")
		following.has(t, ".agents/skills/pdf-forms/SKILL.md", "Second edition.")
		pinned.skills(t, "add", base+"/pdf-forms@1", "-y", "-a", "codex")
		pinned.has(t, ".agents/skills/pdf-forms/SKILL.md", "First edition.")
	})
}

func TestSkillsCommandLineUnderAProxysPath(t *testing.T) {
	t.Parallel()
	s := registrytest.BehindProxy(t, true, registrytest.KeywordsOnly)
	s.Publish(t, "default", "pdf-forms", "Fills in PDF forms.", "Through the proxy.")
	base := s.Config.PublicURL + "/n/default"
	p := newProject(t, "skills", base)
	if out := p.skills(t, "find", "pdf"); !strings.Contains(out, base+"/pdf-forms") {
		t.Errorf("find printed %s", out)
	}
	p.skills(t, "add", base+"/pdf-forms", "-y", "-a", "claude-code")
	p.has(t, ".claude/skills/pdf-forms/SKILL.md", "Through the proxy.")
	response := registrytest.Call(http.Get(base + "/.well-known/agent-skills/index.json")).OK(t)
	defer response.Body.Close()
	var index struct{ Skills []struct{ URL string } }
	if err := json.NewDecoder(response.Body).Decode(&index); err != nil || response.StatusCode != http.StatusOK || len(index.Skills) == 0 {
		t.Fatalf("the index answers %s with %+v (%v)", response.Status, index, err)
	}
	if got := index.Skills; !strings.HasPrefix(got[0].URL, "/tools/skills/n/default/") {
		t.Errorf("the index has %+v", got)
	}
}

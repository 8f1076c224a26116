package agents_test

import (
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/testing/agenttest"
	"github.com/skillreg/skillreg/internal/testing/checkouttest"
	"github.com/skillreg/skillreg/internal/testing/consoletest"
	"github.com/skillreg/skillreg/internal/testing/registrytest"
	"github.com/skillreg/skillreg/internal/testing/testenv"
)

// The Go example is in the ADK adapter's module, at client/adk/example.
func TestPythonExampleUsesFourKindsOfSkill(t *testing.T) {
	checkouttest.DependsOn(t, ".", "../../python/src")
	agent := exec.CommandContext(t.Context(), testenv.Python(t, "../../python/tests/requirements.txt"), "examples/agents/python/agent.py")
	agent.Dir = "../.."
	agent.Env = append(agent.Environ(), "PYTHONPATH=python/src")
	agent.Env = append(agent.Env, testenv.CompileCaches()...)
	agenttest.UsesFourKindsOfSkill(t, agent, "skill_name")
}

// offered returns the Python programs on an Install tab, by their titles.
func offered(page consoletest.Page) map[string]string {
	programs := map[string]string{}
	folded := regexp.MustCompile(`(?s)<details name="python"><summary>(.*?)</summary>.*?<code>(.*?)</code>`)
	for _, match := range folded.FindAllStringSubmatch(page.Is(200).HTML, -1) {
		programs[match[1]] = html.UnescapeString(match[2])
	}
	return programs
}

func python(t *testing.T, token string, args ...string) string {
	t.Helper()
	checkouttest.DependsOn(t, "../../python/src")
	cmd := exec.CommandContext(t.Context(), testenv.Python(t, "../../python/tests/requirements.txt"), args...)
	cmd.Env = append(testenv.CompileCaches(), "PYTHONPATH=../../python/src")
	if token != "" {
		cmd.Env = append(cmd.Env, "SKILLREG_TOKEN="+token)
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return string(out)
}

func TestTheInstallTabOffersEachShortExample(t *testing.T) {
	t.Parallel()
	checkouttest.DependsOn(t, "python")
	s := registrytest.New(t, registrytest.KeywordsOnly)
	s.Namespace(t, "payments")
	files := slices.DeleteFunc(registrytest.Call(filepath.Glob("python/*.py")).OK(t), func(path string) bool {
		return filepath.Base(path) == "agent.py"
	})
	importsOS := regexp.MustCompile(`(?m)^import os(, sys)?$`)
	for namespace, token := range map[string]string{"default": "", "payments": s.Token(t, "rita", "payments", skill.Reader)} {
		s.Publish(t, namespace, "refunds", "Refunds an order.", "Be kind in "+namespace+".")
		programs := offered(consoletest.SignedIn(t, s, s.AdminToken).Get("/ui/skills/" + namespace + "/refunds/install"))
		arguments := `url="` + s.URL() + `", namespace="` + namespace + `"`
		if token != "" {
			arguments += `, token=os.environ["SKILLREG_TOKEN"]`
		}
		// asWritten takes out what the page may add.
		asWritten := strings.NewReplacer(arguments, "", "import os, sys", "import sys").Replace
		var shown []string
		for title, program := range programs {
			if strings.Count(program, "("+arguments+")") != 1 || token != "" && !importsOS.MatchString(program) {
				t.Errorf("%s does not make one client with %s:\n%s", title, arguments, program)
			}
			if lines := strings.Count(program, "\n"); lines >= 30 {
				t.Errorf("%s has %d lines", title, lines)
			}
			python(t, "", "-c", "import ast, sys; ast.parse(sys.argv[1])", program)
			shown = append(shown, asWritten(program))
		}
		for _, file := range files {
			if !slices.Contains(shown, asWritten(string(registrytest.Call(os.ReadFile(file)).OK(t)))) {
				t.Errorf("the tab does not offer %s in %s", file, namespace)
			}
		}
		if out := python(t, token, "-c", programs["No framework"], "refund an order"); !strings.Contains(out, "Be kind in "+namespace) {
			t.Errorf("the program from the tab printed %q", out)
		}
	}
}

func TestTheInstallTabQuotesItsAddressForPython(t *testing.T) {
	t.Parallel()
	const address = `http://a"b'é.example.com`
	s := registrytest.New(t, registrytest.KeywordsOnly, func(c *daemon.Config) { c.PublicURL = address })
	s.Publish(t, "default", "refunds", "Refunds an order.", "Be kind.")
	program := offered(consoletest.Visit(t, s).Get("/ui/skills/default/refunds/install"))["No framework"]
	const printURL = `import ast, sys
[url] = (k.value.value for k in ast.walk(ast.parse(sys.argv[1])) if isinstance(k, ast.keyword) and k.arg == "url")
print(url, end="")`
	if got := python(t, "", "-c", printURL, program); got != address {
		t.Errorf("Python reads the address as %q", got)
	}
}

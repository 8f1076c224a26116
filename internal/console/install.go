package console

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/skillreg/skillreg/examples/agents"
	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/skill"
)

// recipe is how one kind of agent gets a skill.
type recipe struct{ Title, About, Lines string }

func (c *console) installPage(r *request) error {
	v, err := c.openSkill(r, "install")
	if err != nil {
		return err
	}
	page := struct {
		*skillView
		NeedsToken bool
		Recipes    []recipe
		Python     []agents.Example
	}{skillView: v, NeedsToken: !v.Namespace.Public || !r.caller.AllowAnonymous}
	released := v.Revision != nil && v.Revision.Status.Released() && v.Revision.Status != skill.Quarantined
	if released && v.Withheld == "" && v.Skill.TargetState.Served() {
		scope, ref := v.Skill.Namespace, v.Ref
		if r.User.Set != "" {
			scope, ref = r.User.Set, skill.Ref{Name: v.Skill.Name}
		}
		page.Recipes = recipes(r.origin(), scope, ref, page.NeedsToken)
		page.Python = pythonExamples(r.origin(), scope, page.NeedsToken)
	}
	return r.render("install", v.title("Use"), page)
}

const mcpSettings = `{
  "mcpServers": {
    "skillreg": {
      "type": "http",
      "url": %q%s
    }
  }
}`

const goRecipe = `registry, err := client.New(client.Config{URL: %q, Namespace: %q, Token: os.Getenv("SKILLREG_TOKEN")})
skills, err := adk.NewToolset(adk.Config{Client: registry})`

// installLine returns the command that installs a skill from scope, which is a namespace or a set.
func installLine(origin, scope string, ref skill.Ref) string {
	return fmt.Sprintf("skillctl install %s --namespace %s --url %s", text.ShellWord(ref.String()), scope, text.ShellWord(origin))
}

func recipes(origin, namespace string, ref skill.Ref, private bool) []recipe {
	path, mcp := url.PathEscape(ref.String()), origin+"/mcp?namespace="+namespace
	var header, mcpHeader, mcpHeaders, codexToken string
	if private {
		header = ` -H "Authorization: Bearer $SKILLREG_TOKEN"`
		mcpHeader = " \\\n  --header \"Authorization: Bearer $SKILLREG_TOKEN\""
		codexToken = " --bearer-token-env-var SKILLREG_TOKEN"
		mcpHeaders = ",\n" + `      "headers": {"Authorization": "Bearer <token>"}`
	}
	all := []recipe{
		{"Claude Code", "Connects the whole namespace over MCP. The agent then finds this skill by itself when a task calls for it.",
			fmt.Sprintf("claude mcp add --transport http skillreg %s%s", text.ShellWord(mcp), mcpHeader)},
		{"Codex", "Connects the whole namespace over MCP.",
			fmt.Sprintf("codex mcp add skillreg --url %s%s", text.ShellWord(mcp), codexToken)},
		{"Other MCP clients", "For the file in which your client lists its servers.",
			fmt.Sprintf(mcpSettings, mcp, mcpHeaders)},
		{"Agents that read a folder", "Installs this skill where coding agents look for skills.",
			installLine(origin, namespace, ref)},
		{"ADK for Go", "Give the toolset to an agent. It reads a token from SKILLREG_TOKEN.",
			fmt.Sprintf(goRecipe, origin, namespace)},
		{"HTTP", "Returns the instructions and the list of files as JSON.",
			fmt.Sprintf("curl%s %s", header, text.ShellWord(origin+"/api/v1/namespaces/"+namespace+"/skills/"+path+":load"))},
	}
	if private || !skill.PortableName(ref.Name) { // The installer below sends no token, and takes only ASCII names.
		return all
	}
	installer := recipe{
		"The skills installer", "Installs this skill for Claude Code, Codex, Cursor and other coding agents. It needs only Node.js.",
		"DISABLE_TELEMETRY=1 npx skills add " + text.ShellWord(origin+"/n/"+namespace+"/"+path),
	}
	return append([]recipe{installer}, all...)
}

// pythonExamples points each example's client at a namespace of this registry.
func pythonExamples(origin, namespace string, private bool) []agents.Example {
	// Each of Go's escapes is Python's too.
	arguments := fmt.Sprintf("url=%q, namespace=%q", origin, namespace)
	if private {
		// A client that is given a url does not look for a token in the environment.
		arguments += `, token=os.environ["SKILLREG_TOKEN"]`
	}
	connect := strings.NewReplacer(
		"skillreg.Client()", "skillreg.Client("+arguments+")",
		"skillreg.AsyncClient()", "skillreg.AsyncClient("+arguments+")",
		"skillreg.Registry()", "skillreg.Registry("+arguments+")",
	)
	examples := agents.Python()
	for i, example := range examples {
		source := example.Source
		if private && !strings.Contains(source, "\nimport os\n") {
			source = strings.Replace(source, "\nimport sys\n", "\nimport os, sys\n", 1) // One line, so that it grows no longer.
		}
		examples[i].Source = connect.Replace(source)
	}
	return examples
}

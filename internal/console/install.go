package console

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"strings"

	"github.com/skillreg/skillreg/examples/agents"
	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/skill/modeltext"
)

// recipe is how one kind of agent gets a skill.
type recipe struct{ Title, About, Lines string }

// installTarget returns the scope and the ref that get an agent the revision on show. ok is false
// if none does.
func (r *request) installTarget(v *skillView) (scope string, ref skill.Ref, ok bool) {
	if r.User.Set != "" { // The set does the pinning.
		return r.User.Set, skill.Ref{Name: v.Skill.Name}, v.Gets() != 0 && v.Gets() == v.Serving.ByName()
	}
	return v.Skill.Namespace, v.Ref, v.Gets() != 0
}

func (c *console) installPage(r *request) error {
	v, err := c.openSkill(r, "install")
	if err != nil {
		return err
	}
	page := struct {
		*skillView
		NeedsToken bool
		// Installs get Target, and keep its pin. Connections and Python give an agent all of
		// Scope, in which it asks for skills by name alone.
		Scope                 string
		Target                skill.Ref
		Installs, Connections []recipe
		Python                []agents.Example
	}{skillView: v, NeedsToken: !v.Namespace.Public || !r.caller.AllowAnonymous}
	if scope, ref, ok := r.installTarget(v); ok {
		page.Scope, page.Target, page.Installs = scope, ref, installRecipes(r.origin(), scope, ref, page.NeedsToken)
		if v.Serving != nil && v.Serving.ByName() != 0 {
			page.Connections = connectionRecipes(r.origin(), scope, page.NeedsToken)
			page.Python = pythonExamples(r.origin(), scope, page.NeedsToken)
		}
	}
	return r.render("install", v.title("Install"), page)
}

// installLine returns the command that installs a skill from scope, which is a namespace or a set.
func installLine(origin, scope string, ref skill.Ref) string {
	return fmt.Sprintf("skillctl install %s --namespace %s --url %s", text.ShellWord(ref.String()), scope, text.ShellWord(origin))
}

// installRecipes are the ways to get one skill, each of which keeps the ref's pin.
func installRecipes(origin, scope string, ref skill.Ref, private bool) []recipe {
	path, header := url.PathEscape(ref.String()), ""
	if private {
		header = ` -H "Authorization: Bearer $SKILLREG_TOKEN"`
	}
	all := []recipe{{
		"With skillctl", "Puts the skill where Claude Code, Codex, Cursor and other coding agents look for skills.",
		installLine(origin, scope, ref),
	}}
	if !private && skill.PortableName(ref.Name) { // This installer sends no token, and takes only ASCII names.
		all = append(all, recipe{
			"With the skills installer", "Does the same, and needs only Node.js.",
			"DISABLE_TELEMETRY=1 npx skills add " + text.ShellWord(origin+"/n/"+scope+"/"+path),
		})
	}
	return append(all, recipe{
		"Over HTTP", "Returns the instructions and the list of files as JSON.",
		fmt.Sprintf("curl%s %s", header, text.ShellWord(origin+"/api/v1/namespaces/"+scope+"/skills/"+path+":load")),
	})
}

const mcpSettings = `{
  "mcpServers": {
    %q: {
      "type": "http",
      "url": %q%s
    }
  }
}`

const goRecipe = `registry, err := client.New(client.Config{URL: %q, Namespace: %q, Token: os.Getenv("SKILLREG_TOKEN")})
skills, err := adk.NewToolset(adk.Config{Client: registry})`

// connectionRecipes are the ways to let an agent search a whole namespace or set.
func connectionRecipes(origin, scope string, private bool) []recipe {
	name, mcp := mcpServerName(scope), origin+"/mcp?namespace="+scope
	var claudeToken, codexToken, headers string
	if private {
		claudeToken = " \\\n  --header \"Authorization: Bearer $SKILLREG_TOKEN\""
		codexToken = " --bearer-token-env-var SKILLREG_TOKEN"
		headers = ",\n" + `      "headers": {"Authorization": "Bearer <access token>"}`
	}
	return []recipe{
		{"Claude Code", "Connects over MCP, the protocol by which agents call tools.",
			fmt.Sprintf("claude mcp add --transport http %s %s%s", name, text.ShellWord(mcp), claudeToken)},
		{"Codex", "Connects over MCP.", fmt.Sprintf("codex mcp add %s --url %s%s", name, text.ShellWord(mcp), codexToken)},
		{"Other MCP clients", "For the file in which your client lists its servers.", fmt.Sprintf(mcpSettings, name, mcp, headers)},
		{"ADK for Go", "Give the toolset to an agent. It reads an access token from SKILLREG_TOKEN.", fmt.Sprintf(goRecipe, origin, scope)},
	}
}

// mcpServerName returns what an MCP client should call its connection to a namespace or a set.
// A client keeps one server of each name, so no two scopes share one.
func mcpServerName(scope string) string {
	if scope == skill.DefaultNamespace {
		return "skillreg"
	}
	// Clients refuse a dot, and some split a tool's name at underscores. No namespace has two hyphens together.
	name := "skillreg-" + strings.ReplaceAll(scope, ".", "--")
	// A client calls a tool mcp__SERVER__TOOL, and models take 64 characters for that.
	const room, hashLength = 64 - len("mcp____"+modeltext.ResourceTool), 8
	if len(name) > room {
		name = fmt.Sprintf("%s-%.*x", name[:room-1-hashLength], hashLength/2, sha256.Sum256([]byte(scope)))
	}
	return name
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

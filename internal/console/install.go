package console

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/skillreg/skillreg/internal/skill"
)

// recipe is how one kind of agent gets a skill.
type recipe struct{ Title, About, Lines string }

func (c *console) installPage(r *request) error {
	v, err := c.openSkill(r, "install")
	if err != nil {
		return err
	}
	return r.render("install", v.title("Use"), struct {
		*skillView
		Recipes []recipe
	}{v, recipes(r.origin(), v.Skill.Namespace, v.Ref, !v.Namespace.Public)})
}

func recipes(origin, namespace string, ref skill.Ref, private bool) []recipe {
	path, mcp := url.PathEscape(ref.String()), origin+"/mcp?namespace="+namespace
	header, mcpHeader, mcpHeaders := "", "", ""
	if private {
		header = ` -H "Authorization: Bearer $SKILLREG_TOKEN"`
		mcpHeader = " \\\n  --header \"Authorization: Bearer $SKILLREG_TOKEN\""
		mcpHeaders = `, "headers": {"Authorization": "Bearer <token>"}`
	}
	all := []recipe{
		{"Claude Code", "Connects the whole namespace over MCP. The agent then finds this skill by itself when a task calls for it.",
			fmt.Sprintf("claude mcp add --transport http skillreg %s%s", shellWord(mcp), mcpHeader)},
		{"Other MCP clients", "For the file in which your client lists its servers.",
			fmt.Sprintf("{\"mcpServers\": {\n  \"skillreg\": {\"type\": \"http\", \"url\": %q%s}\n}}", mcp, mcpHeaders)},
		{"A folder on disk", "Writes the author's files, for any agent that reads skills from a folder.",
			fmt.Sprintf("skillctl pull %s --namespace %s --url %s", shellWord(ref.String()), namespace, shellWord(origin))},
		{"ADK for Python", "Give the toolset to an agent. It reads a token from SKILLREG_TOKEN.",
			fmt.Sprintf("import skillreg\n\nregistry = skillreg.Registry(url=%q, namespace=%q)\nskills = skillreg.Toolset(registry=registry)", origin, namespace)},
		{"ADK for Go", "Give the toolset to an agent. It reads a token from SKILLREG_TOKEN.",
			fmt.Sprintf("registry, err := client.New(client.Config{URL: %q, Namespace: %q})\nskills, err := adk.NewToolset(adk.Config{Client: registry})", origin, namespace)},
		{"HTTP", "Returns the instructions and the list of files as JSON.",
			fmt.Sprintf("curl%s %s", header, shellWord(origin+"/api/v1/namespaces/"+namespace+"/skills/"+path+":load"))},
	}
	if private { // The installer below cannot send a token.
		return all
	}
	return append([]recipe{{"Coding agents", "Installs this skill for Claude Code, Codex, Cursor and the other agents that the skills installer knows.",
		"npx skills add " + shellWord(origin+"/n/"+namespace+"/"+path)}}, all...)
}

var plainWord = regexp.MustCompile(`^[\pL\pN@%:/._-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

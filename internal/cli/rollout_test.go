package cli

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/oauth2"

	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/access/oidc/oidctest"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// TestRolloutAcrossMachines takes a team with single sign-on and a source through a fix, a recall, a rename
// and a leaver. It runs each paragraph of testdata/rollout.txt on the machine that its first line names.
// Package console tests the page on which a login is confirmed, and e2e/manual follows the guide to rolling out.
func TestRolloutAcrossMachines(t *testing.T) {
	t.Parallel()
	const audience = "https://skills.example.com"
	repo, provider := rt.NewRepository(t), oidctest.Listen(t)
	server := rt.New(t, rt.Allow(repo.URL), func(c *daemon.Config) {
		c.OIDC = daemon.OIDCConfig{Issuers: []string{provider.Issuer}, Audiences: []string{audience}, PrincipalClaims: []string{"login"}}
	})
	provider.Serve(t, server.URL()+"/ui/oidc/callback")
	write := func(edition string) {
		repo.Commit(map[string]string{
			"invoices/SKILL.md": "---\nname: invoices\ndescription: Writes an invoice.\n---\n" + edition + "\n",
			"refunds/limits.md": "The limits of " + edition,
			"refunds/SKILL.md":  "---\nname: refunds\ndescription: Gives a customer their money back.\n---\n" + edition + "\n",
		})
	}
	write("Edition one.")
	bin := t.TempDir()
	if out, err := exec.Command("go", "build", "-o", bin, "../../cmd/skillctl").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	person := func(subject, group string) string {
		return provider.JobToken(t, audience, time.Hour, map[string]any{"login": subject, "groups": []string{group}})
	}
	tokens := map[string]string{
		"admin's machine": server.AdminToken, "maintainer's machine": person("lead", "payments-leads"),
		"second maintainer's machine": person("deputy", "payments-leads"),
		"first laptop":                person("first", "payments"), "second laptop": person("second", "payments"),
	}
	root, exports, said := t.TempDir(), map[string]string{}, ""
	page := string(rt.Call(os.ReadFile("testdata/rollout.txt")).OK(t))
	page = strings.NewReplacer("https://skills.example.com", server.URL(), "https://github.com/example/skills", repo.URL,
		"login.example.com", strings.TrimPrefix(provider.Issuer, "http://")).Replace(page)
	blocks := regexp.MustCompile(`# On the (.*)\n((?:.+\n)+)`).FindAllStringSubmatch(page, -1)
	if len(blocks) != strings.Count(page, "\n\n")+1 {
		t.Fatal("a block does not say where it runs")
	}
	all := workspace{user{t: t}, root}
	production := func() string { return strings.TrimSpace(all.read("admin's machine/project/production-token")) }
	var open *conversation
	for _, block := range blocks {
		machine, script := block[1], block[2]
		switch { // This is what has happened by the time of a block.
		case strings.Contains(script, "review show"):
			write("Edition two.")
		case strings.Contains(script, "review list\nskillctl set approve"):
			newConversation(t, server, production()).load("refunds").says("Edition one.")
			signInAt(t, server, root, "maintainer's machine").exits(exitDenied, "set", "approve", "prod")
		case strings.Contains(script, "quarantine"):
			chat := newConversation(t, server, production())
			chat.load("refunds").says("Edition two.")
			chat.load("invoices").says("Edition one.")
			signIn(t, server.URL(), production(), "payments").exits(exitDenied, "show", "invoices")
		case strings.Contains(script, "skillctl rename"):
			open = newConversation(t, server, production())
			open.load("refunds").says("Edition one.", "refunds@1")
		}
		home := writeTree(t, filepath.Join(root, machine), map[string]string{"project/README": ""})
		cmd := exec.CommandContext(t.Context(), "sh", "-ec", exports[machine]+script)
		exports[machine] += strings.Join(regexp.MustCompile(`export .*\n`).FindAllString(script, -1), "")
		cmd.Dir = filepath.Join(home, "project")
		cmd.Env = []string{
			"PATH=" + bin, "HOME=" + home, "DBUS_SESSION_BUS_ADDRESS=unix:path=/nonexistent",
		}
		cmd.Path = rt.Call(exec.LookPath("sh")).OK(t)
		out := rt.Call(cmd.StdoutPipe()).OK(t)
		cmd.Stderr = cmd.Stdout
		rt.Call(0, cmd.Start()).OK(t)
		for lines := bufio.NewReader(out); ; {
			line, err := lines.ReadString('\n')
			if said += line; err == io.EOF {
				break
			}
			if _, code, asks := strings.Cut(line, "enter the code "); asks {
				rt.Call(0, server.Access.DecideLogin(t.Context(), access.Caller{Token: access.Secret(tokens[machine])},
					strings.TrimSpace(code), true)).OK(t)
			}
		}
		if err := cmd.Wait(); err != nil {
			t.Fatalf("on the %s: %v\n%s", machine, err, said)
		}
	}
	output{t: t, stdout: said}.says("changed refunds: revision 1 to 2", "refunds@2: would be updated", "2 oidc:first@", "2 oidc:second@",
		"card numbers", "renamed refunds@1 to returns@1", "returns@1: installed", "refunds@1: removed")
	if n := strings.Count(said, "refunds@2: recalled"); n != 2 {
		t.Errorf("%d laptops recalled it:\n%s", n, said)
	}
	all.holds("first laptop/.claude/skills/returns/SKILL.md", "Edition one.")
	all.lacks("first laptop/.claude/skills/refunds", "first laptop/.agents/skills/refunds")
	all.holds("second laptop/project/.agents/skills/refunds/SKILL.md", "Edition one.")
	open.call("load_skill_resource", map[string]any{"name": "refunds@1", "path": "limits.md"}).says("The limits of Edition one.")
	open.load("refunds").says("Edition one.", "refunds is now returns")
	open.call("search_skills", map[string]any{"query": "give a customer their money back"}).says("returns").omits("refunds")

	_, leaving, _ := strings.Cut(said, "Revoked")
	output{t: t, stdout: leaving}.says("source payments team")
	signInAt(t, server, root, "maintainer's machine").exits(exitDenied, "list")
	write("Edition three.")
	signInAt(t, server, root, "second maintainer's machine").ok("source", "sync", "team")
	signInAt(t, server, root, "second maintainer's machine").ok("review", "list").says("returns@3")

	logins := filepath.Join(root, "first laptop/.config/skillreg/logins.json")
	if mode := rt.Call(os.Stat(logins)).OK(t).Mode(); mode != 0o600 {
		t.Errorf("the login's file has mode %v", mode)
	}
	first := signInAt(t, server, root, "first laptop")
	skillctl := func(args ...string) string {
		cmd := exec.Command(filepath.Join(bin, "skillctl"), args...)
		cmd.Env = []string{"HOME=" + filepath.Join(root, "first laptop")}
		return string(rt.Call(cmd.CombinedOutput()).OK(t))
	}
	output{t: t, stdout: skillctl("whoami")}.says("oidc:first@", "payments=reader")
	// The same registry under another address is not sent the token.
	output{t: t, stdout: skillctl("whoami", "--url", strings.Replace(server.URL(), "127.0.0.1", "localhost", 1))}.says("(anonymous)")
	skillctl("logout")
	first.exits(exitDenied, "list")
}

// signInAt returns a user who has the token that skillctl login stored on a machine.
func signInAt(t *testing.T, server *rt.Server, root, machine string) user {
	logins := rt.Call(os.ReadFile(filepath.Join(root, machine, ".config/skillreg/logins.json"))).OK(t)
	return signIn(t, server.URL(), regexp.MustCompile(`skr_\w+`).FindString(string(logins)), "payments")
}

// conversation is a production agent's session, in the official MCP client.
type conversation struct {
	t       *testing.T
	session *sdk.ClientSession
}

func newConversation(t *testing.T, server *rt.Server, token string) *conversation {
	transport := &sdk.StreamableClientTransport{
		Endpoint:   server.URL() + "/mcp?namespace=payments.prod",
		HTTPClient: oauth2.NewClient(t.Context(), oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token})),
	}
	session := rt.Call(sdk.NewClient(&sdk.Implementation{Name: "agent"}, nil).Connect(t.Context(), transport, nil)).OK(t)
	t.Cleanup(func() { session.Close() })
	return &conversation{t, session}
}

func (c *conversation) call(tool string, arguments map[string]any) output {
	result := rt.Call(c.session.CallTool(c.t.Context(), &sdk.CallToolParams{Name: tool, Arguments: arguments})).OK(c.t)
	return output{t: c.t, stdout: string(rt.Call(json.Marshal(result.Content)).OK(c.t))}
}

func (c *conversation) load(name string) output {
	return c.call("load_skill", map[string]any{"name": name})
}

package cli

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/access/oidc/oidctest"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// TestRolloutPage runs each block of docs/guides/rollout.md on the machine that its first line
// names. Package console tests the page on which a login is confirmed.
func TestRolloutPage(t *testing.T) {
	t.Parallel()
	const audience = "https://skills.example.com"
	repo, provider := rt.NewRepository(t), oidctest.Listen(t)
	server := rt.New(t, rt.Allow(repo.URL), func(c *daemon.Config) {
		c.OIDC = daemon.OIDCConfig{Issuers: []string{provider.Issuer}, Audiences: []string{audience}, PrincipalClaims: []string{"login"}}
	})
	provider.Serve(t, server.URL()+"/ui/oidc/callback")
	refunds := func(edition string) {
		repo.Commit(map[string]string{
			"refunds/SKILL.md": "---\nname: refunds\ndescription: Gives a customer their money back.\n---\n" + edition + "\n",
		})
	}
	refunds("Edition one.")
	bin := t.TempDir()
	if out, err := exec.Command("go", "build", "-o", bin, "../../cmd/skillctl").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	person := func(subject, group string) string {
		return provider.JobToken(t, audience, time.Hour, map[string]any{"login": subject, "groups": []string{group}})
	}
	tokens := map[string]string{
		"admin's machine": server.AdminToken, "maintainer's machine": person("lead", "payments-leads"),
		"first laptop": person("first", "payments"), "second laptop": person("second", "payments"),
	}
	root, exports, said := t.TempDir(), map[string]string{}, ""
	page := string(rt.Call(os.ReadFile("../../docs/guides/rollout.md")).OK(t))
	page = strings.NewReplacer("https://skills.example.com", server.URL(), "https://github.com/example/skills", repo.URL).Replace(page)
	blocks := regexp.MustCompile("(?s)```sh\n# On the ([^\n]*)\n(.*?)```").FindAllStringSubmatch(page, -1)
	if len(blocks) != strings.Count(page, "```")/2 {
		t.Fatal("a block does not say where it runs")
	}
	for _, block := range blocks {
		machine, script := block[1], block[2]
		if strings.Contains(script, "review show") {
			refunds("Edition two.")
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
		"card numbers")
	if n := strings.Count(said, "refunds@2: recalled"); n != 2 {
		t.Errorf("%d laptops recalled it:\n%s", n, said)
	}
	all := workspace{user{t: t}, root}
	all.holds("first laptop/.claude/skills/refunds/SKILL.md", "Edition one.")
	all.holds("second laptop/project/.agents/skills/refunds/SKILL.md", "Edition one.")

	logins := filepath.Join(root, "first laptop/.config/skillreg/logins.json")
	if mode := rt.Call(os.Stat(logins)).OK(t).Mode(); mode != 0o600 {
		t.Errorf("the login's file has mode %v", mode)
	}
	token := regexp.MustCompile(`skr_\w+`).FindString(string(rt.Call(os.ReadFile(logins)).OK(t)))
	skillctl := func(args ...string) string {
		cmd := exec.Command(filepath.Join(bin, "skillctl"), args...)
		cmd.Env = []string{"HOME=" + filepath.Join(root, "first laptop")}
		return string(rt.Call(cmd.CombinedOutput()).OK(t))
	}
	output{t: t, stdout: skillctl("whoami")}.says("oidc:first@", "payments=reader")
	// The same registry under another address is not sent the token.
	output{t: t, stdout: skillctl("whoami", "--url", strings.Replace(server.URL(), "127.0.0.1", "localhost", 1))}.says("(anonymous)")
	skillctl("logout")
	signIn(t, server.URL(), token, "payments").exits(exitDenied, "list")
}

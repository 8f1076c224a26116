//go:build unix

package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

const failingLog = `{"version":"2.1.0","runs":[{"tool":{"driver":{"name":"lint"}},"results":[{"ruleId":"R\u001b[2J","level":"error",
	"message":{"text":"<b>\u001b]0;title\u0007"},"locations":[{"physicalLocation":{"artifactLocation":{"uri":"x/SKILL.md"},
	"region":{"startLine":5}}}]}]}]}`

// awaitingScanner returns an admin, and a checker for whom the skills "good" and "bad" wait.
func awaitingScanner(t *testing.T) (admin, job user) {
	t.Parallel()
	server := rt.New(t, rt.KeywordsOnly)
	admin = adminOf(t, server)
	admin.ok("namespace", "edit", "default", "--require-check", "scanner").says("required checks: scanner")
	admin.ok("publish", skillFolder(t, "good", "Be kind.")).says("is not served until it passes check:scanner")
	admin.ok("publish", skillFolder(t, "bad", "Be rude.")).says("bad@1, which has yet to pass its checks").omits("waits for review")
	return admin, signIn(t, server.URL(), server.Token(t, "job", "default", skill.Checker), "default")
}

func runScript(script string, flags ...string) []string {
	return slices.Concat([]string{"check", "run", "scanner"}, flags, []string{"--", "sh", "-c", script, "sh", "{}"})
}

func TestCheckRunTakesTheExitStatus(t *testing.T) {
	admin, job := awaitingScanner(t)
	admin.exits(exitFailed, runScript("true")...).says("good@1 still waits", "cannot vouch", "2 revisions got no verdict")
	job.ok(runScript(`echo noise; ! grep rude "$1/SKILL.md"`)...).
		says("good@1 passed the check scanner. It is available.", "exit status 1: Be rude.", "1 passed, 1 failed")
	admin.ok("show", "good").says("Be kind.")
	admin.ok("review", "show", "bad@1").says("check scanner: failed, reported by job")
	admin.ok("review", "list", "--finding", "check:scanner").says("bad@1")
	job.ok(runScript("false")...).says("Checked 0 revisions")
	job.ok("check", "list", "scanner", "--failed").says("bad@1 pending failed")
	got := decoded[map[string][]struct{ Skill, Status string }](job.ok(runScript("true", "--failed", "--json")...))
	if reports := got["reports"]; len(reports) != 1 || reports[0].Status != "available" {
		t.Errorf("got %v", got)
	}
}

func TestCheckRunPrefersSARIFToTheExitStatus(t *testing.T) {
	admin, job := awaitingScanner(t)
	logs := writeTree(t, t.TempDir(), map[string]string{"bad": failingLog, "good": `{"version":"2.1.0","runs":[{"results":[]}]}`})
	job.ok(runScript(`cat "`+logs+`/${1##*/}"; grep -q rude "$1/SKILL.md"`)...).
		says("good@1 passed", "bad@1 failed", "SKILL.md:5: <b>").omits("\x1b", "\a")
	admin.ok("review", "show", "bad@1").says("SKILL.md:5: <b>").omits("\x1b", "\a")
}

func TestCheckRunLeavesWaitingWhatGotNoVerdict(t *testing.T) {
	_, job := awaitingScanner(t)
	child := filepath.Join(t.TempDir(), "child")
	for script, want := range map[string]string{
		"no-such-scanner": "cannot start",
		"kill -9 $$":      "was ended",
		"echo Scanning; echo '" + strings.ReplaceAll(failingLog, `\`, "") + "'": "is not JSON",
		`echo '{"version":"2.1.0","runs":[{"results":null}]}'`:                  "did not finish",
		`echo '{"version":"2.1.0","runs":['; head -c 9000000 /dev/zero`:         "over 8 MiB",
	} {
		job.exits(exitFailed, runScript(script)...).says(want)
	}
	job.exits(exitFailed, "check", "run", "scanner", "--", "no-such-scanner", "{}").says("cannot start")
	job.exits(exitFailed, runScript("sleep 600 & echo $! > "+child+"; wait", "--timeout", "1s")...).says("took over 1s")
	pid, _ := strconv.Atoi(strings.TrimSpace(string(rt.Call(os.ReadFile(child)).OK(t))))
	rt.Eventually(t, "the command's child has ended", func() bool {
		state, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat") // In a container, nothing may collect it.
		return syscall.Kill(pid, 0) != nil || strings.Contains(string(state), ") Z")
	})
	job.ok("check", "list", "scanner").says("good@1 pending none", "bad@1 pending none")
	job.exits(exitUsage, "check", "run", "scanner", "--", "{}/scripts/run.sh").says("own files")
	job.exits(exitConflict, "check", "run", "scaner", "--", "true", "{}").says(`no check named "scaner"`)
	job.ok("check", "run", "scanner", "--", "grep", "-r", "kind").says("good@1 passed", "bad@1 failed")
}

func TestCheckRunGivesArgumentsAsTheyAreAndKeepsTheToken(t *testing.T) {
	server := rt.New(t, rt.KeywordsOnly)
	admin, token := adminOf(t, server), server.Token(t, "job", "default", skill.Checker)
	admin.ok("namespace", "edit", "default", "--require-check", "scanner")
	admin.ok("publish", skillFolder(t, "good", "Be kind."))
	t.Setenv("SKILLREG_TOKEN", token)
	t.Setenv("CI_SECRET", "Bearer "+token)
	t.Setenv("SCANNER_KEY", "its own")
	seen := filepath.Join(t.TempDir(), "seen")
	job := user{t: t, flags: []string{"--url", server.URL()}}
	job.ok("check", "run", "scanner", "--", "sh", "-c", `{ env; echo "$1"; } > "$2"`, "sh", "$(id); --dir={}", seen)
	got := output{t: t, stdout: string(rt.Call(os.ReadFile(seen)).OK(t))}
	got.says("SCANNER_KEY=its own", "$(id); --dir=/").omits(token, "SKILLREG_")
	if _, folder, _ := strings.Cut(strings.TrimSpace(got.stdout), "--dir="); filepath.Base(folder) != "good" {
		t.Errorf("the folder was %q", folder)
	} else if _, err := os.Stat(folder); err == nil {
		t.Errorf("%s is left behind", folder)
	}
}

func TestCheckReportByHand(t *testing.T) {
	_, job := awaitingScanner(t)
	folder := filepath.Join(t.TempDir(), "bad")
	job.ok("check", "pull", "scanner", "bad@1", folder)
	if got := string(rt.Call(os.ReadFile(filepath.Join(folder, "SKILL.md"))).OK(t)); got != skillMD("bad", "Be rude.") {
		t.Errorf("it pulled %q", got)
	}
	job.exits(exitUsage, "check", "report", "scanner", "bad@1", "--pass", "--fail")
	job.exits(exitUsage, "check", "report", "scanner", "bad@1", "--pass=false")
	job.exits(exitUsage, "check", "report", "scanner", "bad", "--pass")
	job.ok("check", "report", "scanner", "good@1", "--pass", "-m", "18 of 20").says("It is available.")
	job.exits(exitRefused, "check", "report", "scanner", "bad@1", "--sarif", os.DevNull).says("log is empty")
	job.stdin = failingLog
	job.ok("check", "report", "scanner", "bad@1", "--sarif", "-").says("bad@1 failed", "held by findings: check:scanner")
}

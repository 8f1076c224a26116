package clients

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/testing/googletest"
	"github.com/skillreg/skillreg/internal/testing/registrytest"
	"github.com/skillreg/skillreg/internal/testing/testenv"
)

const (
	newestPython = "testdata/google/python/requirements.txt"
	oldestPython = "testdata/google/python/requirements-adk-2.5.txt"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// program returns a command that knows the daemon, and no setting of Google's
// that the machine may have.
func program(t *testing.T, server *registrytest.Server, token string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "GOOGLE_") || strings.HasPrefix(v, "GEMINI_")
	})
	cmd.Env = append(cmd.Env, "SKILLREG_URL="+server.URL(), "SKILLREG_GRPC="+server.GRPCAddress(), "SKILLREG_TOKEN="+token,
		"NO_GCE_CHECK=true", "METADATA_SERVER_DETECTION=none", "OTEL_SDK_DISABLED=true", "no_proxy=127.0.0.1", "PYTHONOPTIMIZE=")
	cmd.Env = append(cmd.Env, testenv.CompileCaches()...)
	return cmd
}

func expectOutput(t *testing.T, cmd *exec.Cmd, want string) {
	t.Helper()
	if output, err := cmd.CombinedOutput(); err != nil || !bytes.Contains(output, []byte(want)) {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
}

func TestADKStaysOnASet(t *testing.T) {
	t.Parallel()
	server, _, _ := googletest.Catalogue(t)
	promote := func() {
		_, err := server.Client.PutSet(server.Admin(t), &pb.PutSetRequest{
			Namespace: "payments", Name: "prod", Rule: &pb.SetRule{All: true},
		})
		check(t, err)
	}
	promote()
	token := registrytest.Call(server.Client.CreateToken(server.Admin(t), &pb.CreateTokenRequest{Set: "payments.prod"})).OK(t).Secret
	cmd := program(t, server, token, testenv.Python(t, newestPython), "testdata/google/python/adk_set.py")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdin, stdout := registrytest.Call(cmd.StdinPipe()).OK(t), bufio.NewScanner(registrytest.Call(cmd.StdoutPipe()).OK(t))
	check(t, cmd.Start())
	var got []string
	for _, change := range []func(){func() {}, func() {
		server.Publish(t, "payments", "travel-policy", "Says which travel is booked.", "The new policy.")
	}, promote} {
		change()
		_, _ = stdin.Write([]byte("\n"))
		stdout.Scan()
		got = append(got, stdout.Text())
	}
	if err := errors.Join(stdin.Close(), cmd.Wait()); err != nil {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	const old = "Says what travel may be booked. The remote policy."
	registrytest.WantList(t, got, old, old, "Says which travel is booked. The new policy.")
}

func TestADKForPython(t *testing.T) {
	t.Parallel()
	for name, requirements := range map[string]string{"newest": newestPython, "2.5.0": oldestPython} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			python := testenv.Python(t, requirements)
			server, reader, _ := googletest.Catalogue(t)
			// One hit with this name would fail a whole search in 2.5.0.
			server.Publish(t, "payments", "経費", "Files an expense report from receipts, in Japanese.", "足す。")

			cmd := program(t, server, reader, python, "testdata/google/python/adk_agent.py")
			var stderr bytes.Buffer
			cmd.Stderr = &stderr
			stdin, err := cmd.StdinPipe()
			check(t, err)
			stdout, err := cmd.StdoutPipe()
			check(t, err)
			check(t, cmd.Start())
			var said []string
			for lines := bufio.NewScanner(stdout); lines.Scan(); {
				if said = append(said, lines.Text()); lines.Text() == "stop" {
					check(t, server.Stop(t.Context()))
					check(t, stdin.Close())
				}
			}
			if err := cmd.Wait(); err != nil || !slices.Equal(said, []string{"stop", "passed"}) {
				t.Fatalf("the agent said %q and ended with %v:\n%s", said, err, &stderr)
			}
		})
	}
}

func TestVertexSDK(t *testing.T) {
	t.Parallel()
	python := testenv.Python(t, newestPython)
	server, _, maintainer := googletest.Catalogue(t)
	expectOutput(t, program(t, server, maintainer, python, "testdata/google/python/vertex_sdk.py"), "passed")
}

func TestGeneratedPythonClientOverGRPC(t *testing.T) {
	t.Parallel()
	python := testenv.Python(t, newestPython)
	server := googletest.NewPayments(t, registrytest.KeywordsOnly)
	made := server.HTTP(t, http.MethodPost, "/v1/projects/payments/locations/global/skills?skillId=made", "", "{}",
		"Content-Type", "application/json", "X-Goog-Api-Key", server.AdminToken)
	var operation struct{ Name string }
	if err := json.Unmarshal([]byte(made.Body), &operation); err != nil || made.Status != http.StatusOK {
		t.Fatalf("creating a skill answers %d %.500s", made.Status, made.Body)
	}
	cmd := program(t, server, server.AdminToken, python, "testdata/google/python/generated_client.py")
	cmd.Env = append(cmd.Env, "OPERATION="+operation.Name)
	expectOutput(t, cmd, "passed")
}

func TestADKForJavaScript(t *testing.T) {
	t.Parallel()
	// Node looks for packages beside the script, and the shared folder is read-only.
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS("testdata/google/javascript")))
	check(t, os.Symlink(filepath.Join(testenv.Node(t, "testdata/google/javascript"), "node_modules"), filepath.Join(dir, "node_modules")))
	node := testenv.NodeProgram(t)
	server, reader, _ := googletest.Catalogue(t)
	expectOutput(t, program(t, server, reader, node, filepath.Join(dir, "adk_agent.js")), "passed")
}

func TestGoRESTClient(t *testing.T) {
	t.Parallel()
	// One after the other, so that the second finds the first's packages compiled.
	for _, version := range []string{"v1", "v1alpha"} {
		t.Run(version, func(t *testing.T) {
			server := googletest.NewPayments(t)
			cmd := program(t, server, server.Token(t, "maintainer", "payments", skill.Maintainer),
				"go", "test", "-C", "testdata/google/go", "-count=1", "-v", "-tags="+version)
			expectOutput(t, cmd, "--- PASS: TestRoutes")
		})
	}
}

package agents_test

import (
	"os/exec"
	"testing"

	"github.com/skillreg/skillreg/internal/testing/agenttest"
	"github.com/skillreg/skillreg/internal/testing/checkouttest"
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

package main

import (
	"os/exec"
	"testing"

	"github.com/skillreg/skillreg/internal/testing/agenttest"
	"github.com/skillreg/skillreg/internal/testing/checkouttest"
)

func TestExampleUsesFourKindsOfSkill(t *testing.T) {
	checkouttest.DependsOn(t, "../../../client", "../../../examples/agents/skills")
	agent := exec.CommandContext(t.Context(), "go", "run", "-C", "client/adk", "./example")
	agent.Dir = "../../.."
	agenttest.UsesFourKindsOfSkill(t, agent, "name")
}

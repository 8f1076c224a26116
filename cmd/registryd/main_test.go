package main

import (
	"fmt"
	"strings"
	"testing"
)

func TestCommandLine(t *testing.T) {
	t.Setenv("XDG_DATA_HOME", t.TempDir())
	for line, want := range map[string]string{
		"--version":        "registryd version ",
		"admin-token rest": `unknown command "rest"`,
		"verify":           "there is no database in",
	} {
		var out strings.Builder
		root := newRoot()
		root.SetArgs(strings.Fields(line))
		root.SetOut(&out)
		if err := root.ExecuteContext(t.Context()); !strings.Contains(fmt.Sprint(out.String(), err), want) {
			t.Errorf("registryd %s printed %q and gave %v, want %q", line, &out, err, want)
		}
	}
}

//go:build unix

package cli

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/creack/pty"
)

func TestASyncDrawsABarOnATerminal(t *testing.T) {
	_, admin := newLedger(t)
	admin.ok("set", "put", "prod", "--all")
	for flag, draws := range map[string]bool{"--quiet=false": true, "--quiet": false, "--json": false} {
		screen, terminal, err := pty.Open()
		if err != nil {
			t.Fatal(err)
		}
		shown := make(chan []byte)
		go func() {
			defer screen.Close()
			all, _ := io.ReadAll(screen) // It ends with an error once the terminal is closed.
			shown <- all
		}()
		args := slices.Concat(admin.flags, []string{"sync", "prod", flag, "--dir", t.TempDir()})
		code := Run(t.Context(), args, nil, io.Discard, terminal)
		terminal.Close()
		if got := string(<-shown); code != 0 || strings.HasSuffix(got, "] 3/3"+eraseLine) != draws || !draws && got != "" {
			t.Errorf("with %s, it exits %d and shows %q", flag, code, got)
		}
	}
}

//go:build !unix

package checker

import "os/exec"

// endWithChildren does nothing here, so a timeout ends only the command itself.
func endWithChildren(*exec.Cmd) {}

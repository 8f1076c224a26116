//go:build unix

package checker

import (
	"os/exec"
	"syscall"
)

// endWithChildren gives a command a process group of its own, so that a timeout also ends what it has started.
func endWithChildren(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}

package reliability

import "syscall"

// endWithTests leaves no daemon behind when the tests time out or are killed.
func endWithTests() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }

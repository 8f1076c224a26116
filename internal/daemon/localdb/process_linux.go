package localdb

import "syscall"

// stopWithParent has Postgres shut down cleanly when the daemon is killed.
func stopWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGINT }

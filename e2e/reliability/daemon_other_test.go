//go:build !linux

package reliability

import "syscall"

func endWithTests() *syscall.SysProcAttr { return nil }

//go:build !linux

package provision

import "golang.org/x/sys/unix"

func flush(string) error { return unix.Sync() }

package localdb

import (
	"cmp"
	"fmt"
	"syscall"

	"github.com/skillreg/skillreg/internal/platform/fault"
)

// DefaultReserve leaves room for the write-ahead log to reach its limit.
// Postgres stops altogether, reads included, when it cannot extend that log.
const DefaultReserve = 512 << 20

// CheckSpace fails with [fault.ErrExhausted] when the database's disk has less
// free space than the reserve. It is one system call: ask before every write.
func (s *Server) CheckSpace() error { return s.folder.checkSpace(s.reserve) }

// CheckSpace is [Server.CheckSpace] for a database that need not be running.
func CheckSpace(opts Options) error {
	return folderIn(opts.DataDir).checkSpace(cmp.Or(opts.Reserve, DefaultReserve))
}

func (f folder) checkSpace(reserve int64) error {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(string(f), &disk); err != nil {
		return fmt.Errorf("measure the free space of %s: %w", f, err)
	}
	free := int64(disk.Bavail) * int64(disk.Bsize) //nolint:unconvert // Bsize is narrower on macOS
	if free >= reserve {
		return nil
	}
	return fault.Errorf(fault.ErrExhausted,
		"the registry's disk is nearly full (%d MiB free, %d MiB reserved), so writes are refused until space is freed; reads still work",
		free>>20, reserve>>20).Because("DISK_FULL")
}

package install

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func exchange(a, b string) error { return unix.RenamexNp(a, b, unix.RENAME_SWAP) }

func flushFileSystem(string) error { return errors.ErrUnsupported }

// sendToDrive leaves the file in the drive's own cache, which one [os.File.Sync] then empties for all files.
func sendToDrive(f *os.File) error { return unix.Fsync(int(f.Fd())) }

package provision

import (
	"os"

	"golang.org/x/sys/unix"
)

// flush puts dir's files on disk, so that after a power cut no marker vouches
// for files that were lost.
func flush(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	return unix.Syncfs(int(f.Fd()))
}

//go:build !linux && !darwin

package install

import (
	"errors"
	"os"
)

func exchange(string, string) error { return errors.ErrUnsupported }

func flushFileSystem(string) error { return errors.ErrUnsupported }

func sendToDrive(f *os.File) error { return f.Sync() }

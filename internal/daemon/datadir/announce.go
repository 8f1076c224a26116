package datadir

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// Announce records that this process serves a port from that data folder. It
// returns a function that withdraws the record.
func Announce(port, dir string) (withdraw func(), err error) {
	path, err := announcement(port)
	if err != nil {
		return nil, err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	return func() { _ = os.Remove(path) }, writePrivate(path, fmt.Sprintf("%d\n%s", os.Getpid(), dir))
}

// FindAdminToken returns the admin token of this user's daemon at serverURL, or
// "". It looks only where a daemon announced itself, so that the token is not
// offered to another server on this machine, let alone elsewhere.
func FindAdminToken(serverURL string) string {
	u, err := url.Parse(serverURL)
	if err != nil || !IsLoopback(u.Hostname()) || u.Port() == "" {
		return ""
	}
	path, err := announcement(u.Port())
	if err != nil {
		return ""
	}
	record, err := os.ReadFile(path)
	if err != nil {
		return ""
	}
	// A killed daemon leaves its record behind, and anyone may then take its port.
	pid, dir, _ := strings.Cut(string(record), "\n")
	if !running(pid) {
		return ""
	}
	token, _ := ReadAdminToken(dir) // One that cannot be read is not this user's.
	return token
}

// IsLoopback reports whether a host name or address can only mean this machine.
func IsLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

func announcement(port string) (string, error) {
	dir, err := Default()
	return filepath.Join(dir, "ports", port), err
}

func running(pid string) bool {
	id, err := strconv.Atoi(pid)
	if err != nil || id <= 0 {
		return false
	}
	process, err := os.FindProcess(id)
	return err == nil && process.Signal(syscall.Signal(0)) == nil
}

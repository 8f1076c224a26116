package localdb

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// account is the user that Postgres runs as. The zero value means our own.
type account struct {
	name     string
	uid, gid int
}

// unprivilegedUsers stand in for root, which Postgres refuses. The earlier
// ones are shared with fewer other services.
var unprivilegedUsers = []string{"skillreg", "postgres", "nobody"}

// account returns the user that Postgres is to run as. When root opens an ordinary user's
// folder, as with sudo, it is that user, so the folder stays theirs.
func (f folder) account() (account, error) {
	info, err := os.Stat(string(f))
	if err != nil {
		return account{}, err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && stat.Uid != 0 && os.Geteuid() == 0 {
		return account{name: fmt.Sprint(stat.Uid), uid: int(stat.Uid), gid: int(stat.Gid)}, nil
	}
	return defaultAccount()
}

func defaultAccount() (account, error) {
	if os.Geteuid() != 0 {
		return account{}, nil
	}
	for _, name := range unprivilegedUsers {
		u, err := user.Lookup(name)
		if err != nil {
			continue
		}
		uid, uidErr := strconv.Atoi(u.Uid)
		gid, gidErr := strconv.Atoi(u.Gid)
		if errors.Join(uidErr, gidErr) == nil && uid > 0 {
			return account{name: name, uid: uid, gid: gid}, nil
		}
	}
	return account{}, fmt.Errorf("it cannot run as root, and none of the users %v exists: "+
		"add one, or start registryd as an ordinary user", unprivilegedUsers)
}

func (a account) isSelf() bool { return a.name == "" }

func (a account) credential() *syscall.Credential {
	if a.isSelf() {
		return nil
	}
	return &syscall.Credential{Uid: uint32(a.uid), Gid: uint32(a.gid)}
}

// give makes the account own dir and all in it, as it must after root has
// copied a data folder. dir changes hands last, so an interrupted walk is redone.
func (a account) give(dir string) error {
	if a.isSelf() {
		return nil
	}
	info, err := os.Stat(dir)
	if err != nil || owner(info) == a.uid {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	err = fs.WalkDir(root.FS(), ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		return root.Lchown(path, a.uid, a.gid)
	})
	if err == nil {
		err = os.Chown(dir, a.uid, a.gid)
	}
	if err != nil {
		return fmt.Errorf("give %s to user %s: %w", dir, a.name, err)
	}
	return nil
}

// canEnter reports whether the account may pass through those folders of path
// that exist.
func (a account) canEnter(path string) bool {
	if a.isSelf() {
		return true
	}
	if target, err := filepath.EvalSymlinks(path); err == nil && target != path && !a.canEnter(target) {
		return false
	}
	if info, err := os.Stat(path); err == nil {
		need := fs.FileMode(0o001)
		if owner(info) == a.uid {
			need = 0o100
		}
		if info.Mode()&need == 0 {
			return false
		}
	}
	parent := filepath.Dir(path)
	return parent == path || a.canEnter(parent)
}

func owner(info fs.FileInfo) int {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return int(stat.Uid)
	}
	return -1
}

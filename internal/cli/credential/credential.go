// Package credential keeps what skillctl login leaves on a machine: the registry's address, and a token for
// each registry. A token goes in the system's keyring or, where there is none, in the file that has the
// address, which only its owner can read. Start at [Read].
package credential

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/zalando/go-keyring"
)

const keyringService = "skillreg"

// Logins are the registries that one user has signed in to.
type Logins struct {
	// Current is the address of the last login.
	Current string `json:"current,omitempty"`
	// Tokens holds a token for each registry's address. An empty one means that the token is in the keyring.
	Tokens map[string]string `json:"tokens"`

	path string
}

// Read returns the user's logins. A user without a folder for settings has none.
func Read() (*Logins, error) {
	l := &Logins{Tokens: map[string]string{}}
	dir, err := os.UserConfigDir()
	if err != nil {
		return l, nil
	}
	l.path = filepath.Join(dir, "skillreg", "logins.json")
	content, err := os.ReadFile(l.path)
	if errors.Is(err, fs.ErrNotExist) {
		return l, nil
	}
	if err == nil {
		err = json.Unmarshal(content, l)
	}
	if err != nil {
		return l, fmt.Errorf("read %s (delete it, and log in again): %w", l.path, err)
	}
	return l, nil
}

// Token returns the token for exactly that address, or "" if there is none.
func (l *Logins) Token(address string) (string, error) {
	token, known := l.Tokens[address]
	if !known || token != "" {
		return token, nil
	}
	token, err := keyring.Get(keyringService, address)
	if err != nil {
		return "", fmt.Errorf("read the token for %s from the keyring (unlock it, or log in again): %w", address, err)
	}
	return token, nil
}

// Save keeps a token, makes its address the current one, and says where the token is.
func (l *Logins) Save(address, token string) (place string, err error) {
	if l.Tokens == nil {
		l.Tokens = map[string]string{}
	}
	l.Current, l.Tokens[address], place = address, token, l.path
	if keyring.Set(keyringService, address, token) == nil {
		l.Tokens[address], place = "", "the system's keyring"
	}
	return place, l.write()
}

// Forget removes a login.
func (l *Logins) Forget(address string) error {
	if l.Tokens[address] == "" {
		_ = keyring.Delete(keyringService, address) // Its token is revoked, and nothing leads to it.
	}
	if delete(l.Tokens, address); l.Current == address {
		l.Current = ""
	}
	return l.write()
}

func (l *Logins) write() error {
	if l.path == "" {
		return errors.New("there is no home folder to keep the login in")
	}
	if err := os.MkdirAll(filepath.Dir(l.path), 0o700); err != nil {
		return err
	}
	next, err := os.CreateTemp(filepath.Dir(l.path), ".logins-") // Its mode is 0600.
	if err != nil {
		return err
	}
	defer os.Remove(next.Name())
	if err := errors.Join(json.NewEncoder(next).Encode(l), next.Sync(), next.Close()); err != nil {
		return err
	}
	return os.Rename(next.Name(), l.path)
}

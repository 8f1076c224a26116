package install

import (
	"errors"
	"os"
	"slices"
	"strings"
)

// This file keeps up this machine's own records of a scope. Each is checked at every run,
// and not only written once, because a full disk can leave a file empty.

// recordsAreIgnored reports whether git passes over the records.
func (s Scope) recordsAreIgnored() bool {
	content, err := os.ReadFile(s.gitignore())
	return err == nil && slices.Contains(strings.Fields(string(content)), "*")
}

// unrecorded reports whether the records are behind. A scope has none before it has a lock file.
func (in *Installer) unrecorded() bool {
	s := in.scope
	if !exists(s.lockPath) {
		return false
	}
	return in.recalls.unsaved || !s.recordsAreIgnored() || s.savedSeed() == "" || !s.profileIsListed() ||
		len(s.deadLinks())+len(in.leftovers()) > 0
}

// keepRecords brings up to date the records that do not depend on the registry's answers.
// It leaves a failure for [Installer.Close] to return, so that a full disk stops no recall.
func (in *Installer) keepRecords() {
	s := in.scope
	if !s.recordsAreIgnored() {
		in.unsaved = errors.Join(in.unsaved, replaceFile(s.gitignore(), []byte("*\n")))
	}
	in.unsaved = errors.Join(in.unsaved, s.saveSeed(), s.listProfile())
	in.id, in.idIsSaved = s.installationID()
	for _, link := range s.deadLinks() {
		in.unsaved = errors.Join(in.unsaved, os.Remove(link))
	}
}

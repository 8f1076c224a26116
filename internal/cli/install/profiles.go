package install

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// This file looks after the links of a user who has several profiles of Claude Code, each with its own
// CLAUDE_CONFIG_DIR. They share the skills of the user's scope, so a skill that leaves must leave them all.

// maxProfiles bounds the list of profiles. One that drops off it loses its dead links at its own next sync.
const maxProfiles = 64

// profiles returns the folders of links that the user's scope has been used with, the latest first.
func (s Scope) profiles() (folders []string) {
	if s.project != "" {
		return nil
	}
	content, err := os.ReadFile(s.profileList())
	if err != nil || json.Unmarshal(content, &folders) != nil {
		return nil // Each profile lists itself again at its next run.
	}
	return folders
}

// profileIsListed reports whether the present profile is in the list already. It is always true of a
// project.
func (s Scope) profileIsListed() bool {
	return s.project != "" || slices.Contains(s.profiles(), s.claude)
}

func (s Scope) listProfile() error {
	if s.profileIsListed() {
		return nil
	}
	folders := append([]string{s.claude}, s.profiles()...)
	content, err := json.Marshal(folders[:min(len(folders), maxProfiles)])
	if err != nil {
		return err
	}
	return replaceFile(s.profileList(), content)
}

// deadLinks returns the present profile's links to skills that have left the user's scope.
// A project's links are left alone, since they may be committed for skills that others have.
func (s Scope) deadLinks() (links []string) {
	skills, errSkills := resolve(s.skills())
	claude, errClaude := resolve(s.claude)
	if s.project != "" || errSkills != nil || errClaude != nil {
		return nil
	}
	children, _ := os.ReadDir(claude) // It may not exist yet.
	for _, child := range children {
		link := filepath.Join(claude, child.Name())
		if target, isLink := linkTarget(link); isLink && target == filepath.Join(skills, child.Name()) && !exists(target) {
			links = append(links, link)
		}
	}
	return links
}

// clearOtherProfiles removes every other profile's link to a site, or its unedited copy of the skill.
func (in *Installer) clearOtherProfiles(s *site) (err error) {
	for _, folder := range in.scope.profiles() {
		if samePath(folder, in.scope.claude) || samePath(folder, in.scope.skills()) {
			continue
		}
		if failure := in.clearProfile(folder, s); failure != nil && !errors.Is(failure, fs.ErrNotExist) {
			err = errors.Join(err, fmt.Errorf("remove it from %s: %w", folder, failure))
		}
	}
	return err
}

func (in *Installer) clearProfile(folder string, s *site) error {
	folder, err := filepath.EvalSymlinks(folder)
	if err != nil {
		return err
	}
	path := filepath.Join(folder, filepath.Base(s.folder))
	if target, isLink := linkTarget(path); isLink && target == s.folder {
		return os.Remove(path)
	}
	found, err := look(path, in.source.Limits.TotalBytes, s.ours)
	if err != nil || !slices.Contains(s.ours, found.digest) {
		return err
	}
	return replace(path, nil)
}

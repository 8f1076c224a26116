package repo

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/ingest/internal/filetree"
)

// Omission is a file or folder of a [Tree] that was left out.
type Omission struct {
	// Path is slash-separated, from the tree's Dir.
	Path string `json:"path"`
	// Reason follows "left out, because".
	Reason string `json:"reason"`
}

// ReasonIgnored is the reason given for the paths in [Tree.Ignored].
const ReasonIgnored = "git ignores it"

const (
	reasonUntracked = "it is outside the folder being read, and git does not track it"
	reasonSecret    = "it may hold secrets"
	reasonCache     = "it is a tool's cache"
)

// toolFolders are known by a file in them, since people name them freely.
var toolFolders = []struct{ marker, reason string }{
	{filetree.PythonEnvironmentFile, filetree.ReasonEnvironment},
	{"conda-meta/history", filetree.ReasonEnvironment},
	{"CACHEDIR.TAG", reasonCache},
}

// reasonToOmit says why no package may hold an entry of dir, or returns "".
func (d *disk) reasonToOmit(dir, n *filetree.Node) string {
	name := filetree.Slashed(n.DiskPath)
	switch {
	case !dir.Within(d.base) && !d.tracked[name]:
		return reasonUntracked
	case n.Kind != filetree.Folder && ingest.IsEnvFile(path.Base(name)):
		return reasonSecret
	case n.Kind != filetree.Folder:
		return ""
	case isInstallState(name):
		return reasonInstallState
	}
	if d.submodules[name] {
		entries, err := os.ReadDir(filepath.Join(d.dir, n.DiskPath))
		if err == nil && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return !filetree.Littered(e.Name()) }) {
			return filetree.ReasonSubmodule
		}
	}
	for _, tool := range toolFolders {
		// An environment made in a skill's own folder must not hide the skill.
		if d.holds(n, tool.marker) && !d.holds(n, "SKILL.md") {
			return tool.reason
		}
	}
	return ""
}

// holds reports whether a folder has an entry, without listing it or following links.
func (d *disk) holds(dir *filetree.Node, name string) bool {
	at := filepath.Join(d.dir, dir.DiskPath)
	for segment := range strings.SplitSeq(name, "/") {
		at = filepath.Join(at, segment)
		if info, err := os.Lstat(at); err != nil || info.Mode()&fs.ModeSymlink != 0 {
			return false
		}
	}
	return true
}

var submodulePath = regexp.MustCompile(`(?m)^[ \t]*path[ \t]*=[ \t]*"?([^"\r\n]*[^"\s])`)

// readSubmodules notes the submodules that a folder's .gitmodules lists. That
// finds them without git, as in an archive that a git host made.
func (d *disk) readSubmodules(diskDir string, entries []fs.DirEntry) {
	at := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ".gitmodules" && e.Type().IsRegular() })
	if at < 0 {
		return
	}
	list, err := d.smallFile(d.describe(filepath.Join(diskDir, ".gitmodules"), entries[at]), maxManifestBytes)
	if err != nil {
		return // Nor could git have used it to check anything out.
	}
	for _, match := range submodulePath.FindAllSubmatch(list, -1) {
		d.submodules[path.Join(filetree.Slashed(diskDir), filetree.Slashed(string(match[1])))] = true
	}
}

// omissions describes omitted entries.
func (d *disk) omissions(nodes []*filetree.Node) (all []Omission) {
	for _, n := range nodes {
		all = append(all, Omission{Path: d.pathOf(n), Reason: n.Reason})
	}
	return all
}

// inOrder sorts omissions by path, and keeps one for each.
func inOrder(all []Omission) []Omission {
	slices.SortStableFunc(all, func(a, b Omission) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(all, func(a, b Omission) bool { return a.Path == b.Path })
}

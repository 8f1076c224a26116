package ingest

import (
	"encoding/json"
	"path"

	"github.com/skillreg/skillreg/internal/platform/text"
)

// This file leaves out what skillctl has installed into a repository. Were an installed
// copy published, it would contest the name of the skill that it is a copy of, and keep
// that skill alive after its removal.

// The places that package install writes to, from a project's folder.
const (
	lockFile     = "skillreg-lock.json"
	agentsFolder = ".agents"
	stateFolder  = ".skillreg"
)

var installFolders = []string{agentsFolder + "/skills", ".claude/skills"}

const maxLockBytes = 16 << 20

const (
	reasonInstalled    = "it is an installed copy, which " + lockFile + " lists"
	reasonInstallState = "it is skillctl's record of what it has installed"
)

// omitInstalls leaves out the installs of a folder that has just been listed, if it is a
// project or a home folder. Nothing below the folder has been searched by then.
func (d *disk) omitInstalls(project *node) {
	lock := project.byName[lockFile]
	if lock == nil && project.byName[agentsFolder] != nil {
		lock, _ = d.lookUp(project, agentsFolder+"/"+lockFile) // Most such folders have none.
	}
	if lock == nil || lock.kind == omitted || lock.kind == folder {
		return
	}
	var listed struct{ Skills map[string]struct{} }
	content, err := d.smallFile(lock, maxLockBytes)
	if err == nil {
		err = json.Unmarshal([]byte(text.Decode(content)), &listed)
	}
	for _, name := range installFolders {
		dir, missing := d.lookUp(project, name)
		if missing != nil || !dir.within(project) {
			continue
		}
		for _, n := range dir.entries() {
			_, installed := listed.Skills[n.name]
			switch {
			case d.base.within(n): // The operator named this very skill.
			case err != nil && n.kind == folder:
				n.fault = refuse("%s cannot be read, so this may be an installed copy: %s", shown(lock.path()), shown(err.Error()))
			case installed:
				n.omit(reasonInstalled)
			}
		}
	}
	// In a skill's own folder, the lock file would make a new revision of it after each sync.
	if project.skillMD != nil && err == nil {
		lock.omit(reasonInstallState)
	}
}

func (n *node) omit(reason string) {
	*n = node{name: n.name, parent: n.parent, diskPath: n.diskPath, kind: omitted, reason: reason}
}

// isInstallState reports whether a path is the folder of skillctl's receipts and recalled skills.
func isInstallState(name string) bool {
	return path.Base(name) == stateFolder && path.Base(path.Dir(name)) == agentsFolder
}

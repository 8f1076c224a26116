package repo

import (
	"encoding/json"
	"path"

	"github.com/skillreg/skillreg/internal/ingest/internal/filetree"
	"github.com/skillreg/skillreg/internal/ingest/internal/problem"
	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/skill"
)

// This file leaves out what skillctl has installed into a repository. Were an installed
// copy published, it would contest the name of the skill that it is a copy of, and keep
// that skill alive after its removal.

const maxLockBytes = 16 << 20

const reasonInstallState = "it is skillctl's record of what it has installed"

// omitInstalls leaves out the installs of a folder that has just been listed, if it is a
// project or a home folder. Nothing below the folder has been searched by then.
func (d *disk) omitInstalls(project *filetree.Node) {
	lock := project.ByName[skill.LockFile]
	if lock == nil && project.ByName[skill.AgentsFolder] != nil {
		lock, _ = d.LookUp(project, skill.AgentsFolder+"/"+skill.LockFile) // Most such folders have none.
	}
	if lock == nil || lock.Kind == filetree.Omitted || lock.Kind == filetree.Folder {
		return
	}
	var listed struct{ Skills map[string]struct{} }
	content, err := d.smallFile(lock, maxLockBytes)
	if err == nil {
		err = json.Unmarshal([]byte(text.Decode(content)), &listed)
	}
	for _, name := range []string{skill.AgentsFolder, skill.ClaudeFolder} {
		dir, missing := d.LookUp(project, name+"/"+skill.SkillsFolder)
		if missing != nil || !dir.Within(project) {
			continue
		}
		for _, n := range dir.Entries() {
			_, installed := listed.Skills[n.Name]
			switch {
			case d.base.Within(n): // The operator named this very skill.
			case err != nil && n.Kind == filetree.Folder:
				n.Fault = problem.Refuse("%s cannot be read, so this may be an installed copy: %s",
					problem.Shown(lock.Path()), problem.Shown(err.Error()))
			case installed:
				n.Omit(filetree.ReasonInstalled)
			}
		}
	}
	// In a skill's own folder, the lock file would make a new revision of it after each sync.
	if project.SkillMD != nil && err == nil {
		lock.Omit(reasonInstallState)
	}
}

// isInstallState reports whether a path is the folder of skillctl's receipts and recalled skills.
func isInstallState(name string) bool {
	return path.Base(name) == skill.InstallStateFolder && path.Base(path.Dir(name)) == skill.AgentsFolder
}

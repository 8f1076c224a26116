package installs

import (
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/store"
)

// This file says what goes on record about an installation.

const maxInstallationName = 128

// Installation is one project or global folder on one machine, as it describes itself.
type Installation struct {
	// ID is empty if the caller names none.
	ID, Name string
	// Complete says that it lists all that it has.
	Complete bool
}

func (in Installation) check() error {
	if err := catalog.CheckInstallationID(in.ID); err != nil {
		return err
	}
	if in.ID == "" && (in.Complete || in.Name != "") {
		return fault.InField("installation", fault.Errorf(fault.ErrInvalid,
			"an installation's name, or a complete list of its skills, needs the installation's ID too"))
	}
	return fault.CheckText("installation_name", in.Name, maxInstallationName)
}

// onDisk returns what some installs have on disk, whether or not that has been recalled.
func onDisk(v *access.Viewer, installs []Install, keys []installKey, copies map[installKey][]store.Copy) *store.OnDisk {
	contents := &store.OnDisk{Skills: map[int64][]int64{}}
	for i, in := range installs {
		if !in.Present {
			continue
		}
		found := copies[keys[i]]
		if len(found) > 0 {
			cp := found[len(found)-1]
			contents.Skills[cp.NamespaceID] = append(contents.Skills[cp.NamespaceID], cp.SkillID)
			if v.Namespace(cp.NamespaceID).RecordAccess {
				contents.Recorded = append(contents.Recorded, store.SkillRevision{SkillID: cp.SkillID, Number: cp.Number})
			}
		}
		// These files may be on record as an earlier revision too, or in a namespace that the caller cannot read any more.
		if len(found) != 1 {
			contents.Kept = append(contents.Kept, in.Digest)
		}
	}
	contents.Seal()
	return contents
}

package catalog

import (
	"regexp"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/store"
)

// This file records which of a principal's installations has which revision.

const maxInstallationName = 128

var installationID = regexp.MustCompile(`^[A-Za-z0-9_-]{0,64}$`)

// Installation is one project or global folder on one machine, as it describes itself.
type Installation struct {
	// ID is empty if the caller names none.
	ID, Name string
	// Complete says that it lists all that it has.
	Complete bool
}

func (in Installation) check() error {
	if !installationID.MatchString(in.ID) {
		return fault.InField("installation",
			fault.Errorf(fault.ErrInvalid, "an installation's ID is at most 64 letters, digits, hyphens and underscores"))
	}
	if in.ID == "" && (in.Complete || in.Name != "") {
		return fault.InField("installation", fault.Errorf(fault.ErrInvalid, "a name or a complete list needs an installation's ID"))
	}
	return fault.CheckText("installation_name", in.Name, maxInstallationName)
}

// use describes the installation's having a revision on disk.
func (in Installation) use(v *access.Viewer, namespaceID, skillID int64, revision int) Use {
	use := UseOf(v, namespaceID, skillID, revision, true)
	use.Installation, use.InstallationName = in.ID, in.Name
	return use
}

// recordInstalls notes what an installation has on disk, whether or not that has been recalled.
func (sv *Service) recordInstalls(
	v *access.Viewer, from Installation, installs []Install, keys []installKey, copies map[installKey][]store.Copy,
) {
	var uses []Use
	var otherDigests []string
	for i, in := range installs {
		if !in.Present {
			continue
		}
		found := copies[keys[i]]
		if len(found) > 0 {
			cp := found[len(found)-1]
			uses = append(uses, from.use(v, cp.NamespaceID, cp.SkillID, cp.Number))
		}
		// These files may be on record as an earlier revision too, or in a namespace that the caller cannot read any more.
		if len(found) != 1 {
			otherDigests = append(otherDigests, in.Digest)
		}
	}
	if from.Complete || from.ID != "" && len(uses) > 0 {
		sv.usage.Installed(from.ID, uses, from.Complete)
	}
	if from.Complete {
		sv.usage.Listed(store.Installation{Principal: v.Principal, ID: from.ID}, uses, otherDigests)
		return
	}
	for _, use := range uses {
		sv.usage.Held(use)
	}
}

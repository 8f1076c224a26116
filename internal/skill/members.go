package skill

import (
	"strconv"
)

// InstalledMember is a member of a set whose files a machine has.
type InstalledMember struct {
	// Scope is the set's, and Namespace holds the skill.
	Scope, Namespace, Name string
	Revision               int
	Digest                 string
}

// HashMembers returns the hash by which machines and the registry know a list of members. Each field
// comes after its length, so that no other list can be made to have the same text.
func HashMembers(members []InstalledMember) string {
	var text []byte
	for _, m := range members {
		for _, field := range []string{m.Scope, m.Namespace, m.Name, strconv.Itoa(m.Revision), m.Digest} {
			text = append(append(strconv.AppendInt(text, int64(len(field)), 10), ':'), field...)
		}
	}
	return HashBytes(text)
}

package skill

import (
	"strconv"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
)

// InstalledMember is a member of a set whose files a machine has.
type InstalledMember struct {
	// Scope is the set's, and Namespace holds the skill.
	Scope, Namespace, Name string
	Revision               int
	Digest                 string
}

// String returns the line by which a machine tells the registry of the member.
func (m InstalledMember) String() string {
	return m.Scope + " " + m.Namespace + " " + m.Name + " " + strconv.Itoa(m.Revision) + " " + m.Digest
}

// ParseInstalledMember reads what [InstalledMember.String] wrote, and no other spelling.
func ParseInstalledMember(line string) (InstalledMember, error) {
	if fields := strings.Fields(line); len(fields) == 5 {
		revision, _ := strconv.Atoi(fields[3]) // If it is no number, the lines differ.
		if m := (InstalledMember{fields[0], fields[1], fields[2], revision, fields[4]}); m.String() == line {
			return m, nil
		}
	}
	return InstalledMember{}, fault.Errorf(fault.ErrInvalid, "%.200q is not a member's scope, namespace, name, revision and digest", line)
}

// HashMembers returns the hash by which machines and the registry know some members' lines.
func HashMembers(lines []string) string {
	var text []byte
	for _, line := range lines {
		text = append(append(text, line...), '\n')
	}
	return HashBytes(text)
}

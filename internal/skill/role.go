package skill

import (
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
)

// Role is what a caller may do in a namespace. The zero Role is none.
type Role string

// The ladder of roles. Each can do all that those before it can.
const (
	Reader     Role = "reader"
	Proposer   Role = "proposer"
	Publisher  Role = "publisher"
	Maintainer Role = "maintainer"
	// Admin holds in every namespace and over the registry itself.
	Admin Role = "admin"
)

// The roles outside the ladder. A maintainer can do all that they can.
const (
	// Auditor reads what a reader does, and the audit log, holders, reports and settings.
	Auditor Role = "auditor"
	// Checker reads the revisions that await a check and reports verdicts. It is not a reader.
	Checker Role = "checker"
)

// GrantableRoles returns the roles that can be given in a namespace.
func GrantableRoles() []Role {
	return []Role{Reader, Proposer, Publisher, Maintainer, Auditor, Checker}
}

// Check refuses a role that cannot be granted in a namespace.
func (r Role) Check() error {
	if !slices.Contains(GrantableRoles(), r) {
		return fault.Errorf(fault.ErrInvalid, "role %.40q is not one of %v", r, GrantableRoles())
	}
	return nil
}

// Roles is all that someone may do in a namespace, which can be more than any one of their roles
// allows. It is a set of powers: | gives what two grants allow together, and & what both allow.
type Roles uint8

const (
	reads Roles = 1 << iota
	proposes
	publishes
	maintains
	administers
	audits
	checks
	// appointed marks a checker whom an admin chose, and not the team whose work it checks.
	appointed
)

// teamChecker is how a checker that is not appointed is stored.
const teamChecker Role = "team-checker"

// Roles returns all that a role allows. An unknown role allows nothing.
func (r Role) Roles() Roles {
	const publisher = reads | proposes | publishes
	switch r {
	case Reader:
		return reads
	case Proposer:
		return reads | proposes
	case Publisher:
		return publisher
	case Maintainer:
		return publisher | maintains | audits | checks
	case Admin:
		return publisher | maintains | audits | checks | appointed | administers
	case Auditor:
		return reads | audits
	case Checker:
		return checks | appointed
	case teamChecker:
		return checks
	}
	return 0
}

// Covers reports whether r can do all that a role can.
func (r Roles) Covers(role Role) bool {
	needed := role.Roles().Unappointed()
	return needed != 0 && r&needed == needed
}

// Appointed reports whether r has the role checker from an admin. A maintainer's does not.
func (r Roles) Appointed() bool { return r&appointed != 0 }

// Unappointed returns r as someone who is not an admin gives it.
func (r Roles) Unappointed() Roles { return r &^ appointed }

// stored returns the fewest roles that add up to r, with that of the ladder first.
func (r Roles) stored() (names []Role) {
	var sum Roles
	for _, role := range []Role{Admin, Maintainer, Publisher, Proposer, Auditor, Reader, Checker, teamChecker} {
		if powers := role.Roles(); r&powers == powers && sum|powers != sum {
			names, sum = append(names, role), sum|powers
		}
	}
	return names
}

// Names returns the fewest roles that can do all that r can, with that of the ladder first.
func (r Roles) Names() []Role {
	names := r.stored()
	if i := slices.Index(names, teamChecker); i >= 0 {
		names[i] = Checker
	}
	return names
}

func joinRoles(names []Role, separator string) string {
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = string(name)
	}
	return strings.Join(texts, separator)
}

func (r Roles) String() string { return joinRoles(r.Names(), " and ") }

// MarshalText writes names with commas between, so a single role is stored as its name.
func (r Roles) MarshalText() ([]byte, error) { return []byte(joinRoles(r.stored(), ",")), nil }

// UnmarshalText reads what [Roles.MarshalText] wrote.
func (r *Roles) UnmarshalText(text []byte) error {
	*r = 0
	for name := range strings.SplitSeq(string(text), ",") {
		*r |= Role(name).Roles()
	}
	return nil
}

// Everywhere is the key of the [Grants] that hold in every namespace, including later ones.
const Everywhere int64 = 0

// Grants are roles by namespace ID.
type Grants map[int64]Roles

// In returns the roles that hold in a namespace.
func (g Grants) In(namespaceID int64) Roles { return g[namespaceID] | g[Everywhere] }

// Within returns as much of g as other allows too.
func (g Grants) Within(other Grants) Grants {
	both, everywhere := Grants{}, g[Everywhere]&other[Everywhere]
	for _, grants := range []Grants{g, other} {
		for id := range grants {
			if roles := g.In(id) & other.In(id); roles != everywhere {
				both[id] = roles
			}
		}
	}
	if everywhere != 0 {
		both[Everywhere] = everywhere
	}
	return both
}

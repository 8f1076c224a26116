package cache

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"

	core "github.com/skillreg/skillreg/internal/skill"
)

// Address locates a revision. An empty namespace is the client's.
type Address struct {
	Namespace, Ref string
}

// Caller stands for a token at one registry, so that the cache holds no credential.
type Caller struct {
	// id is written to disk. The key, which seals the caller's entries, never is.
	id, key             string
	registry, namespace string
}

// NewCaller returns the caller for a token, and for the URL and namespace of its client.
func NewCaller(registry, namespace, token string) Caller {
	return Caller{
		id:       hex.EncodeToString(mac(token, "id "+registry, nil)[:16]),
		key:      string(mac(token, "key "+registry, nil)),
		registry: registry, namespace: namespace,
	}
}

// UnknownCaller stands for a token that could not be had. Only refusals of every caller reach it.
func UnknownCaller(registry string) Caller {
	return Caller{id: strings.Repeat("0", hashLength), registry: registry}
}

func mac(key, label string, content []byte) []byte {
	sum := hmac.New(sha256.New, []byte(key))
	sum.Write([]byte(label + "\n"))
	sum.Write(content)
	return sum.Sum(nil)
}

// hashLength is the length of what [hash] returns.
const hashLength = 32

func hash(parts ...string) string {
	return core.HashBytes(fmt.Appendf(nil, "%q", parts))[:hashLength]
}

// slot is the name, in memory and on disk, of what a caller has for an address. It is
// "CALLER.SKILL.NUMBER", so that a refusal finds its copies without the tokens that open them.
//
// For "name@number", SKILL is a hash of the registry, the namespace and the name. For any other
// ref it is a hash of the whole address, and NUMBER is noNumber.
type slot string

// Numbers have a fixed width, so that no slot starts with another.
const noNumber = "0000000000"

var slotPattern = regexp.MustCompile(`^[0-9a-f]{32}\.[0-9a-f]{32}\.[0-9]{10}$`)

func (who Caller) slot(at Address) slot {
	namespace := cmp.Or(at.Namespace, who.namespace)
	ref, err := core.ParseRef(at.Ref)
	if err == nil && ref.Qualified == "" {
		if ref.Number != 0 {
			return slot(fmt.Sprintf("%s.%s.%010d", who.id, hash("skill", who.registry, namespace, ref.Name), ref.Number))
		}
		at.Ref = ref.String()
	}
	return slot(who.id + "." + hash("address", who.registry, namespace, at.Ref) + "." + noNumber)
}

func (s slot) numbered() bool { return !strings.HasSuffix(string(s), noNumber) }

// reach is a set of slots: those that start with it. A first part of "*" stands for every caller.
type reach string

// How many of a slot's parts a reach keeps.
const (
	wholeCaller = iota + 1
	wholeSkill
	oneAddress
)

func (s slot) reach(parts int) reach {
	return reach(strings.Join(strings.SplitAfter(string(s), ".")[:parts], ""))
}

func (r reach) forEveryCaller() reach { return "*" + r[hashLength:] }

func (r reach) covers(s slot) bool {
	if rest, everyone := strings.CutPrefix(string(r), "*"); everyone {
		return strings.HasPrefix(string(s[hashLength:]), rest)
	}
	return strings.HasPrefix(string(s), string(r))
}

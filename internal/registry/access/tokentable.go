package access

import (
	"crypto/sha256"
	"maps"

	"github.com/skillreg/skillreg/internal/skill"
)

type tokenHash = [sha256.Size]byte

// maxRecentTokens trades the cost of each change against that of a merge.
const maxRecentTokens = 256

// tokenTable finds tokens by their hashes. It is never changed, so a change makes a new
// one; that copies only the recent tokens, and shares the settled ones.
type tokenTable struct {
	settled, recent map[tokenHash]*skill.Token
}

// live returns the token with that hash, or nil if there is none that works.
func (t tokenTable) live(hash tokenHash) *skill.Token {
	found := t.recent[hash]
	if found == nil {
		found = t.settled[hash]
	}
	if found == nil || !found.Live() {
		return nil
	}
	return found
}

// with returns the table after some tokens have been made or revoked.
func (t tokenTable) with(changed []*skill.Token) tokenTable {
	recent := make(map[tokenHash]*skill.Token, len(t.recent)+len(changed))
	maps.Copy(recent, t.recent)
	// Only the admin token's secret can be replaced, and its old one must then go. A login's
	// is replaced too, as it is collected, but nobody has the old one.
	replaced := false
	for _, token := range changed {
		replaced = replaced || token.ID == adminTokenID
	}
	if !replaced && len(recent)+len(changed) <= maxRecentTokens {
		for _, token := range changed {
			recent[tokenHash(token.Hash)] = token
		}
		return tokenTable{t.settled, recent}
	}
	settled := make(map[tokenHash]*skill.Token, len(t.settled)+len(changed))
	maps.Copy(settled, t.settled)
	maps.Copy(settled, recent)
	maps.DeleteFunc(settled, func(_ tokenHash, old *skill.Token) bool { return !old.Live() || replaced && old.ID == adminTokenID })
	for _, token := range changed {
		settled[tokenHash(token.Hash)] = token
	}
	return tokenTable{settled: settled}
}

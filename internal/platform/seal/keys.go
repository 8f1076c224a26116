package seal

import (
	"crypto/hkdf"
	"crypto/sha256"
)

// Keys is the secret that all replicas share, from which each purpose gets a key of its own.
type Keys []byte

// For returns 32 secret bytes for a purpose, the same on every replica.
func (k Keys) For(purpose string) []byte {
	key, _ := hkdf.Key(sha256.New, k, nil, purpose, sha256.Size) // It fails only for a longer key.
	return key
}

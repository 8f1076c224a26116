// Package seal encrypts the secrets that the registry must be able to read back, such as a
// source's token. Start at [Box]; [Keys] derives a key for each purpose.
package seal

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"

	"github.com/skillreg/skillreg/internal/platform/fault"
)

// Box seals and opens secrets with AES-GCM.
type Box struct {
	// keys are tried in turn, and the first seals.
	keys []cipher.AEAD
}

// New returns a box. shared is a key that the database holds. own, unless empty, is the
// operator's key, which the database does not hold. Secrets that were sealed before the
// operator set a key still open.
func New(shared []byte, own string) (*Box, error) {
	materials := []string{""}
	if own != "" {
		materials = []string{own, ""}
	}
	b := &Box{}
	for _, material := range materials {
		key, err := hkdf.Key(sha256.New, append([]byte(material), shared...), nil, "sealed secrets", sha256.Size)
		if err != nil {
			return nil, err
		}
		block, err := aes.NewCipher(key)
		if err != nil {
			return nil, err
		}
		aead, err := cipher.NewGCMWithRandomNonce(block)
		if err != nil {
			return nil, err
		}
		b.keys = append(b.keys, aead)
	}
	return b, nil
}

// Seal encrypts a secret, which then opens only for the same purpose.
func (b *Box) Seal(secret, purpose string) []byte {
	return b.keys[0].Seal(nil, nil, []byte(secret), []byte(purpose))
}

// Open decrypts a secret.
func (b *Box) Open(sealed []byte, purpose string) (string, error) {
	for _, key := range b.keys {
		if secret, err := key.Open(nil, nil, sealed, []byte(purpose)); err == nil {
			return string(secret), nil
		}
	}
	return "", fault.Errorf(fault.ErrPrecondition, "a stored %s cannot be decrypted; "+
		"start registryd with the REGISTRYD_SECRETS_KEY that it was stored under, or replace it", purpose)
}

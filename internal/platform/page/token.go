package page

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"encoding/json"

	"github.com/skillreg/skillreg/internal/platform/fault"
)

// Cursor is the key of the last item of a page.
type Cursor struct {
	Name string `json:"n,omitempty"`
	ID   int64  `json:"i,omitempty"`
}

// Tokens turns cursors into page tokens and back. They are encrypted rather
// than signed, because row IDs would tell a reader how much the private
// namespaces hold.
type Tokens struct{ cipher cipher.AEAD }

// NewTokens takes an AES key, which must be the same on every replica.
func NewTokens(key []byte) (*Tokens, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return &Tokens{aead}, err
}

// Seal returns a token for the page after a cursor. It is good only for the
// list that identity describes.
func (t *Tokens) Seal(after Cursor, identity string) string {
	plain, _ := json.Marshal(after) // A cursor always marshals.
	return base64.RawURLEncoding.EncodeToString(t.cipher.Seal(nil, nil, plain, []byte(identity)))
}

// Open returns a token's cursor. The empty token is the start of the list.
func (t *Tokens) Open(token, identity string) (after Cursor, err error) {
	if token == "" {
		return Cursor{}, nil
	}
	sealed, err := base64.RawURLEncoding.DecodeString(token)
	if err == nil {
		sealed, err = t.cipher.Open(nil, nil, sealed, []byte(identity))
	}
	if err != nil || json.Unmarshal(sealed, &after) != nil {
		return Cursor{}, fault.Errorf(fault.ErrInvalid,
			"pageToken was not given out for this request; keep the other parameters as they were, or start again")
	}
	return after, nil
}

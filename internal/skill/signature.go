package skill

// SignerRule is the rule of the finding that a revision lacks a good signature by a required signer.
const SignerRule = "signer"

// Signature is what is known of a revision's signature. It is stored as JSON.
type Signature struct {
	// Signer names the trusted signer who made it, if it is good.
	Signer string `json:"signer,omitempty"`
}

// String says in a few words how a revision is signed. A nil signature is that of an unsigned one.
func (s *Signature) String() string {
	switch {
	case s == nil:
		return "unsigned"
	case s.Signer == "":
		return "not verified"
	}
	return "signed by " + s.Signer
}

package skill

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/skillreg/skillreg/internal/platform/text"
)

// SignatureFile holds an OpenSSF Model Signing bundle, which signs a package's other files.
const SignatureFile = "skill.oms.sig"

// HasSignature reports whether a package's files include a signature, good or not.
func HasSignature(files []File) bool {
	return slices.ContainsFunc(files, func(f File) bool { return f.Path == SignatureFile })
}

// The rules of the findings about signatures.
const (
	// SignatureRule finds a signature that does not fit the files.
	SignatureRule = "signature"
	// SignerRule finds that a revision lacks a good signature by a required signer.
	SignerRule = "signer"
)

// Signer is a certificate or a public key that is trusted to sign skills.
type Signer struct {
	// NamespaceID is 0 if it is trusted in every namespace.
	NamespaceID int64
	Name        string
	Kind        SignerKind
	// PEM holds its certificates or its key, and nothing else.
	PEM string
	// Subject is that of the first certificate, or the key's curve.
	Subject string
	// Fingerprint is the SHA-256 of the first certificate, or of the key's PEM.
	Fingerprint string
	CreatedBy   string
	CreatedAt   time.Time
	RemovedAt   *time.Time
}

// MaxSigners bounds a namespace's own signers, those of all namespaces, and those that one requires.
const MaxSigners = 50

// CheckSignerName refuses text that cannot name a signer.
func CheckSignerName(name string) error { return CheckPortable("signer", name) }

// ParseSigners returns a list of required signers in order, without repeats.
func ParseSigners(names []string) ([]string, error) {
	return parseRequired("signer", names, MaxSigners)
}

// SignerNamed returns the one of some signers that has that name, or nil.
func SignerNamed(signers []Signer, name string) *Signer {
	if i := slices.IndexFunc(signers, func(s Signer) bool { return s.Name == name }); i >= 0 {
		return &signers[i]
	}
	return nil
}

// UnknownSigners returns the names of the required signers that have not been added, or have been removed.
func (n *Namespace) UnknownSigners() (names []string) {
	for _, name := range n.RequiredSigners {
		if SignerNamed(n.Signers, name) == nil {
			names = append(names, name)
		}
	}
	return names
}

// SignerKind says what a signer is known by.
type SignerKind string

// The kinds of signer.
const (
	CertificateSigner SignerKind = "certificate"
	KeySigner         SignerKind = "key"
)

// SignatureState says what a signature is worth.
type SignatureState string

// The states of a signature. Only Verified is good.
const (
	// Unsigned is shown for a revision that has no signature. It is never stored.
	Unsigned SignatureState = "unsigned"
	// Unread is the state of a signature that an earlier release stored, until a daemon reads it.
	Unread SignatureState = "unread"
	// Broken means that the bundle is faulty, or that a signed file has changed or is missing.
	Broken SignatureState = "broken"
	// Keyless signatures can be verified only with Sigstore's services.
	Keyless SignatureState = "keyless"
	// Untrusted comes before Broken where both hold, since nobody vouches for its list of files.
	Untrusted SignatureState = "untrusted"
	// Partial is a trusted signature that leaves some files out.
	Partial  SignatureState = "partial"
	Verified SignatureState = "verified"
)

// Signature is what is known of a revision's signature.
//
// It is stored as JSON, with only what follows from the files, so a stored one is at best Untrusted. Who is
// trusted can change, and is decided each time by signature.Judge.
type Signature struct {
	State SignatureState `json:"state"`
	// Signers name the trusted signers who made it. They can have made a broken one too.
	Signers []string `json:"-"`
	// Subject is whom the bundle names as its maker, which anybody can claim.
	Subject string `json:"subject,omitempty"`
	// Fault says what is wrong with the bundle itself, if anything.
	Fault string `json:"fault,omitempty"`
	// Files are those for which it does not vouch, gravest first. MoreFiles counts any that did not fit.
	Files     []UnvouchedFile `json:"files,omitempty"`
	MoreFiles int             `json:"moreFiles,omitempty"`
	// Evidence is nil if no signer can be shown to have made it.
	Evidence *SignatureEvidence `json:"evidence,omitempty"`
}

// SignatureEvidence is enough to tell, without the files, whether some signer made a signature.
type SignatureEvidence struct {
	// Chain holds DER certificates, of which the first one's key is known to have signed.
	Chain [][]byte `json:"chain,omitempty"`
	// Without a chain, Value is to be a key's signature of one of Digests. KeyHint may be that key's fingerprint.
	KeyHint string   `json:"keyHint,omitempty"`
	Value   []byte   `json:"value,omitempty"`
	Digests [][]byte `json:"digests,omitempty"`
}

// UnvouchedFile is a file for which a signature does not vouch.
type UnvouchedFile struct {
	Path    string      `json:"path"`
	Problem FileProblem `json:"problem"`
}

// FileProblem says why a signature does not vouch for a file.
type FileProblem string

// The problems that a file can have, gravest first.
const (
	FileChanged FileProblem = "changed"
	FileMissing FileProblem = "missing"
	// FileAdded is not in the signature, whose maker did not mean to leave it out.
	FileAdded FileProblem = "added"
	// FileIgnored is not in the signature, which says to ignore it.
	FileIgnored FileProblem = "ignored"
)

// Unread reports whether there is a signature that a daemon has yet to read.
func (s *Signature) Unread() bool { return s != nil && s.State == Unread }

// Paths returns the paths of the listed files that have one of those problems.
func (s *Signature) Paths(problems ...FileProblem) (paths []string) {
	for _, f := range s.Files {
		if slices.Contains(problems, f.Problem) {
			paths = append(paths, f.Path)
		}
	}
	return paths
}

// String says in a few words how a revision is signed. A nil signature is that of an unsigned one.
func (s *Signature) String() string {
	if s == nil {
		return string(Unsigned)
	}
	by := "signed by " + strings.Join(s.Signers, ", ")
	if len(s.Signers) == 0 {
		by = "signed by someone who is not trusted"
	}
	switch s.State {
	case Unread:
		return "signed, and not verified yet"
	case Keyless:
		return "keyless, and so not verified"
	case Partial:
		return by + ", but not covering " + s.few(FileAdded, FileIgnored)
	}
	switch breakage := s.Breakage(); {
	case breakage == "":
		return by
	case s.Fault != "":
		return breakage
	case s.State == Untrusted:
		return by + ", and " + breakage
	case s.Evidence == nil:
		return breakage + " (keyless)"
	default:
		return breakage + " (" + by + ")"
	}
}

// Breakage says in a few words where a signature does not fit its files, whoever made it. It is empty if it does fit.
func (s *Signature) Breakage() string {
	if s.Fault != "" {
		return "broken: " + s.Fault
	}
	var parts []string
	for _, problem := range []FileProblem{FileChanged, FileMissing} {
		if paths := s.few(problem); paths != "" {
			parts = append(parts, fmt.Sprintf("%s %s", paths, problem))
		}
	}
	if parts == nil {
		return ""
	}
	return "broken: " + strings.Join(parts, "; ")
}

func (s *Signature) few(problems ...FileProblem) string {
	return text.FirstFew(s.Paths(problems...), 3)
}

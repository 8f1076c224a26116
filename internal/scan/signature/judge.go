package signature

import (
	"crypto/ecdsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"slices"
	"sync"

	"github.com/skillreg/skillreg/internal/skill"
)

// Judge returns what a stored signature is worth where those signers are trusted. It returns nil for nil.
func Judge(stored *skill.Signature, signers []skill.Signer) *skill.Signature {
	if stored == nil || stored.Evidence == nil || len(signers) == 0 {
		return stored
	}
	s := *stored
	evidence, _ := json.Marshal(s.Evidence) // Bytes and strings always marshal.
	id := sha256.Sum256(evidence)
	for _, signer := range signers {
		switch {
		case answers.get(question{id, signer.PEM}, func() bool { return made(signer, s.Evidence) }):
			s.Signers = slices.Compact(append(s.Signers, signer.Name)) // Over time, a name can have been added twice.
		case signer.Kind == skill.KeySigner && signer.Fingerprint == s.Evidence.KeyHint:
			return &skill.Signature{State: skill.Broken, Fault: skill.SignatureFile + " " + errForged.Error()}
		}
	}
	switch {
	case s.Signers == nil:
	case s.Breakage() != "":
		s.State = skill.Broken
	case slices.ContainsFunc(s.Files, matters):
		s.State = skill.Partial
	default:
		s.State = skill.Verified
	}
	return &s
}

// matters reports whether a signature is worth less for leaving a file out. model-signing passes whatever lies
// at an ignored path, but anybody can put a script there, or instructions under .github, without the signer's key.
func matters(f skill.UnvouchedFile) bool { return f.Path != ".gitignore" && f.Path != ".gitattributes" }

// made reports whether the evidence shows that a signer made a signature.
func made(signer skill.Signer, e *skill.SignatureEvidence) bool {
	if signer.Kind == skill.CertificateSigner {
		return len(e.Chain) > 0 && certifies(signer, e.Chain)
	}
	block, _ := pem.Decode([]byte(signer.PEM))
	if block == nil || e.KeyHint != "" && e.KeyHint != signer.Fingerprint {
		return false
	}
	public, _ := x509.ParsePKIXPublicKey(block.Bytes) // A failure gives no key.
	key, hash := signingKey(public)
	return key != nil && slices.ContainsFunc(e.Digests, func(digest []byte) bool {
		return len(digest) == hash.Size() && ecdsa.VerifyASN1(key, digest, e.Value)
	})
}

// certifies reports whether a chain leads to one of a signer's certificates. A bundle has no trustworthy time,
// so the chain is judged as of the moment that its first certificate became valid, as model-signing does.
func certifies(signer skill.Signer, ders [][]byte) bool {
	chain, err := parseChain(ders)
	if err != nil {
		return false
	}
	options := x509.VerifyOptions{
		Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool(),
		CurrentTime: chain[0].NotBefore, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny},
	}
	options.Roots.AppendCertsFromPEM([]byte(signer.PEM))
	for _, c := range chain[1:] {
		options.Intermediates.AddCert(c)
	}
	_, err = chain[0].Verify(options)
	return err == nil
}

// question is whether the signer with a PEM made a signature, which is known by the hash of its evidence.
type question struct {
	evidence [sha256.Size]byte
	pem      string
}

// answers spares each read of a revision the arithmetic. An answer never changes.
var answers = memo{known: map[question]bool{}}

const maxAnswers = 10_000

type memo struct {
	mu    sync.Mutex
	known map[question]bool
}

func (m *memo) get(q question, work func() bool) bool {
	m.mu.Lock()
	answer, known := m.known[q]
	m.mu.Unlock()
	if known {
		return answer
	}
	answer = work()
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.known) >= maxAnswers {
		clear(m.known)
	}
	m.known[q] = answer
	return answer
}

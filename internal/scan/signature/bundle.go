package signature

import (
	"crypto"
	"crypto/ecdsa"
	_ "crypto/sha256" // The hashes of curveHashes.
	_ "crypto/sha512"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/skill"
)

// This file reads the outside of a signature: a Sigstore bundle that holds a DSSE envelope.

const (
	maxBundleBytes  = 2 << 20
	maxChainLength  = 8
	maxChainBytes   = 16 << 10
	maxECDSABytes   = 144 // A signature with the largest curve is a little shorter.
	bundleMediaType = "application/vnd.dev.sigstore.bundle.v0.3+json"
	payloadType     = "application/vnd.in-toto+json"
	// fulcioOID starts the IDs of the extensions that Sigstore's authority gives keyless certificates.
	fulcioOID = "1.3.6.1.4.1.57264.1."
)

// curveHashes has the curves that can sign, by their size, with the hash that goes with each.
var curveHashes = map[int]crypto.Hash{256: crypto.SHA256, 384: crypto.SHA384, 521: crypto.SHA512}

type bundle struct {
	MediaType string `json:"mediaType"`
	Material  struct {
		Certificate *rawCertificate `json:"certificate"`
		Chain       struct {
			Certificates []rawCertificate `json:"certificates"`
		} `json:"x509CertificateChain"`
		PublicKey *struct {
			Hint string `json:"hint"`
		} `json:"publicKey"`
	} `json:"verificationMaterial"`
	Envelope struct {
		Payload     []byte `json:"payload"`
		PayloadType string `json:"payloadType"`
		Signatures  []struct {
			Value []byte `json:"sig"`
		} `json:"signatures"`
	} `json:"dsseEnvelope"`
}

type rawCertificate struct {
	DER []byte `json:"rawBytes"`
}

func parseBundle(content []byte) (*bundle, error) {
	if len(content) > maxBundleBytes {
		return nil, fmt.Errorf("is larger than the limit of %d MiB", maxBundleBytes>>20)
	}
	b := new(bundle)
	if err := json.Unmarshal([]byte(text.Decode(content)), b); err != nil {
		return nil, fmt.Errorf("is not a Sigstore bundle: %w", err)
	}
	switch {
	case len(b.Envelope.Signatures) == 0:
		return nil, errors.New("holds no signature")
	case b.MediaType != bundleMediaType:
		return nil, fmt.Errorf("has the media type %.80q, not %s", b.MediaType, bundleMediaType)
	case b.Envelope.PayloadType != payloadType:
		return nil, fmt.Errorf("has the payload type %.80q, not %s", b.Envelope.PayloadType, payloadType)
	}
	return b, nil
}

var errForged = errors.New("has a list of files that its signature does not match")

// maker returns a signature that says only who may have made the bundle.
func (b *bundle) maker() (*skill.Signature, error) {
	value := b.Envelope.Signatures[0].Value // model-signing reads no other.
	switch {
	case b.Material.Certificate != nil:
		return &skill.Signature{State: skill.Keyless}, nil
	case len(b.Material.Chain.Certificates) > 0:
		return b.certifiedMaker(value)
	case b.Material.PublicKey == nil:
		return nil, errors.New("names neither a certificate nor a key")
	case len(value) > maxECDSABytes:
		return nil, errors.New("has a signature that is not ECDSA's")
	}
	// The key is not in the bundle, so its curve is not known yet.
	evidence := &skill.SignatureEvidence{
		KeyHint: storable(b.Material.PublicKey.Hint), Value: value, Digests: b.digests(crypto.SHA256, crypto.SHA384, crypto.SHA512),
	}
	return &skill.Signature{State: skill.Untrusted, Subject: strings.TrimSpace("key " + evidence.KeyHint), Evidence: evidence}, nil
}

func (b *bundle) certifiedMaker(value []byte) (*skill.Signature, error) {
	evidence, size := &skill.SignatureEvidence{}, 0
	for _, c := range b.Material.Chain.Certificates {
		evidence.Chain, size = append(evidence.Chain, c.DER), size+len(c.DER)
	}
	if len(evidence.Chain) > maxChainLength || size > maxChainBytes {
		return nil, fmt.Errorf("has a chain of more than the limit of %d certificates or %d KiB", maxChainLength, maxChainBytes>>10)
	}
	chain, err := parseChain(evidence.Chain)
	if err != nil {
		return nil, fmt.Errorf("has a certificate that cannot be read: %w", err)
	}
	leaf := chain[0]
	if slices.ContainsFunc(leaf.Extensions, func(e pkix.Extension) bool { return strings.HasPrefix(e.Id.String(), fulcioOID) }) {
		return &skill.Signature{State: skill.Keyless}, nil
	}
	key, hash := signingKey(leaf.PublicKey)
	switch {
	case key == nil:
		return nil, errors.New("has a certificate whose key is not ECDSA with P-256, P-384 or P-521")
	case leaf.KeyUsage&x509.KeyUsageDigitalSignature == 0 && !slices.Contains(leaf.ExtKeyUsage, x509.ExtKeyUsageCodeSigning):
		return nil, errors.New("has a certificate that may not be used for signing")
	case !ecdsa.VerifyASN1(key, sum(hash, b.message()), value) && !ecdsa.VerifyASN1(key, sum(crypto.SHA256, b.earlyMessage()), value):
		return nil, errForged
	}
	return &skill.Signature{State: skill.Untrusted, Subject: storable(leaf.Subject.String()), Evidence: evidence}, nil
}

func parseChain(ders [][]byte) (chain []*x509.Certificate, err error) {
	chain = make([]*x509.Certificate, len(ders))
	for i, der := range ders {
		if chain[i], err = x509.ParseCertificate(der); err != nil {
			return nil, err
		}
	}
	return chain, nil
}

// signingKey returns a key with its hash, or nil if it is of a kind that cannot sign skills.
func signingKey(public any) (*ecdsa.PublicKey, crypto.Hash) {
	if key, ok := public.(*ecdsa.PublicKey); ok && curveHashes[key.Params().BitSize] != 0 {
		return key, curveHashes[key.Params().BitSize]
	}
	return nil, 0
}

// digests returns each hash of each message that may have been signed.
func (b *bundle) digests(hashes ...crypto.Hash) (digests [][]byte) {
	for _, message := range [][]byte{b.message(), b.earlyMessage()} {
		for _, hash := range hashes {
			digests = append(digests, sum(hash, message))
		}
	}
	return digests
}

func sum(hash crypto.Hash, message []byte) []byte {
	h := hash.New()
	h.Write(message)
	return h.Sum(nil)
}

// message returns what is signed: DSSE's encoding of the payload.
func (b *bundle) message() []byte {
	return fmt.Appendf(nil, "DSSEv1 %d %s %d %s", len(payloadType), payloadType, len(b.Envelope.Payload), b.Envelope.Payload)
}

// earlyMessage returns what early releases of model-signing signed by mistake, and later ones
// still accept. It has the payload as Python prints bytes.
func (b *bundle) earlyMessage() []byte {
	out := fmt.Appendf(nil, "DSSEV1 %d %s %d b'", len(payloadType), payloadType, len(b.Envelope.Payload))
	for _, c := range b.Envelope.Payload {
		switch named := strings.IndexByte("\t\n\r", c); {
		case c == '\'' || c == '\\':
			out = append(out, '\\', c)
		case named >= 0:
			out = append(out, '\\', "tnr"[named])
		case c < ' ' || c > '~':
			out = fmt.Appendf(out, `\x%02x`, c)
		default:
			out = append(out, c)
		}
	}
	return append(out, '\'')
}

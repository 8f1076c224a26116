package signature

import (
	"crypto/x509"
	"encoding/pem"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/skill"
)

// MaxSignerBytes bounds the file that a signer is read from.
const MaxSignerBytes = 32 << 10

const certificateBlock, keyBlock = "CERTIFICATE", "PUBLIC KEY"

// ParseSigner reads certificates, or one public key, from PEM or DER. It fills in only what follows from them.
func ParseSigner(kind skill.SignerKind, content []byte) (skill.Signer, error) {
	if len(content) > MaxSignerBytes {
		return skill.Signer{}, invalid("the %s is larger than the limit of %d KiB", kind, MaxSignerBytes>>10)
	}
	blocks, err := publicBlocks(content)
	switch {
	case err != nil:
		return skill.Signer{}, err
	case kind == skill.CertificateSigner:
		return certificateSigner(blocks)
	case kind == skill.KeySigner:
		return keySigner(blocks)
	}
	return skill.Signer{}, invalid("a signer is a certificate or a key, not %.40q", kind)
}

func invalid(format string, args ...any) error {
	return fault.Errorf(fault.ErrInvalid, format, args...)
}

// publicBlocks returns the one or more PEM blocks of a file that has no private key.
func publicBlocks(content []byte) (blocks []*pem.Block, err error) {
	if _, err := x509.ParseCertificate(content); err == nil {
		return []*pem.Block{{Type: certificateBlock, Bytes: content}}, nil
	}
	if _, err := x509.ParsePKIXPublicKey(content); err == nil {
		return []*pem.Block{{Type: keyBlock, Bytes: content}}, nil
	}
	decoded := text.Decode(content)
	_, notPKCS8 := x509.ParsePKCS8PrivateKey(content)
	_, notEC := x509.ParseECPrivateKey(content)
	if notPKCS8 == nil || notEC == nil || strings.Contains(decoded, "PRIVATE KEY") {
		return nil, invalid("this holds a private key, which must stay with its owner; " +
			"give only the certificate, or the public key that openssl pkey -pubout prints")
	}
	for block, rest := pem.Decode([]byte(decoded)); block != nil; block, rest = pem.Decode(rest) {
		blocks = append(blocks, &pem.Block{Type: block.Type, Bytes: block.Bytes})
	}
	switch {
	case len(blocks) < strings.Count(decoded, "-----BEGIN "):
		return nil, invalid("this has a PEM block that is damaged or cut short")
	case len(blocks) == 0:
		return nil, invalid("this is not a certificate or a public key in PEM or DER")
	}
	return blocks, nil
}

func certificateSigner(blocks []*pem.Block) (skill.Signer, error) {
	signer := skill.Signer{Kind: skill.CertificateSigner, Fingerprint: skill.HashBytes(blocks[0].Bytes)}
	for i, block := range blocks {
		if block.Type != certificateBlock {
			return signer, invalid("this holds a %.40q, not a certificate", block.Type)
		}
		c, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return signer, invalid("certificate %d cannot be read: %v", i+1, err)
		}
		if signer.PEM += string(pem.EncodeToMemory(block)); i == 0 {
			signer.Subject = storable(c.Subject.String())
		}
	}
	return signer, fault.CheckCount("certificates in one signer", len(blocks), maxChainLength)
}

func keySigner(blocks []*pem.Block) (skill.Signer, error) {
	if blocks[0].Type != keyBlock {
		return skill.Signer{}, invalid("this holds a %.40q, not a public key", blocks[0].Type)
	}
	if len(blocks) > 1 {
		return skill.Signer{}, invalid("this holds more than one public key; add each as a signer of its own")
	}
	public, err := x509.ParsePKIXPublicKey(blocks[0].Bytes)
	if err != nil {
		return skill.Signer{}, invalid("the public key cannot be read: %v", err)
	}
	key, _ := signingKey(public)
	if key == nil {
		return skill.Signer{}, invalid("the public key is not ECDSA with P-256, P-384 or P-521, so it cannot sign skills")
	}
	// A bundle names its key by the hash of exactly this text.
	encoded := pem.EncodeToMemory(blocks[0])
	return skill.Signer{
		Kind: skill.KeySigner, PEM: string(encoded), Subject: "ECDSA " + key.Params().Name, Fingerprint: skill.HashBytes(encoded),
	}, nil
}

// Package signtest signs and verifies folders with the real model-signing, and throwaway keys. Start at [New].
package signtest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	_ "embed" // For the requirements.
	"encoding/pem"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/testing/testenv"
)

//go:embed requirements.txt
var requirements []byte

// Vendor has a key, and a certificate for it from an intermediate authority under a root of its own.
type Vendor struct {
	// These are the paths of PEM files. Root is the one to trust for [Vendor.Sign], and PublicKey for [Vendor.SignWithKey].
	Root, Intermediate, Certificate, PublicKey, PrivateKey string

	t      testing.TB
	python string
}

// New makes a vendor whose certificates have that name in their subjects.
func New(t testing.TB, name string) *Vendor {
	t.Helper()
	return NewWith(t, name, elliptic.P384(), func(*x509.Certificate) {})
}

// NewWith is [New] with a choice of curve, and with a function that changes the signing certificate before it is issued.
func NewWith(t testing.TB, name string, curve elliptic.Curve, edit func(*x509.Certificate)) *Vendor {
	t.Helper()
	dir := t.TempDir()
	write := func(file string, content []byte, err error) string {
		if file = filepath.Join(dir, file); err == nil {
			err = os.WriteFile(file, content, 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
		return file
	}
	encode := func(kind string, der []byte) []byte { return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}) }
	v := &Vendor{t: t, python: testenv.Python(t, write("requirements.txt", requirements, nil))}

	var issuer *x509.Certificate
	var key *ecdsa.PrivateKey
	issue := func(role string) string {
		c := &x509.Certificate{
			Subject:   pkix.Name{CommonName: name + " " + role},
			NotBefore: time.Now().AddDate(-5, 0, 0), NotAfter: time.Now().AddDate(5, 0, 0),
			BasicConstraintsValid: true, IsCA: true, KeyUsage: x509.KeyUsageCertSign,
		}
		if role == "signing" {
			c.IsCA, c.KeyUsage, c.NotBefore = false, x509.KeyUsageDigitalSignature, time.Now().AddDate(-2, 0, 0)
			edit(c)
		}
		own, err := ecdsa.GenerateKey(curve, rand.Reader)
		if err != nil {
			t.Fatal(err)
		}
		if issuer == nil {
			issuer, key = c, own
		}
		der, err := x509.CreateCertificate(rand.Reader, c, issuer, own.Public(), key)
		issuer, key = c, own
		return write(role+".pem", encode("CERTIFICATE", der), err)
	}
	v.Root, v.Intermediate, v.Certificate = issue("root"), issue("intermediate"), issue("signing")
	der, err := x509.MarshalPKCS8PrivateKey(key)
	v.PrivateKey = write("private.pem", encode("PRIVATE KEY", der), err)
	der, err = x509.MarshalPKIXPublicKey(key.Public())
	v.PublicKey = write("public.pem", encode("PUBLIC KEY", der), err)
	return v
}

// Sign writes a folder's skill.oms.sig, with the vendor's certificate. flags are further ones for model-signing.
func (v *Vendor) Sign(dir string, flags ...string) {
	v.t.Helper()
	v.mustRun(append([]string{
		"-m", "model_signing", "sign", "certificate", dir, "--signature", filepath.Join(dir, skill.SignatureFile),
		"--private_key", v.PrivateKey, "--signing_certificate", v.Certificate, "--certificate_chain", v.Intermediate,
	}, flags...)...)
}

// SignWithKey is [Vendor.Sign] with the bare key.
func (v *Vendor) SignWithKey(dir string) {
	v.t.Helper()
	v.mustRun("-m", "model_signing", "sign", "key", dir, "--signature", filepath.Join(dir, skill.SignatureFile),
		"--private_key", v.PrivateKey)
}

// RunScript runs Python that can import model_signing.
func (v *Vendor) RunScript(file string, args ...string) {
	v.t.Helper()
	v.mustRun(append([]string{file}, args...)...)
}

// Verifies reports whether model-signing finds a folder signed under the vendor's root, and what it says.
func (v *Vendor) Verifies(dir string) (ok bool, output string) {
	output, err := v.run("-m", "model_signing", "verify", "certificate", dir, "--signature", filepath.Join(dir, skill.SignatureFile),
		"--certificate_chain", v.Root)
	return err == nil, output
}

func (v *Vendor) mustRun(args ...string) {
	v.t.Helper()
	if output, err := v.run(args...); err != nil {
		v.t.Fatalf("python %q: %v\n%s", args, err, output)
	}
}

func (v *Vendor) run(args ...string) (string, error) {
	cmd := exec.CommandContext(v.t.Context(), v.python, args...)
	cmd.Env = append(testenv.CompileCaches(), "HOME="+filepath.Dir(v.Root))
	output, err := cmd.CombinedOutput()
	return string(output), err
}

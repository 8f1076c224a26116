package signature

import (
	"bytes"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/testing/signtest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func put(dir, name, content string) {
	must(0, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
	must(0, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
}

func folder(t *testing.T) string {
	dir := t.TempDir()
	put(dir, "SKILL.md", "---\nname: tea\ndescription: d\n---\nSteep.\n")
	put(dir, "scripts/run.sh", "echo tea\n")
	put(dir, "references/l'été.md", "Iced.\n")
	put(dir, "scripts/__init__.py", "")
	return dir
}

func filesOf(dir string) (files []skill.File) {
	must(0, fs.WalkDir(os.DirFS(dir), ".", func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			files = append(files, skill.File{Path: path, Content: must(os.ReadFile(filepath.Join(dir, path)))})
		}
		return err
	}))
	return files
}

func trust(name string, kind skill.SignerKind, file string) skill.Signer {
	s := must(ParseSigner(kind, must(os.ReadFile(file))))
	s.Name = name
	return s
}

// judged reads a folder's signature, and judges it after a trip through JSON, as the store makes.
func judged(dir string, signers ...skill.Signer) (stored *skill.Signature) {
	must(0, json.Unmarshal(must(json.Marshal(Read(filesOf(dir)))), &stored))
	return Judge(stored, signers)
}

func want(t *testing.T, got *skill.Signature, state skill.SignatureState, words string) {
	t.Helper()
	if got.State != state || !strings.Contains(got.String(), words) {
		t.Errorf("the signature is %s, %q; want %s, %q", got.State, got, state, words)
	}
}

// editBundle changes a folder's bundle as JSON.
func editBundle(dir string, edit func(material, envelope map[string]any)) {
	var b map[string]any
	must(0, json.Unmarshal(must(os.ReadFile(filepath.Join(dir, skill.SignatureFile))), &b))
	edit(b["verificationMaterial"].(map[string]any), b["dsseEnvelope"].(map[string]any))
	put(dir, skill.SignatureFile, string(must(json.Marshal(b))))
}

func editPayload(dir string, edit func([]byte) []byte) {
	editBundle(dir, func(_, envelope map[string]any) {
		envelope["payload"] = edit(must(base64.StdEncoding.DecodeString(envelope["payload"].(string))))
	})
}

func TestChangesToASignedFolder(t *testing.T) {
	t.Parallel()
	vendor, signed := signtest.New(t, "Acme"), folder(t)
	put(signed, "evals/a.json", "{}")
	vendor.Sign(signed, "--ignore-paths", filepath.Join(signed, "evals"))
	must(0, os.RemoveAll(filepath.Join(signed, "evals")))
	acme := trust("acme", skill.CertificateSigner, vendor.Root)
	adding := func(name string) func(string) { return func(dir string) { put(dir, name, "other") } }
	for name, c := range map[string]struct {
		change     func(dir string)
		toolPasses bool
		state      skill.SignatureState
		words      string
	}{
		"none":             {func(string) {}, true, skill.Verified, "signed by acme"},
		"a changed file":   {adding("scripts/run.sh"), false, skill.Broken, "broken: scripts/run.sh changed (signed by acme)"},
		"a further file":   {adding("scripts/more.sh"), false, skill.Partial, "not covering scripts/more.sh"},
		"a .gitignore":     {adding(".gitignore"), true, skill.Verified, "signed by acme"},
		"an ignored file":  {adding("evals/run.sh"), true, skill.Partial, "not covering evals/run.sh"},
		"a hidden skill":   {adding(".github/skills/x/SKILL.md"), true, skill.Partial, "not covering .github/skills/x/SKILL.md"},
		"a folder in mask": {adding(".gitignore/run.sh"), true, skill.Partial, "not covering .gitignore/run.sh"},
		"a missing file": {
			func(dir string) { must(0, os.Remove(filepath.Join(dir, "scripts/run.sh"))) }, false, skill.Broken, "scripts/run.sh missing",
		},
		"a changed list": {
			func(dir string) { editPayload(dir, func(p []byte) []byte { return append(p, ' ') }) }, false, skill.Broken, "does not match",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			must(0, os.CopyFS(dir, os.DirFS(signed)))
			c.change(dir)
			want(t, judged(dir, acme), c.state, c.words)
			if passes, output := vendor.Verifies(dir); passes != c.toolPasses {
				t.Errorf("model-signing says: %s", output)
			}
		})
	}
}

func TestCertificates(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		curve elliptic.Curve
		edit  func(*x509.Certificate)
		state skill.SignatureState
	}{
		"expired since": {elliptic.P256(), func(c *x509.Certificate) { c.NotAfter = time.Now().AddDate(-1, 0, 0) }, skill.Verified},
		"for code alone": {elliptic.P521(), func(c *x509.Certificate) {
			c.KeyUsage, c.ExtKeyUsage = 0, []x509.ExtKeyUsage{x509.ExtKeyUsageCodeSigning}
		}, skill.Verified},
		"not for signing":   {elliptic.P256(), func(c *x509.Certificate) { c.KeyUsage = x509.KeyUsageKeyAgreement }, skill.Broken},
		"before its issuer": {elliptic.P256(), func(c *x509.Certificate) { c.NotBefore = time.Now().AddDate(-9, 0, 0) }, skill.Untrusted},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			vendor, dir := signtest.NewWith(t, "Acme", c.curve, c.edit), folder(t)
			vendor.Sign(dir)
			want(t, judged(dir, trust("acme", skill.CertificateSigner, vendor.Root)), c.state, "")
			if passes, output := vendor.Verifies(dir); passes != (c.state == skill.Verified) {
				t.Errorf("model-signing says: %s", output)
			}
		})
	}
}

func TestWhoIsTrusted(t *testing.T) {
	t.Parallel()
	vendor, namesake, dir := signtest.New(t, "Acme"), signtest.New(t, "Acme"), folder(t)
	if Read(filesOf(dir)) != nil {
		t.Error("an unsigned folder has a signature")
	}
	vendor.Sign(dir)
	other := []skill.Signer{trust("a", skill.CertificateSigner, namesake.Root), trust("b", skill.KeySigner, namesake.PublicKey)}
	want(t, judged(dir), skill.Untrusted, "someone who is not trusted")
	want(t, judged(dir, other...), skill.Untrusted, "someone who is not trusted")
	want(t, judged(dir, other[0], trust("middle", skill.CertificateSigner, vendor.Intermediate),
		trust("leaf", skill.CertificateSigner, vendor.Certificate)), skill.Verified, "signed by middle, leaf")

	// Carrying the trusted certificates proves nothing.
	editBundle(dir, func(material, _ map[string]any) {
		chain := material["x509CertificateChain"].(map[string]any)
		for _, file := range []string{namesake.Intermediate, namesake.Root} {
			block, _ := pem.Decode(must(os.ReadFile(file)))
			chain["certificates"] = append(chain["certificates"].([]any), map[string]any{"rawBytes": block.Bytes})
		}
	})
	want(t, judged(dir, other...), skill.Untrusted, "")

	editBundle(dir, func(material, _ map[string]any) {
		material["certificate"] = material["x509CertificateChain"].(map[string]any)["certificates"].([]any)[0]
		delete(material, "x509CertificateChain")
	})
	want(t, judged(dir, trust("acme", skill.CertificateSigner, vendor.Root)), skill.Keyless, "not verified")
	put(dir, "SKILL.md", "other")
	want(t, judged(dir), skill.Broken, "SKILL.md changed (keyless)")

	fulcio := signtest.NewWith(t, "Sigstore", elliptic.P256(), func(c *x509.Certificate) {
		c.ExtraExtensions = []pkix.Extension{{Id: asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 57264, 1, 1}, Value: []byte("issuer")}}
	})
	fulcio.Sign(dir)
	want(t, judged(dir, trust("sigstore", skill.CertificateSigner, fulcio.Root)), skill.Keyless, "not verified")
}

func TestKeys(t *testing.T) {
	t.Parallel()
	for _, curve := range []elliptic.Curve{elliptic.P256(), elliptic.P384(), elliptic.P521()} {
		vendor, dir := signtest.NewWith(t, "Acme", curve, func(*x509.Certificate) {}), folder(t)
		vendor.SignWithKey(dir)
		acme := trust("acme", skill.KeySigner, vendor.PublicKey)
		want(t, judged(dir, acme), skill.Verified, "signed by acme")
		want(t, judged(dir, trust("acme", skill.CertificateSigner, vendor.Root)), skill.Untrusted, "")
		editPayload(dir, func(p []byte) []byte { return append(p, ' ') })
		want(t, judged(dir, acme), skill.Broken, "does not match")
	}
}

func TestOtherFormsOfBundle(t *testing.T) {
	t.Parallel()
	vendor := signtest.New(t, "Acme")
	acme, stranger := trust("acme", skill.KeySigner, vendor.PublicKey), trust("x", skill.KeySigner, signtest.New(t, "X").PublicKey)
	signed := func(way string) string {
		dir := folder(t)
		vendor.RunScript("testdata/sign.py", way, dir, vendor.PrivateKey, vendor.PublicKey)
		return dir
	}
	for _, way := range []string{"shards", "early"} {
		dir := signed(way)
		want(t, judged(dir, stranger, acme), skill.Verified, "signed by acme")
		for _, content := range []string{"echo te", "echo tea\nmore", "echo jam\n", ""} {
			put(dir, "scripts/run.sh", content)
			want(t, judged(dir, acme), skill.Broken, "scripts/run.sh changed")
		}
	}
	want(t, judged(signed("blake3"), acme), skill.Broken, "only sha256 can be verified")
}

func TestBadBundles(t *testing.T) {
	t.Parallel()
	vendor, dir := signtest.New(t, "Acme"), folder(t)
	vendor.SignWithKey(dir)
	good, acme := string(must(os.ReadFile(filepath.Join(dir, skill.SignatureFile)))), trust("acme", skill.KeySigner, vendor.PublicKey)
	put(dir, skill.SignatureFile, "\uFEFF"+good+"\r\n")
	want(t, judged(dir, acme), skill.Verified, "")
	for content, words := range map[string]string{
		"": "not a Sigstore bundle", "[]": "not a Sigstore bundle", "null": "holds no signature", good[:99]: "not a Sigstore bundle",
		good + strings.Repeat(" ", maxBundleBytes):     "limit of 2 MiB",
		strings.Replace(good, "v0.3", "v9", 1):         "media type",
		strings.Replace(good, "publicKey", "other", 1): "neither a certificate nor a key",
	} {
		put(dir, skill.SignatureFile, content)
		want(t, judged(dir, acme), skill.Broken, words)
	}

	put(dir, skill.SignatureFile, good)
	listing := func(n int, name string) *skill.Signature {
		var subjects []any
		for i := range n {
			subjects = append(subjects, map[string]any{"name": fmt.Sprint(name, i)})
		}
		editPayload(dir, func([]byte) []byte {
			return must(json.Marshal(map[string]any{"_type": statementType, "predicateType": earlyPredicateType, "subject": subjects}))
		})
		return judged(dir)
	}
	want(t, listing(1, "f"), skill.Untrusted, "not trusted, and broken: f0 missing")
	want(t, listing(maxListed+1, "f"), skill.Broken, "limit of 10000 files")
	if s := listing(150, "\x00\x1b\n"); len(s.Files) != maxNamedFiles || s.MoreFiles != 54 || s.Files[0].Path != `\x00\x1b\n0` {
		t.Errorf("it names %d files, the first %q, and counts %d more", len(s.Files), s.Files[0].Path, s.MoreFiles)
	}
	for n, words := range map[int]string{1: "cannot be read", maxChainLength + 1: "limit of 8 certificates"} {
		editBundle(dir, func(material, _ map[string]any) {
			material["x509CertificateChain"] = map[string]any{"certificates": slices.Repeat([]any{map[string]any{"rawBytes": "AAAA"}}, n)}
		})
		want(t, judged(dir), skill.Broken, words)
	}
}

func TestParseSigner(t *testing.T) {
	t.Parallel()
	vendor := signtest.New(t, "Acme")
	root, public, private := must(os.ReadFile(vendor.Root)), must(os.ReadFile(vendor.PublicKey)), must(os.ReadFile(vendor.PrivateKey))
	der := func(content []byte) []byte {
		block, _ := pem.Decode(content)
		return block.Bytes
	}
	for kind, content := range map[skill.SignerKind][]byte{skill.CertificateSigner: root, skill.KeySigner: public} {
		windows := append([]byte("\uFEFF"), bytes.ReplaceAll(content, []byte("\n"), []byte("\r\n"))...)
		for _, saved := range [][]byte{content, der(content), windows, append([]byte("subject=Acme\n"), content...)} {
			if s, err := ParseSigner(kind, saved); err != nil || s.PEM != string(content) {
				t.Errorf("%q gives %q, %v", saved, s.PEM, err)
			}
		}
	}
	edwards := must(x509.MarshalPKIXPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize)))
	for _, c := range []struct {
		kind    skill.SignerKind
		content []byte
		words   string
	}{
		{skill.KeySigner, private, "private key"},
		{skill.KeySigner, der(private), "private key"},
		{skill.CertificateSigner, slices.Concat(root, private), "private key"},
		{skill.CertificateSigner, public, "not a certificate"},
		{skill.CertificateSigner, slices.Concat(root, root[:200]), "damaged"},
		{skill.CertificateSigner, bytes.Repeat(root, 9), "certificates in one signer"},
		{skill.CertificateSigner, bytes.Repeat(root, 99), "limit of 32 KiB"},
		{skill.CertificateSigner, nil, "not a certificate or a public key"},
		{skill.KeySigner, root, "not a public key"},
		{skill.KeySigner, slices.Concat(public, public), "more than one"},
		{skill.KeySigner, edwards, "not ECDSA"},
	} {
		if _, err := ParseSigner(c.kind, c.content); err == nil || !strings.Contains(err.Error(), c.words) {
			t.Errorf("got %v, want %q", err, c.words)
		}
	}
}

package console_test

import (
	"crypto/elliptic"
	"crypto/x509"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/testing/consoletest"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
	"github.com/skillreg/skillreg/internal/testing/signtest"
)

func TestSigners(t *testing.T) {
	tm, dir := rt.NewTeam(t), t.TempDir()
	acme := signtest.NewWith(t, "Acme", elliptic.P256(), func(c *x509.Certificate) { c.Subject.CommonName = "<b>Acme" })
	read := func(path string) string { return string(rt.Call(os.ReadFile(path)).OK(t)) }
	instructions := consoletest.SkillMD("tea", "Steep.")
	rt.Call(0, os.WriteFile(filepath.Join(dir, "SKILL.md"), instructions, 0o644)).OK(t)
	acme.Sign(dir)
	files := []skill.File{
		{Path: "SKILL.md", Content: instructions},
		{Path: skill.SignatureFile, Content: []byte(read(filepath.Join(dir, skill.SignatureFile)))},
	}
	const settings, signers, tea = "/ui/namespaces/team", "/ui/namespaces/team/signers", "/ui/skills/team/tea"
	maintainer := consoletest.SignedIn(t, tm.Server, tm.Token(t, "maintainer", "team", skill.Maintainer))
	reader := consoletest.SignedIn(t, tm.Server, tm.Token(t, "reader", "team", skill.Reader))

	maintainer.Post(settings, "signers", "acme").Is(http.StatusOK, "Not added yet: acme")
	maintainer.Publish(rt.Call(ingest.Zip(files)).OK(t), "namespace", "team")
	maintainer.Get(tea+"@1/diff").Is(http.StatusOK, "Signed by someone who is not trusted", "needs a good signature by acme")

	private := read(acme.PrivateKey)
	refused := maintainer.Post(signers, "name", "acme", "kind", "key", "pem", private).Is(http.StatusBadRequest, "holds a private key")
	if strings.Contains(refused.HTML, "BEGIN") {
		t.Error("the page repeats the private key")
	}
	maintainer.Post(signers, "name", "acme", "kind", "certificate", "pem", read(acme.Root), "trustedIn", "-").Is(http.StatusForbidden)
	maintainer.Post(signers, "name", "acme", "kind", "certificate", "pem", read(acme.Root)).Is(http.StatusOK, "Released 1 revision")
	reader.Get(signers).Is(http.StatusOK, "CN=Acme root", "required").Lacks("Add a signer", "Remove")
	reader.Get(tea).Is(http.StatusOK, "by acme")
	if page := reader.Get(tea+"/checks").Is(http.StatusOK, "Signed by acme"); !strings.Contains(page.HTML, `&lt;b`) {
		t.Error("the page lacks the subject as text")
	}
	maintainer.Post(signers+"/acme/remove").Is(http.StatusOK, "No signers", "has not been added: acme")
	reader.Get(tea).Is(http.StatusOK, "untrusted")
}

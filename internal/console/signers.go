package console

import (
	"cmp"

	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
)

func signersURL(namespace string) string { return namespaceURL(namespace) + "/signers" }

func (c *console) signersPage(r *request) error {
	signers, err := c.Access.ListSigners(r.ctx, r.caller, r.namespace())
	if err != nil {
		return err
	}
	ns, err := c.Access.GetNamespace(r.ctx, r.caller, r.namespace())
	if err != nil {
		return err
	}
	return r.render("signers", "Signers", struct {
		Namespace access.Namespace
		Signers   []skill.Signer
	}{ns, signers})
}

// signersScope returns where a form's signer is trusted: in the page's namespace, unless the form says all.
func signersScope(r *request) string { return cmp.Or(r.field("trustedIn"), r.namespace()) }

func (c *console) addSigner(r *request) error {
	trusted, err := c.Reviews.AddSigner(r.ctx, r.caller, access.NewSigner{
		Namespace: signersScope(r), Name: r.field("name"), Kind: skill.SignerKind(r.field("kind")), Content: []byte(r.field("pem")),
	})
	if err != nil {
		return err
	}
	notice := "The signer is trusted."
	if trusted.Released > 0 {
		notice += " Released " + count(trusted.Released, "revision") + " that waited for it."
	}
	return r.redirect(signersURL(r.namespace()), notice)
}

func (c *console) removeSigner(r *request) error {
	if err := c.Access.RemoveSigner(r.ctx, r.caller, signersScope(r), r.http.PathValue("name")); err != nil {
		return err
	}
	return r.redirect(signersURL(r.namespace()), "The signer is removed.")
}

package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/emptypb"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/scan/signature"
	"github.com/skillreg/skillreg/internal/skill"
)

func (a *app) signerCommand() *cobra.Command {
	list := &cobra.Command{Use: "list", Short: "List signers", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		return call(a, cmd, api.ListSigners, &pb.ListSignersRequest{}, func(reply *pb.ListSignersResponse) {
			table(a, "NAME TRUSTED-IN KIND SUBJECT SHA-256", reply.Signers, func(s *pb.Signer) []any {
				return []any{s.Name, trustedIn(s), s.Kind, brief(s.Subject), s.Fingerprint}
			})
		})
	}}
	remove := &cobra.Command{
		Use: "remove NAME", Aliases: []string{"delete"}, Short: "Stop trusting a signer", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return call(a, cmd, api.RemoveSigner, &pb.RemoveSignerRequest{Name: args[0]}, func(*emptypb.Empty) {
				a.linef("Removed the signer %s. The revisions that it signed are not withdrawn.", args[0])
			})
		},
	}
	return group("signer", "Choose whose signatures on skills are trusted", a.signerAddCommand(), list, remove)
}

func trustedIn(s *pb.Signer) string {
	if s.Namespace == skill.AllNamespaces {
		return "all namespaces"
	}
	return s.Namespace
}

func (a *app) signerAddCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "add NAME", Short: "Trust a certificate or a public key to sign skills", Args: cobra.ExactArgs(1),
		Long: `Trust a certificate or a public key to sign skills.

This releases the revisions that waited only for this signer. A signature must cover
every file of a skill, apart from a .gitignore or .gitattributes beside SKILL.md, and
must use SHA-256 and an ECDSA key on P-256, P-384 or P-521.`,
		Example: "  skillctl signer add acme --certificate acme-root.pem -n vendors\n" +
			"  skillctl signer add release --key release.pub -n -    # in all namespaces, as an admin",
	}
	certificate := cmd.Flags().String("certificate", "", "a PEM or DER `file` with the signer's root, intermediate or signing certificate")
	key := cmd.Flags().String("key", "", "a PEM or DER `file` with the signer's public key")
	cmd.MarkFlagsOneRequired("certificate", "key")
	cmd.MarkFlagsMutuallyExclusive("certificate", "key")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		kind := skill.CertificateSigner
		if *key != "" {
			kind = skill.KeySigner
		}
		signer, err := readSigner(kind, cmp.Or(*certificate, *key))
		if err != nil {
			return err
		}
		request := &pb.AddSignerRequest{Name: args[0], Material: &pb.AddSignerRequest_Certificate{Certificate: signer.PEM}}
		if kind == skill.KeySigner {
			request.Material = &pb.AddSignerRequest_Key{Key: signer.PEM}
		}
		return call(a, cmd, api.AddSigner, request, func(reply *pb.AddSignerResponse) {
			s := reply.Signer
			a.linef("The signer %s is trusted in %s.", s.Name, trustedIn(s))
			a.fields("subject", s.Subject, "sha-256", s.Fingerprint)
			if reply.Released > 0 {
				a.linef("Released %s that waited for it.", counted(int(reply.Released), "revision"))
			}
		})
	}
	return cmd
}

// readSigner parses a file here, so that a private key that is given by mistake never leaves the machine.
func readSigner(kind skill.SignerKind, path string) (signer skill.Signer, err error) {
	f, err := os.Open(path)
	if err != nil {
		return signer, err
	}
	defer f.Close()
	content, err := io.ReadAll(io.LimitReader(f, signature.MaxSignerBytes+1))
	if err != nil {
		return signer, err
	}
	if signer, err = signature.ParseSigner(kind, content); err != nil {
		return signer, fmt.Errorf("%s: %w", path, err)
	}
	return signer, nil
}

// unvouched lists the files for which a signature does not vouch.
func unvouched(s *pb.Signature) string {
	var files []string
	for _, f := range s.GetFiles() {
		files = append(files, fmt.Sprintf("%s (%s)", f.Path, f.Problem))
	}
	if s.GetMoreFiles() > 0 {
		files = append(files, fmt.Sprintf("and %d more", s.MoreFiles))
	}
	return strings.Join(files, ", ")
}

// requiredSigners lists a namespace's required signers, and says which of them it lacks.
func requiredSigners(n *pb.Namespace) string {
	list := strings.Join(n.RequiredSigners, " or ")
	if len(n.UnknownSigners) > 0 {
		list += " (no such signer yet: " + strings.Join(n.UnknownSigners, ", ") + "; see skillctl signer add)"
	}
	return list
}

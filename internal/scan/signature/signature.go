// Package signature verifies OpenSSF Model Signing bundles, with no network. Its reference is the
// program model-signing.
//
// There are two steps. [Read] works out all that follows from a package's files, which never changes and
// can be stored. [Judge] adds whether one of today's signers made the signature. [ParseSigner] reads a signer.
package signature

import (
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/skill"
)

// Read checks a package's files against their signature. It returns nil if they have none.
func Read(files []skill.File) *skill.Signature {
	at := slices.IndexFunc(files, func(f skill.File) bool { return f.Path == skill.SignatureFile })
	if at < 0 {
		return nil
	}
	s, err := read(files[at].Content, slices.Delete(slices.Clone(files), at, at+1))
	if err != nil {
		return &skill.Signature{State: skill.Broken, Fault: storable(skill.SignatureFile + " " + err.Error())}
	}
	return s
}

// maxNamedFiles bounds [skill.Signature.Files].
const maxNamedFiles = 100

// read's errors complete a sentence that starts with the bundle's name.
func read(content []byte, files []skill.File) (*skill.Signature, error) {
	b, err := parseBundle(content)
	if err != nil {
		return nil, err
	}
	s, err := b.maker()
	if err != nil {
		return nil, err
	}
	m, err := parseManifest(b.Envelope.Payload)
	if err != nil {
		return nil, err
	}
	unvouched := m.compare(files)
	s.Files, s.MoreFiles = unvouched[:min(len(unvouched), maxNamedFiles)], max(0, len(unvouched)-maxNamedFiles)
	if s.State == skill.Keyless && s.Breakage() != "" {
		s.State = skill.Broken
	}
	return s, nil
}

// storable makes a bundle's words short, and fit for a database and a terminal.
func storable(words string) string {
	const longest = 1024
	words = strings.ToValidUTF8(words[:min(len(words), longest)], "\uFFFD")
	return strings.NewReplacer("\n", `\n`, "\t", `\t`).Replace(text.Visible(words))
}

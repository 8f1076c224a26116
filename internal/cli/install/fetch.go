package install

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/client"
	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/skill"
)

// meaning is the registry's answer about a ref. about is nil for a pin whose name leads nowhere.
type meaning struct {
	about *pb.Skill
	rev   *pb.Revision
	err   error
}

// meaningOf asks the registry what a ref means, once in a batch.
func (in *Installer) meaningOf(ctx context.Context, namespace string, ref skill.Ref) meaning {
	key := namespace + "/" + ref.String()
	known, asked := in.meanings.Load(key)
	if !asked {
		known, _ = in.meanings.LoadOrStore(key, in.askMeaning(ctx, namespace, ref))
	}
	return known.(meaning)
}

func (in *Installer) askMeaning(ctx context.Context, namespace string, ref skill.Ref) meaning {
	about, err := call(ctx, in.line, in.source.API.GetSkill, &pb.GetSkillRequest{Namespace: namespace, Name: ref.Name})
	// A pin can outlast its name, which may have been freed, or lead where the user cannot follow.
	if err != nil && (ref.Number == 0 || client.Reason(err) != "SKILL_NOT_FOUND") {
		return meaning{err: err}
	}
	revision := cmp.Or(ref.Tag, strconv.Itoa(cmp.Or(ref.Number, int(about.GetDefaultRevision()))))
	if revision == "0" {
		return meaning{
			err: conflictf(
				"it has no current revision, because each of its revisions is unapproved or withdrawn; see skillctl history %s", ref.Name),
		}
	}
	within, name := about.GetNamespace(), about.GetName()
	if ref.Number != 0 && (about == nil || about.GetRenamed() != nil) {
		within, name = namespace, ref.Name
	} else if isSet(namespace) { // A set serves one revision, whatever the ref pins.
		within = namespace
	}
	rev, err := call(ctx, in.line, in.source.API.GetRevision, &pb.GetRevisionRequest{Namespace: within, Name: name, Revision: revision})
	return meaning{about, rev, err}
}

// lookUp completes an entry with the revision that its ref now means, and returns what the user should
// know of that revision. If the skill has been renamed, the entry gets the new name, unless the ref pins a
// revision that had the old one.
func (in *Installer) lookUp(ctx context.Context, ref skill.Ref, e *Entry) (notes []string, err error) {
	m := in.meaningOf(ctx, e.Namespace, ref)
	if m.err != nil {
		return nil, m.err
	}
	about, rev := m.about, m.rev
	if rev.GetSkill() != ref.Name {
		if !isFolderName(rev.GetSkill()) {
			return nil, fmt.Errorf("the registry calls it %.80q, which is not a valid name for a skill", rev.GetSkill())
		}
		notes = append(notes, fmt.Sprintf("%s has been renamed to %s", ref.Name, rev.GetSkill()))
		ref.Name = rev.GetSkill()
		if e.Ref = ref.String(); !isSet(e.Namespace) && !strings.HasPrefix(about.GetRenamed().GetOldName(), rev.GetNamespace()+"/") {
			e.Namespace = rev.GetNamespace() // It has moved too, and the namespace that it left may not know the new name.
		}
	}
	e.Revision, e.Digest, e.From = int(rev.GetNumber()), rev.GetDigest(), ""
	if rev.GetNamespace() != e.Namespace {
		e.From = rev.GetNamespace()
	}
	if rev.GetStatus() == string(skill.Quarantined) {
		return nil, conflictf("revision %d is quarantined (reason: %q); install another, or uninstall it",
			e.Revision, rev.GetStatusReason())
	}
	if rev.GetStatus() != string(skill.Available) {
		notes = append(notes, fmt.Sprintf("revision %d is %s", e.Revision, rev.GetStatus()))
	}
	if about.GetDeprecation() != nil {
		notes = append(notes, deprecationNote(about.GetDeprecation()))
	} else if about != nil && about.GetState() != string(skill.Active) {
		notes = append(notes, "it is "+about.GetState())
	}
	var missing []string
	for _, sibling := range rev.GetSiblings() {
		if _, locked := in.lock.Skills[sibling.GetName()]; !locked {
			missing = append(missing, sibling.GetName())
		}
	}
	if missing != nil {
		notes = append(notes, "its instructions name other skills; to have them too, run: skillctl install "+strings.Join(missing, " "))
	}
	return notes, nil
}

func deprecationNote(d *pb.Deprecation) string {
	note := "it is deprecated"
	if d.GetReason() != "" {
		note += fmt.Sprintf(" (reason: %q)", d.GetReason())
	}
	if d.GetReplacement() != "" {
		note += "; use " + d.GetReplacement()
	}
	return note
}

// fetched is a revision's files as they are installed, and what the user should know of them.
type fetched struct {
	files    []skill.File
	contents contents
	notes    []string
}

// fetch returns the files of an entry's revision, checked against its digests.
// An entry without Contents is new: fetch chooses its rendering and completes it. Unless asLocked, it also
// chooses again for a signed skill that is locked as the portable copy.
func (in *Installer) fetch(ctx context.Context, name string, e *Entry, asLocked bool) (fetched, error) {
	namespace, ref := e.holder(), skill.Ref{Name: name, Number: e.Revision}.String()
	zip, err := call(ctx, in.line, in.source.API.DownloadSkill, &pb.DownloadSkillRequest{
		Namespace: namespace, Ref: ref, Installation: in.id,
	})
	if err != nil {
		return fetched{}, err
	}
	in.changed.Store(true) // The registry takes it to be installed, even if it is refused below.
	// Reading the zip as an upload keeps even a rogue server's paths in their folder.
	pkg, err := ingest.FromBytes(zip.GetArchive(), ingest.Options{Limits: in.source.Limits, Name: name})
	if err != nil {
		return fetched{}, fmt.Errorf("the registry's archive: %w", err)
	}
	files, got := pkg.Files, contentsOf(pkg.Files)
	if got.exact != e.Digest {
		return fetched{}, conflictf("the files that %s serves as %s have digest %s, not %s", in.source.URL, ref, got.exact, e.Digest)
	}
	if signed := skill.HasSignature(pkg.Files); e.Contents == "" || signed && e.Portable && !asLocked {
		rendering := skill.InstalledRendering(name, pkg.DisplayName, pkg.Frontmatter, pkg.Warnings, signed)
		e.Portable, e.Contents = pkg.Portable != nil && rendering == skill.Portable, ""
	}
	if e.Portable {
		// The registry's copy is stored, so unlike one made here it is the same
		// under every version of skillctl.
		portable, err := call(ctx, in.line, in.source.API.LoadSkillResource, &pb.LoadSkillResourceRequest{
			Namespace: namespace, Ref: ref, Path: skill.InstructionsFile, Rendering: "portable",
		})
		if err != nil {
			return fetched{}, err
		}
		files[slices.IndexFunc(files, func(f skill.File) bool { return f.Path == skill.InstructionsFile })].Content = portable.GetContent()
		got = contentsOf(files)
	}
	if e.Contents = cmp.Or(e.Contents, got.digest); got.digest != e.Contents {
		return fetched{}, conflictf("the contents that %s serves as %s have digest %s, not %s", in.source.URL, ref, got.digest, e.Contents)
	}
	return fetched{files, got, renderingNotes(pkg, e.Portable)}, nil
}

// renderingNotes says what the choice of a rendering costs.
func renderingNotes(pkg *skill.Package, portable bool) (notes []string) {
	switch {
	case portable:
		notes = []string{"agents could not read the author's SKILL.md, so this is the portable copy"}
		if pkg.DisplayName != "" {
			notes = []string{fmt.Sprintf("the author's SKILL.md has the name %q, so this is the portable copy", pkg.DisplayName)}
		}
		if i := slices.IndexFunc(pkg.Warnings, func(w skill.Warning) bool { return w.Code == "unknown-keys" }); i >= 0 {
			notes = append(notes, "agents will not obey some of its keys: "+pkg.Warnings[i].Message)
		}
	case pkg.Portable == nil || !skill.SomeAgentSkips(pkg.Name, pkg.DisplayName, pkg.Warnings):
	case skill.HasSignature(pkg.Files) && pkg.DisplayName != "":
		notes = []string{fmt.Sprintf("it is signed, so its SKILL.md keeps the name %q; "+
			"agents may call it that, and strict ones may skip it", pkg.DisplayName)}
	case skill.HasSignature(pkg.Files):
		notes = []string{"it is signed, so this is the author's SKILL.md, but strict agents may skip it; skillctl validate says why"}
	default:
		notes = []string{"this is the author's SKILL.md, so that its own keys are obeyed, " +
			"but strict agents may skip it; skillctl validate says why"}
	}
	return notes
}

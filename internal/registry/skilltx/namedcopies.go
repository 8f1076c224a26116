package skilltx

import (
	"context"
	"slices"

	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/skill"
)

// storeNamedCopies gives each revision of the change's skill its [skill.NamedCopy] for a name, so that
// a tag, a rollback or a set can serve any of them under it. It holds one archive in memory at a time.
func (ch *Change) storeNamedCopies(ctx context.Context, name string) error {
	revisions, err := ch.Store.AllRevisions(ctx, ch.Skill.ID)
	if err != nil {
		return err
	}
	for _, rev := range revisions {
		// A revision that brings a rename was published under the new name, and lacks a copy for the present one.
		for _, each := range []string{ch.Skill.Name, name} {
			if err := ch.storeNamedCopy(ctx, rev, each); err != nil {
				return err
			}
		}
	}
	return nil
}

// storeNamedCopy makes one revision ready to be served under a name, unless it is.
func (ch *Change) storeNamedCopy(ctx context.Context, rev *skill.Revision, name string) error {
	if _, made := rev.NamedCopies[name]; made || rev.PurgedAt != nil || rev.Frontmatter.Text("name") == name {
		return nil
	}
	return ch.unpacking.Do(ctx, ch.ShareKey, func() error {
		m, err := ch.Store.RevisionByID(ctx, rev.ID, true)
		if err != nil {
			return err
		}
		stored := m.Revision
		pkg := &skill.Package{
			Name: stored.Frontmatter.Text("name"), DisplayName: stored.DisplayName, Frontmatter: stored.Frontmatter,
			Instructions: m.Instructions, Warnings: stored.Warnings,
		}
		if stored.NamedCopies == nil {
			stored.NamedCopies = map[string]skill.NamedCopy{pkg.Name: namedCopy(pkg, m.Manifest.Portable, stored.Archives[skill.Portable])}
		}
		pkg = ingest.Renamed(pkg, name)
		archive, err := ch.Store.Blob(ctx, stored.Archives[skill.Authored].SHA256)
		if err != nil {
			return err
		}
		if archive, err = ingest.WithInstructionsFile(archive, pkg.Portable); err != nil {
			return err
		}
		files := m.Manifest.Files
		file := files[slices.IndexFunc(files, func(f skill.FileInfo) bool { return f.Path == skill.InstructionsFile })]
		file.Blob, file.Tokens = skill.BlobOf(pkg.Portable), skill.EstimateTokens(string(pkg.Portable))
		named := namedCopy(pkg, &file, skill.BlobOf(archive))
		stored.NamedCopies[name] = named
		return ch.Store.SaveNamedCopies(ctx, stored, map[string][]byte{file.SHA256: pkg.Portable, named.Archive.SHA256: archive})
	})
}

func namedCopy(pkg *skill.Package, portable *skill.FileInfo, archive skill.Blob) skill.NamedCopy {
	return skill.NamedCopy{
		Portable: portable, Archive: archive, DisplayName: pkg.DisplayName,
		OtherName: slices.ContainsFunc(pkg.Warnings, func(w skill.Warning) bool { return w.Code == skill.CodeOtherName }),
	}
}

package publish

import (
	"context"
	"fmt"

	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/platform/budget"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/scan"
	"github.com/skillreg/skillreg/internal/scan/signature"
	"github.com/skillreg/skillreg/internal/search"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// Source is a package in one of the forms that can be published. Exactly one of
// Archive, Inline and Package is set.
type Source struct {
	// Archive is a zip, a tar.gz or a bare SKILL.md.
	Archive []byte
	Inline  *ingest.Inline
	// Package has already been through package ingest.
	Package *skill.Package
	// Name is the publisher's name for the skill, in place of the frontmatter's.
	Name string
	// Folder is the name of the skill's folder, for an archive without one.
	Folder string
	// RepositoryLicense is the SPDX licence of the repository that it came from.
	RepositoryLicense string
}

// Unpack reads the source, and returns it as a checked package.
func (s Source) Unpack(limits ingest.Limits) (*skill.Package, error) {
	options := ingest.Options{Limits: limits, Name: s.Name, Folder: s.Folder}
	switch {
	case s.Package != nil:
		return s.Package, nil
	case s.Inline != nil:
		return ingest.FromInline(*s.Inline, options)
	case len(s.Archive) > 0:
		return ingest.FromBytes(s.Archive, options)
	}
	return nil, fault.Errorf(fault.ErrInvalid, "the package is empty: send an archive, a SKILL.md or inline fields")
}

// prepared is all of a revision that can be worked out before its transaction.
type prepared struct {
	pkg      *skill.Package
	revision skill.Revision
	content  store.Content
	searched store.Searched
	blobs    map[string][]byte
	size     int64
}

// prepare checks a package and builds what is stored of it. The caller releases
// the room when it has finished with the result.
func (sv *Service) prepare(ctx context.Context, v *access.Viewer, source Source) (p *prepared, room *budget.Lease, err error) {
	slot, err := sv.queues.Unpacking.Acquire(ctx, v.ShareKey, 1)
	if err != nil {
		return nil, nil, err
	}
	defer slot.Release()
	pkg, err := source.Unpack(sv.limits)
	if err != nil {
		return nil, nil, err
	}
	p = &prepared{
		pkg: pkg,
		revision: skill.Revision{
			Digest:            skill.Digest(pkg.Files),
			DisplayName:       pkg.DisplayName,
			Frontmatter:       pkg.Frontmatter,
			InstructionTokens: skill.EstimateTokens(pkg.Instructions),
			Warnings:          append(pkg.Warnings[:len(pkg.Warnings):len(pkg.Warnings)], scan.Advice(pkg)...),
			Findings:          skill.Numbered(scan.Findings(pkg)),
			Capabilities:      scan.Capabilities(pkg, source.RepositoryLicense),
			Signature:         signature.Read(pkg.Files),
		},
		content: store.Content{Instructions: pkg.Instructions},
		searched: store.Searched{
			Terms: search.AnalyzeRevision(pkg.Name, pkg.DisplayName, pkg.Frontmatter, pkg.Instructions), Examples: pkg.Examples,
		},
		blobs: map[string][]byte{},
	}
	if err := p.addFiles(); err != nil {
		return nil, nil, fmt.Errorf("archive %s: %w", pkg.Name, err)
	}
	room, err = sv.queues.Storing.Acquire(ctx, v.ShareKey, p.size)
	return p, room, err
}

// addFiles adds the files and their archives. Archives are stored rather than
// built on demand because clients pin their bytes, which a newer compressor
// might change.
func (p *prepared) addFiles() error {
	archive, err := ingest.Zip(p.pkg.Files)
	if err != nil {
		return err
	}
	authored := p.addBlob(archive)
	p.revision.Archives = [2]skill.Blob{authored, authored}
	var instructionsFile []byte
	for _, f := range p.pkg.Files {
		p.content.Manifest.Files = append(p.content.Manifest.Files, p.addFile(f))
		if f.Path != skill.InstructionsFile {
			continue
		}
		instructionsFile = f.Content
		if p.pkg.Portable != nil {
			f.Content = p.pkg.Portable
			p.content.Manifest.Portable = new(p.addFile(f))
		}
	}
	p.revision.NamelessDigest = skill.NamelessDigest(p.content.Manifest, instructionsFile)
	if p.pkg.Portable != nil {
		if archive, err = ingest.Zip(p.pkg.Rendered(skill.Portable)); err != nil {
			return err
		}
		p.revision.Archives[skill.Portable] = p.addBlob(archive)
	}
	return nil
}

func (p *prepared) addFile(f skill.File) skill.FileInfo {
	info := skill.FileInfo{Path: f.Path, Blob: p.addBlob(f.Content), Executable: f.Executable}
	if text.IsPlain(f.Content) {
		info.Tokens = skill.EstimateTokens(string(f.Content))
	}
	return info
}

func (p *prepared) addBlob(content []byte) skill.Blob {
	blob := skill.BlobOf(content)
	p.blobs[blob.SHA256] = content
	p.size += int64(len(content))
	return blob
}

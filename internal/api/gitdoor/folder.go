package gitdoor

import (
	"archive/zip"
	"bytes"
	"context"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/skillreg/skillreg/internal/registry/sets"
	"github.com/skillreg/skillreg/internal/skill"
)

// folder is what a commit needs to know of one revision's files.
type folder struct {
	archive skill.Blob
	root    plumbing.Hash
	omitted []string
	// unsigns is true if it has a signature, and lacks a file that the signature may list.
	unsigns bool
}

// listing is a folder with all of its git objects, as a pack needs them. It holds no file's contents.
type listing struct {
	folder
	trees []object
	// blobs are the files' object IDs, by their places in the archive.
	blobs map[int]plumbing.Hash
}

func (f *listing) eachID(visit func(plumbing.Hash)) {
	for _, tree := range f.trees {
		visit(tree.id)
	}
	for _, id := range f.blobs {
		visit(id)
	}
}

// obeyed matches a path that git would act on or refuse, or that would make a skill a plugin
// of its own. It covers each spelling that some file system treats as the same path.
var obeyed = regexp.MustCompile(`(?i)(^|/)(\.git(attributes|modules)?|git~\d+|gi\w+~\d+|\.(claude|codex|cursor)-plugin)[. ]*(:[^/]*)?(/|$)`)

// invisible are the characters that macOS ignores in a name.
var invisible = regexp.MustCompile(`[\x{200c}-\x{200f}\x{202a}-\x{202e}\x{206a}-\x{206f}\x{feff}]`)

func openArchive(ctx context.Context, lineage *sets.Lineage, archive skill.Blob) ([]*zip.File, error) {
	content, err := lineage.Read(ctx, archive)
	if err != nil {
		return nil, err
	}
	r, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return nil, err
	}
	return r.File, nil
}

func copyFile(to io.Writer, file *zip.File) error {
	content, err := file.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.Copy(to, content)
	return err
}

func readListing(ctx context.Context, lineage *sets.Lineage, archive skill.Blob) (*listing, error) {
	f := &listing{folder: folder{archive: archive}, blobs: map[int]plumbing.Hash{}}
	files, err := openArchive(ctx, lineage, archive)
	if err != nil {
		return nil, err
	}
	var entries []entry
	for i, file := range files {
		if obeyed.MatchString(invisible.ReplaceAllString(file.Name, "")) {
			f.omitted = append(f.omitted, file.Name)
			continue
		}
		hasher, mode := plumbing.NewHasher(plumbing.BlobObject, int64(file.UncompressedSize64)), filemode.Regular
		if err := copyFile(hasher, file); err != nil {
			return nil, err
		}
		if file.Mode()&0o100 != 0 {
			mode = filemode.Executable
		}
		f.blobs[i] = hasher.Sum()
		entries = append(entries, entry{file.Name, mode, f.blobs[i]})
	}
	// Signatures leave out the .gitattributes beside them.
	f.unsigns = slices.ContainsFunc(f.omitted, func(path string) bool { return path != ".gitattributes" }) &&
		slices.ContainsFunc(entries, func(e entry) bool { return e.name == skill.SignatureFile })
	f.root = f.addTrees(entries)
	return f, nil
}

// addTrees takes files whose names may have slashes, and returns the tree that holds them.
func (f *listing) addTrees(files []entry) plumbing.Hash {
	var entries []entry
	below := map[string][]entry{}
	for _, file := range files {
		if dir, rest, nested := strings.Cut(file.name, "/"); nested {
			below[dir] = append(below[dir], entry{rest, file.mode, file.id})
		} else {
			entries = append(entries, file)
		}
	}
	for dir, files := range below {
		entries = append(entries, entry{dir, filemode.Dir, f.addTrees(files)})
	}
	tree := newTree(entries)
	f.trees = append(f.trees, tree)
	return tree.id
}

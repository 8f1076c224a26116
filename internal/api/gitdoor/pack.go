package gitdoor

import (
	"archive/zip"
	"bufio"
	"cmp"
	"compress/zlib"
	"context"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
)

type object struct {
	id      plumbing.Hash
	kind    plumbing.ObjectType
	content []byte
}

// newObject is for objects that are made here. They need no check for forged hashes, which makes go-git's
// SHA-1 several times slower.
func newObject(kind plumbing.ObjectType, content []byte) object {
	sum := sha1.New()
	fmt.Fprintf(sum, "%s %d\x00", kind, len(content))
	sum.Write(content)
	return object{plumbing.Hash(sum.Sum(nil)), kind, content}
}

type entry struct {
	name string
	mode filemode.FileMode
	id   plumbing.Hash
}

// sortKey is the name by which git orders a tree.
func (e entry) sortKey() string {
	if e.mode == filemode.Dir {
		return e.name + "/"
	}
	return e.name
}

func (e entry) appendTo(tree []byte) []byte {
	return append(fmt.Appendf(tree, "%o %s\x00", uint32(e.mode), e.name), e.id[:]...)
}

func newTree(entries []entry) object {
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.sortKey(), b.sortKey()) })
	var content []byte
	for _, e := range entries {
		content = e.appendTo(content)
	}
	return newObject(plumbing.TreeObject, content)
}

// pack is a range of commits that is to be sent. It does not use go-git's encoder, which needs
// every object at hand: it reads each skill's archive only when it gets to it.
type pack struct {
	repo    *repository
	commits []commit
	// folders are those of the commits that the client lacks.
	folders []*listing
	// unsent are the objects that the pack has yet to send.
	unsent map[plumbing.Hash]bool
}

// newPack plans the commits from first to last, for a client that has commit has.
func newPack(ctx context.Context, repo *repository, first, last, has int) (*pack, error) {
	p := &pack{repo: repo, commits: repo.commits[first : last+1], unsent: map[plumbing.Hash]bool{}}
	if len(p.commits) == 0 {
		return p, nil
	}
	err := repo.lineage.InTurns(ctx, len(p.commits), func(i int) error {
		for _, o := range repo.objects(p.commits[i]) {
			p.unsent[o.id] = true
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	var held []member
	if has >= 0 {
		c := repo.commits[has]
		for _, o := range repo.objects(c) {
			delete(p.unsent, o.id)
		}
		held = repo.membersOf(c, c)
	}
	if err := p.planFolders(ctx, held); err != nil {
		return nil, err
	}
	largest := 0
	for _, f := range p.folders {
		largest = max(largest, f.archive.Size)
	}
	return p, repo.lineage.MakeRoom(ctx, largest)
}

// planFolders adds the skills' objects that a client which holds some members lacks. It lists only the
// folders that differ, so that a small change to a large set is cheap.
func (p *pack) planFolders(ctx context.Context, held []member) error {
	known, changed := map[plumbing.Hash]bool{}, map[string]bool{}
	for _, m := range held {
		known[m.root] = true
	}
	var lacked []member
	for _, m := range p.repo.membersOf(p.commits[0], p.commits[len(p.commits)-1]) {
		if !known[m.root] {
			lacked, known[m.root], changed[m.Name] = append(lacked, m), true, true
		}
	}
	err := p.repo.list(ctx, lacked, func(f *listing) {
		p.folders = append(p.folders, f)
		f.eachID(func(id plumbing.Hash) { p.unsent[id] = true })
	})
	if err != nil {
		return err
	}
	replaced := slices.DeleteFunc(held, func(m member) bool { return !changed[m.Name] })
	return p.repo.list(ctx, replaced, func(f *listing) { f.eachID(func(id plumbing.Hash) { delete(p.unsent, id) }) })
}

func (p *pack) write(ctx context.Context, to io.Writer) error {
	sum := sha1.New()
	// A failed write fails those after it, so one check at each object's end is enough.
	out := bufio.NewWriterSize(io.MultiWriter(to, sum), 32<<10)
	_, _ = out.Write(binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(len(p.unsent))))
	compressor := zlib.NewWriter(out)
	send := func(id plumbing.Hash, kind plumbing.ObjectType, size uint64, content func(io.Writer) error) error {
		if !p.unsent[id] {
			return nil
		}
		delete(p.unsent, id)
		// The header is a varint whose first byte has the kind above four bits of the size.
		_, _ = out.Write(binary.AppendUvarint(nil, size>>4<<7|uint64(kind)<<4|size&0xf))
		compressor.Reset(out)
		if err := content(compressor); err != nil {
			return err
		}
		return compressor.Close()
	}
	sendWhole := func(objects []object) (err error) {
		for i := 0; i < len(objects) && err == nil; i++ {
			err = send(objects[i].id, objects[i].kind, uint64(len(objects[i].content)), func(w io.Writer) error {
				_, err := w.Write(objects[i].content)
				return err
			})
		}
		return err
	}
	for _, c := range p.commits {
		if err := sendWhole(p.repo.objects(c)); err != nil {
			return err
		}
	}
	for _, f := range p.folders {
		var files []*zip.File
		err := sendWhole(f.trees)
		if err == nil && p.needs(f) {
			files, err = openArchive(ctx, p.repo.lineage, f.archive)
		}
		for i := 0; i < len(files) && err == nil; i++ {
			content := func(w io.Writer) error { return copyFile(w, files[i]) }
			err = send(f.blobs[i], plumbing.BlobObject, files[i].UncompressedSize64, content)
		}
		if err != nil {
			return err
		}
	}
	if err := out.Flush(); err != nil {
		return err
	}
	_, err := to.Write(sum.Sum(nil))
	return err
}

func (p *pack) needs(f *listing) bool {
	for _, id := range f.blobs {
		if p.unsent[id] {
			return true
		}
	}
	return false
}

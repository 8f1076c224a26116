package gitdoor

import (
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

func newObject(kind plumbing.ObjectType, content []byte) object {
	return object{plumbing.ComputeHash(kind, content), kind, content}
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

func newTree(entries []entry) object {
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.sortKey(), b.sortKey()) })
	var content []byte
	for _, e := range entries {
		content = append(fmt.Appendf(content, "%o %s\x00", uint32(e.mode), e.name), e.id[:]...)
	}
	return newObject(plumbing.TreeObject, content)
}

// pack is a range of commits that is to be sent. It does not use go-git's encoder, which needs
// every object at hand: it reads each skill's archive only when it gets to it.
type pack struct {
	repo        *repository
	first, last int
	// unsent are the objects that the pack has yet to send.
	unsent map[plumbing.Hash]bool
}

// newPack plans the commits from first to last, for a client that has commit has.
func newPack(ctx context.Context, repo *repository, first, last, has int) (*pack, error) {
	p, largest := &pack{repo, first, last, map[plumbing.Hash]bool{}}, 0
	mark := func(first, last int, note func(plumbing.Hash)) {
		_ = repo.walk(first, last, func(o object) error { // Neither function fails.
			note(o.id)
			return nil
		}, func(f *folder) error {
			for _, id := range f.blobs {
				note(id)
			}
			largest = max(largest, f.archive.Size)
			return nil
		})
	}
	if mark(first, last, func(id plumbing.Hash) { p.unsent[id] = true }); has >= 0 {
		mark(has, has, func(id plumbing.Hash) { delete(p.unsent, id) })
	}
	return p, repo.lineage.MakeRoom(ctx, largest)
}

// walk visits the objects of the commits from first to last. For skills' files it calls
// visitFiles instead, once for each folder.
func (r *repository) walk(first, last int, visit func(object) error, visitFiles func(*folder) error) (err error) {
	met := map[*folder]bool{}
	for at := first; at <= last && err == nil; at++ {
		_, objects, folders := r.tree(r.commits[at].version)
		for _, f := range folders {
			if !met[f] && err == nil {
				met[f], objects, err = true, append(objects, f.trees...), visitFiles(f)
			}
		}
		for _, o := range append(objects, r.commits[at].object) {
			if err == nil {
				err = visit(o)
			}
		}
	}
	return err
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
	err := p.repo.walk(p.first, p.last, func(o object) error {
		return send(o.id, o.kind, uint64(len(o.content)), func(w io.Writer) error {
			_, err := w.Write(o.content)
			return err
		})
	}, func(f *folder) error {
		if !p.needs(f) {
			return nil
		}
		files, err := openArchive(ctx, p.repo.lineage, f.archive)
		for i := 0; i < len(files) && err == nil; i++ {
			content := func(w io.Writer) error { return copyFile(w, files[i]) }
			err = send(f.blobs[i], plumbing.BlobObject, files[i].UncompressedSize64, content)
		}
		return err
	})
	if err != nil {
		return err
	}
	if err := out.Flush(); err != nil {
		return err
	}
	_, err = to.Write(sum.Sum(nil))
	return err
}

func (p *pack) needs(f *folder) bool {
	for _, id := range f.blobs {
		if p.unsent[id] {
			return true
		}
	}
	return false
}

package ingest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"strings"

	"github.com/skillreg/skillreg/internal/ingest/internal/filetree"
	"github.com/skillreg/skillreg/internal/ingest/internal/problem"
	"github.com/skillreg/skillreg/internal/platform/fault"
)

func isTar(data []byte) bool {
	const magicAt = 257
	magic := data[min(magicAt, len(data)):]
	return bytes.HasPrefix(magic, []byte("ustar\x00")) || bytes.HasPrefix(magic, []byte("ustar  \x00"))
}

// tarball is read once for its layout and again for the files that are wanted,
// so that memory is spent on nothing that will be dropped or refused.
type tarball struct {
	data    []byte
	gzipped bool
	limits  Limits
}

func tarTree(b tarball) (*filetree.Tree, error) {
	var entries []entry
	var declared, nameBytes int64
	err := b.each(func(index int, h *tar.Header, _ io.Reader) error {
		if index >= b.limits.Entries {
			return filetree.TooManyEntries(b.limits)
		}
		// A pax header can give one entry a megabyte of name.
		if nameBytes += int64(len(h.Name) + len(h.Linkname)); nameBytes > b.limits.UploadBytes || len(h.Linkname) > filetree.MaxLinkBytes {
			return problem.OverLimit("the archive's file names are too long").At(problem.Shown(h.Name), 0)
		}
		if h.Size > streamBytes(b.limits)-declared {
			return b.tooLarge().At(problem.Shown(h.Name), 0)
		}
		declared += max(h.Size, 0)
		// Cloning frees the pax header, of which a name can be a slice.
		n := &filetree.Node{Index: index, Size: h.Size, Executable: h.Mode&0o111 != 0, Target: strings.Clone(h.Linkname)}
		switch h.Typeflag {
		case tar.TypeXGlobalHeader:
			return nil
		case tar.TypeReg, tar.TypeCont, tar.TypeGNUSparse:
		case tar.TypeDir:
			n.Kind = filetree.Folder
		case tar.TypeSymlink:
			n.Kind = filetree.Symlink
		case tar.TypeLink:
			n.Kind = filetree.HardLink
		default:
			n.Kind = filetree.Device
		}
		entries = append(entries, entry{name: strings.Clone(h.Name), node: n})
		return nil
	})
	if err != nil {
		return nil, err
	}
	t := filetree.New(b.limits, b.load)
	return t, fill(t, entries)
}

func (b tarball) load(files []*filetree.Node) error {
	wanted := make(map[int]*filetree.Node, len(files))
	for _, n := range files {
		wanted[n.Index] = n
	}
	return b.each(func(index int, _ *tar.Header, r io.Reader) (err error) {
		if n := wanted[index]; n != nil {
			n.Content, err = filetree.ReadExactly(r, n.Size)
		}
		return err
	})
}

func (b tarball) each(visit func(index int, h *tar.Header, content io.Reader) error) error {
	stream := &io.LimitedReader{R: bytes.NewReader(b.data), N: streamBytes(b.limits) + 1}
	if b.gzipped {
		unzipped, err := gzip.NewReader(stream.R)
		if err != nil {
			return problem.Refuse("the tar.gz is truncated or damaged: %v", err)
		}
		stream.R = unzipped
	}
	archive := tar.NewReader(stream)
	var err error
	for index := 0; err == nil; index++ {
		var h *tar.Header
		if h, err = archive.Next(); err == nil || errors.Is(err, tar.ErrInsecurePath) {
			err = visit(index, h, archive)
		}
	}
	if errors.Is(err, io.EOF) {
		// Gzip's checksum comes after the tar's end. Past that, a tar written
		// to a pipe may be padded with zeros, which are no gzip header.
		if _, err = io.Copy(io.Discard, stream); errors.Is(err, gzip.ErrHeader) {
			err = nil
		}
	}
	switch {
	case stream.N <= 0:
		return b.tooLarge()
	case err == nil, errors.Is(err, fault.ErrInvalid):
		return err
	}
	return problem.Refuse("the archive is truncated, damaged or not a tar: %v", err)
}

func (b tarball) tooLarge() *fault.Error {
	return problem.OverLimit("the archive unpacks to far more than the limit of %s", problem.ByteSize(b.limits.TotalBytes))
}

// streamBytes bounds all that a tar.gz unpacks to. Dropped entries must be
// unpacked to be passed over, which costs time though no memory.
func streamBytes(l Limits) int64 {
	const headerAndPadding = 2048
	return 4*l.TotalBytes + int64(l.Entries)*headerAndPadding
}

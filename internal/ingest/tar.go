package ingest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"strings"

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

func tarTree(b tarball) (*tree, error) {
	var entries []entry
	var declared, nameBytes int64
	err := b.each(func(index int, h *tar.Header, _ io.Reader) error {
		if index >= b.limits.Entries {
			return tooManyEntries(b.limits)
		}
		// A pax header can give one entry a megabyte of name.
		if nameBytes += int64(len(h.Name) + len(h.Linkname)); nameBytes > b.limits.UploadBytes || len(h.Linkname) > maxLinkBytes {
			return overLimit("the archive's file names are too long").At(shown(h.Name), 0)
		}
		if h.Size > b.limits.streamBytes()-declared {
			return b.tooLarge().At(shown(h.Name), 0)
		}
		declared += max(h.Size, 0)
		// Cloning frees the pax header, of which a name can be a slice.
		n := &node{index: index, size: h.Size, executable: h.Mode&0o111 != 0, target: strings.Clone(h.Linkname)}
		switch h.Typeflag {
		case tar.TypeXGlobalHeader:
			return nil
		case tar.TypeReg, tar.TypeCont, tar.TypeGNUSparse:
		case tar.TypeDir:
			n.kind = folder
		case tar.TypeSymlink:
			n.kind = symlink
		case tar.TypeLink:
			n.kind = hardLink
		default:
			n.kind = device
		}
		entries = append(entries, entry{name: strings.Clone(h.Name), node: n})
		return nil
	})
	if err != nil {
		return nil, err
	}
	t := newTree(b.limits, b.load)
	return t, t.fill(entries)
}

func (b tarball) load(files []*node) error {
	wanted := make(map[int]*node, len(files))
	for _, n := range files {
		wanted[n.index] = n
	}
	return b.each(func(index int, _ *tar.Header, r io.Reader) (err error) {
		if n := wanted[index]; n != nil {
			n.content, err = readExactly(r, n.size)
		}
		return err
	})
}

func (b tarball) each(visit func(index int, h *tar.Header, content io.Reader) error) error {
	stream := &io.LimitedReader{R: bytes.NewReader(b.data), N: b.limits.streamBytes() + 1}
	if b.gzipped {
		unzipped, err := gzip.NewReader(stream.R)
		if err != nil {
			return refuse("the tar.gz is truncated or damaged: %v", err)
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
	return refuse("the archive is truncated, damaged or not a tar: %v", err)
}

func (b tarball) tooLarge() *fault.Error {
	return overLimit("the archive unpacks to far more than the limit of %s", byteSize(b.limits.TotalBytes))
}

package filetree

import (
	"errors"
	"io"
)

// MaxLinkBytes is the longest target that Linux lets a symbolic link have.
const MaxLinkBytes = 4096

var errLongerThanDeclared = errors.New("it holds more bytes than it declares")

// ReadExactly reads size bytes and insists that they are all, so that the
// limits, which were checked against size, bind what is really unpacked.
func ReadExactly(r io.Reader, size int64) ([]byte, error) {
	content := make([]byte, size)
	if _, err := io.ReadFull(r, content); err != nil {
		return nil, err
	}
	// Reading on to the end also makes an archive verify its checksum.
	switch _, err := io.ReadFull(r, make([]byte, 1)); {
	case err == nil:
		return nil, errLongerThanDeclared
	case !errors.Is(err, io.EOF):
		return nil, err
	}
	return content, nil
}

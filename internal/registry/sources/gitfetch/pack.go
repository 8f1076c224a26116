package gitfetch

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

func (l Limits) errEntries() error {
	return fmt.Errorf("the repository has more than the limit of %d files and folders", l.Entries)
}

// checkPack holds a pack to the limits before it is indexed. Indexing unpacks each
// object into memory, and a small pack can hold huge ones.
func (l Limits) checkPack(ctx context.Context, pack io.Reader) error {
	scanner := packfile.NewScanner(pack)
	_, count, err := scanner.Header()
	if err != nil {
		return err
	}
	if int64(count) > int64(l.Entries) {
		return l.errEntries()
	}
	var total uint64
	for range count {
		header, err := scanner.NextObjectHeader()
		if err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		size, start := uint64(header.Length), &opening{}
		if size <= uint64(l.Object) { // The scanner holds an object to the size in its header.
			if _, _, err := scanner.NextObject(start); err != nil {
				return err
			}
		}
		// A delta starts with the size of its base, and then that of its result.
		if _, n := binary.Uvarint(start.bytes); header.Type.IsDelta() && n > 0 {
			result, _ := binary.Uvarint(start.bytes[n:])
			size = max(size, result)
		}
		if size > uint64(l.Object) {
			return overLimit("a file of the repository", l.Object)
		}
		if total += size; total > uint64(l.Total) {
			return overLimit("the repository, unpacked,", l.Total)
		}
	}
	return nil
}

// opening keeps the first few bytes written to it.
type opening struct{ bytes []byte }

func (o *opening) Write(p []byte) (int, error) {
	o.bytes = append(o.bytes, p[:min(len(p), 2*binary.MaxVarintLen64-len(o.bytes))]...)
	return len(p), nil
}
